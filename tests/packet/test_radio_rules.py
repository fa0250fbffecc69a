"""Timelines under the SINR rules, worked by hand, in µs. 802.11a: slot 9, SIFS 16, DIFS 34, timeout 45.

1500 B take 248 at 54 Mb/s, and an ACK, RTS or CTS 28. At d metres the power is −26.7 − 30·log10(d) dBm.
"""

import pytest

import dcfsim
from dcfsim.packet import media

LONG = 30_000  # a counter that does not run out during a test
RUN_US = 8_000
QUIET = {"load_mbps": 1e-9}  # only scripted packets come
APART = [{"name": "a"}, {"name": "b", "hidden_from": ["a"]}]


def play(groups, backoffs, arrivals_us=(), errors=(), mac=None, **tables):
    times = {"duration_s": RUN_US / 1e6, "warmup_s": 0, "step_s": 0.001}
    if any("positions_m" in group for group in groups):
        tables["radio"] = {"path_loss": "log-distance"} | tables.get("radio", {})
    script = {
        "backoffs": [[*each, LONG] for each in backoffs],
        "arrivals_ns": [[round(1000 * time) for time in each] for each in arrivals_us],
        "frame_errors": errors,
    }
    return dcfsim.run(times | tables | {"mac": mac or {}, "stations": groups}, attempts=True, script=script)


def starts(result):
    return [(row.start_ns / 1000, row.sender, row.outcome) for row in result.attempts.itertuples()]


def airtime_us(result):
    return [round(RUN_US * result.summary[f"{kind}_share"], 6) for kind in ("success", "collision", "error")]


def at(*places_m, **keys):
    return {"positions_m": [[x_m, 0] for x_m in places_m], "rate_mbps": 54} | keys


def two_networks(second_m, **keys):
    return [{"name": "a", "position_m": [0, 0]} | keys, {"name": "b", "position_m": [second_m, 0]} | keys]


def test_a_hidden_station_counts_on_and_spoils_the_frame():
    result = play(APART, [[0], [10]])
    assert starts(result) == [(34, 0, "hidden"), (124, 1, "hidden")]
    assert (result.summary["hidden_losses"], result.summary["collisions"]) == (2, 1)
    assert airtime_us(result) == [0, 124 + 248 - 34, 0]


def test_the_attempt_log_tells_a_same_slot_collision_from_a_hidden_one():
    result = play([{"name": "a", "count": 2}, APART[1]], [[0], [0], [0]])
    assert result.attempts["outcome"].tolist() == ["collision", "collision", "hidden"]


@pytest.mark.parametrize(("rts", "handshake_us"), [(False, 0), (True, 28 + 16 + 28 + 16)])
def test_a_frame_error_has_its_own_airtime_with_hidden_stations_too(rts, handshake_us):
    result = play(APART, [[0, 0], []], errors=[[True, False]], mac={"rts": rts})
    retry_us = 34 + handshake_us + 248 + 45 + 34
    assert starts(result) == [(34, 0, "frame-error"), (retry_us, 0, "success")]
    assert airtime_us(result) == [handshake_us + 292, 0, handshake_us + 248]
    assert (result.summary["frame_errors"], result.summary["collisions"]) == (1, 0)


def test_a_hidden_station_freezes_only_for_the_ack():
    # The ACK runs from 298 to 326 and is sensed at 302, when 29 of the 40 slots are over.
    assert starts(play(APART, [[0], [40]])) == [(34, 0, "success"), (326 + 34 + 11 * 9, 1, "success")]


def test_the_access_point_loses_what_it_transmits_over():
    assert starts(play(APART, [[0], [28]])) == [(34, 0, "success"), (286, 1, "hidden")]


def test_a_bystander_waits_eifs_after_a_frame_that_it_locked_on_to_and_lost():
    # The ACK for 2 spoils 0's frame (286 to 534) at station 1, which has 1 slot to go.
    result = play([{"name": "a", "count": 2}, APART[1]], [[28], [29], [0]])
    assert starts(result)[2] == (534 + 94 + 9, 1, "success")


def test_a_cts_silences_the_hidden_station_until_the_ack_ends():
    # The CTS is sensed at 82, after 5 of the 6 slots. The exchange ends at 34 + 380.
    result = play(APART, [[0], [6]], mac={"rts": True})
    assert starts(result) == [(34, 0, "success"), (414 + 34 + 9, 1, "success")]


