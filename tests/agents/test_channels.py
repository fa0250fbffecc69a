"""The agents that pick channels, in a game whose best plan is known by hand."""

import pickle
from itertools import product

import numpy as np
import pytest

from dcfsim.phy.channels import bonded
from dcfsim_agents import AgentError, Config, Controller, Observation, Team, combinations, make
from dcfsim_agents.plans import band

CHANNELS = combinations(channel=[1, 6, 11])
# Nine networks in a ring. Each shares the air equally with the two on either side that are on its channel,
# so the only plans in which nobody shares repeat three channels in turn.
NAMES = [f"net{number}" for number in range(9)]
NEAR = np.array([[(a - b) % 9 in (0, 1, 2, 7, 8) for a in range(9)] for b in range(9)])


def ring(plan):
    channels = np.array([config.channel for config in plan])
    return 30 / (NEAR & (channels[:, None] == channels)).sum(1)


def play(name, game=ring, steps=100, seed=0, actions=CHANNELS, noise=0.03, **parameters):
    """The rewards without their noise, by step and network; and the team."""
    one = make(name, **parameters)
    team = Team({key: one if isinstance(one, Controller) else make(name, **parameters) for key in NAMES})
    team.reset(seed, configs=actions)
    own = Observation(0, 2, config=Config(None, 1, 20, -82))
    observation, rng = own._replace(networks=dict.fromkeys(NAMES, own)), np.random.default_rng(seed)
    rewards = []
    for _ in range(steps):
        plan = team.act(observation)
        rewards.append(game([plan[key] for key in NAMES]))
        paid = rewards[-1] * (1 + noise * rng.standard_normal(9))
        team.learn(observation, plan, dict(zip(NAMES, paid.tolist(), strict=True)))
    return np.array(rewards), team


@pytest.mark.parametrize("seed", range(3))
def test_the_coordinator_finds_the_one_plan_in_which_nobody_shares(seed):
    rewards, team = play("coordinator", seed=seed)
    assert (rewards[40:] == 30).all(1).mean() > 0.9
    assert ring(team["net0"].best_plan().values()).tolist() == [30] * 9


def test_the_coordinator_prefers_fair_shares_to_a_greater_sum():
    # On one channel, 90 and 2 have a sum of 92 and a geometric mean of 13; apart, 20 and 20 have 40 and 20.
    agent = make("coordinator")
    team = Team({"near": agent, "far": agent}).reset(0, configs=CHANNELS[:2])
    own = Observation(0, 2, config=Config(None, 1, 20, -82))
    observation = own._replace(networks={"near": own, "far": own})
    for near, far in 5 * list(product(CHANNELS[:2], repeat=2)):
        team.act(observation)
        rewards = {"near": 90, "far": 2} if near == far else {"near": 20, "far": 20}
        team.learn(observation, {"near": near, "far": far}, rewards)
    assert agent.best_plan()["near"] != agent.best_plan()["far"]


def test_the_coordinator_maximises_the_mean_of_negative_rewards():
    rewards, _ = play("coordinator", lambda plan: -1 / ring(plan))
    assert rewards[-20:].mean() == pytest.approx(-1 / 30, rel=0.05)


def test_the_coordinator_tells_channels_apart_if_outsiders_use_one():
    rewards, _ = play("coordinator", lambda plan: np.array([10 if c.channel == 6 else 30 for c in plan]))
    assert rewards[-20:].mean() > 29


def test_the_coordinator_lowers_a_power_that_only_harms_others():
    def game(plan):
        return np.array([30 / (1 + (plan[number - 1].tx_power_dbm > 10)) for number in range(9)])

    rewards, _ = play("coordinator", game, actions=combinations(tx_power_dbm=[10, 20]))
    assert rewards[-20:].mean() > 29


def test_channel_bandits_settle_where_nobody_shares_with_more_than_one():
    # Of four neighbours on three channels, at most one is on the emptiest.
    for seed in range(3):
        rewards, _ = play("channel-bandit", steps=200, seed=seed)
        assert (rewards[100:] >= 15).mean() > 0.98
        assert (np.diff(rewards[100:], axis=0) != 0).mean() < 0.1


def test_a_settled_channel_bandit_moves_when_a_neighbour_arrives():
    agent, observation = make("channel-bandit").reset(0, configs=CHANNELS), Observation(0, 2)
    played = []
    for step in range(330):
        played.append(action := agent.act(observation))
        worth = {1: 30 if step < 300 else 10, 6: 15, 11: 8 if step < 300 else 30}
        agent.learn(observation, action, worth[action.channel])
    assert played[200:300].count(Config(channel=1)) > 95
    assert Config(channel=1) not in played[310:]


def test_the_coordinator_knows_the_bands_as_the_phy_has_them():
    wide = product([*range(36, 65, 4), 42, 50, 100, 116, 128, 149, 161, 177], [20, 40, 80, 160])
    for pair in [*wide, *product(range(1, 14), [20, 40])]:
        assert tuple(band(*pair)) == bonded(*pair)


