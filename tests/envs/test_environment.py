import copy
import gc
import json

import numpy as np
import pytest

import dcfsim
from dcfsim.errors import InputError
from dcfsim.scenario.loading import built_in

gymnasium = pytest.importorskip("gymnasium")
from gymnasium.utils.env_checker import check_env  # noqa: E402

NAME = "dcfsim/ContentionWindow-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("scenario", "engine"),
    [
        *((name, "packet") for name in built_in()),
        ("dynamic-wifi", "analytic"),
        ("dynamic-wifi", "analytic-noise"),
    ],
)
def test_gymnasiums_own_checker(scenario, engine):
    brief = {"sweep": None, "warmup_s": 0}
    check_env(gymnasium.make(NAME, scenario=scenario, engine=engine, overrides=brief).unwrapped)


def test_an_episode_is_the_run_of_the_same_seed():
    scenario = dcfsim.load("dynamic-wifi", {"duration_s": 3})
    steps = dcfsim.run(scenario, "random", seed=7).steps
    env = gymnasium.make(NAME, scenario=scenario)
    observation, _ = env.reset(seed=7)
    for row in steps.itertuples():
        assert observation[0] == pytest.approx(np.log2(1 + row.stations))
        observation, reward, terminated, truncated, info = env.step(env.unwrapped.windows.index(row.cw))
        assert (reward, info["successes"]) == (row.reward, row.successes)
        assert (terminated, truncated) == (False, row.step == 29)
        assert observation[3] == pytest.approx(row.collision_probability)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_resets_without_a_seed_differ_but_follow_from_the_first():
    env = gymnasium.make(NAME)
    seeds = [[env.reset(seed=seed)[1]["seed"] for seed in (3, None, None)] for _ in range(2)]
    assert seeds[0] == seeds[1]
    assert len(set(seeds[0])) == 3


@pytest.mark.parametrize("action", [-1, 9, 63, 1.5, np.array([1, 2])])
def test_an_action_outside_the_space_is_refused(action):
    env = gymnasium.make(NAME).unwrapped
    env.reset(seed=1)
    with pytest.raises(InputError, match="index into"):
        env.step(action)


def test_a_thousand_resets_leave_nothing_behind():
    env = gymnasium.make(NAME, scenario={"warmup_s": 0, "step_s": 0.001, "stations": [{"count": 2}]})

    def objects_after(resets):
        for _ in range(resets):
            env.reset()
            env.step(3)
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(20)
    assert objects_after(1000) - before < 100


def test_a_continuous_action_spans_the_windows_in_octaves():
    env = gymnasium.make(NAME, continuous=True, engine="analytic").unwrapped
    check_env(env)
    env.reset(seed=1)
    windows = [env.step(np.array([x], np.float32))[4]["cw"] for x in (-1, 0, 0.125, 1, 7)]
    assert windows == [3, 63, round(2**6.5) - 1, 1023, 1023]


def test_own_functions_and_the_policy_as_an_agent():
    scenario = dcfsim.load("dynamic-wifi", {"duration_s": 0.5})
    env = gymnasium.make(
        NAME,
        scenario=scenario,
        observation=lambda seen: [seen.stations, seen.last.get("successes", 0)],
        reward=lambda seen: -seen.last["p95_access_delay_ms"],
    )

    def policy(vector):
        return int(vector.sum()) % 9

    seen, rewards = env.reset(seed=3)[0], []
    assert env.observation_space.shape == (2,)
    for _ in range(5):
        seen, reward, *_ = env.step(policy(seen))
        rewards.append(reward)
    agent = env.unwrapped.as_agent(policy, "mine")
    steps = dcfsim.run(scenario, agent, seed=3).steps
    assert (-steps["p95_access_delay_ms"]).tolist() == rewards
    runs = dcfsim.compare(scenario, agent, seeds=[3]).runs.set_index("agent")
    assert runs["accumulated_reward"]["mine"] == pytest.approx(steps["reward"].sum())


def test_one_learner_steers_several_networks():
    env = gymnasium.make(NAME, scenario="apartments", overrides={"step_s": 0.01, "warmup_s": 0})
    env.reset(seed=1)
    seen, reward, _, _, info = env.step(np.arange(9) % 3)
    assert [info[f"channel[net{number}]"] for number in range(9)] == [36, 40, 44] * 3
    assert (seen.shape, reward) == ((9 * 11,), info["geometric_mean_mbps"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"overrides": {"sweep": {"mac.cw": [3, 7]}}}, "sweep: an environment plays one scenario"),
        ({"observation": lambda seen: seen.last["cw"]}, "not there before the first step"),
        ({"observation": lambda seen: np.nan}, "finite numbers"),
        ({"observation": lambda seen: [0] * (1 + seen.step)}, "one shape"),
        ({"reward": lambda seen: seen.last["offered_mbps"]}, "gave nan"),
    ],
)
def test_refusals(arguments, message):
    def first_step():
        env = gymnasium.make(NAME, **arguments).unwrapped
        env.reset()
        env.step(0)

    with pytest.raises(InputError, match=message):
        first_step()


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_rendering_is_refused_in_the_way_that_stable_baselines3_expects():
    with pytest.raises(TypeError, match="draws nothing"):
        gymnasium.make(NAME, render_mode="rgb_array")


@pytest.mark.parametrize(
    "read",
    [
        dict,
        copy.copy,
        copy.deepcopy,
        lambda info: {**info},
        lambda info: {} | info,
        lambda info: json.loads(json.dumps(info)),
    ],
)
def test_info_is_whole_however_it_is_first_read(read):
    env = gymnasium.make(NAME, engine="analytic").unwrapped
    env.reset(seed=1)
    _, reward, _, _, info = env.step(3)
    env.step(0)
    seen = read(info)
    assert (seen["cw"], seen["throughput_mbps"]) == (31, pytest.approx(reward))
    assert "offered_mbps" not in seen  # saturated stations have none


def test_overrides_at_reset_hold_for_that_episode_and_other_options_warn():
    env = gymnasium.make(NAME, scenario={"stations": [{"count": 3}]}, overrides={"duration_s": 0.1})
    assert env.reset(options={"overrides": {"stations.0.count": 7}})[0][0] == 3  # log₂(1 + 7)
    _, _, terminated, _, info = env.step(3)
    assert (terminated, info["stations"]) == (True, 7)
    with pytest.warns(UserWarning, match=r"ignores \['override'\]"):
        assert env.reset(options={"override": {"stations.0.count": 7}})[0][0] == 2


def test_a_copy_keeps_the_arguments():
    env = gymnasium.make(NAME, engine="analytic", continuous=True, reward=lambda seen: seen.last["cw"])
    env.reset(seed=1)
    twin = copy.deepcopy(env)
    twin.reset(seed=1)
    assert twin.step(np.zeros(1, np.float32))[1] == 63
