"""What the benchmarks share: timing, the verdict line, and ns-3."""

import csv
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
_missed: list[str] = []


def cpu_s(work: Callable[[], object]) -> float:
    began_s = time.process_time()
    work()
    return time.process_time() - began_s


def medians(measures: Mapping[Any, Callable[[], float]], repeats: int) -> dict[Any, float]:
    """Taken in turns, so that a slow spell of the machine falls on all of them alike."""
    rounds = [{name: measure() for name, measure in measures.items()} for _ in range(repeats)]
    return {name: statistics.median(each[name] for each in rounds) for name in measures}


def verdict(what: str, figure: str, target: str, met: bool) -> None:
    print(f"{'pass' if met else 'MISS'}  {what}: {figure} (target: {target})", flush=True)
    if not met:
        _missed.append(what)


def finish() -> None:
    sys.exit(bool(_missed))


def ns3(**flags: object) -> dict[str, float]:
    """One run of ns3/dcf_reference.cc."""
    command = [_ns3_program(), *(f"--{name}={value}" for name, value in flags.items())]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return {name: float(value or "nan") for name, value in next(csv.DictReader(lines)).items()}


@cache
def _ns3_program() -> str:
    source, program = ROOT / "benchmarks/ns3/dcf_reference.cc", ROOT / "build/dcf_reference"
    if not program.exists():
        program.parent.mkdir(exist_ok=True)
        libraries = [f"-lns3-{name}" for name in ("wifi", "propagation", "mobility", "network", "core")]
        if subprocess.run(["g++", "-std=c++17", "-O2", source, "-o", program, *libraries]).returncode:
            sys.exit(
                "This needs ns-3. On Debian 12: apt-get install libns3-dev ns3 libgsl-dev libsqlite3-dev"
            )
    return str(program)
