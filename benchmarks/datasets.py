"""Datasets and validate: speed, memory and labels. Name some of the parts, or run them all.

    python benchmarks/datasets.py [memory] [workers] [orchestration] [engines] [labels] [validate]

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
    one, two = (command("dataset", NAME, "--jobs", jobs).wall_s for jobs in (1, 2))
    figure = f"{one / two:.2f} times ({one:.1f} s and {two:.1f} s for the whole command, 1,000 rows)"
    verdict("two workers against one", figure, "1.7 times", one / two >= 1.7)


def orchestration(rows: int = 100) -> None:
    sweep = Sweep(dcfsim.load(NAME), rows)
    scenarios = [sweep.at(row.values, row.seed) for row in sweep.rows(range(rows))]
    networks = [World(scenario, scenario.seed).advance() for scenario in scenarios]

    def engine_alone() -> None:
        for scenario, network in zip(scenarios, networks, strict=True):
            engine = PacketEngine(scenario, scenario.seed)
            for span_s in (scenario.warmup_s, scenario.duration_s):
                engine.step(network, scenario.windows(), to_ns(span_s))

    def with_workers_s() -> float:
        began_s = sum(os.times()[:4])
        dcfsim.dataset(NAME, rows, jobs=2)
        return sum(os.times()[:4]) - began_s

    dcfsim.dataset(NAME, 1)
    times = medians({"engine": lambda: cpu_s(engine_alone), "all": with_workers_s}, repeats=5)
    share = times["all"] / times["engine"] - 1
    verdict("CPU beyond the engine's, with two workers", f"{share:.1%}", "under 10%", share < 0.1)


def engines() -> None:
    def rows_per_s(rows: int, engine: str) -> float:
        return rows / command("dataset", NAME, "--rows", rows, "--engine", engine, "--jobs", 1).cpu_s

    def after_imports(rows: int, engine: str) -> float:
        dcfsim.dataset(NAME, 1, engine)
        return rows / cpu_s(lambda: dcfsim.dataset(NAME, rows, engine, jobs=1))

    for what, rate, sizes in (
        ("in Python", after_imports, (200, 1000)),
        ("as a command", rows_per_s, (1000, 10_000)),
    ):
        packet, model = rate(sizes[0], "packet"), rate(sizes[1], "analytic")
        figure = f"{model / packet:.0f} times ({model:,.0f} and {packet:.1f} rows per CPU second)"
        verdict(f"analytic against packet, {what}", figure, "50 times", model >= 50 * packet)


def memory() -> None:
    sizes = (1000, 10_000, 100_000)
    peaks = [command("dataset", NAME, "--rows", rows, "--engine", "analytic").peak_mb for rows in sizes]
    for rows, small, large in zip(sizes, peaks, peaks[1:], strict=False):
        figure = f"{large / small:.2f} times ({small:.0f} and {large:.0f} MB)"
        verdict(f"peak memory from {rows:,} to {10 * rows:,} rows", figure, "1.3 times", large <= 1.3 * small)


def labels(rows: int = 400) -> None:
    packet = dcfsim.dataset(NAME, rows)["satisfied"]
    verdict(f"satisfied, of {rows} rows", f"{packet.mean():.1%}", "30% to 70%", 0.3 <= packet.mean() <= 0.7)
    for what, other, least in (
        ("the analytic engine", dcfsim.dataset(NAME, rows, "analytic"), 0.95),
        ("ten times longer runs", dcfsim.dataset(dcfsim.load(NAME, {"duration_s": 50}), rows), 0.97),
    ):
        share = (packet == other["satisfied"]).mean()
        verdict(f"the same label from {what}", f"{share:.1%}", f"{least:.0%}", share >= least)


def validate() -> None:
    cost = command("validate")
    verdict("dcfsim validate", f"{cost.wall_s:.0f} s ({cost.cpu_s:.0f} s of CPU)", "60 s", cost.wall_s < 60)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, workers, orchestration, engines, labels, validate)}
    for name in sys.argv[1:] or parts:
        parts[name]()
    finish()
