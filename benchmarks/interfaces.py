"""Every feature through every interface, at its usual size and at ten times that.

    python benchmarks/interfaces.py [WORD ...]    # only the cases whose name has one of the words

Each case runs in a process of its own, on all cores if it uses them. Times are wall-clock: a command's from
start to exit, a Python call's after its imports. Memory is the peak of the largest process. Needs Unix.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import finish, medians, verdict

# No benchmark of the engines uses anything like this one.
MIXED = """
phy = {standard = "802.11n", width_mhz = 40}
mac = {cw_min = 7, cw_max = 255, rts = true}
area = {width_m = 30, height_m = 12, movement = "waypoint", speed_m_s = 2}
radio = {shadowing_db = 3}
[[stations]]
churn = {min_count = 3, max_count = 40}
load_mbps = 0.4
downlink_mbps = 0.3
payload_bytes = 700
traffic = "on-off"
on_s = 0.05
off_s = 0.1
[[stations]]
count = 2
frame_error_rate = 0.2
"""
SETUP = """
import dcfsim, numpy as np
rng = np.random.default_rng(1)
def run(name, duration_s, *args, set={}, **keys):
    return dcfsim.run(dcfsim.load(name, {"duration_s": duration_s, **set}), *args, **keys)
def gym(steps, **keys):
    import gymnasium
    env = gymnasium.make("dcfsim/ContentionWindow-v0", **keys)
    env.reset(seed=1)
    for action in rng.integers(9, size=steps):
        if env.step(action)[3]:
            env.reset()
