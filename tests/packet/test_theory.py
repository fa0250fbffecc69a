"""Long-run figures that follow from arithmetic, or that ns-3 measured."""

import numpy as np
import pytest

import dcfsim
from dcfsim.experiments.validations.reference import ns3_results, scenario_of


def run(stations, duration_s=5, attempts=False, **mac):
    return dcfsim.run(
        {"duration_s": duration_s, "warmup_s": 0, "mac": mac, "stations": stations}, attempts=attempts
    )


@pytest.mark.parametrize(
    "point", ["a-14", "a-28", "b-05", "c-04", "d-02", "d-12", "e-03", "e-05", "e-08", "e-12"]
)
def test_agrees_with_ns3(point):
    row = ns3_results().set_index("point").loc[point].to_dict()
    duration_s = row["duration_s"] * (1 if row["hidden"] else 3)  # single frames are slower
    summary = dcfsim.run(dcfsim.load(scenario_of(row), {"duration_s": duration_s, "step_s": 5})).summary
    assert summary["throughput_mbps"] == pytest.approx(row["throughput_mbps"], rel=0.02)
    assert summary["collision_probability"] == pytest.approx(row["collision_probability"], abs=0.01)
    for delay in ("mean_delay_ms", "p95_delay_ms"):
        assert summary[delay] == pytest.approx(row[delay], rel=0.05, nan_ok=True)


@pytest.mark.parametrize("cw_max", [15, 1023])
def test_a_lone_station_never_sees_cw_max(cw_max):
    summary = run([{}], cw_min=15, cw_max=cw_max).summary
    assert summary["throughput_mbps"] == pytest.approx(12_000 / (326 + 7.5 * 9), rel=0.003)
    assert summary["idle_slots"] / summary["successes"] == pytest.approx(7.5, rel=0.02)


@pytest.mark.parametrize("retry_limit", [1, 4, 7])
def test_two_stations_at_cw_0_drop_at_exactly_the_retry_limit(retry_limit):
    summary = run([{"count": 2}], 0.1, cw=0, retry_limit=retry_limit).summary
    assert summary["collisions"] == (100_000 - 282) // 327 + 1
    assert (summary["successes"], summary["retry_drops"]) == (0, 2 * (summary["collisions"] // retry_limit))


def test_four_stations_at_cw_1_share_fairly():
    mbps = run([{"count": 4}], 20, cw=1).stations["throughput_mbps"]
    assert mbps.tolist() == pytest.approx([mbps.mean()] * 4, rel=0.05)


@pytest.mark.parametrize(("count", "mac"), [(1, {"cw": 15}), (4, {"cw": 63}), (10, {"cw": 63}), (4, {})])
def test_a_saturated_access_point_gets_one_share(count, mac):
    summary = run([{"count": count, "downlink_mbps": "saturated"}], 20, **mac).summary
    assert summary["downlink_mbps"] / summary["throughput_mbps"] == pytest.approx(1 / (count + 1), rel=0.04)


def test_the_access_point_has_a_window_of_its_own():
    # A station attempts once in CW/2 idle slots.
    scenario = dcfsim.load("uplink-downlink", {"stations.count": 1, "mac.cw": 255, "access_point.cw": 63})
    attempts = dcfsim.run(scenario, attempts=True).attempts["direction"].value_counts()
    assert attempts["downlink"] / attempts["uplink"] == pytest.approx(255 / 63, rel=0.04)


def test_a_lone_poisson_station_is_an_m_d_1_queue():
    # At CW 0 a packet takes DIFS + 292 = 326 µs, whether it waited or not.
    use = 20 / 12_000 * 326
    summary = run([{"load_mbps": 20}], 40, cw=0).summary
    assert summary["mean_access_delay_ms"] == pytest.approx(0.326)
    assert summary["mean_queueing_delay_ms"] == pytest.approx(0.326 * use / (2 - 2 * use), rel=0.04)


def test_constant_traffic_is_evenly_spaced():
    starts_ns = run([{"load_mbps": 1.2, "traffic": "constant"}], attempts=True).attempts["start_ns"]
    assert np.diff(starts_ns[1:]) == pytest.approx(10_000_000, abs=1)


def test_on_off_traffic_has_its_mean_load_and_bursts_at_its_peak():
    group = {"load_mbps": 1.2, "traffic": "on-off", "on_s": 0.02, "off_s": 0.06}
    result = run([group], 200, attempts=True)
    assert result.summary["offered_mbps"] == pytest.approx(1.2, rel=0.07)
    # At four times the mean rate, packets are 2.5 ms apart unless an off period falls between them.
    at_peak = np.isclose(np.diff(result.attempts["start_ns"]), 2_500_000, rtol=0, atol=1)
    assert at_peak.mean() == pytest.approx(np.exp(-2.5 / 20), abs=0.02)


def test_arrivals_do_not_depend_on_the_window():
    offered = [run([{"count": 5, "load_mbps": 2}], 1, cw=cw).stations["offered_packets"] for cw in (7, 63)]
    assert offered[0].tolist() == pytest.approx(offered[1].tolist(), abs=1)  # a round may straddle the end


@pytest.mark.parametrize("stations", [[], [{"count": 0}], [{"count": 3, "load_mbps": 0}]])
def test_an_empty_network_is_a_valid_run(stations, tmp_path):
    result = run(stations, 0.3, attempts=True)
    assert (result.summary["throughput_mbps"], result.summary["idle_share"], len(result.attempts)) == (
        0,
        1,
        0,
    )
    assert (result.save(tmp_path) / "report.html").exists()
