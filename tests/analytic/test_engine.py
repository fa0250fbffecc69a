"""The model as an engine. What it should give comes from the packet engine, or from bookkeeping."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import dcfsim
from dcfsim.analytic import equilibrium
from dcfsim.analytic.batch import evaluate
from dcfsim.analytic.engine import AnalyticEngine
from dcfsim.core import ChannelTally, Tally, Window
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.measures import DROPS, Measures
from dcfsim.packet.engine import PacketEngine
from dcfsim.world.world import World

STEP_NS = 10**8


def scenario(*groups, **tables):
    return dcfsim.load({"stations": list(groups), **tables})


def play(engine, scenario, steps, cw=None):
    world, windows = World(scenario, scenario.seed), scenario.configs(cw and Window(cw, cw))
    return [engine.step(world.advance(), windows, STEP_NS) for _ in range(steps)]


def summed(measurements, tally=Tally.DELIVERED):
    return np.array([m.flows[tally].sum() for m in measurements])


def both(scenario):
    return (dcfsim.run(scenario, engine=engine).summary for engine in ("analytic", "packet"))


@pytest.mark.parametrize(
    ("groups", "tables"),
    [
        ([{"count": 8}], {"mac": {"cw": 3}}),
        ([{"count": 12}, {"count": 4, "rate_mbps": 24, "frame_error_rate": 0.2}], {"mac": {"qos": True}}),
        (
            [{"count": 4, "downlink_mbps": "saturated"}, {"count": 2, "mcs": 4}],
            {"phy": {"standard": "ax", "width_mhz": 80}, "duration_s": 40},
        ),
        (
            [{"count": 6, "load_mbps": 4, "downlink_mbps": 6}],
            {"phy": {"standard": "ac", "width_mhz": 40}, "mac": {"rts": True}},
        ),
        ([{"count": 8}], {"mac": {"cw": 7}, "phy": {"standard": "g", "slot_us": 20}}),
        ([{"count": 20, "payload_bytes": 300}], {"mac": {"cw_min": 7, "cw_max": 15}}),
        ([{"count": 12}, {"count": 4, "rate_mbps": 24, "frame_error_rate": 0.2}], {"mac": {"cw": 15}}),
        ([{"count": 2}, {"count": 10, "load_mbps": 0.5}], {}),
        ([{"count": 10, "load_mbps": 2, "queue_packets": 1}], {}),
        ([{"count": 6, "downlink_mbps": "saturated"}], {"access_point": {"cw_min": 7, "cw_max": 15}}),
        (
            [
                {"count": 2, "load_mbps": 0, "downlink_mbps": "saturated", "rate_mbps": 12},
                {"count": 5, "load_mbps": 0.2, "downlink_mbps": 0.3},
            ],
            {},
        ),
    ],
)
def test_means_match_the_packet_engine(groups, tables):
    model, packet = both(scenario(*groups, **{"duration_s": 8, "step_s": 4} | tables))
    assert model["throughput_mbps"] == pytest.approx(packet["throughput_mbps"], rel=0.025)
    assert model["mean_access_delay_ms"] == pytest.approx(packet["mean_access_delay_ms"], rel=0.12)
    assert model["idle_slots"] == pytest.approx(packet["idle_slots"], rel=0.1)
    for share in ("collision_probability", "success_share", "collision_share", "error_share"):
        assert model[share] == pytest.approx(packet[share], abs=0.02)


@pytest.mark.parametrize("cw", [63, 255])
def test_moving_stations(cw):
    model, packet = both(dcfsim.load("moving-stations", {"mac.cw": cw, "duration_s": 5}))
    assert model["throughput_mbps"] == pytest.approx(packet["throughput_mbps"], rel=0.03)


def test_a_saturated_access_point_gets_one_share():
    summary = dcfsim.run(scenario({"count": 9, "downlink_mbps": "saturated"}), engine="analytic").summary
    assert summary["downlink_mbps"] == pytest.approx(summary["throughput_mbps"] / 10)


def test_queues_fill_and_drain_as_in_the_packet_engine():
    schedule = [{"at_s": 0, "count": 20}, {"at_s": 1.5, "count": 8}]
    rush = scenario({"schedule": schedule, "load_mbps": 2.2}, mac={"cw": 127})
    model, packet = (summed(play(e(rush, 1), rush, 35), Tally.QUEUED) for e in (AnalyticEngine, PacketEngine))
    assert model[14] > 1500
    assert model == pytest.approx(packet, abs=220)  # three standard deviations of 5,500 arrivals
    assert model[-1] < 2


def test_a_jam_comes_in_time_and_outlasts_its_cause():
    def mbps(total_mbps, cws):
        crowded = scenario({"count": 50, "load_mbps": total_mbps / 50})
        engine = AnalyticEngine(crowded, 1)
        return [summed(play(engine, crowded, 30, cw))[-1] * 0.12 for cw in cws]

    jammed = pytest.approx(8.99, rel=0.02)  # saturated, in ns-3
    assert mbps(26, [31]) == [jammed]
    assert mbps(22, [31, 1023, 32767, 31]) == [pytest.approx(22, rel=0.01)] * 2 + [
        pytest.approx(0, abs=4),
        jammed,
    ]


@pytest.mark.parametrize(
    ("group", "cw"),
    [
        ({"count": 1}, 15),
        ({"count": 50}, 15),
        ({"count": 15}, 127),
        ({"count": 9, "load_mbps": 2}, 63),
        ({"count": 9, "mcs": 11}, 63),
    ],
)
def test_noise_is_as_wide_as_the_packet_engines(group, cw):
    network = scenario(group, mac={"cw": cw}, phy={"standard": "ax" if "mcs" in group else "a"})
    noisy = summed(play(AnalyticEngine(network, 1, noise=True), network, 600)[1:])
    packet = summed(play(PacketEngine(network, 1), network, 200)[1:])
    assert noisy.std() == pytest.approx(packet.std(), rel=0.2)
    assert noisy.mean() == pytest.approx(packet.mean(), rel=0.02)


def test_noise_follows_the_seed():
    network = scenario({"count": 5})
    first, again, other = (
        summed(play(AnalyticEngine(network, s, True), network, 3)).tolist() for s in (1, 1, 2)
    )
    assert first == again != other


loads = st.sampled_from([0, 0.01, 1, 4, 300, "saturated"])
groups = st.fixed_dictionaries(
    {
        "churn": st.just({"min_count": 0, "max_count": 8, "probability": 0.5}),
        "slow": st.booleans(),
        "load_mbps": loads,
        "downlink_mbps": st.one_of(st.just(0), loads),
        "queue_packets": st.sampled_from([10, 100]),
    }
)


@settings(max_examples=30)
@given(
    st.lists(groups, max_size=2),
    st.sampled_from(["a", "ax"]),
    st.sampled_from([0, 0.2, 1]),
    st.lists(st.tuples(st.sampled_from([0, 3, 63, 1023]), st.integers(10**3, 10**9)), min_size=4, max_size=4),
    st.booleans(),
)
@example(
    [{"count": 3, "slow": False, "load_mbps": 4, "downlink_mbps": 300}],
    "a",
    0.2,
    [(1023, 2_097_153), (63, 19_283), (1023, 4_916), (63, 892_371)],
    True,
)
def test_packets_and_time_are_conserved(groups, standard, frame_error_rate, steps, noise):
    slow = {"rate_mbps": 6} if standard == "a" else {"mcs": 0}
    tables = [
        {key: value for key, value in group.items() if key != "slow"}
        | (slow if group["slow"] else {})
        | {"frame_error_rate": frame_error_rate}
        for group in groups
    ]
    network = scenario(*tables, phy={"standard": standard}, duration_s=0.4)
    engine, world, queued = AnalyticEngine(network, 1, noise), World(network, 1), 0
    for cw, duration_ns in steps:
        m = engine.step(world.advance(), network.configs(Window(cw, cw)), duration_ns)
        counts = np.delete(m.flows, Tally.QUEUEING_NS, axis=0)
        assert np.isfinite(counts).all() and (counts >= -1e-9).all() and (m.networks >= 0).all()
        assert m.networks[ChannelTally.SUCCESS_NS : ChannelTally.ERROR_NS + 1].sum() <= duration_ns * (
            1 + 1e-12
        )
        assert (m.flows[Tally.QUEUED] <= 100 + 1e-6).all()
        gone = m.flows[[Tally.DELIVERED, *DROPS]].sum(axis=0)
        balance = m.flows[Tally.OFFERED] + queued - gone - m.flows[Tally.QUEUED]
        assert balance[m.flows[Tally.OFFERED] + queued > 0] == pytest.approx(0, abs=1e-6)
        queued = m.flows[Tally.QUEUED]


def test_time_waited_is_the_queue_level_over_time():
    # One station delivers a packet every 393.5 µs. Offered 5,000 a second, its queue grows evenly.
    filling = scenario({"load_mbps": 60, "queue_packets": 10_000})
    growth = 0.1 * (5_000 - 1 / 393.5e-6)
    waited_ns = summed(play(AnalyticEngine(filling, 1), filling, 2), Tally.WAITED_NS)
    assert waited_ns == pytest.approx(STEP_NS * growth * np.array([0.5, 1.5]), rel=1e-3)


def test_a_full_queue_still_holds_the_packets_that_filled_it():
    # The queue is full after 0.41 s, but what leaves at t came at t * 2541 / 5000 until 0.8 s.
    filling = scenario({"load_mbps": 60, "queue_packets": 1_000})
    steps = play(AnalyticEngine(filling, 1), filling, 10)
    waits_s = summed(steps, Tally.QUEUEING_NS) / summed(steps) / 1e9
    assert waits_s[[0, 6, 9]] == pytest.approx([0.05 * 0.4917, 0.65 * 0.4917, 0.3935], rel=0.01)


def test_solving_ahead_changes_no_answer():
    moving = dcfsim.load("moving-stations")
    foreseen = play(AnalyticEngine(moving, moving.seed), moving, 30, 15)
    equilibrium.forget()
    surprised = play(AnalyticEngine(moving, moving.seed + 1), moving, 30, 15)
    np.testing.assert_array_equal([m.flows for m in foreseen], [m.flows for m in surprised])


@pytest.fixture(scope="module")
def random_networks():
    rng = np.random.default_rng(2)
    return [
        scenario(
            {"count": int(count), "load_mbps": rng.choice([5, 15, 25, 200]) / count},
            mac=({"cw": int(2 ** rng.integers(6, 11) - 1)} if seed % 4 else {}),
            area={"radius_m": rng.uniform(2, 12)},
            radio={"hidden_by_position": bool(seed % 3)},
            phy={"standard": "ax" if seed % 2 else "a"},
            duration_s=2,
            step_s=2,
            seed=seed,
        )
        for seed, count in enumerate(rng.integers(1, 31, 24))
    ]


def test_a_batch_gives_each_network_exactly_its_own_result(random_networks):
    equilibrium.forget()
    for network, together in zip(random_networks, evaluate(random_networks), strict=True):
        equilibrium.forget()
        (alone,) = evaluate([network])
        np.testing.assert_array_equal(alone and alone.flows, together and together.flows)


def test_a_batch_is_the_engine_from_empty_queues(random_networks):
    for network, batched in zip(random_networks, evaluate(random_networks), strict=True):
        if batched:
            summary = dcfsim.run(network, engine="analytic").summary
            assert batched.flows[Tally.DELIVERED].sum() == pytest.approx(
                summary["delivered_packets"], rel=0.01
            )


def test_a_batch_tells_which_networks_carry_their_load(random_networks):
    answers = [(s, m) for s, m in zip(random_networks, evaluate(random_networks), strict=True) if m]
    packet = [dcfsim.run(s).summary["satisfied"] for s, _ in answers]
    assert len(answers) >= 20 and 0.3 < np.mean(packet) < 0.7
    assert (
        np.mean(np.equal(packet, [Measures(Metrics(s).overall, m)["satisfied"] for s, m in answers])) >= 0.95
    )
