"""A-MSDU, the NAV, 802.11b and g beside newer standards, and the access point's own rules, in µs."""

import pytest

import dcfsim
from dcfsim.core import Category
from dcfsim.mac.framer import Framer

LONG = 30_000  # a counter that does not run out during a test
DOWN = {"load_mbps": 0, "downlink_mbps": "saturated"}
N = {"phy": {"standard": "n"}, "warmup_s": 0}
AT_2_4_GHZ = {"networks": [{"channel": 6}]}


def attempts(*groups, backoffs, errors=(), **tables):
    source = N | {"duration_s": 0.02, "stations": list(groups)} | tables
    result = dcfsim.run(source, attempts=True, script={"backoffs": backoffs, "frame_errors": errors})
    result.attempts["us"] = (result.attempts["end_ns"] - result.attempts["start_ns"]) / 1000
    return result


def amsdus(payloads_bytes, room_us=10**6, **mac):
    scenario = dcfsim.load(N | {"mac": mac, "stations": [{}]})
    exchange = Framer(scenario, scenario.stations[0], 65).amsdu_exchange(
        tuple(payloads_bytes), (), 64, False, 1000 * room_us
    )
    return list(exchange.amsdus), exchange.psdu_bytes


def test_five_packets_make_an_a_msdu_of_7648_bytes_and_a_lone_one_stays_plain():
    assert amsdus([1500] * 9, max_amsdu_bytes=7935, max_ampdu_bytes=0) == ([5], 7648)
    assert amsdus([1500], max_amsdu_bytes=7935) == ([1], 1538)


def test_the_last_a_msdu_of_an_a_mpdu_may_be_short():
    # Two packets make an MPDU of 3076 B, and a subframe of 3080. A lone one adds 1542.
    assert amsdus([1500] * 9, max_amsdu_bytes=3839, max_ampdu_bytes=8000) == ([2, 2, 1], 2 * 3080 + 1542)
    # Two packets take 36 + 380 and their ACK 44; three take 568 in place of 380.
    assert amsdus([1500] * 9, room_us=600, max_amsdu_bytes=7935)[0] == [2]


def test_an_error_strikes_a_whole_a_msdu_which_is_resent_unchanged():
    group = {"load_mbps": 1e-9}
    source = N | {
        "duration_s": 0.02,
        "mac": {"max_amsdu_bytes": 7935, "max_ampdu_bytes": 0},
        "stations": [group],
    }
    script = {
        "backoffs": [[1, 0, 0, LONG]],
        "arrivals_ns": [[1, 2, 300_000]],
        "frame_errors": [[False, True]],
    }
    result = dcfsim.run(source, attempts=True, script=script)
    assert result.attempts[["packets", "outcome"]].to_numpy().tolist() == [
        [2, "frame-error"],
        [2, "success"],
        [1, "success"],
    ]
    assert result.summary["delivered_packets"] == 3


@pytest.mark.parametrize(
    ("changes", "drops"), [({}, 1), ({"format": 2}, 0), ({"phy": {"standard": "ac"}}, 0)]
)
def test_without_aggregation_802_11n_has_no_agreement_and_so_drops(changes, drops):
    mac = {"max_ampdu_bytes": 0, "retry_limit": 2}
    result = attempts({}, backoffs=[[0, 0, LONG]], errors=[[True, True]], mac=mac, **changes)
    assert result.summary["retry_drops"] == drops


def test_each_category_has_its_own_limits():
    group = {"flows": [{"access_category": "background"}, {}]}
    backoffs = [{"background": [0, LONG], "best_effort": [0, LONG]}]
    rows = attempts(group, backoffs=backoffs, edca={"background": {"max_ampdu_bytes": 0}}).attempts
    assert rows[["access_category", "packets"]].to_numpy().tolist() == [
        ["best_effort", 28],
        ["background", 1],
    ]


@pytest.mark.parametrize("payload_bytes", [1400, 1480, 1500])
def test_by_default_no_payload_hands_a_txops_holder_the_whole_channel(payload_bytes):
    video = {"access_category": "video", "payload_bytes": payload_bytes}
    source = {"duration_s": 5, "phy": {"standard": "ax"}, "stations": [video, {"count": 3}]}
    without_requests = dcfsim.run(source | {"mac": {"block_ack_request": False}}).groups
    assert without_requests["throughput_mbps"].tolist() == pytest.approx([68, 47], abs=6)
    assert dcfsim.run(source).groups["throughput_mbps"].min() > 30


@pytest.mark.parametrize(
    ("tables", "cf_end_us"),
    [({}, 52), (AT_2_4_GHZ, 352), (AT_2_4_GHZ | {"phy": {"standard": "n", "width_mhz": 40}}, 52)],
)
def test_a_cf_end_goes_at_1_mbps_in_a_narrow_channel_at_2_4_ghz(tables, cf_end_us):
    source = N | {"mac": {"nav": "txop"}, "stations": [{"access_category": "voice", "load_mbps": 2}]} | tables
    spans = dcfsim.timeline(source, 0, 30).query("kind == 'CF-End'")
    assert set(spans["end_ns"] - spans["start_ns"]) == {1000 * cf_end_us}


