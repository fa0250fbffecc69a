"""The model against formulas that are worked out here, or printed elsewhere."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import dcfsim
from dcfsim.analytic.models.mean_field import independent
from dcfsim.analytic.queueing.mg1 import queue
from dcfsim.analytic.saturation import cascades, chain

SLOT_US, SUCCESS_US, COLLISION_US, BITS = 9, 326, 282, 12_000  # 1500 B at 54 Mb/s, with DIFS


def one(**keys):
    return dcfsim.predict(**keys).iloc[0]


@pytest.mark.parametrize(("rule", "collision_us"), [("difs", COLLISION_US), ("eifs", COLLISION_US + 60)])
def test_the_textbook_rules_give_the_closed_form(rule, collision_us):
    n, cw = np.array([1, 2, 3, 10, 50, 400, 2000])[:, None], np.array([1, 2, 3, 15, 100, 1023, 32767])
    q = 2 / (cw + 1) / (cw + 1.0) ** np.arange(60)[:, None, None]
    successes = (n * q * (1 - q) ** (n - 1)).sum(axis=0)
    collisions = (1 - (1 - q) ** n).sum(axis=0) - successes
    table = dcfsim.predict(stations=n, cw=cw, after_collision=rule)
    mbps = BITS * successes / (SLOT_US + SUCCESS_US * successes + collision_us * collisions)
    assert table.throughput_mbps.to_numpy() == pytest.approx(mbps.ravel(), rel=1e-3)
    failing = 1 - successes / (n * q).sum(axis=0)
    assert table.collision_probability.to_numpy() == pytest.approx(failing.ravel(), abs=1e-3)


def test_a_lone_station_waits_half_its_window():
    row = one(stations=1, cw=15)
    assert row.throughput_mbps == pytest.approx(BITS / (SUCCESS_US + 7.5 * SLOT_US))
    assert row.mean_access_delay_ms == pytest.approx(0.3935)
    assert row.idle_slots_per_round == pytest.approx(7.5)
    assert np.isnan(row.mean_delay_ms)


def test_frame_errors_alone_drop_a_packet_after_the_retry_limit():
    row = one(stations=1, cw_min=15, cw_max=31, frame_error_rate=0.5, retry_limit=3)
    slots, attempts = 7.5 + 15.5 / 2 + 15.5 / 4, 1.75
    assert row.retry_drop_rate == pytest.approx(0.125)
    assert row.throughput_mbps == pytest.approx(BITS * 0.875 / (slots * SLOT_US + attempts * SUCCESS_US))


def test_without_backoff_a_lone_station_is_an_md1_queue():
    load = 0.6
    row = one(stations=1, cw=0, load_mbps=load * BITS / SUCCESS_US)
    assert row.mean_delay_ms * 1e3 == pytest.approx(SUCCESS_US * (1 + load / (2 * (1 - load))), rel=0.005)


@pytest.mark.parametrize("load", [0.5, 1, 3])
def test_the_queue_is_exact_for_exponential_service(load):
    held = np.arange(5)
    chances = load**held / (load**held).sum()
    line = queue(*np.array([[load], [load], [1], [4]], float))
    expected = 1 - chances[0], 1 - chances[-1], held @ chances / (1 - chances[0])
    assert np.ravel(line) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("rule", ["ack-timeout", "difs"])
def test_stations_without_backoff_collide_for_ever(rule):
    table = dcfsim.predict(stations=[2, 5, 2000], cw=0, after_collision=rule)
    assert table.throughput_mbps.max() < 1e-3
    assert table.collision_probability.min() > 0.9999


def test_with_a_first_window_of_0_the_first_winner_keeps_the_channel():
    assert one(stations=10, cw_min=0).throughput_mbps == pytest.approx(BITS / SUCCESS_US, rel=1e-3)


def test_bianchi_gives_the_figures_of_his_paper():
    table = dcfsim.predict("bianchi-fhss", stations=[2, 3], model="bianchi")
    assert table.throughput_mbps.round(4).tolist() == [0.8473, 0.8368]


def test_bianchi_at_a_fixed_window():
    tau = 2 / 17
    idle, success = (1 - tau) ** 50, 50 * tau * (1 - tau) ** 49
    mbps = BITS * success / (idle * SLOT_US + success * SUCCESS_US + (1 - idle - success) * COLLISION_US)
    assert one(stations=50, cw=15, model="bianchi").throughput_mbps == pytest.approx(mbps)


def test_interpolating_between_sizes_loses_little():
    for stations, cw in ((60, 7), (240, 3), (85, 31)):
        assert chain.per_idle_slot(stations, cw, 5.0) == pytest.approx(
            chain.solved(stations, cw, 5.0), rel=0.01
        )


def test_the_largest_networks_at_the_smallest_windows():
    table = dcfsim.predict(stations=[800, 3_200, 10_000], cw=[1, 3, 15])
    assert table.throughput_mbps.between(1, 9).all()


windows = st.one_of(st.integers(0, 40), st.integers(0, 32_767))
networks = st.fixed_dictionaries(
    {
        "stations": st.one_of(st.integers(1, 20), st.integers(1, 2_000)),
        "cw_min": windows,
        "cw_max": windows,
        "retry_limit": st.sampled_from([1, 2, 7, 255]),
        "after_collision": st.sampled_from(["ack-timeout", "difs", "eifs"]),
        "frame_error_rate": st.sampled_from([0, 0, 0.3, 1]),
        "standard": st.sampled_from(["a", "b", "g", "ax"]),
        "rts": st.booleans(),
    }
).map(lambda keys: keys | {"cw_max": max(keys["cw_min"], keys["cw_max"])})


@settings(max_examples=120)
@given(networks, st.one_of(st.none(), st.floats(1e-3, 200)), st.sampled_from([1, 100]))
def test_finite_and_in_range(keys, total_mbps, queue_packets):
    assume(keys["cw_min"] or not total_mbps)  # a load at cw_min 0 is outside the model's scope
    load_mbps = total_mbps and total_mbps / keys["stations"]
    row = one(**keys, load_mbps=load_mbps, queue_packets=queue_packets)
    assert 0 <= row.throughput_mbps <= min(row.rate_mbps, (total_mbps or np.inf) * (1 + 1e-9))
    for share in (row.collision_probability, row.retry_drop_rate):
        assert 0 <= share <= 1
    may_be_empty = keys["standard"] == "ax" and total_mbps is None  # a saturated flow's packets expire
    assert 0 <= row.drop_rate <= 1 or (may_be_empty and np.isnan(row.drop_rate))
    assert 0 <= row.idle_slots_per_round < np.inf
    assert 0 <= row.best_capacity_mbps < row.rate_mbps
    if row.throughput_mbps:
        assert 0 < row.mean_access_delay_ms < np.inf
        assert np.isnan(row.mean_delay_ms) or row.mean_access_delay_ms <= row.mean_delay_ms < np.inf


def test_without_a_pause_the_cascades_give_the_closed_form(table_of):
    groups = [{"count": 3, "rate_mbps": 6}, {"count": 9}]
    bss = table_of(*groups, cw=7, after_collision="difs")
    counts = cascades.per_idle_slot(bss, independent(bss, jammed=False)[1])
    q = 2 / 8 / 8.0 ** np.arange(20)
    lone = (q * (1 - q) ** 11).sum()
    assert counts.attempts.ravel() == pytest.approx(np.array([3, 9]) * q.sum(), rel=0.01)
    assert counts.lone.ravel() == pytest.approx(np.array([3, 9]) * lone, rel=0.02)
    assert counts.collisions[0, 0] == pytest.approx((1 - (1 - q) ** 3).sum() - 3 * lone, rel=0.02)
