"""TCP against its rules, the arithmetic of windows and round trips, and ns-3."""

import json
from pathlib import Path
from unittest.mock import patch

import pytest

import dcfsim
from dcfsim.packet import media
from dcfsim.packet.tcp.cubic import Cubic
from dcfsim.scenario.schema import Scenario

CASES = json.loads((Path(__file__).parents[2] / "benchmarks/ns3/tcp_cases.json").read_text())
TCP = {"transport": "tcp", "payload_bytes": 1448}
DOWN = {"load_mbps": 0, "downlink_mbps": "saturated"}


def run(*groups, attempts=False, **tables):
    source = {"duration_s": 1, "warmup_s": 0, "stations": [TCP | group for group in groups]}
    return dcfsim.run(source | tables, attempts=attempts)


def test_cubic_returns_to_its_last_maximum_after_k_seconds():
    cubic = Cubic(threshold=100, most=1000)
    cubic.grow(500, 0, False)
    assert cubic.window == 100
    cubic.reduce()
    assert cubic.window == pytest.approx(70)
    k_s = (30 / 0.4) ** (1 / 3)
    for ack in range(1001):  # so few that Reno's window stays lower
        cubic.grow(1, k_s * ack / 1000, False)
    assert 97 < cubic.window < 100


@pytest.mark.parametrize("way", [{}, DOWN], ids=["up", "down"])
def test_slow_start_doubles_the_window_in_each_round_trip(way):
    steps = run(way | {"rtt_ms": 100}, duration_s=0.3, step_s=0.1).steps
    assert [count for count in steps["delivered_packets"] if count][:2] == [10, 20]


@pytest.mark.parametrize("way", [{}, DOWN], ids=["up", "down"])
def test_a_small_buffer_allows_one_window_per_round_trip(way):
    summary = run(way | {"rtt_ms": 50, "tcp_buffer_bytes": 4 * 1448}, duration_s=4, warmup_s=0.2).summary
    assert 50 < summary["mean_rtt_ms"] < 53
    assert summary["throughput_mbps"] == pytest.approx(4 * 8 * 1448 / summary["mean_rtt_ms"] / 1000, rel=0.02)


def test_a_lone_segment_is_acknowledged_after_40_ms():
    summary = run({"rtt_ms": 10, "tcp_buffer_bytes": 1448}).summary
    assert summary["mean_rtt_ms"] == pytest.approx(50.5, abs=0.3)


def test_acks_take_airtime_but_are_no_throughput():
    result = run({}, attempts=True)
    up, down = (
        result.attempts.query("outcome == 'success' and direction == @way") for way in ("uplink", "downlink")
    )
    assert len(down) == pytest.approx(len(up) / 2, rel=0.02)
    assert result.summary["throughput_mbps"] == pytest.approx(len(up) * 8 * 1448 / 1e6)
    assert set(down["end_ns"] - down["start_ns"]) == {(36 + 16 + 28) * 1000}  # 88 B at 54 Mb/s, SIFS, ACK


def test_on_a_dead_link_the_timer_doubles():
    # It rings at 0.21, 0.63, 1.47 and 3.15 s.
    steps = run({"frame_error_rate": 1}, duration_s=4).steps
    assert steps.index[steps["tcp_timeouts"] > 0].tolist() == [2, 6, 14, 31]


def test_a_station_that_returns_opens_a_new_connection():
    schedule = [{"at_s": 0.22 * change, "count": 1 - change % 2} for change in range(3)]
    steps = run({"rtt_ms": 100, "schedule": schedule}, duration_s=0.44 + 0.22, step_s=0.11).steps
    delivered = steps["delivered_packets"].tolist()
    assert delivered[2:] == [0, 0, pytest.approx(delivered[0], abs=4), pytest.approx(delivered[1], abs=8)]
    assert steps["tcp_timeouts"].sum() == 0


def test_a_load_that_shares_its_queue_with_acks_keeps_its_own_books():
    call = {
        "transport": "udp",
        "load_mbps": 0,
        "downlink_mbps": 0.16,
        "payload_bytes": 200,
        "traffic": "constant",
    }
    flows = run({"flows": [{}, call]}, phy={"standard": "ax"}).flows.set_index("direction")
    own = flows.loc["downlink"]
    assert own["offered_packets"] == 100 == own["delivered_packets"] + own["queued_packets"]
    assert own["throughput_mbps"] == pytest.approx(own["delivered_packets"] * 1600 / 1e6)
    assert flows.loc["uplink", "throughput_mbps"] > 90


@pytest.mark.parametrize("engine", ["packet", "analytic"])
def test_udp_adds_its_headers_to_the_frame_but_not_to_the_throughput(engine):
    source = {"duration_s": 1, "mac": {"cw": 0}, "stations": [{"transport": "udp", "payload_bytes": 1472}]}
    assert dcfsim.run(source, engine=engine).summary["throughput_mbps"] == pytest.approx(
        8 * 1472 / 326, rel=1e-3
    )


@pytest.mark.parametrize("standard", ["a", "ax"])
@pytest.mark.parametrize(
    "places", [{"count": 3}, {"positions_m": [[3, 0], [0, 3], [-3, 0]]}], ids=["equal", "placed"]
)
def test_whole_rounds_agree_with_single_frames(standard, places):
    tables = {"phy": {"standard": standard}, "duration_s": 1.5 if standard == "ax" else 0.3, "warmup_s": 0.3}
    with patch.object(media, "Frames", None):
        by_round = run(DOWN | places, **tables).summary
    with (
        patch.object(media, "has_plain_rounds", return_value=False),
        patch.object(Scenario, "uses_sinr", True),
    ):
        by_frame = run(DOWN | places, **tables).summary
    assert by_round["throughput_mbps"] == pytest.approx(by_frame["throughput_mbps"], rel=0.04)


@pytest.mark.parametrize("name", ["a-04", "c-03", "e-03", "e-05", "f-02", "g-01"])
def test_long_runs_against_ns3(name):
    (case,) = (case for case in CASES if case["name"] == name)
    mbps = dcfsim.run(case["scenario"]).summary["throughput_mbps"]
    assert mbps == pytest.approx(case["ns3"]["throughput_mbps"], rel=0.04)


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"load_mbps": 5}, "bulk transfer"),
        ({"transport": "udp", "rtt_ms": 5}, "rtt_ms.*tcp"),
        ({"payload_bytes": 2300}, "at most 2,252"),
        ({"flows": [{}, DOWN | {"transport": "udp"}]}, "no room for TCP's ACKs"),
    ],
)
def test_what_cannot_work_is_refused_by_name(group, message):
    with pytest.raises(dcfsim.InputError, match=message):
        run(group)


def test_the_model_refuses_tcp_by_name():
    with pytest.raises(dcfsim.InputError, match=r"stations.0.transport.*TCP"):
        dcfsim.run({"stations": [TCP]}, engine="analytic")
