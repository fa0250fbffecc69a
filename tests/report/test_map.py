import numpy as np
import pandas as pd
import pytest

from dcfsim.report.map import draw
from dcfsim.report.style import svg

STATIONS = pd.DataFrame(
    {
        "station": [0, 1, 2, 3],
        "x_m": [3, -20, 40, np.nan],
        "y_m": [4, 0, 1, np.nan],
        "rate_mbps": [54, 18, np.nan, np.nan],
        "throughput_mbps": [8, 4, 0, 0],
    }
)


def test_colour_is_rate_and_area_is_throughput():
    (dots,) = draw(STATIONS).axes[0].collections
    assert dots.get_offsets().tolist() == [[3, 4], [-20, 0]]
    assert dots.get_array().tolist() == [54, 18]
    assert dots.get_sizes()[0] == pytest.approx(2 * dots.get_sizes()[1])


def test_a_station_out_of_range_is_shown_as_such():
    marks = {line.get_label(): line.get_xydata().tolist() for line in draw(STATIONS).axes[0].lines}
    assert marks == {"access point": [[0, 0]], "out of range": [[40, 1]]}


@pytest.mark.parametrize("stations", [STATIONS[:0], STATIONS[2:], STATIONS.assign(throughput_mbps=0.0)])
def test_a_network_that_carries_nothing_still_has_a_map(stations):
    picture = svg(draw(stations))
    assert b"access point" in picture and b"carries" not in picture
