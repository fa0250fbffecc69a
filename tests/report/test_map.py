import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import dcfsim
from dcfsim.report import map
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
NETWORKS = pd.DataFrame({"network": ["a", "b"], "x_m": [0, 9], "y_m": 0, "channel": [40, 36]})
NETWORKS["throughput_mbps"] = [8.0, 4.0]


def draw(stations):
    return map.draw(stations, NETWORKS[:1])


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


def test_several_networks_are_coloured_by_channel_and_joined_to_their_stations():
    axes = map.draw(STATIONS.assign(network=["a", "b", "a", "a"]), NETWORKS).axes[0]
    links, dots = axes.collections
    assert [link.tolist() for link in links.get_segments()] == [[[0, 0], [3, 4]], [[9, 0], [-20, 0]]]
    points = {line.get_label(): line for line in axes.lines}
    assert points["channel 36"].get_xydata().tolist() == [[9, 0]]
    assert to_hex(dots.get_facecolors()[1]) == to_hex(points["channel 36"].get_color())
    assert [text.get_text() for text in axes.texts] == ["a: 8.0", "b: 4.0"]


def test_a_comparison_maps_a_network_that_stands_at_the_origin_by_default():
    scenario = dcfsim.load("bonding", {"duration_s": 0.04, "warmup_s": 0})
    table = dcfsim.compare(scenario, ["standard"], seeds=1, oracle=False, jobs=1)
    (chart,) = (chart for chart in table.page().charts if chart.name == "map")
    marks = {line.get_label(): line.get_xydata().tolist() for line in chart.figure.axes[0].lines}
    assert marks == {"channel 36": [[0, 0]], "channel 44": [[10, 0]]}
