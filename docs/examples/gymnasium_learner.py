"""Drives the Gymnasium environment with scikit-learn: a forest learns what each window earns."""

import gymnasium
import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

import dcfsim  # noqa: F401  (registers the environment)

env = gymnasium.make("dcfsim/ContentionWindow-v0", scenario="dynamic-wifi", engine="packet")
actions = range(env.action_space.n)


def episode(policy, seed):
    """Rows of (station count as observed, action, reward)."""
    observation, _ = env.reset(seed=seed)
    rows, over = [], False
    while not over:
        count = observation[0]
        action = policy(count)
        observation, reward, terminated, truncated, _ = env.step(action)
        rows.append((count, action, reward))
        over = terminated or truncated
    return np.array(rows)


env.action_space.seed(0)
played = np.vstack([episode(lambda _: env.action_space.sample(), seed) for seed in (1, 2)])
forest = ExtraTreesRegressor(n_estimators=10, random_state=0).fit(played[:, :2], played[:, 2])
learned = episode(lambda count: forest.predict([(count, action) for action in actions]).argmax(), seed=3)
print(f"Random: {played[:, 2].mean():.1f} Mb/s. Learned: {learned[:, 2].mean():.1f} Mb/s.")