@pytest.mark.parametrize(
    ("standard", "round_us"),
    [
        ("g", 37 + (252 + 6) + 10 + (28 + 6)),  # AIFS is 10 + 3·9
        ("b", 70 + (192 + 1119) + 10 + (192 + 56)),  # and here 10 + 3·20
    ],
)
def test_older_stations_keep_their_own_timing_in_802_11n(standard, round_us):
    rows = attempts({"standard": standard}, backoffs=[[0, 0, LONG]], **AT_2_4_GHZ).attempts
    assert rows["start_ns"].diff().iloc[1] == 1000 * round_us


@pytest.mark.parametrize(("standard", "tables"), [("a", AT_2_4_GHZ), ("g", {}), ("b", {})])
def test_a_standard_that_does_not_exist_in_the_band_is_refused(standard, tables):
    with pytest.raises(dcfsim.InputError, match=f"802.11{standard} does not exist at"):
        dcfsim.load(N | tables | {"stations": [{"standard": standard}]})


@pytest.mark.parametrize(("protection", "cts_us"), [(True, 304 + 10), (False, 0)])
def test_a_txop_opens_with_one_cts_to_self_while_an_802_11b_station_is_present(protection, cts_us):
    old = {"standard": "b", "load_mbps": 0, "schedule": [{"at_s": 0, "count": 1}, {"at_s": 0.01, "count": 0}]}
    tables = {"mac": {"max_ampdu_bytes": 0, "protection": protection}, "step_s": 0.01} | AT_2_4_GHZ
    rows = attempts({"access_category": "voice"}, old, backoffs=[[0, 600, LONG]], **tables).attempts
    before, after = rows[rows["start_ns"] < 10**7]["us"], rows[rows["start_ns"] >= 10**7]["us"]
    assert before.tolist() == [272 + cts_us] + [272] * (len(before) - 1)  # 228, SIFS and an ACK
    assert set(after) == {272}


@pytest.mark.parametrize(
    ("access_point", "aifs_us"),
    [({}, 25), ({"edca": "stations"}, 34), ({"edca": "stations", "voice": {"aifsn": 1}}, 25)],
)
def test_an_access_point_has_a_head_start_in_voice(access_point, aifs_us):
    group = {"access_category": "voice", "downlink_mbps": "saturated"}
    rows = attempts(group, backoffs=[[3, LONG], {"voice": [0, LONG]}], access_point=access_point).attempts
    assert rows.loc[0, ["start_ns", "direction"]].tolist() == [1000 * aifs_us, "downlink"]


@pytest.mark.parametrize(
    ("tables", "window"),
    [
        ({}, (15, 63)),
        ({"mac": {"cw": 255}}, (255, 255)),
        ({"mac": {"qos": False}}, (15, 1023)),
        ({"format": 2}, (15, 1023)),
        ({"access_point": {"cw_min": 127}}, (127, 1023)),
        ({"access_point": {"best_effort": {"cw": 7}}}, (7, 7)),
    ],
)
def test_an_access_points_best_effort_window(tables, window):
    scenario = dcfsim.load(N | tables | {"stations": [DOWN]})
    assert scenario.configs()[0].windows[-1] == scenario.edca_of(Category.BEST_EFFORT, True).window == window


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"access_point": {"voice": {"aifsn": 3}}}, "access_point.voice: has no effect without a downlink"),
        ({"edca": {"video": {"aifsn": 4}}}, r"Set it under \[access_point.video\]"),
        ({"mac": {"max_amsdu_bytes": 8000}}, "at most 7,935"),
        ({"phy": {"standard": "a"}, "mac": {"qos": True, "max_amsdu_bytes": 4000}}, "no aggregation"),
    ],
)
def test_what_cannot_work_is_refused_by_name(tables, message):
    with pytest.raises(dcfsim.InputError, match=message):
        dcfsim.load(N | {"stations": [DOWN | {"access_category": "video"}]} | tables)


def test_the_airtime_scheduler_gives_each_station_a_third_of_the_air():
    groups = [DOWN | {"count": 2, "mcs": 7}, DOWN | {"mcs": 0, "streams": 1}]
    source = {"duration_s": 1, "phy": {"standard": "n", "streams": 2, "guard_ns": 400}, "stations": groups}
    stations = dcfsim.run(source | {"access_point": {"scheduler": "airtime"}}).stations
    assert stations["throughput_mbps"].tolist() == pytest.approx([44.4, 44.4, 2.2], rel=0.03)
    assert stations["airtime_share"].tolist() == pytest.approx([0.324] * 3, abs=0.006)


@pytest.mark.parametrize("keeps_log", [False, True], ids=["short cut", "in full"])
def test_airtime_counts_to_the_end_of_the_response_or_the_timeout(keeps_log):
    source = {"duration_s": 0.01, "warmup_s": 0, "stations": [{"count": 2}]}
    result = dcfsim.run(source, attempts=keeps_log, script={"backoffs": [[0, 0, LONG], [0, LONG]]})
    assert (10_000 * result.stations["airtime_share"]).tolist() == pytest.approx([248 + 45 + 292, 248 + 45])