"""
# A name, the usual size n, then the command and the Python call.
CASES = [
    (
        "run, ε-greedy: seconds",
        20,
        "run dynamic-wifi --agent epsilon-greedy --set duration_s={n}",
        "run('dynamic-wifi', n, 'epsilon-greedy')",
    ),
    (
        "run, attempt log: seconds",
        20,
        "run office --attempts --set duration_s={n}",
        "run('office', n, attempts=True)",
    ),
    (
        "run, analytic, gp: seconds",
        20,
        "run dynamic-wifi --engine analytic --agent gp --set duration_s={n}",
        "run('dynamic-wifi', n, 'gp', 'analytic')",
    ),
    ("run, moving and mixed: seconds", 20, "run mixed.toml --set duration_s={n}", "run('mixed.toml', n)"),
    ("run, hidden: seconds", 10, "run hidden-stations --set duration_s={n}", "run('hidden-stations', n)"),
    (
        "run, 10 s: stations",
        200,
        "run uplink-downlink --set mac.cw=1023 --set stations.count={n}",
        "run('uplink-downlink', 10, set={'mac.cw': 1023, 'stations.count': n})",
    ),
    ("timeline: ms", 5, "timeline office --to-ms {n}", "dcfsim.timeline('office', 0, n).plot()"),
    (
        "predict: station counts",
        50,
        "predict --stations 1..{n} --cw 15,63,255",
        "dcfsim.predict(stations=np.arange(1, n + 1)[:, None], cw=[15, 63, 255])",
    ),
    (
        "predict, loaded: rows",
        1000,
        None,
        "dcfsim.predict(stations=rng.integers(1, 51, n), cw=63, load_mbps=rng.random(n))",
    ),
    ("compare: seeds", 8, "compare dynamic-wifi --seeds {n}", "dcfsim.compare('dynamic-wifi', seeds=n)"),
    (
        "compare, analytic, moving: seeds",
        2,
        "compare moving-stations --engine analytic --seeds {n}",
        "dcfsim.compare('moving-stations', seeds=n, engine='analytic')",
    ),
    (
        "validate: replications",
        4,
        "validate rate-anomaly --replications {n}",
        "dcfsim.validate('rate-anomaly', replications=n)",
    ),
    ("dataset: rows", 100, "dataset wifi-dataset --rows {n}", "dcfsim.dataset('wifi-dataset', rows=n)"),
    (
        "dataset, analytic: rows",
        5000,
        "dataset wifi-dataset --engine analytic --rows {n}",
        "dcfsim.dataset('wifi-dataset', rows=n, engine='analytic')",
    ),
    (
        "tree, cross-validated: rows",
        5000,
        "tree rows-{n}.parquet --target satisfied --derived",
        "dcfsim.train_tree(f'rows-{n}.parquet', 'satisfied', derived=True)",
    ),
    (
        "apply: rows",
        5000,
        "apply tree/tree.json rows-{n}.parquet",
        "dcfsim.apply_tree('tree/tree.json', f'rows-{n}.parquet')",
    ),
    ("policy: steps", 2000, "policy steps-{n}", "dcfsim.train_policy(f'steps-{n}')"),
    ("Gymnasium: steps", 1000, None, "gym(n)"),
    ("Gymnasium, analytic: steps", 1000, None, "gym(n, engine='analytic')"),
    ("Gymnasium, moving and mixed: steps", 1000, None, "gym(n, scenario='mixed.toml')"),
]
# The imports come first, so that they are not timed.
TIMED = """
import time
import dcfsim.experiments.runs.run, dcfsim.analytic.engine, matplotlib.figure, sklearn.tree
for name in dir(dcfsim): getattr(dcfsim, name)
began = time.perf_counter()
{call}
print(time.perf_counter() - began)
"""


def measure(*words):
    """Seconds, peak MB, and standard output."""
    began_s = time.perf_counter()
    process = subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {shlex.join(words)}")
    return time.perf_counter() - began_s, usage.ru_maxrss / 1024, output


def command(line, n=None):
    return measure("-m", "dcfsim", *shlex.split(line.format(n=n)))[:2]


def python(call, n):
    _, peak_mb, output = measure("-c", f"{SETUP}\nn = {n}\n{TIMED.format(call=call)}")
    return float(output.split()[-1]), peak_mb


def prepare():
    Path("mixed.toml").write_text(MIXED)
    for rows in (5000, 50_000):
        command("dataset wifi-dataset --engine analytic --rows {n} --out rows-{n}.parquet", rows)
    for steps in (2000, 20_000):
        options = f"--set duration_s={steps / 10} --out steps-{steps}"
        command(f"run dynamic-wifi --agent random --engine analytic-noise {options}")
    command("tree rows-5000.parquet --target satisfied --max-splits 100 --out tree")


def start_up():
    calls = {"help": ("-m", "dcfsim", "--help"), "imports": ("-c", "import pandas, matplotlib.pyplot")}
    times_s = medians(
        {name: partial(lambda words: measure(*words)[0], words) for name, words in calls.items()}, 7
    )
    ratio = times_s["help"] / times_s["imports"]
    figure = f"{ratio:.2f} ({times_s['help']:.2f} and {times_s['imports']:.2f} s)"
    verdict("dcfsim --help over importing pandas and pyplot", figure, "under 1/3", ratio < 1 / 3)


def main(words):
    start_up()
    prepare()
    growth = {}
    print(
        "| Feature: size | Sizes | Command, s | Command, MB | Python, s | Python, MB |\n" + "| --- " * 6 + "|"
    )
    for name, size, line, call in CASES:
        if words and not any(word in name for word in words):
            continue
        cells = []
        for interface, text in ((command, line), (python, call)):
            if text is None:
                cells += ["", ""]
                continue
            (usual_s, usual_mb), (large_s, large_mb) = interface(text, size), interface(text, 10 * size)
            cells += [f"{usual_s:.2f}, {large_s:.2f}", f"{usual_mb:.0f}, {large_mb:.0f}"]
            growth[f"{name} ({interface.__name__})"] = max(large_s / usual_s, large_mb / usual_mb)
        print(f"| {name} | {size:,}; {10 * size:,} |", " | ".join(cells), "|", flush=True)
    worst = max(growth, key=growth.get)
    figure = f"{growth[worst]:.1f} times, for {worst}"
    verdict("most growth in time or memory", figure, "10, with a tenth for noise", growth[worst] <= 11)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(sys.argv[1:])
    finish()
