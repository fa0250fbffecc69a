"""Whatever a function of dcfsim refuses is an InputError, and still its own package's error."""

import pickle

import pandas as pd
import pytest

import dcfsim
from dcfsim_agents import AgentError
from dcfsim_trees import TreeError

TABLE = pd.DataFrame({"x": [1, 2, 3, 4], "y": [1.0, 2.0, 4.0, 3.0]})
ONE = {"duration_s": 0.1, "stations": [{}]}
BAD_AGENT = ONE | {"agent": {"name": "epsilon-greedy", "epsilon": 2}}


def tree():
    return dcfsim.train_tree(TABLE, "y", max_splits=1)


@pytest.mark.parametrize(
    ("call", "own"),
    [
        (
            lambda: dcfsim.train_tree(TABLE.assign(y=["1", "#DIV/0!", "2.5", "3"]), "y", task="regression"),
            TreeError,
        ),
        (lambda: dcfsim.train_policy(TABLE), TreeError),
        (lambda: dcfsim.apply_tree(tree().tree, TABLE[["y"]]), TreeError),
        (lambda: tree().explain(99), TreeError),
        (lambda: dcfsim.run(ONE, "tree:tree=nowhere.json"), TreeError),
        (lambda: dcfsim.run(BAD_AGENT), AgentError),
        (lambda: dcfsim.timeline(BAD_AGENT), AgentError),
        (lambda: dcfsim.compare(ONE, ["epsilon-greedy:epsilon=2"]), ValueError),
        (lambda: dcfsim.validate(BAD_AGENT), AgentError),
        (
            lambda: dcfsim.dataset(ONE | {"agent": {"name": "tree", "tree": "nowhere.json"}}, rows=1),
            ValueError,
        ),
    ],
)
def test_a_refusal_is_an_input_error(call, own):
    with pytest.raises(dcfsim.InputError) as caught:
        call()
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), own)
