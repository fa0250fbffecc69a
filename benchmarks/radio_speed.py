"""The speed of the SINR rules: beside ns-3 3.44, and with ten times the networks.

Arguments name cases. `slowest` tries every case briefly, and then measures the five that are nearest to ns-3.
"""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import dcfsim
import radio_accuracy
import rates_accuracy
import spectrum_accuracy
from harness import cpu_s, finish, medians, ns3_program, verdict

CASES = radio_accuracy.CASES | rates_accuracy.CASES | spectrum_accuracy.CASES
TIMES_NS3 = {
    "near-far-50sta-54mbps-exp": 30,
    "disc-50sta-40m-cw255": 10,
    "grid3-up": 4,
    "hidden-pair-54mbps": 2,
    "near-far-2sta-54mbps-exp": 2,
    "ideal-ax-cell10": 30,
    "ideal-a-cell10": 12,
    "minstrel-a-cell30": 12,
    "d-exposed-72": 3,
    "a-narrow-on-secondary40": 3,
    "c-nine-mixed": 3,
}
LONGEST_S = 5  # of simulated time
GLANCE_S, SMALL_CPU_S = 0.2, 0.03  # a case that a glance shows to cost less is run for longer
REPEATS = 5


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def ns3_cpu_s(case, duration_s):
    settings = f"\nset duration_s {duration_s}\nset warmup_s 0\n"
    program = ns3_program(
        "spectrum_reference" if case["name"] in spectrum_accuracy.CASES else "radio_reference"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "layout").write_text(case["ns3_layout"] + settings)
        before_s = children_cpu_s()
        subprocess.run([program, f"--layout={folder}/layout"], check=True, capture_output=True)
    return children_cpu_s() - before_s


def run_cpu_s(source, duration_s):
    scenario = dcfsim.load(source, {"duration_s": duration_s, "warmup_s": 0})
    return cpu_s(lambda: dcfsim.run(scenario, seed=1).summary)


def slowest():
    ratios = {}
    for name, case in CASES.items():
        is_small = run_cpu_s(case["scenario"], GLANCE_S) < SMALL_CPU_S  # which also fills the caches
        duration_s = min(case["scenario"]["duration_s"], LONGEST_S if is_small else 1)
        ratios[name] = ns3_cpu_s(case, duration_s) / run_cpu_s(case["scenario"], duration_s)
    median, slow = np.median(list(ratios.values())), sum(ratio < 2 for ratio in ratios.values())
    print(f"Of {len(ratios)} cases, the median is {median:.1f} times ns-3, and {slow} are under twice.")
    return sorted(ratios, key=ratios.get)[:5]


def grid(columns, rows, spacing_m):
    """Networks like those of grid3-up, all on one channel."""
    rng = np.random.default_rng(1)
    places_m = [rng.uniform(-0.1, 0.1, 2) + np.array((x, y)) for x in range(columns) for y in range(rows)]
    group = {"rate_mbps": 54, "load_mbps": "saturated", "count": 2}
    return {
        "radio": {"path_loss": "log-distance"},
        "area": {"radius_m": 10},
        "networks": [{"name": f"n{n}", "position_m": list(spacing_m * xy)} for n, xy in enumerate(places_m)],
        "stations": [group | {"network": f"n{n}"} for n in range(len(places_m))],
    }


if __name__ == "__main__":
    run_cpu_s(grid(1, 2, 25), 0.1)  # the imports
    for name in slowest() if sys.argv[1:] == ["slowest"] else sys.argv[1:] or TIMES_NS3:
        target = TIMES_NS3.get(name, 2)
        case = CASES[name]
        duration_s = min(case["scenario"]["duration_s"], LONGEST_S)
        measures = {
            "ns-3": partial(ns3_cpu_s, case, duration_s),
            "ours": partial(run_cpu_s, case["scenario"], duration_s),
        }
        times_s = medians(measures, REPEATS)
        ratio = times_s["ns-3"] / times_s["ours"]
        figure = f"{ratio:.1f} times ns-3; {times_s['ours'] / duration_s:.3f} CPU-s per simulated second"
        verdict(name, figure, f"{target} times", ratio >= target)
    for spacing_m in () if sys.argv[1:] else (25, 50, 100, 1000):
        grids = {9: grid(3, 3, spacing_m), 90: grid(9, 10, spacing_m)}
        times_s = medians({count: partial(run_cpu_s, each, 0.3) for count, each in grids.items()}, REPEATS)
        ratio = times_s[90] / times_s[9]
        verdict(
            f"90 networks against 9, {spacing_m} m apart", f"{ratio:.1f} times", "at most 13", ratio <= 13
        )
    finish()
