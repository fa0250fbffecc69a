"""The built-in scenarios show what their comments say."""

import pytest

import dcfsim


def run(name, settings=None):
    return dcfsim.run(dcfsim.load(name, {"duration_s": 1} | (settings or {})))


def test_one_slow_station_slows_everybody():
    stations = dcfsim.run("rate-anomaly").stations
    assert stations.rate_mbps.tolist() == [54, 54, 54, 54, 6]
    # Even with no backoff and no collision, a turn each takes 4 · 326 + 2166 µs.
    assert stations.throughput_mbps.mean() < 12_000 / (4 * 326 + 2166)
    assert stations.throughput_mbps.tolist() == pytest.approx([stations.throughput_mbps.mean()] * 5, rel=0.2)
    close = dcfsim.load("rate-anomaly", {"stations.1.positions_m": [[8, 0]], "duration_s": 2})
    assert dcfsim.run(close).summary["throughput_mbps"] > 2 * stations.throughput_mbps.sum()


@pytest.mark.parametrize(("count", "bianchi_mbps"), [(2, 0.8473), (3, 0.8368)])
def test_bianchis_network_comes_close_to_his_equations(count, bianchi_mbps):
    summary = dcfsim.run(dcfsim.load("bianchi-fhss", {"stations.0.count": count})).summary
    assert summary["throughput_mbps"] == pytest.approx(bianchi_mbps, rel=0.01)


def test_the_growing_network_gains_five_stations_every_two_seconds():
    steps = dcfsim.run("growing-network").steps
    assert steps.stations.tolist() == [5 + 5 * (step // 20) for step in range(200)]


def test_a_station_out_of_range_takes_no_airtime():
    stations = dcfsim.run({"duration_s": 1, "stations": [{"positions_m": [[5, 0], [30, 0]]}]}).stations
    assert stations.attempts[1] == 0
    assert stations.throughput_mbps[0] == pytest.approx(12_000 / (326 + 7.5 * 9), rel=0.01)


def test_both_engines_meet_the_same_moving_stations():
    scenario = dcfsim.load("moving-stations", {"mac.cw": 255, "duration_s": 10})
    packet, model = (dcfsim.run(scenario, engine=engine).steps for engine in ("packet", "analytic"))
    world = ["stations", "out_of_range", "min_rx_power_dbm", "mean_rx_power_dbm", "max_rx_power_dbm"]
    assert packet[world].equals(model[world])
    assert packet.mean_rx_power_dbm.nunique() > 50 and packet.stations.nunique() > 1
    assert packet.throughput_mbps.mean() == pytest.approx(model.throughput_mbps.mean(), rel=0.05)


def test_moving_stations_in_a_wider_room_need_rts():
    crowd, wide = {"stations.0.churn.counts": [30]}, {"area.radius_m": 21}
    narrow, plain, protected = (
        run("moving-stations", crowd | changes).summary for changes in ({}, wide, wide | {"mac.rts": True})
    )
    assert narrow["hidden_losses"] == 0
    assert plain["throughput_mbps"] < 0.65 * min(narrow["throughput_mbps"], protected["throughput_mbps"])


def test_minstrel_follows_the_walker_down_and_arf_sinks_too_far():
    near, far = (run("rate-control", {"stations.positions_m": [[x_m, 0]]}).summary for x_m in (3, 21))
    assert near["mean_rate_mbps"] > 2 * far["mean_rate_mbps"]
    arf = run("rate-control", {"stations.positions_m": [[21, 0]], "mac.rate_control": "arf"})
    assert arf.summary["throughput_mbps"] < far["throughput_mbps"] / 2
    # The station log has the rate that was used, and not the 68.8 Mb/s that 16 dB would allow.
    assert arf.stations["rate_mbps"][0] == arf.steps["mean_rate_mbps"].dropna().iloc[-1] < 30


def test_most_attempts_of_hidden_stations_fail_and_rts_mends_that():
    plain, protected = (run(name).summary for name in ("hidden-stations", "hidden-stations-rts"))
    assert plain["collision_probability"] > 0.5
    assert protected["throughput_mbps"] > 2 * plain["throughput_mbps"]


def test_the_downlink_gets_one_share_in_eleven():
    by_direction = run("uplink-downlink", {"duration_s": 10}).flows.set_index("direction").throughput_mbps
    assert by_direction["downlink"] / by_direction.sum() == pytest.approx(1 / 11, rel=0.1)


# From here on, the expected throughputs are those of benchmarks/ns3/radio_reference.cc on the same layout.


def test_near_stations_capture_the_access_point():
    captured = run("capture", {"duration_s": 3})
    near_mbps, far_mbps = captured.groups.throughput_mbps / [2, 8]
    assert near_mbps > 3 * far_mbps
    assert captured.summary["throughput_mbps"] == pytest.approx(31.6, rel=0.03)
    textbook = run("capture", {"radio.hidden_by_position": False, "duration_s": 10})
    assert textbook.summary["jain_fairness"] > 0.98


@pytest.mark.parametrize(("carrier_sense_dbm", "each_mbps"), [(-82, 9.8), (-72, 17.6)])
def test_exposed_stations_gain_from_a_higher_threshold(carrier_sense_dbm, each_mbps):
    networks = run("exposed-stations", {"radio.carrier_sense_dbm": carrier_sense_dbm}).networks
    assert networks.throughput_mbps.tolist() == pytest.approx([each_mbps] * 2, rel=0.06)


@pytest.mark.parametrize(("channel", "network_mbps"), [(36, [27.3, 4.4, 27.3]), (40, [30.5] * 3)])
def test_the_flow_in_the_middle_starves_unless_it_moves_away(channel, network_mbps):
    networks = run("flow-in-the-middle", {"networks.1.channel": channel}).networks
    assert networks.throughput_mbps.tolist() == pytest.approx(network_mbps, abs=1.2)


@pytest.mark.parametrize(("mac", "throughput_mbps"), [({"rts": True}, 23.4), ({"max_ampdu_bytes": 0}, 10.5)])
def test_a_hidden_pair_on_802_11ax(mac, throughput_mbps):
    pair = {
        "format": 2,
        "duration_s": 3,
        "phy": {"standard": "802.11ax"},
        "radio": {"path_loss": "log-distance"},
    }
    pair |= {"mac": mac, "stations": [{"mcs": 2, "positions_m": [[-45, 0], [45, 0]]}]}
    assert dcfsim.run(pair).summary["throughput_mbps"] == pytest.approx(throughput_mbps, rel=0.05)


def test_the_apartments_on_one_channel():
    networks = run("apartments").networks
    assert networks.throughput_mbps.tolist() == pytest.approx(
        [9.8, 2.3, 17.3, 5.4, 1.6, 2.5, 5.7, 4.8, 13.4], abs=2.5
    )


def test_dynamic_bonding_uses_the_free_half_where_static_bonding_waits():
    dynamic, static = (
        run("bonding", {"networks.0.bonding": kind}).networks for kind in ("dynamic", "static")
    )
    assert dynamic.mean_width_mhz[0] < 50 and static.mean_width_mhz[0] == 80
    assert dynamic.throughput_mbps[0] > 2 * static.throughput_mbps[0]


def test_spatial_reuse_lets_both_networks_send_at_once():
    waiting = {f"networks.{number}.obss_pd_dbm": -82 for number in range(2)}
    reused, shared = (run("spatial-reuse", changes).networks.throughput_mbps for changes in ({}, waiting))
    assert (reused > 1.4 * shared).all()
