"""The default warm-up: the mean of many 1 s runs of saturated stations, against their steady state."""

import numpy as np

import dcfsim
from harness import finish, verdict

STATIONS = (2, 5, 10, 20, 35, 50, 64, 65, 100, 140, 200)
SEEDS = 60
STEADY = {"warmup_s": 20, "duration_s": 100, "step_s": 100}
TOLERANCE = 0.03


def mbps(scenario, seed):
    return dcfsim.run(scenario, seed=seed).summary["throughput_mbps"]


def main():
    for standard in ("802.11a", "802.11ax"):
        for count in STATIONS:
            tables = {"phy": {"standard": standard}, "stations": [{"count": count}]}
            short = dcfsim.load({"duration_s": 1, "step_s": 1, **tables})
            errors = np.array([mbps(short, seed) for seed in range(SEEDS)]) / mbps(STEADY | tables, SEEDS) - 1
            figure = f"{errors.mean():+.1%} ± {2 * errors.std() / SEEDS**0.5:.1%} after {short.warmup_s:g} s"
            verdict(f"{standard}, {count} stations", figure, "within 3%", abs(errors.mean()) <= TOLERANCE)


if __name__ == "__main__":
    main()
    finish()
