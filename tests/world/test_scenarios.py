"""The built-in scenarios show what their comments say."""

import pytest

import dcfsim


def test_one_slow_station_slows_everybody():
    stations = dcfsim.run("rate-anomaly").stations
    assert stations.rate_mbps.tolist() == [54, 54, 54, 54, 6]
    # Even with no backoff and no collision, a turn each takes 4 · 326 + 2166 µs.
    assert stations.throughput_mbps.mean() < 12_000 / (4 * 326 + 2166)
    assert stations.throughput_mbps.tolist() == pytest.approx([stations.throughput_mbps.mean()] * 5, rel=0.15)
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
    scenario = dcfsim.load("moving-stations", {"mac.cw": 127, "duration_s": 10})
    packet, model = (dcfsim.run(scenario, engine=engine).steps for engine in ("packet", "analytic"))
    world = ["stations", "out_of_range", "min_rx_power_dbm", "mean_rx_power_dbm", "max_rx_power_dbm"]
    assert packet[world].equals(model[world])
    assert packet.out_of_range.any()
    assert packet.throughput_mbps.mean() == pytest.approx(model.throughput_mbps.mean(), rel=0.03)
