import pandas as pd
import pytest

import dcfsim
from dcfsim.report.style import svg
from dcfsim.report.timeline import draw

# Two stations collide, then station 0 gets through. Times are in µs.
SPANS = [
    (0, "backoff", 34, 61, False, 3),
    (4, "backoff", 34, 61, False, 3),
    (0, "DATA", 61, 309, True, 0),
    (4, "DATA", 61, 309, True, 0),
    (0, "backoff", 388, 406, False, 2),
    (4, "backoff", 388, 406, False, 17),
    (0, "DATA", 406, 654, False, 0),
    (4, "NAV", 654, 698, False, 0),
    (-1, "ACK", 670, 698, False, 0),
]


def drawn(rows, categories="best_effort", packets=1, rates_mbps=54.0, **attrs):
    spans = pd.DataFrame(rows, columns=["station", "kind", "start_ns", "end_ns", "lost", "slots"])
    spans[["start_ns", "end_ns"]] = 1000 * spans[["start_ns", "end_ns"]].astype(int)
    spans = spans.assign(access_category=categories, packets=packets, rate_mbps=rates_mbps, width_mhz=20)
    spans.attrs = {"slot_ns": 9000, "from_ns": 0, "to_ns": 700_000, "networks": {"home": [-1, 0, 4]}, **attrs}
    return draw(spans)


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_each_node_has_a_lane_and_the_legend_lists_what_occurs():
    fig = drawn(SPANS)
    assert texts(fig.axes[0].get_yticklabels()) == ["Access point", "Station 0", "Station 4"]
    assert texts(fig.legends[0].texts) == ["NAV", "backoff (slots left)", "DATA", "ACK", "lost frame"]


def test_lost_frames_are_hatched_where_and_when_they_were_sent():
    (lost,) = [bars for bars in drawn(SPANS).axes[0].collections if bars.get_hatch()]
    boxes = [path.get_extents() for path in lost.get_paths()]
    assert [(box.x0, box.x1, box.y1) for box in boxes] == [(0.061, 0.309, 1), (0.061, 0.309, 2)]


def test_counters_and_slots_show_only_while_they_can_be_read():
    near = drawn(SPANS).axes[0]
    assert [text for text in texts(near.texts) if text.isdigit()] == ["3", "3", "2", "17"]
    slot_edges_ms = [edge[0, 0] for edge in near.collections[-1].get_segments()]
    assert slot_edges_ms == pytest.approx([0.043, 0.052, 0.043, 0.052, 0.397, 0.397])
    far = drawn(SPANS, from_ns=0, to_ns=100_000_000).axes[0]
    assert far.get_xlim() == (0, 100) and not far.texts


def test_a_silent_stretch_shows_its_empty_lanes():
    assert b"Station 1" in svg(drawn([], networks={"home": [-1, 0, 1]}, from_ns=0, to_ns=1000))


def test_each_category_of_a_node_has_a_lane_and_a_frame_says_its_packets():
    rows = [
        (0, "DATA", 0, 300, False, 0),
        (0, "DATA", 400, 700, False, 0),
        (0, "BlockAck", 310, 350, False, 0),
    ]
    fig = drawn(rows, ["background", "voice", "background"], [42, 1, 0])
    axes = fig.axes[0]
    assert texts(axes.get_yticklabels())[1:] == ["Station 0, voice", "Station 0, background", "Station 4"]
    assert [(text.get_text(), round(text.get_position()[1])) for text in axes.texts] == [
        ("DATA ×42", 2),
        ("DATA", 1),
    ]
    assert texts(fig.legends[0].texts) == ["voice", "background", "BlockAck"]


def test_lanes_go_by_network():
    fig = drawn(SPANS, networks={"a": [-1, 4], "b": [-2, 0]})
    assert texts(fig.axes[0].get_yticklabels()) == ["AP a", "Station 4", "AP b", "Station 0"]


def test_a_long_stretch_keeps_its_frames_and_stays_a_small_file():
    rounds = [(0, "backoff", 0, 18, False, 2), (0, "DATA", 18, 266, False, 0)]
    rows = [
        (s, kind, a + 300 * i, b + 300 * i, *rest) for i in range(3000) for s, kind, a, b, *rest in rounds
    ]
    fig = drawn(rows, to_ns=900_000_000)
    assert texts(fig.legends[0].texts) == ["DATA"]
    assert len(svg(fig)) < 100_000


def test_rates_are_written_only_where_they_differ():
    rows = [
        (0, "DATA", 0, 300, False, 0),
        (4, "DATA", 350, 400, False, 0),
        (4, "BlockAckReq", 450, 600, False, 0),
    ]
    assert texts(drawn(rows).axes[0].texts) == ["DATA", "DATA", "BlockAckReq"]
    fig = drawn(rows, rates_mbps=[8.603, 54, 6])
    assert texts(fig.axes[0].texts) == ["8.6 Mb/s", "DATA", "54 Mb/s", "DATA", "BlockAckReq"]
    assert texts(fig.legends[0].texts) == ["DATA", "BlockAckReq"]


def test_the_band_shows_each_frame_on_the_channels_that_it_fills():
    spans = dcfsim.timeline(dcfsim.load("bonding", {"networks.0.channel": 40}), 0, 30)
    wide, narrow = (spans[spans.network == name].dropna(subset="width_mhz") for name in ("wide", "narrow"))
    assert (set(wide.channel), set(narrow.channel)) == ({40}, {44})
    axes = draw(spans).axes[1]
    assert texts(axes.get_yticklabels()) == ["36", "40", "44", "48"]
    rows = [[round(path.vertices[:, 1].mean()) for path in each.get_paths()] for each in axes.collections]
    assert [rows[0].count(row) for row in (0, 3)] == [len(wide), (wide.width_mhz == 80).sum()]
    assert rows[1] == [2] * len(narrow)
