import numpy as np
import pytest

from dcfsim.phy.pathloss import TMB, PathLoss


def test_tmb_by_hand():
    assert TMB.loss_db(np.array([1.0, 10.0])) == pytest.approx([54.12 + 0.77, 54.12 + 20.6067 + 7.7])


def test_log_distance_loses_ten_times_its_exponent_a_decade_and_nothing_within_a_metre():
    assert PathLoss(40, 3).loss_db(np.array([0.0, 1.0, 10.0, 100.0])) == pytest.approx([40, 40, 70, 100])