def test_the_nav_of_an_unanswered_rts_lapses():
    # Station 1 heard 0's RTS end at 62. Its NAV lapses 2·16 + 28 + 20 + 2·9 later, and it has 1 slot to go.
    result = play([{"name": "a", "count": 2}, APART[1]], [[0], [1], [1]], mac={"rts": True})
    assert starts(result) == [(34, 0, "hidden"), (43, 2, "hidden"), (62 + 98 + 34 + 9, 1, "success")]


@pytest.mark.parametrize(("arrival_us", "outcome"), [(444.001, "success"), (444, "hidden")])
def test_a_frame_never_locked_on_to_is_harmless_if_it_ends_within_the_sensing_time(arrival_us, outcome):
    # The access point locks on to 0 (134 to 382), so not on to 1 (234 to 482). 2 starts at arrival + 34.
    group = {"name": "a", "count": 3, "hidden_from": ["a"], **QUIET}
    assert starts(play([group], [[0], [0], [0]], [[100], [200], [arrival_us]]))[2][2] == outcome


@pytest.mark.parametrize(("arrival_us", "outcome"), [(120, "success"), (119.999, "hidden")])
def test_a_lost_header_ends_the_lock(arrival_us, outcome):
    # The frame from 60 m starts at 134. The one from 20 m destroys its header, which ends at 154.
    group = at(60, 20, 1, name="a", hidden_from=["a"], **QUIET)
    assert starts(play([group], [[0]] * 3, [[100], [109], [arrival_us]]))[2][2] == outcome


@pytest.fixture(params=["single frames", "whole rounds"])
def _both_views(request, monkeypatch):
    if request.param == "whole rounds":  # which a script otherwise rules out
        monkeypatch.setattr(media, "has_plain_rounds", lambda *_: True)
        monkeypatch.setattr(media, "Frames", None)


@pytest.mark.usefixtures("_both_views")
@pytest.mark.parametrize(("collider_m", "outcome"), [(-16, "success"), (16, "collision")])
def test_a_captured_frame_needs_its_ack_to_survive_the_longer_one(collider_m, outcome):
    # The short frame is 6 dB ahead at the access point. Its ACK is 12 dB ahead, or 7 behind.
    groups = [at(10, rate_mbps=6, payload_bytes=100), at(collider_m, rate_mbps=6)]
    assert starts(play(groups, [[0], [0]])) == [(34, 0, outcome), (34, 1, "collision")]


@pytest.mark.usefixtures("_both_views")
@pytest.mark.parametrize(("bystander_m", "slots"), [(20, 3), (-26, 0)])
def test_without_a_nav_a_packet_finds_the_sifs_idle_and_draws_nothing(bystander_m, slots):
    # The DATA ends at 282, and the ACK at 326. From 52 m the DATA has 16 dB, too little for 54 Mb/s.
    result = play([at(26), at(bystander_m, **QUIET)], [[0], [0, 3]], [[], [290]])
    assert starts(result)[1] == (326 + 34 + 9 * slots, 1, "success")


@pytest.mark.usefixtures("_both_views")
def test_the_stronger_of_two_frames_is_captured():
    result = play([at(1, 20)], [[0], [0]])  # 39 dB apart
    assert starts(result) == [(34, 0, "success"), (34, 1, "collision")]
    assert airtime_us(result) == [292, 0, 0]


def test_a_later_and_stronger_frame_does_not_take_over():
    result = play([at(1, name="a"), at(20, name="b", hidden_from=["a"])], [[1], [0]])
    assert starts(result) == [(34, 1, "hidden"), (43, 0, "hidden")]


@pytest.mark.parametrize("group", [at(60), at(75, rate_mbps=6)], ids=["14 dB over noise", "below -82 dBm"])
def test_a_fixed_rate_is_sent_however_weak_the_signal(group):
    result = play([group], [[0]])
    assert starts(result) == [(34, 0, "weak-signal")]
    assert result.summary["frame_errors"] == 1


def test_a_weak_frame_has_only_the_airtime_that_a_success_leaves_it():
    # The far station's frame, 43 to 291, lies within the near one's exchange. Nobody hears it.
    result = play([at(1), at(100)], [[0], [1]])
    assert starts(result) == [(34, 0, "success"), (43, 1, "weak-signal")]
    assert airtime_us(result) == [292, 0, 0]


def test_a_neighbour_below_the_threshold_still_interferes():
    # The stations have −75 dBm of each other. Access point a has −66 of its own, and −80 of the other.
    groups = [at(20, network="a"), at(60, network="b")]
    result = play(groups, [[0], [1]], networks=two_networks(62, carrier_sense_dbm=-70))
    assert starts(result) == [(34, 0, "interference"), (43, 1, "success")]


