import subprocess
import sys

import numpy as np
import pytest

from dcfsim_trees import TreeError, satisfied


def test_the_threshold_itself_is_satisfied():
    assert satisfied([2.925, 2.924, 39], [3, 3, 40]).tolist() == [True, False, True]
    assert satisfied([9, 8.9], 10, threshold=0.9).tolist() == [True, False]


def test_no_load_is_satisfied_and_endless_load_is_not():
    assert satisfied([0, 30, 30], [0, np.inf, np.nan]).tolist() == [True, False, False]


@pytest.mark.parametrize("threshold", [0, 97.5, np.nan])
def test_a_threshold_that_is_no_share_is_refused(threshold):
    with pytest.raises(TreeError, match="share of the load"):
        satisfied(1, 1, threshold)


def test_it_costs_neither_pandas_nor_scikit_learn():
    code = (
        "import sys; from dcfsim_trees import satisfied; assert not {'pandas', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
