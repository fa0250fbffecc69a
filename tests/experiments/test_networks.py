"""Agents on several networks. Without positions, all on a channel hear each other."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dcfsim
from dcfsim.errors import InputError
from dcfsim.experiments.best_plan import best_partition
from dcfsim_agents import Agent, AgentError, Config, Controller, EpsilonGreedy

ALONE_MBPS = 12_000 / (34 + 67.5 + 248 + 16 + 28)  # DIFS, the mean backoff, DATA, SIFS and ACK, in µs


def flats(counts=(1, 1, 1), **overrides):
    names = "abcd"[: len(counts)]
    scenario = {
        "duration_s": 0.2,
        "step_s": 0.05,
        "warmup_s": 0.01,
        "networks": [{"name": name} for name in names],
        "stations": [{"network": name, "count": count} for name, count in zip(names, counts, strict=True)],
        "agent": {"channels": [36, 40]},
    }
    return dcfsim.load(scenario, overrides)


class Spy(Agent):
    def __init__(self, action=None):
        self.action = action

    def start(self):
        self.seen, self.paid, self.draw = [], [], self.rng.random()

    def act(self, observation):
        self.seen.append(observation)
        return self.action

    def learn(self, observation, action, reward):
        self.paid.append(reward)

    def log(self):
        return {"draw": self.draw}


def test_each_network_has_its_own_agent_stream_view_and_reward():
    result = dcfsim.run(flats((1, 2, 1)), {"a": Spy(Config(channel=40)), "b": Spy()})
    steps, a, b = result.steps, result.agent["a"], result.agent["b"]
    assert steps[["channel[a]", "channel[b]", "channel[c]"]].to_numpy().tolist() == [[40, 36, 36]] * 4
    assert a.paid == pytest.approx([ALONE_MBPS] * 4, rel=0.04)
    assert b.paid == pytest.approx(steps["throughput_mbps[b]"].tolist())
    assert steps["draw[a]"][0] == a.draw != b.draw

    seen = b.seen[-1]
    assert (seen.stations, seen.per_station["station"].tolist(), dict(seen.networks)) == (2, [1, 2], {})
    assert seen.last["throughput_mbps"] == pytest.approx(b.paid[-2])
    assert not [name for name in seen.last if "[" in name]
    assert (a.seen[0].config.channel, a.seen[1].config.channel) == (36, 40)
    assert a.seen[-1].last["neighbour_share"] == 0
    assert 0.1 < seen.last["neighbour_share"] < 0.5  # one of three senders


def test_the_joint_reward_is_the_geometric_mean_and_may_be_shared():
    result = dcfsim.run(flats((1, 3, 0), **{"agent.shared_reward": True}), Spy())
    steps = result.steps
    expected = np.sqrt(steps["throughput_mbps[a]"] * steps["throughput_mbps[b]"]).tolist()  # c has no traffic
    assert result.agent["a"].paid == result.agent["b"].paid == pytest.approx(expected)
    assert steps["reward"].tolist() == steps["geometric_mean_mbps"].tolist() == pytest.approx(expected)


def test_networks_may_run_other_agents_or_none():
    scenario = flats(**{"networks.0.agent": "fixed:cw=63", "networks.1.agent": "none"})
    steps = dcfsim.run(scenario, "fixed:cw=7").steps
    assert steps[["cw_max[a]", "cw_max[b]", "cw_max[c]"]].iloc[-1].tolist() == [63, 1023, 7]
    assert steps["reward"].equals(steps["reward[c]"])
    assert dcfsim.run(scenario).steps["cw[a]"].tolist() == [63] * 4


def test_one_access_point_learns_the_free_channel_in_place():
    agent = EpsilonGreedy(epsilon=0.5)
    dcfsim.run(flats(**{"agent.networks": ["b"], "duration_s": 0.6}), agent)
    q = agent.q_table().set_index("channel")["q"]
    assert q[40] == pytest.approx(ALONE_MBPS, rel=0.04)
    assert q[36] == pytest.approx(ALONE_MBPS / 3, rel=0.25)


def test_least_busy_finds_the_free_channel():
    steps = dcfsim.run(flats(**{"agent.networks": ["b"]}), "least-busy:start_steps=1").steps
    assert steps["channel[b]"].tolist()[2:] == [40, 40]


def test_a_controller_is_paid_each_networks_reward():
    class Apart(Controller):
        def act(self, observation):
            return {"a": Config(channel=40)}

        def learn(self, observation, action, reward):
            self.paid = reward

    agent = Apart()
    last = dcfsim.run(flats(), agent).steps.iloc[-1]
    assert agent.paid == pytest.approx({name: last[f"throughput_mbps[{name}]"] for name in "abc"})


def test_each_copy_has_its_own_list_from_the_class_body_even_one_called_actions():
    class Diary(Agent):
        actions = []  # noqa: RUF012

        def act(self, observation):
            self.actions.append(15)
            return 15

    assert dcfsim.run(flats(), Diary()).agent["a"].actions == [15] * 4


def test_a_higher_threshold_lets_two_networks_send_at_once():
    # 50 m apart, each receives the other at -78 dBm.
    places = {"radio.path_loss": "log-distance", "agent.carrier_senses_dbm": [-82, -62]}
    for number, x_m in enumerate((0, 50)):
        places |= {f"networks.{number}.position_m": [x_m, 0], f"stations.{number}.positions_m": [[x_m, 2]]}
    steps = dcfsim.run(flats((1, 1), **places), Spy(Config(carrier_sense_dbm=-62))).steps
    assert steps["carrier_sense_dbm[a]"].tolist() == [-62] * 4
    assert steps["reward"].mean() == pytest.approx(ALONE_MBPS, rel=0.03)
    assert dcfsim.run(flats((1, 1), **places)).steps["reward"].mean() < 0.65 * ALONE_MBPS


def test_agents_choose_the_width_and_the_obss_pd_level():
    lists = {"agent.widths_mhz": [20, 40], "agent.obss_pds_dbm": [-82, -76], "duration_s": 0.2}
    scenario = dcfsim.load("spatial-reuse", lists)
    results = [
        dcfsim.run(scenario, Spy(Config(width_mhz=width_mhz, obss_pd_dbm=level_dbm)))
        for width_mhz, level_dbm in ((20, -82), (40, -82), (20, -76))
    ]
    plain, wide, reusing = (result.steps for result in results)
    assert wide["width_mhz[left]"].tolist() == wide["mean_width_mhz"].tolist() == [40] * 5
    assert min(wide["reward"].mean(), reusing["reward"].mean()) > 1.3 * plain["reward"].mean()
    assert results[2].networks[["width_mhz", "obss_pd_dbm"]].to_numpy().tolist() == [[20, -76]] * 2
    assert results[1].agent["left"].seen[-1].config == Config(None, 36, 20, -82, 40, -82)
    with pytest.raises(InputError, match=r"width_mhz 80, but agent\.widths_mhz lists 20, 40"):
        dcfsim.run(scenario, Spy(Config(width_mhz=80)))


def test_the_saved_scenario_repeats_the_run(tmp_path):
    first = dcfsim.run(flats(**{"networks.0.agent": "thompson"}), "coordinator")
    first._repr_html_()
    again = dcfsim.run(dcfsim.load(first.save(tmp_path) / "scenario.toml"))
    pd.testing.assert_frame_equal(first.steps, again.steps)


@pytest.mark.parametrize(
    ("overrides", "agent", "message"),
    [
        ({}, Spy(Config(channel=44)), "chose channel 44, but agent.channels lists 36, 40"),
        ({}, Spy(Config(tx_power_dbm=10)), "agent.tx_powers_dbm lists nothing"),
        ({}, Spy({"channel": 40}), "Return a Config"),
        ({}, Spy({"group2": 7}), "unknown group 'group2'"),  # another network's
        ({}, {"d": "ucb"}, "no network is called 'd'"),
        ({"agent.channels": None}, "least-busy", "agent.channels"),
        ({"networks.0.agent": "mine.py"}, None, "networks.0.agent: a scenario never runs code"),
        ({"networks.0.agent": "ucbb"}, None, "networks.0.agent: Unknown agent"),
        ({"networks.0.agent": "ucb", "agent.networks": ["a"]}, "ucb", "has an agent of its own"),
        ({f"networks.{n}.agent": "none" for n in range(3)}, "ucb", "none to steer"),
    ],
)
def test_refusals(overrides, agent, message):
    with pytest.raises((InputError, AgentError), match=message):
        dcfsim.run(flats(**overrides), agent)


@settings(max_examples=30)
@given(st.integers(1, 4), st.integers(1, 5), st.integers(0, 2**32))
def test_the_best_partition_is_the_best_of_all_plans(channels, networks, seed):
    worth = np.random.default_rng(seed).normal(size=(channels, 2**networks))
    plans = product(range(channels), repeat=networks)
    masks = [
        [sum(1 << n for n, c in enumerate(plan) if c == own) for own in range(channels)] for plan in plans
    ]
    assert best_partition(worth) == max(masks, key=lambda each: worth[range(channels), each].sum())


@pytest.fixture(scope="module")
def table():
    class Hop(Agent):
        def act(self, observation):
            return self.actions[observation.step % 2]

    return dcfsim.compare(flats((1, 6, 1)), [Hop(), "standard", "oracle"], seeds=2, jobs=1)


def test_a_comparison_against_the_best_plan(table):
    hop, standard, oracle = table.to_dict("records")
    # With the six stations alone, the networks get 1/2, 1 and 1/2 of a channel; else 1, 6/7 and 1/7.
    plan = table.trace.query("agent == 'oracle'").iloc[0]
    assert plan["channel[a]"] == plan["channel[c]"] != plan["channel[b]"]
    assert oracle["worst_network_mbps"] == pytest.approx(ALONE_MBPS / 2, rel=0.1)
    assert oracle["geometric_mean_mbps"] == pytest.approx(ALONE_MBPS * 0.25 ** (1 / 3), rel=0.05)
    assert standard["share_of_oracle"] == pytest.approx(
        standard["geometric_mean_mbps"] / oracle["geometric_mean_mbps"]
    )
    assert (hop["switches"], oracle["switches"]) == (3 * 3, 0)
    assert "of the best plan." in table.answer
    assert "Channels" in [chart.title for chart in table.page().charts]


def test_a_plan_that_was_only_searched_for_is_named_so():
    scenario = flats((1, 1), **{"networks.0.agent": "standard", "step_s": 0.005, "duration_s": 0.02})
    table = dcfsim.compare(scenario, "standard", seeds=1)
    assert table.trace.query("agent == 'oracle'")["channel[b]"].tolist() == [40] * 4
    assert "of the best plan found" in table.answer


def test_a_network_that_ignores_frames_on_its_new_channel_first_finishes_on_its_old_one():
    class Hopper(Agent):
        def act(self, observation):
            return Config(channel=(36, 40)[observation.step % 2])

    # Only long frames are still on the air when the other's next one begins.
    hopping = {"agent.channels": [36, 40], "duration_s": 0.6, "step_s": 0.01, "stations.0.mcs": 2}
    attempts = dcfsim.run(dcfsim.load("spatial-reuse", hopping), {"left": Hopper()}, attempts=True).attempts
    own = attempts[attempts["station"] == 0].sort_values("start_ns")
    assert (own["start_ns"].to_numpy()[1:] > own["end_ns"].to_numpy()[:-1]).all()