def test_a_nav_forbids_the_cts():
    # Only access point a hears b's station, whose RTS binds it until 34 + 380. In between, from 62 to 122,
    # there is nothing that a's station could disturb.
    groups = [at(-30, network="a"), at(60, network="b")]
    result = play(groups, [[4], [0]], mac={"rts": True}, networks=two_networks(85))
    assert starts(result) == [(34, 1, "success"), (70, 0, "receiver-nav")]


def test_each_network_books_its_own_airtime_and_senses_the_other():
    result = play([at(1, network="a"), at(11, network="b")], [[], [0]], networks=two_networks(10))
    networks = result.networks
    assert (RUN_US * networks["success_share"]).tolist() == pytest.approx([0, 292])
    assert (RUN_US * networks["neighbour_share"]).tolist() == pytest.approx([248 - 4 + 28 - 4, 0])
    # Both count from 326 + 34 to the end.
    assert networks["idle_slots"].tolist() == [(RUN_US - 360) // 9] * 2


def test_a_packet_whose_acks_are_all_lost_is_delivered_once():
    # b's station sends for 2072. It leaves a's DATA 12 dB, but the ACK only 5.
    groups = [at(12, network="a", rate_mbps=24, payload_bytes=100), at(29.5, network="b", rate_mbps=6)]
    result = play(
        groups, [[1, 0], [0]], mac={"retry_limit": 2}, networks=two_networks(31, carrier_sense_dbm=-60)
    )
    assert [outcome for _, sender, outcome in starts(result) if sender == 0] == ["interference"] * 2
    assert result.stations.loc[0, ["delivered_packets", "retry_drops"]].tolist() == [1, 0]


def test_an_overlap_costs_an_a_mpdu_only_the_mpdus_that_it_hits():
    # From 87 on each MPDU takes 144. The hidden frame runs from 988 to 1046, within the seventh.
    groups = [{"name": "a", "mcs": 7}, APART[1] | {"mcs": 7, "payload_bytes": 50, **QUIET}]
    result = play(groups, [[0], [105]], [[], [1]], phy={"standard": "802.11ax"})
    assert starts(result) == [(43, 0, "success"), (988, 1, "hidden")]
    assert result.summary["delivered_packets"] == result.attempts["packets"][0] - 1


def test_a_txop_that_ends_without_a_frame_counts_its_aifs_from_the_last_one():
    # One exchange of 296 leaves too little of the 320 for another, or for a CF-End.
    groups = [APART[0] | {"access_category": "voice"}, APART[1] | {"count": 0}]
    result = play(groups, [[0, 2]], mac={"qos": True}, edca={"voice": {"txop_us": 320}})
    assert starts(result) == [(34, 0, "success"), (34 + 296 + 34 + 18, 0, "success")]


def test_the_packet_after_one_whose_acks_were_lost_has_not_arrived_with_it():
    groups = [at(12, network="a", rate_mbps=24, payload_bytes=100), at(29.5, network="b", rate_mbps=6)]
    networks, errors = two_networks(31, carrier_sense_dbm=-60), [[False, False, True, True]]
    result = play(groups, [[1, 0, 0, 0], [0]], errors=errors, mac={"retry_limit": 2}, networks=networks)
    assert result.stations.loc[0, ["delivered_packets", "retry_drops"]].tolist() == [1, 1]


def test_any_mpdu_gives_a_bystander_the_nav_in_place_of_eifs():
    # a's two MPDUs end at 386.2, and get no BlockAck. b's frame, from 250 to 308, spoils the second at c.
    short = {"mcs": 7, "payload_bytes": 50, **QUIET}
    groups = [{"name": "a", "mcs": 7}, APART[1] | short, {"name": "c"} | short]
    mac, phy = {"max_ampdu_bytes": 3100}, {"standard": "802.11ax"}
    result = play(groups, [[0], [22], [1]], [[], [1], [1]], [[True, True]], mac, phy=phy)
    assert starts(result)[2][:2] == (pytest.approx(386.2 + 16 + 32 + 43), 2)  # EIFS would be 12 later


def test_a_station_that_returns_has_its_whole_block_ack_window():
    # The first MPDU is lost, so had the station stayed, its next attempt could carry only that one.
    schedule = [{"at_s": 0, "count": 1}, {"at_s": 0.002, "count": 0}, {"at_s": 0.003, "count": 1}]
    mac, phy = {"block_ack_window": 4}, {"standard": "802.11ax"}
    result = play([{"schedule": schedule}], [[0, LONG, 0]], errors=[[True]], mac=mac, phy=phy)
    assert result.attempts["packets"].tolist() == [4, 4]
