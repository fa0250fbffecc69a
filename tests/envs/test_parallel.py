import copy
import pickle

import numpy as np
import pytest

import dcfsim
from dcfsim.errors import InputError

pytest.importorskip("pettingzoo")
import gymnasium
from pettingzoo.test import parallel_api_test, parallel_seed_test

BRIEF = {"duration_s": 0.03, "step_s": 0.01, "warmup_s": 0}
GROUPS = {"duration_s": 0.3, "stations": [{"name": "two", "count": 2}, {"name": "one"}]}


@pytest.mark.filterwarnings("error", "ignore:reset ignores")
@pytest.mark.parametrize(
    ("scenario", "arguments"),
    [
        ("apartments", {}),
        ("apartments", {"overrides": BRIEF | {"agent.tx_powers_dbm": [10, 20], "agent.shared_reward": True}}),
        ("dynamic-wifi", {"per": "station"}),
        ("rate-anomaly", {"continuous": True}),
        (GROUPS, {"engine": "analytic-noise"}),
    ],
)
def test_pettingzoos_own_checks(scenario, arguments):
    def make():
        return dcfsim.parallel_env(scenario, **{"overrides": BRIEF, **arguments})

    parallel_api_test(make())
    parallel_seed_test(make)


def test_an_episode_is_the_run_of_the_same_seed():
    scenario = dcfsim.load("apartments", BRIEF | {"networks.8.agent": "thompson"})
    steps = dcfsim.run(scenario, "epsilon-greedy:epsilon=1", seed=7).steps
    env = dcfsim.parallel_env(scenario)
    env.reset(seed=7)
    assert env.agents == [f"net{number}" for number in range(8)]
    for row in steps.to_dict("records"):
        actions = {name: (36, 40, 44).index(row[f"channel[{name}]"]) for name in env.agents}
        seen, rewards, _, truncated, infos = env.step(actions)
        assert rewards == {name: row[f"reward[{name}]"] for name in actions}
        assert infos["net3"]["throughput_mbps"] == pytest.approx(row["throughput_mbps[net3]"])
        assert seen["net3"][8:].tolist() == np.eye(3)[actions["net3"]].tolist()
    assert all(truncated.values())
    assert not env.agents


@pytest.mark.parametrize(
    ("per", "greedy", "polite"), [("station", "station1", "station0"), ("group", "one", "two")]
)
def test_a_narrow_window_takes_the_air_from_the_others(per, greedy, polite):
    env = dcfsim.parallel_env(GROUPS, per=per)
    env.reset(seed=1)
    seen, rewards, *_ = env.step({name: 2 if name == greedy else 6 for name in env.agents})
    # A station's attempts go as 1 / CW: 15 against 255.
    assert rewards[greedy] > 5 * rewards[polite] > 0
    assert seen[greedy][1:3] == pytest.approx(np.log2([16, 1 + rewards[greedy]]))


