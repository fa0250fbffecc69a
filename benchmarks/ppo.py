"""Trains Stable-Baselines3's PPO in the Gymnasium environment, and enters it in a comparison.

pip install stable-baselines3
python benchmarks/ppo.py
"""

import warnings

import gymnasium
from stable_baselines3 import DDPG, PPO
from stable_baselines3.common.env_util import make_vec_env

import dcfsim
from harness import cpu_s, finish, verdict

NAME = "dcfsim/ContentionWindow-v0"
STEPS = 20_000


def main() -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*render_mode")
        for what, learner in {
            "PPO by the environment's name": lambda: PPO("MlpPolicy", NAME, n_steps=64),
            "PPO on make_vec_env": lambda: PPO("MlpPolicy", make_vec_env(NAME, 2), n_steps=32),
            "DDPG on a continuous window": lambda: DDPG("MlpPolicy", gymnasium.make(NAME, continuous=True)),
        }.items():
            steps = learner().learn(128).num_timesteps
            verdict(what, f"{steps} steps", "128", steps == 128)

    env = gymnasium.make(NAME, engine="analytic-noise")
    model = PPO("MlpPolicy", env, gamma=0, n_steps=512, seed=0)
    print(f"{STEPS:,} steps of training took {cpu_s(lambda: model.learn(STEPS)):.0f} s of CPU.")
    agents = [env.unwrapped.as_agent(model, "PPO"), "epsilon-greedy", "standard", "gp"]
    judge(dcfsim.compare("dynamic-wifi", agents, seeds=range(101, 109)))


def judge(table) -> None:
    """Of a comparison whose first agent is PPO."""
    print(table)
    gain, error = table.loc[0, ["gain_over_standard", "gain_over_standard_ci95"]]
    verdict(
        "PPO over standard backoff, on the packet engine", f"{gain:+.1%}", "above its interval", gain > error
    )


if __name__ == "__main__":
    main()
    finish()