def test_the_coordinator_gives_each_network_a_block_of_its_own():
    def game(plan):
        bands = np.array([[part in band(c.channel, c.width_mhz) for part in range(36, 57, 4)] for c in plan])
        return (bands / np.maximum(NEAR.astype(int) @ bands, 1)).sum(1)

    # Three neighbours in a row have six channels, so nobody can have more than two on average.
    actions = combinations(channel=range(36, 57, 4), width_mhz=[20, 40])
    assert play("coordinator", game, actions=actions, steps=60)[0][-10:].mean() > 1.9


@pytest.mark.parametrize(
    ("gain", "neighbour_share", "width_mhz"), [(1.9, 0.3, 80), (1.15, 0.3, 20), (1.15, 0, 80)]
)
def test_a_channel_bandit_widens_if_it_gains_much_or_disturbs_nobody(gain, neighbour_share, width_mhz):
    agent = make("channel-bandit").reset(0, configs=combinations(channel=[36, 52], width_mhz=[20, 40, 80]))
    observation, played = Observation(0, 2, config=Config(channel=36, width_mhz=40)), []
    for step in range(1, 300):
        played.append(action := agent.act(observation))
        reward = {36: 10, 52: 30}[action.channel] * gain ** np.log2(action.width_mhz)
        agent.learn(observation, action, reward)
        last = {"reward": reward, "neighbour_share": neighbour_share}
        observation = Observation(step, 2, last, config=action)
    assert played[0].width_mhz == 40
    assert played[-100:].count(Config(channel=52, width_mhz=width_mhz)) > 80


def test_with_more_than_channels_to_choose_a_bandit_is_not_misled_by_a_shared_reward():
    agent = make("channel-bandit").reset(0, configs=combinations(channel=[36, 52], tx_power_dbm=[10, 20]))
    observation, played = Observation(0, 2, config=Config(channel=36, tx_power_dbm=20)), []
    for step in range(1, 100):
        played.append(action := agent.act(observation))
        agent.learn(observation, action, 20 + step % 7)  # what the neighbours make of it
        observation = Observation(step, 2, {"reward": {36: 10, 52: 30}[action.channel]}, config=action)
    assert {action.channel for action in played[20:]} == {52}


def test_a_channel_bandit_keeps_to_configs_that_are_no_combination_of_lists():
    configs = [Config(None, 36, 20), Config(None, 40, 10), Config({"near": 7}, 44)]
    agent, observation = make("channel-bandit").reset(0, configs=configs), Observation(0, 2)
    for _ in range(20):
        action = agent.act(observation)
        agent.learn(observation, action, 1 + configs.index(action))
    assert action == configs[2]


def test_least_busy_listens_once_on_each_channel_and_allows_for_its_own_airtime():
    # Others take 0.2 of 0.25, 0.3 of 0.9, and 0.5 of 0.6.
    heard = {None: (0, 1), 1: (0.2, 0.25), 6: (0.3, 0.9), 11: (0.5, 0.6)}
    agent, played, last = make("least-busy", start_steps=1).reset(0, configs=CHANNELS), [], {}
    for step in range(50):
        played.append(agent.act(Observation(step, 2, last)).channel)
        last = dict(zip(("neighbour_share", "idle_share"), heard[played[-1]], strict=True))
    assert (sorted(played[:3]), played[3:]) == ([1, 6, 11], [6] * 47)


@pytest.mark.parametrize("name", ["epsilon-greedy", "epsilon-decay", "ucb", "thompson", "channel-bandit"])
def test_a_bandit_learns_any_list_of_actions(name):
    agent, observation = make(name), Observation(0, 2)
    agent.actions = actions = [(15, 1023), {"near": 7}, Config(63, 40)]
    agent.reset(3)
    played = []
    for _ in range(300):
        played.append(action := agent.act(observation))
        agent.learn(observation, action, [1, 3, 2][actions.index(action)])
    assert played[200:].count({"near": 7}) > 80


@pytest.mark.parametrize("name", ["channel-bandit", "coordinator"])
def test_the_seed_decides_the_run_and_the_rewards_unit_does_not(name):
    first, _ = play(name, steps=30)
    assert (play(name, lambda plan: 2.0**20 * ring(plan), steps=30)[0] == 2.0**20 * first).all()
    assert (play(name, steps=30, seed=1)[0] != first).any()


@pytest.mark.parametrize("name", ["channel-bandit", "coordinator"])
@pytest.mark.parametrize("actions", [CHANNELS, CHANNELS[:1], ()], ids=["channels", "one", "windows"])
def test_zero_rewards_are_harmless_and_memory_is_bounded(name, actions):
    sizes = [len(pickle.dumps(play(name, lambda _: np.zeros(9), n, actions=actions)[1])) for n in (70, 110)]
    assert sizes[1] < 1.3 * sizes[0]


def test_too_many_combinations_are_refused():
    with pytest.raises(AgentError, match="1,089 actions"):
        combinations(cw=range(33), channel=range(33))
