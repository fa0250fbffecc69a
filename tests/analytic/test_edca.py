"""EDCA and aggregation, against formulas that are worked out here and against ns-3."""

import numpy as np
import pytest

import dcfsim
from dcfsim.analytic.batch import evaluate
from dcfsim.analytic.queueing.bulk import Cycle, batches
from dcfsim.experiments.validations.reference import references
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.measures import Measures

NS3 = {each.point.removeprefix("edca-"): each for each in references() if each.scenario.qos}


@pytest.fixture(scope="module")
def measures():
    scenarios = [each.scenario for each in NS3.values()]
    found = zip(NS3, scenarios, evaluate(scenarios), strict=True)
    return {point: Measures(Metrics(s).overall, measurement) for point, s, measurement in found}


def test_a_lone_station_sends_full_frames():
    # 28 MPDUs fit into 5,484 µs at 65 Mb/s. They take 5,360; then come SIFS, BlockAck, AIFS and 7.5 slots.
    row = dcfsim.predict(stations=1, standard="n").iloc[0]
    assert row.packets_per_frame == pytest.approx(28)
    assert row.throughput_mbps == pytest.approx(28 * 12_000 / (5_360 + 16 + 32 + 43 + 7.5 * 9), rel=1e-4)


@pytest.mark.parametrize(("stations", "cw"), [(2, 15), (10, 31), (50, 63)])
def test_a_fixed_window_is_bianchis_model_with_the_colliders_pause(stations, cw):
    tau = 2 / (cw + 2)
    for _ in range(100):
        collides = 1 - (1 - tau) ** (stations - 1)
        pause = sum((1 - tau) ** (slot * (stations - 2)) for slot in range(5))
        tau = 1 / (cw / 2 + 1 + collides * pause)
    idle, success = (1 - tau) ** stations, stations * tau * (1 - collides)
    mbps = 12_000 * success / (9 * idle + (252 + 16 + 28 + 43) * success + (252 + 43) * (1 - idle - success))
    assert dcfsim.predict(stations=stations, cw=cw, qos=True).throughput_mbps[0] == pytest.approx(
        mbps, rel=1e-3
    )


def test_without_a_pause_bianchi_counts_as_edca_does():
    keys = {"stations": 20, "cw": 31, "standard": "ac", "after_collision": "difs"}
    keys |= {"block_ack_request": False, "lifetime_ms": 0}
    ours, his = (dcfsim.predict(**keys, model=model).throughput_mbps[0] for model in ("dcfsim", "bianchi"))
    assert ours == pytest.approx(his, rel=1e-3)


def test_more_than_a_packet_a_slot_does_not_starve_the_others():
    row = dcfsim.predict(
        stations=1, standard="ac", width_mhz=80, streams=2, payload_bytes=200, downlink_mbps=300
    )
    assert row.uplink_mbps[0] == pytest.approx(row.downlink_mbps[0], rel=0.02)


def one_stage(mean_ns, variance, no_arrival):
    one = np.ones((1, 1))
    return Cycle(
        one[None],
        mean_ns * one[None],
        variance * one[None],
        0 * one,
        0 * one,
        no_arrival * one,
        0 * one,
        0 * one,
    )


def test_batches_of_one_give_the_pollaczek_khinchine_wait():
    # Each cycle starts with its service, so a packet that finds the server idle does not wait at all.
    rate, mean, variance = 0.7, 1.0, 0.5
    cycle = one_stage(mean, variance, 0.5)._replace(head_ns=np.full((1, 1), mean))
    queue = batches(cycle, *np.array([[[rate]], [[1.0]], [[1e6]], [[0]]]))
    assert queue.packets == pytest.approx(1)
    assert queue.waited_ns == pytest.approx(rate * (mean**2 + variance) / (2 * (1 - rate * mean)))


def test_batches_without_a_limit_wait_for_the_rest_of_a_cycle():
    queue = batches(one_stage(1.0, 1 / 3, 0), *np.array([[[30.0]], [[1e4]], [[1e6]], [[0]]]))
    assert queue.packets == pytest.approx(30)
    assert queue.waited_ns / queue.packets == pytest.approx((1 + 1 / 3) / 2)


def test_throughput_is_that_of_ns3(measures):
    assert len(NS3) == 53
    for point, (_, _, theirs) in NS3.items():
        most = 0.05 if point[0] in "fh" else 0.02
        assert measures[point]["throughput_mbps"] == pytest.approx(
            theirs["throughput_mbps"], rel=most, abs=0.02
        ), point
        assert measures[point]["collision_probability"] == pytest.approx(
            theirs["collision_probability"], abs=0.015
        ), point


def test_delay_is_that_of_ns3(measures):
    loaded = {
        point: each.results["mean_delay_ms"] for point, each in NS3.items() if "mean_delay_ms" in each.results
    }
    assert len(loaded) == 7
    assert {point: measures[point]["mean_delay_ms"] for point in loaded} == pytest.approx(loaded, rel=0.3)


@pytest.mark.parametrize(
    ("point", "packets"), [("f-02", 34.3), ("f-03", 25.6), ("h-02", 3.64), ("i-03", 6.97)]
)
def test_frames_hold_as_many_packets_as_in_ns3(measures, point, packets):
    assert measures[point]["packets_per_frame"] == pytest.approx(packets, rel=0.1)
