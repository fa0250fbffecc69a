"""Datasets and validate: speed, memory and labels. Name some of the parts, or run them all.

    python benchmarks/datasets.py [memory] [workers] [orchestration] [engines] [longer] [validate]

`workers` and `validate` read the wall clock, so they need a quiet machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import dcfsim
from dcfsim.experiments.sweeps.sweep import Sweep
from dcfsim.packet.engine import PacketEngine
from dcfsim.scenario.fields import to_ns
from dcfsim.world.world import World
from harness import cpu_s, finish, medians, verdict

NAME = "wifi-dataset"
SEED = 77  # not the one that the scenario was tuned on


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def command(*words: object) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        began_s = time.monotonic()
        program = Path(sys.executable).with_name("dcfsim")
        process = subprocess.Popen([program, *map(str, words)], cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"dcfsim {words} failed")
        return Cost(time.monotonic() - began_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def workers() -> None:
    one, two = (command("dataset", NAME, "--rows", 400, "--jobs", jobs).wall_s for jobs in (1, 2))
    figure = f"{one / two:.2f} times ({one:.1f} s and {two:.1f} s for the whole command, 400 rows)"
    verdict("two workers against one", figure, "1.7 times", one / two >= 1.7)


def orchestration(rows: int = 100) -> None:
    sweep = Sweep(dcfsim.load(NAME), rows)
    scenarios = [sweep.at(row.values, row.seed) for row in sweep.rows(range(rows))]
    topologies = [World(scenario, scenario.seed).advance() for scenario in scenarios]

    def engine_alone() -> None:
        for scenario, topology in zip(scenarios, topologies, strict=True):
            engine = PacketEngine(scenario, scenario.seed)
            for span_s in (scenario.warmup_s, scenario.duration_s):
                engine.step(topology, scenario.configs(), to_ns(span_s))

    def with_workers_s() -> float:
        began_s = sum(os.times()[:4])
        dcfsim.dataset(NAME, rows, jobs=2)
        return sum(os.times()[:4]) - began_s

    dcfsim.dataset(NAME, 1)
    times = medians({"engine": lambda: cpu_s(engine_alone), "all": with_workers_s}, repeats=5)
    share = times["all"] / times["engine"] - 1
    verdict("CPU beyond the engine's, with two workers", f"{share:.1%}", "under 10%", share < 0.1)


def engines(rows: int = 500) -> None:
    """The same rows from both. The analytic engine's time includes the rows that it leaves to simulation."""
    frames, row_ms = {}, {}
    for engine in ("packet", "analytic"):
        dcfsim.dataset(NAME, 1, engine)
        began_s = time.process_time()
        frames[engine] = dcfsim.dataset(NAME, rows, engine, seed=SEED, jobs=1)
        row_ms[engine] = 1e3 * (time.process_time() - began_s) / rows
    share = frames["packet"]["satisfied"].mean()
    verdict(f"satisfied, of {rows} rows", f"{share:.1%}", "30% to 70%", 0.3 <= share <= 0.7)
    wall_s = row_ms["packet"] / 2
    verdict("1,000 rows on two cores, from their CPU time", f"{wall_s:.0f} s", "120 s", wall_s <= 120)
    simulated = (frames["analytic"]["engine"] == "packet").mean()
    print(f"      the analytic engine: {row_ms['analytic']:.0f} ms a row, with {simulated:.1%} simulated")
    tree = dcfsim.train_tree(frames["packet"], "satisfied", max_splits=10).tree
    first = list(tree.importances().index[:3])
    verdict("the most important features at 10 splits", ", ".join(first), "cw among them", "cw" in first)
    share = (frames["packet"]["satisfied"] == frames["analytic"]["satisfied"]).mean()
    verdict("the same label from the analytic engine", f"{share:.1%}", "95%", share >= 0.95)


def memory() -> None:
    sizes = (1000, 10_000)
    solved = "--engine", "analytic", "--set", "mac.cw=255", "--set", "stations.load_mbps=1"
    peaks = [command("dataset", NAME, "--rows", rows, *solved).peak_mb for rows in sizes]
    for rows, small, large in zip(sizes, peaks, peaks[1:], strict=False):
        figure = f"{large / small:.2f} times ({small:.0f} and {large:.0f} MB)"
        verdict(f"peak memory from {rows:,} to {10 * rows:,} rows", figure, "1.3 times", large <= 1.3 * small)


def longer(rows: int = 100) -> None:
    usual_s = dcfsim.load(NAME).duration_s
    usual, long = (
        dcfsim.dataset(dcfsim.load(NAME, {"duration_s": duration_s}), rows, seed=SEED)["satisfied"]
        for duration_s in (usual_s, 10 * usual_s)
    )
    share = (usual == long).mean()
    verdict("the same label from ten times longer runs", f"{share:.1%}", "97%", share >= 0.97)


def validate() -> None:
    cost = command("validate")
    verdict("dcfsim validate", f"{cost.wall_s:.0f} s ({cost.cpu_s:.0f} s of CPU)", "60 s", cost.wall_s < 60)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, workers, orchestration, engines, longer, validate)}
    for name in sys.argv[1:] or parts:
        parts[name]()
    finish()
