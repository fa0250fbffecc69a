from math import nan

import pandas as pd
import pytest

from dcfsim.report.dataset import _curves, _panels, blocks

T_95_ONE_DEGREE = 12.706  # from a table of Student's t


def intervals(axes):
    (bars,) = axes.collections
    return [(low[0], low[1], high[1]) for low, high in bars.get_segments()]


def test_a_grid_has_intervals_over_its_replications():
    rows = [(15, 0, 10.0), (15, 1, 12.0), (63, 0, 20.0), (63, 1, 20.0)]
    frame = pd.DataFrame(rows, columns=["mac.cw", "replication", "throughput_mbps"])
    first, second = intervals(_curves(frame, ["mac.cw"]).axes[0])
    assert first == pytest.approx((15, 11 - T_95_ONE_DEGREE, 11 + T_95_ONE_DEGREE), abs=1e-3)
    assert second == (63, 20, 20)


def test_a_sampled_key_with_many_values_is_put_in_bands():
    frame = pd.DataFrame({"network": range(30), "load": range(30), "throughput_mbps": range(30), "rts": "no"})
    load, rts = _panels(frame, ["load", "rts"]).axes
    assert load.lines[0].get_xydata().tolist() == [[x, x] for x in range(1, 30, 3)]
    assert list(rts.lines[0].get_ydata()) == [14.5]


@pytest.mark.parametrize(
    ("offered_mbps", "is_drawn"), [([79.9, 80.1], False), ([40, 80], True), (nan, False)]
)
def test_throughput_is_drawn_against_the_load_only_where_that_varies(offered_mbps, is_drawn):
    frame = pd.DataFrame({"offered_mbps": offered_mbps, "throughput_mbps": [30, 79], "satisfied": False})
    frame.attrs["dcfsim"] = {
        key: {} for key in ("swept", "failed", "scenario", "inputs", "derived", "outcomes")
    }
    assert ("Delivered against offered" in [block.title for block in blocks(frame, 2)]) == is_drawn
