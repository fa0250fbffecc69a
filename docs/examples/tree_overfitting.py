"""A noisy sine. A tree without a limit learns every training row, and predicts worse than a small one."""

import numpy as np
import pandas as pd

import dcfsim

NOISE = 0.3
rng = np.random.default_rng(1)


def noisy_sine(rows):
    x = rng.uniform(0, 2 * np.pi, rows)
    return pd.DataFrame({"x": x, "y": np.sin(x) + rng.normal(0, NOISE, rows)})


training, test = noisy_sine(200), noisy_sine(2000)
results = {
    size: dcfsim.train_tree(training, "y", max_splits=size, test=test) for size in (2, 10, None, "auto")
}

print(f"No tree can beat the noise, an RMSE of {NOISE}.")
for size, result in results.items():
    found = result.summary
    print(
        f"max_splits={size!s:<4} {found['splits']:>3} splits, "
        f"training RMSE {found['train_rmse']:.3f}, test RMSE {found['test_rmse']:.3f}"
    )
print(f"The deep tree's figures: {results[None].save() / 'report.html'}")
