"""Trains on the PettingZoo environment through SuperSuit and Stable-Baselines3, and runs it in TorchRL.

pip install stable-baselines3 supersuit torchrl
python benchmarks/multi_agent.py
"""

import warnings

import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.utils import set_random_seed
from torchrl.envs import PettingZooWrapper
from torchrl.envs.utils import check_env_specs

import dcfsim
from harness import cpu_s, finish, verdict
from ppo import judge

STEPS = 8_192
BRIEF = {"duration_s": 0.05, "step_s": 0.01, "warmup_s": 0}
CROWD = {"duration_s": 2, "stations": [{"count": 20}, {"count": 20}], "agent": {"shared_reward": True}}
CASES = {
    "networks": ("apartments", {}),
    "groups": ("voice-and-video", {}),
    "stations": ("dynamic-wifi", {"per": "station"}),
    "continuous windows": (CROWD, {"continuous": True, "engine": "analytic-noise"}),
}


def vectorised(env, copies: int, processes: int = 0):
    by_agent = supersuit.pettingzoo_env_to_vec_env_v1(env)
    return supersuit.concat_vec_envs_v1(by_agent, copies, processes, base_class="stable_baselines3")


def main() -> None:
    warnings.filterwarnings("ignore", "PettingZoo in TorchRL is tested")
    for name, (scenario, arguments) in CASES.items():
        env = dcfsim.parallel_env(scenario, overrides=BRIEF, **arguments)
        wanted = 2 * 8 * len(env.possible_agents)
        steps = PPO("MlpPolicy", vectorised(env, 2), n_steps=8, batch_size=16).learn(wanted).num_timesteps
        verdict(f"SuperSuit on {name}", f"{steps} steps", str(wanted), steps == wanted)
        wrapped = PettingZooWrapper(env, return_state=True)
        check_env_specs(wrapped)
        steps = len(wrapped.rollout(4))
        verdict(f"TorchRL on {name}", f"{steps} steps", "4", steps == 4)

    env = dcfsim.parallel_env(CROWD, "analytic-noise")
    env.reset(seed=0)  # as PettingZoo's tutorial does, before the copies are made
    copies = vectorised(env, 4, processes=2)
    set_random_seed(0)
    model = PPO("MlpPolicy", copies, gamma=0, n_steps=64, learning_rate=3e-3)
    print(f"{STEPS:,} steps of training took {cpu_s(lambda: model.learn(STEPS)):.0f} s of the learner's CPU.")
    copies.close()
    judge(dcfsim.compare(CROWD, [env.as_agent(model, "PPO"), "standard"], seeds=4, jobs=1))


if __name__ == "__main__":
    main()
    finish()
