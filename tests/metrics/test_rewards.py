"""Each reward's value worked by hand, and what it must never prefer."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dcfsim
from dcfsim.core import ChannelTally, Measurement, Tally, Window
from dcfsim.errors import InputError
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.rewards import Reward
from dcfsim.world.world import World

NAMES = ["throughput", "proportional-fairness", "delay", "satisfied", "on-time"]
STEP_MS, DEADLINE_MS, BITS = 100, 20, 10_000  # so a packet a step is 0.1 Mb/s
LOADED = {"count": 3, "load_mbps": 1, "payload_bytes": BITS // 8}


def agent(name, deadline_ms=DEADLINE_MS):
    return {"reward": name} | ({"deadline_ms": deadline_ms} if name == "on-time" else {})


@cache
def network(name, saturated=False):
    """Three loaded stations and perhaps a saturated one, in a run of 10 s."""
    stations = [LOADED] + [{"payload_bytes": BITS // 8}] * saturated
    scenario = dcfsim.load({"stations": stations, "agent": agent(name)})
    return scenario, Metrics(scenario), World(scenario, 1).advance()


def step(packets, stations=3):
    """Each packet is (station, arrival in ms, when it leaves, how); times outside 0..100 are other steps'."""
    flows = np.zeros((len(Tally), stations))
    for station, arrives, leaves, fate in packets:
        column, delivered = flows[:, station], fate == Tally.DELIVERED and leaves < STEP_MS
        column[[Tally.OFFERED, Tally.OFFERED_BITS]] += (arrives >= 0) * np.array([1, BITS])
        column[Tally.QUEUED if leaves >= STEP_MS else fate] += 1
        column[Tally.DELIVERED_BITS] += delivered * BITS
        column[Tally.WAITED_NS] += 1e6 * (min(leaves, STEP_MS) - max(arrives, 0))
        if delivered and leaves <= arrives + DEADLINE_MS:
            column[Tally.ON_TIME] += 1
        elif 0 <= min(leaves, arrives + DEADLINE_MS) < STEP_MS:
            column[Tally.LATE] += 1
    return Measurement(STEP_MS * 10**6, flows, np.zeros((len(ChannelTally), 1)))


def paid(name, measurement, new_action=False, saturated=False, stations=None, **changes):
    scenario, metrics, topology = network(name, saturated)
    reward, topology = Reward(scenario, metrics, stations), replace(topology, **changes)
    if new_action:
        reward(topology, scenario.configs(Window(3, 3)), step([], len(topology.present)))
    return reward(topology, scenario.configs(), measurement)


SENT, DROPPED, REFUSED, EXPIRED = Tally.DELIVERED, Tally.RETRY_DROPS, Tally.QUEUE_DROPS, Tally.LIFETIME_DROPS
# Station 0 delivers its two packets and two older ones. Station 1 delivers one late, loses one and holds one.
EXAMPLE = [
    *[(0, -30, 5, SENT), (0, -5, 10, SENT), (0, 20, 22, SENT), (0, 50, 53, SENT)],
    *[(1, 10, 40, SENT), (1, 60, 70, DROPPED), (1, 90, 130, SENT)],
]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("throughput", 0.5),
        # Station 0 counts the two that it was offered, and the silent station 2 half a packet.
        ("proportional-fairness", math.log(0.2 * 0.1 * 0.05)),
        # They wait 5 + 10 + 2 + 3 + 30 + 10 + 10 ms, the lost one 10 s more, and five were offered.
        ("delay", -10_070 / 5),
        ("satisfied", 2 / 3),
        # Three are on time. The first was late a step ago, and the last may yet make it.
        ("on-time", 3 / 5),
    ],
)
def test_a_step_worked_by_hand(name, expected):
    assert paid(name, step(EXAMPLE)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("throughput", 0.1), ("proportional-fairness", math.log(0.1)), ("delay", -10_050 / 3), ("on-time", 0)],
)
def test_a_reward_can_be_some_stations_own(name, expected):
    assert paid(name, step(EXAMPLE), stations=np.array([False, True, False])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("throughput", 2.5),
        ("proportional-fairness", math.log(0.2 * 0.1 * 0.05 * 2)),
        ("delay", -(10_070 + 100) / (5 + 20)),
        ("on-time", 3 / 5),
    ],
)
def test_with_a_saturated_station_that_delivers_twenty(name, expected):
    measurement = step(EXAMPLE, 4)
    measurement.flows[[Tally.DELIVERED, Tally.DELIVERED_BITS, Tally.RETRY_DROPS], 3] = 20, 20 * BITS, 7
    assert paid(name, measurement, new_action=True, saturated=True) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "expected"), list(zip(NAMES, [0, 0, 0, 1, 1], strict=True)))
