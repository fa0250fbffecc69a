"""EDCA and A-MPDU worked by hand, in µs, where ns-3's timelines do not reach; and long runs against ns-3."""

import json
from pathlib import Path

import pytest

import dcfsim
from dcfsim.mac.framer import Framer

LONG = 30_000  # a counter that does not run out during a test
CASES = json.loads((Path(__file__).parents[2] / "benchmarks/ns3/qos_cases.json").read_text())


def exchange(phy, mac=None, packets=256, rts=False, others=(), **group):
    scenario = dcfsim.load({"phy": phy, "mac": {"rts": rts} | (mac or {}), "stations": [group, *others]})
    own = scenario.stations[0]
    rate_mbps = scenario.phy_of(own).mode(own.rate_mbps, own.mcs).rate_mbps
    return Framer(scenario, own, rate_mbps).exchange(own.payload_bytes, packets, rts)


@pytest.mark.parametrize(
    ("phy", "mac", "group", "packets"),
    [
        # A subframe is 1544 B, and the last 1542.
        ({"standard": "ax", "width_mhz": 80}, {}, {}, (65_535 - 1542) // 1544 + 1),
        ({"standard": "ax", "width_mhz": 80}, {"max_ampdu_bytes": 10**6}, {}, 64),
        ({"standard": "ax", "width_mhz": 80}, {"max_ampdu_bytes": 10**6, "block_ack_window": 256}, {}, 256),
        ({"standard": "ax"}, {"max_ampdu_bytes": 1000}, {}, 1),
        # 6.5 Mb/s for 5484 − 36 µs carry 4426 B.
        ({"standard": "n"}, {}, {"mcs": 0}, 2),
        # An older station keeps to its own standard's limits.
        ({"standard": "ax", "width_mhz": 80}, {"max_ampdu_bytes": 10**6}, {"standard": "n"}, 42),
        ({"standard": "ax", "width_mhz": 80}, {}, {"standard": "a"}, 1),
    ],
)
def test_an_ampdu_holds_what_its_limits_allow(phy, mac, group, packets):
    assert exchange(phy, mac, **group).packets == packets


@pytest.mark.parametrize(("standard", "size_bytes"), [("a", 1538), ("n", 1538), ("ac", 1542), ("ax", 1542)])
def test_a_lone_mpdu_is_answered_by_an_ack(standard, size_bytes):
    lone = exchange({"standard": standard}, {"qos": True}, packets=1)
    assert (lone.psdu_bytes, [frame.kind for frame in lone.frames]) == (size_bytes, ["DATA", "ACK"])


def test_a_group_is_as_fast_as_its_own_radio():
    phy = {"standard": "ax", "width_mhz": 80, "streams": 2}
    groups = [{}, {"streams": 1}, {"width_mhz": 20}, {"standard": "n"}, {"standard": "a"}]
    rates_mbps = dcfsim.run({"duration_s": 0.01, "phy": phy, "stations": groups}).stations["rate_mbps"]
    assert rates_mbps.tolist() == pytest.approx([1201, 600.5, 286.8, 270, 54], abs=0.1)


def test_an_802_11b_station_costs_802_11g_the_short_slot_and_a_cts_to_self():
    # A CTS at 1 Mb/s takes 192 + 112; the DATA 254 and its ACK 34, both with the signal extension.
    old = [{"standard": "b"}]
    assert exchange({"standard": "g"}, others=old).success_ns == 1000 * (304 + 10 + 254 + 10 + 34)
    assert exchange({"standard": "g"}, rts=True, others=old).first_ns == 1000 * (192 + 80)
    assert dcfsim.load({"phy": {"standard": "g"}, "stations": old}).phy.link.timing.difs_ns == 50_000


def play(groups, backoffs, errors=(), standard="a", **tables):
    scenario = {
        "duration_s": 0.02,
        "warmup_s": 0,
        "phy": {"standard": standard},
        "stations": groups,
        **tables,
    }
    scenario["mac"] = {"qos": True} | tables.get("mac", {})
    return dcfsim.run(scenario, attempts=True, script={"backoffs": backoffs, "frame_errors": errors})


def test_the_boundary_at_which_another_starts_counts():
    # AIFS is 43. Station 1 has passed three boundaries when 0 starts, and a success takes 252 + 16 + 28.
    attempts = play([{"count": 2}], [[2, LONG], [5, LONG]]).attempts
    assert attempts["start_ns"].tolist() == [61_000, (61 + 296 + 43 + 2 * 9) * 1000]


def test_the_window_stalls_at_a_lost_mpdu():
    # Of 0 to 3, 0 is lost. Then only 0 may go, and after it 4 to 7.
    result = play([{}], [[0, 0, 0, LONG]], [[1, 0, 0, 0]], "ax", mac={"block_ack_window": 4})
    assert result.attempts["packets"].tolist() == [4, 1, 4]
    assert result.summary["throughput_mbps"] == pytest.approx(8 * 12_000 / 20_000)


def test_a_dead_link_does_not_keep_the_access_points_turn():
    down = {"load_mbps": 0, "downlink_mbps": "saturated"}
    result = play([down | {"frame_error_rate": 1}, down], [[], [], [0, 0, 0, 0, LONG]], standard="ax")
    assert result.attempts["station"].tolist() == [0, 0, 1, 0]
    assert result.attempts["kind"].tolist() == ["DATA", "BlockAckReq", "DATA", "DATA"]
    assert result.summary["retry_drops"] == 0


def test_a_groups_window_holds_for_its_category():
    # Each TXOP is one exchange of 296, after AIFS and no backoff.
    result = play([{"access_category": "voice", "cw": 0}], [], edca={"voice": {"txop_us": 0}})
    assert set(result.attempts["start_ns"].diff().dropna()) == {330_000}


@pytest.mark.parametrize("name", ["a-03", "b-02", "c-02", "d-03", "e-06", "f-01", "h-02", "i-02", "j-01"])
def test_agrees_with_ns3(name):
    (case,) = (case for case in CASES if case["name"] == name)
    summary = dcfsim.run(case["scenario"] | {"step_s": 100}).summary
    assert summary["throughput_mbps"] == pytest.approx(case["ns3"]["throughput_mbps"], rel=0.025)
    assert summary["collision_probability"] == pytest.approx(case["ns3"]["collision_probability"], abs=0.02)


def test_an_office_that_ns3_serves_in_full_is_served_in_full():
    laptops, calls = {"count": 30, "load_mbps": 0.3}, {"count": 10, "load_mbps": 1.5}
    office = {
        "format": 2,
        "duration_s": 5,
        "phy": {"standard": "ax", "width_mhz": 80, "streams": 2},
        "access_point": {"scheduler": "oldest-first"},
        "stations": [group | {"mcs": 5, "downlink_mbps": 2} for group in (laptops, calls)],
    }
    summary = dcfsim.run(office).summary
    assert summary["throughput_mbps"] == pytest.approx(104, rel=0.015)
    assert (summary["mean_delay_ms"], summary["p95_delay_ms"]) == pytest.approx((6.7, 15), rel=0.12)


def test_voice_and_video_shows_what_it_says():
    def phone_delay_ms(overrides):
        stations = dcfsim.run(dcfsim.load("voice-and-video", {"duration_s": 3, **overrides})).stations
        return stations.loc[stations["group"] == "phones", "mean_delay_ms"].mean()

    assert phone_delay_ms({"stations.phones.access_category": "best_effort"}) > 10 * phone_delay_ms({})