@pytest.mark.parametrize(("scenario", "per"), [(GROUPS, "station"), (GROUPS, "group"), ("apartments", None)])
def test_a_policy_plays_a_run_as_it_played_the_environment(scenario, per):
    def policy(vector):
        return int(1000 * vector.sum()) % 3

    scenario = dcfsim.load(scenario, BRIEF | {"agent.shared_reward": True})
    env = dcfsim.parallel_env(scenario, per=per)
    seen, rewards = env.reset(seed=2)[0], []
    while env.agents:
        seen, paid, *_ = env.step({name: policy(vector) for name, vector in seen.items()})
        rewards += set(paid.values())
    assert dcfsim.run(scenario, env.as_agent(policy), seed=2).steps["reward"].tolist() == rewards


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"per": "station"}, "those of one network"),
        ({"per": "nets"}, "unknown"),
        ({"continuous": True}, "only the window"),
        ({"overrides": {"sweep": {"mac.cw": [3, 7]}}}, "sweep"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        dcfsim.parallel_env("apartments", **arguments)


def test_groups_that_only_receive_have_no_window_to_learn_unless_they_send_tcps_acks():
    receivers = {"name": "phones", "count": 2, "load_mbps": 0, "downlink_mbps": "saturated"}
    with pytest.raises(InputError, match="no group sends"):
        dcfsim.parallel_env({"stations": [receivers]})
    env = dcfsim.parallel_env(BRIEF | {"stations": [receivers | {"transport": "tcp"}]})
    *_, infos = first_step(env)
    assert infos["phones"]["tcp_timeouts"] == 0  # a timeout takes at least 200 ms


def first_step(env, seed=1, **options):
    env.reset(seed=seed, options=options)
    return env.step(dict.fromkeys(env.agents, 2))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_play_alike_with_a_seed_and_apart_without(clone):
    # SuperSuit pickles an environment, fresh or not, and resets the copies without a seed.
    env = dcfsim.parallel_env(GROUPS, overrides=BRIEF, per="station")
    fresh = clone(env)
    rewards = first_step(env)[1]
    used = [clone(env), clone(env)]
    with pytest.raises(InputError, match="Call reset"):
        used[0].step(dict.fromkeys(env.agents, 2))
    assert len({each.reset()[1]["station0"]["seed"] for each in (env, *used)}) == 3
    assert first_step(fresh)[1] == first_step(used[0])[1] == rewards


@pytest.mark.parametrize(
    ("scenario", "arguments"),
    [
        ("apartments", {}),
        (GROUPS, {"engine": "analytic"}),
        ({"stations": [{"count": 2, "load_mbps": 0.5}]}, {"per": "station"}),
        # This group's window has columns of its own under every action but the first.
        ({"stations": [{"count": 2}, {"cw": 3}]}, {"per": "network"}),
    ],
)
def test_the_info_of_a_reset_has_every_key_that_a_step_has(scenario, arguments):
    # TorchRL makes a tensor for each key at reset, and writes each step's values into those.
    env = dcfsim.parallel_env(scenario, overrides=BRIEF, **arguments)
    blank = env.reset(seed=1)[1]
    for action in range(3):
        for name, info in env.step(dict.fromkeys(env.agents, action))[4].items():
            assert {"throughput_mbps"} < set(info) <= set(blank[name])
            assert np.isfinite([*info.values(), *blank[name].values()]).all()


def test_the_state_is_every_agents_observation():
    env = dcfsim.parallel_env(GROUPS, overrides=BRIEF)
    with pytest.raises(InputError, match="before state"):
        env.state()
    seen = first_step(env)[0]
    assert env.state().tolist() == [*seen["two"], *seen["one"]]
    assert env.state() in env.state_space


def test_overrides_at_reset_hold_for_that_episode():
    changes = {"stations.0.count": 5, "agent.shared_reward": True}
    env = dcfsim.parallel_env(GROUPS, overrides=BRIEF)
    usual = first_step(env)[1]
    changed = first_step(dcfsim.parallel_env(GROUPS, overrides=BRIEF | changes))
    assert first_step(env, overrides=changes)[1:] == changed[1:]
    assert first_step(env)[1] == usual != changed[1]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"stations.0.count": 5}, "cannot change the agents"),
        ({"agent.windows": [3, 7]}, "spaces of actions"),
        ({"mac.cww": 3}, "unknown key"),
        ("mac.cw=3", "give a dict"),
    ],
)
def test_overrides_that_a_reset_cannot_honour_are_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        dcfsim.parallel_env(GROUPS, per="station").reset(options={"overrides": overrides})


@pytest.mark.parametrize(
    ("scenario", "lists", "slow", "fast"),
    [
        # A lone link at 80 MHz has 980 subcarriers against 234.
        ("bonding", {"channels": [36], "widths_mhz": [20, 80]}, {"width_mhz": 20}, {"width_mhz": 80}),
        # They receive each other at -78 dBm, so they take turns at -82, and send at once at -76.
        ("spatial-reuse", {"obss_pds_dbm": [-82, -76]}, {"obss_pd_dbm": -82}, {"obss_pd_dbm": -76}),
    ],
)
def test_both_environments_act_on_widths_and_obss_pd_levels(scenario, lists, slow, fast):
    saturated = {"agent": lists, "stations.downlink_mbps": "saturated", "warmup_s": 0}
    overrides = saturated | {"step_s": 0.1, "duration_s": 0.2}
    single = gymnasium.make("dcfsim/ContentionWindow-v0", scenario=scenario, overrides=overrides).unwrapped
    several = dcfsim.parallel_env(scenario, overrides=overrides)
    mbps = []
    for action, settings in enumerate([slow, fast]):
        single.reset(seed=1)
        several.reset(seed=1)
        seen, *_, info = single.step([action, action])
        own_seen, *_, own_infos = several.step(dict.fromkeys(several.agents, action))
        for name, own in own_infos.items():
            assert all(info[f"{key}[{name}]"] == own[key] == value for key, value in settings.items())
            assert own["throughput_mbps"] == pytest.approx(info[f"throughput_mbps[{name}]"])
            assert own_seen[name][-2:].tolist() == seen[-2:].tolist() == np.eye(2)[action].tolist()
        mbps.append(info["throughput_mbps"])
    assert mbps[1] > 1.4 * mbps[0]