def test_with_nobody_there(name, expected):
    nobody = np.zeros(3, bool)
    assert paid(name, step([]), present=nobody, active=nobody) == expected


def test_an_action_is_paid_for_its_own_backlog_and_no_other():
    scenario, metrics, topology = network("throughput")
    holds = step([(0, 10, 120, SENT), (0, 20, 130, SENT), (1, 0, 1, SENT)])
    clears = step([(0, -90, 20, SENT), (0, -80, 30, SENT), (1, 0, 1, SENT)])
    fewer = replace(topology, present=np.array([True, True, False]))
    reward = Reward(scenario, metrics)
    steps = [(7, holds), (7, clears), (15, holds), (15, clears), (15, holds), (31, clears), (31, holds)]
    earned = [reward(topology, scenario.configs(Window(cw, cw)), each) for cw, each in steps]
    earned.append(reward(fewer, scenario.configs(Window(31, 31)), clears))
    assert earned == pytest.approx([0.1, 0.3, 0.1, 0.3, 0.1, 0.1, 0.1, 0.1])


def test_a_new_action_that_lets_the_queue_grow_is_not_on_time():
    waiting = step([(0, 0, 1, SENT), (0, 90, 150, SENT)])
    assert (paid("on-time", waiting), paid("on-time", waiting, new_action=True)) == (1, 0.5)


def test_a_packet_that_waits_right_through_a_step_is_not_served():
    assert paid("satisfied", step([(0, -10, 150, SENT)])) == pytest.approx(2 / 3)


@st.composite
def packets(draw, fates=(SENT, SENT, DROPPED, REFUSED, EXPIRED)):
    arrives = draw(st.integers(-50, STEP_MS - 1))
    leaves = max(arrives, 0) + draw(st.integers(0, 150))
    return draw(st.integers(0, 2)), arrives, leaves, draw(st.sampled_from(fates))


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=150)
@given(others=st.lists(packets(), max_size=8), one=packets([SENT]), new_action=st.booleans(), data=st.data())
def test_losing_or_holding_back_a_packet_never_beats_delivering_it(name, others, one, new_action, data):
    station, arrives, leaves, _ = one
    leaves = min(leaves, STEP_MS - 1)
    worse = data.draw(
        st.tuples(st.integers(leaves, 300), st.just(SENT))
        | st.tuples(
            st.integers(max(arrives, 0), 300).filter(lambda at: at < STEP_MS),
            st.sampled_from([DROPPED, EXPIRED]),
        )
    )
    delivering, failing = (step([*others, (station, arrives, *end)]) for end in ((leaves, SENT), worse))
    assert paid(name, failing, new_action) <= paid(name, delivering, new_action) + 1e-12


@pytest.mark.parametrize("name", NAMES)
@given(st.lists(packets([SENT]), max_size=8))
def test_a_station_without_a_link_never_beats_one_that_has_one(name, offered):
    offered = [packet for packet in offered if packet[0] or packet[1] >= 0]
    lost = [each if each[0] else (0, each[1], each[1], Tally.NO_LINK_DROPS) for each in offered]
    stranded = paid(name, step(lost), active=np.array([False, True, True]))
    assert stranded <= paid(name, step(offered)) + 1e-12


