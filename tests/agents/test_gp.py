"""`gp` on simulated networks whose best action is known from ns-3 or by reasoning."""

import pytest

import dcfsim
from dcfsim_agents import Observation, make
from dcfsim_agents.airtime import Balance
from dcfsim_agents.load import Load

STANDARD = (15, 1023)


def play(stations, agent="gp", duration_s=2, **tables):
    steps = dcfsim.run({"duration_s": duration_s, "stations": stations, **tables}, agent).steps
    steps["action"] = [a if a == b else (a, b) for a, b in zip(steps["cw"], steps["cw_max"], strict=True)]
    return steps


def counts(*pairs):
    return {"schedule": [{"at_s": at_s, "count": count} for at_s, count in pairs]}


@pytest.mark.parametrize("expired", [0, 20])
def test_a_network_whose_packets_expire_is_behind(expired):
    row = dict.fromkeys(("queued_packets", "queue_drops", "retry_drops", "collision_probability"), 0)
    row |= {"offered_packets": 100, "offered_mbps": 12, "collision_share": 0, "idle_share": 0.5}
    load = Load([15, 63])
    load.read(5, 1, row | {"lifetime_drops": expired})
    assert load.behind == (expired > 0)


def test_the_balance_lies_where_backoff_and_collisions_take_equal_time():
    # A slot is 1/10,000 of the step, so backoff takes 0.05 and, with three slots each, collisions 0.2.
    # Twice the window makes both 0.1 beside a useful 0.75: the step takes 0.95 of the time.
    row = {"successes": 2000, "frame_errors": 0, "collisions": 100, "attempts": 2200, "idle_slots": 500}
    row |= {"idle_share": 0.68, "collision_share": 0.17, "collision_probability": 0}
    balance = Balance([31, 63, 127, 255])
    balance.read(10, 63, row)
    assert balance.curve(10)[0][1:].tolist() == pytest.approx([-0.051, 0, -0.051], abs=0.001)
    assert balance.curve(20)[0].argmax() == 3


def test_one_step_of_standard_backoff_shows_it_the_way():
    # ns-3's best for 50 stations is 511, with 255 within 4%; for 15 it is 127.
    actions = play([counts((0, 50), (1, 15))])["action"].tolist()
    assert actions[0] == STANDARD
    assert set(actions[1:10]) <= {255, 511}
    assert actions[10:].count(127) >= 8


@pytest.mark.parametrize("reward", ["throughput", "delay"])
def test_it_leaves_a_load_to_standard_backoff_while_that_keeps_up(reward):
    steps = dcfsim.run(
        {"duration_s": 2, "stations": [{"count": 30, "load_mbps": 0.45}], "agent": {"reward": reward}}, "gp"
    ).steps
    assert (steps["cw_max"] > steps["cw"]).all()


def test_it_steps_in_when_standard_backoff_falls_behind_and_remembers_the_load():
    # Saturated, standard backoff gives 50 stations 22 Mb/s, and the best window 29.
    steps = play([counts((0, 50), (2, 10), (3, 50)) | {"load_mbps": 0.56}], duration_s=4)
    assert steps["action"][22:30].tolist() == [STANDARD] * 8
    assert set(steps["action"][30:]) <= {127, 255, 511}
    assert steps["retry_drops"][30:].sum() == 0


def test_short_queues_that_overflow_count_as_falling_behind():
    steps = play([{"count": 50, "load_mbps": 1, "queue_packets": 1}])
    assert steps["throughput_mbps"][5:].mean() > 26


def test_for_delay_it_narrows_the_window_as_far_as_is_safe():
    steps = dcfsim.run(
        {"duration_s": 2, "stations": [{"count": 10, "load_mbps": 0.5}], "agent": {"reward": "delay"}},
        "gp:fallback=false",
    ).steps
    assert steps["cw"].tolist()[:5] == [63, 31, 15, 7, 3]


def test_it_tries_standard_backoff_again_when_few_hidden_stations_are_left():
    # With few a side, one side holds the channel for long stretches, which no fixed window allows.
    east, west = (counts((0, 12), (0.5, 3)) | {"name": name} for name in ("east", "west"))
    stations = [east, west | {"hidden_from": ["east"]}]
    runs = [play(stations, duration_s=1.5, seed=seed)["action"].tolist() for seed in (1, 2, 3)]
    assert all(actions[1:5].count(1023) >= 3 for actions in runs)
    assert sum(actions[5:].count(STANDARD) for actions in runs) >= 6 * len(runs)


def test_among_hidden_stations_it_does_not_credit_a_window_with_rates_that_are_settling():
    # Fifty that all hear each other need 511 already. Hidden ones need more, whatever Minstrel does.
    tables = {"phy": {"standard": "802.11ax", "width_mhz": 80}, "mac": {"rate_control": "minstrel"}}
    stations = [counts((0, 5), (0.3, 50))]
    steps = play(stations, duration_s=2.3, warmup_s=0.5, area={"radius_m": 12}, **tables)
    assert steps["action"][3:].isin([511, 1023]).sum() >= 16


def test_it_works_with_only_some_of_the_measurements():
    agent = make("gp")
    for step in range(5):
        observation = Observation(step, 5, {"attempts": 100, "collision_share": 0.5})
        agent.learn(observation, agent.act(observation), 1.0)
    assert agent.act(Observation(5, 5)) in (*agent.windows, STANDARD)


def test_a_warm_start_reads_the_logged_measurements():
    log = play([{"count": 50}], "fixed:cw=127", duration_s=0.3)
    assert make("gp", optimism=0).warm_start(log).act(Observation(0, 50)) in (255, 511)