@pytest.mark.parametrize("name", ["throughput", "proportional-fairness", "delay"])
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 99)), max_size=8), st.lists(packets([SENT])))
def test_an_inherited_backlog_earns_nothing_beyond_prompt_delivery(name, arrivals, backlog):
    prompt = [(station, at, at, SENT) for station, at in arrivals]
    inherited = [packet for packet in backlog if packet[1] < 0]
    assert paid(name, step(prompt + inherited), True) <= paid(name, step(prompt), True) + 1e-12


def mean_reward(stations, name, cw=None, engine="packet", **keys):
    scenario = {"duration_s": 2, "stations": [stations], "agent": agent(name), **keys}
    return dcfsim.run(scenario, cw and f"fixed:cw={cw}", engine).steps["reward"].mean()


@pytest.mark.parametrize(("duration_s", "queue_packets"), [(1, 100), (6, 10), (6, 1000)])
def test_the_window_that_drops_two_thirds_does_not_win_on_delay(duration_s, queue_packets):
    overloaded = {"count": 40, "load_mbps": 0.8, "queue_packets": queue_packets}
    dropping, queueing = (mean_reward(overloaded, "delay", cw, duration_s=duration_s) for cw in (3, 255))
    assert queueing > dropping / 3


def test_alone_a_packet_waits_for_difs_its_frame_and_the_ack():
    # 34 + 248 + 16 + 28 µs.
    alone = {"load_mbps": 1.2, "traffic": "constant"}
    assert mean_reward(alone, "delay") == pytest.approx(-0.326, rel=0.002)
    assert [mean_reward(alone, "on-time", agent=agent("on-time", ms)) for ms in (0.32, 0.33)] == [0, 1]


@pytest.mark.parametrize(("name", "expected"), [("satisfied", 0.5), ("on-time", 0.5), ("delay", -1000)])
def test_a_station_out_of_range_counts(name, expected):
    pair = {"positions_m": [[1, 0], [500, 0]], "load_mbps": 1.2, "traffic": "constant"}
    assert mean_reward(pair, name) == pytest.approx(expected, rel=0.01)


def test_a_constant_window_is_paid_its_throughput():
    steps = dcfsim.run({"duration_s": 2, "stations": [{"count": 30, "load_mbps": 0.8}]}, "fixed:cw=511").steps
    assert steps["reward"].tolist() == pytest.approx(steps["throughput_mbps"].tolist())


def test_no_window_of_a_random_agent_earns_more_than_was_offered():
    stations = [{"count": 25, "load_mbps": 0.15, "downlink_mbps": 0.35}]
    means = dcfsim.run({"stations": stations}, "random").steps.groupby("cw").mean(numeric_only=True)
    assert (means["throughput_mbps"] > 1.1 * means["offered_mbps"]).any()
    assert (means["reward"] <= means["offered_mbps"] + 1e-9).all()


@pytest.mark.parametrize("name", ["satisfied", "on-time"])
def test_a_reward_that_needs_a_load_refuses_saturated_stations(name):
    with pytest.raises(InputError, match=r"agent\.reward.*load_mbps"):
        mean_reward({"count": 2}, name)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("standard", ["a", "ax"])
def test_a_lifetime_that_cuts_off_the_slow_packets_earns_less(name, standard):
    # Under this window a packet waits up to 9 ms, so the deadline is met by all that are delivered.
    scenario = {
        "duration_s": 1,
        "phy": {"standard": standard},
        "stations": [LOADED],
        "agent": agent(name, 50),
    }
    patient, hasty = (
        dcfsim.run(scenario | {"mac": {"cw": 1023, "lifetime_ms": ms}}).summary for ms in (0, 3)
    )
    assert hasty["lifetime_drops"] > 0 and hasty["mean_delay_ms"] < patient["mean_delay_ms"]
    assert hasty["mean_reward"] < patient["mean_reward"]
    if name == "on-time":
        assert hasty["mean_reward"] == pytest.approx(1 - hasty["drop_rate"], abs=0.03)
