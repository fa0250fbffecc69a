"""What the benchmarks share: timing, random choices, the verdict line, and ns-3."""

import csv
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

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


def picker(rng: np.random.Generator) -> Callable[..., Any]:
    """A function that returns one of its arguments, as it is. `rng.choice` would turn them into an array."""
    return lambda *choices: choices[rng.integers(len(choices))]


def verdict(what: str, figure: str, target: str, met: bool) -> None:
    print(f"{'pass' if met else 'MISS'}  {what}: {figure} (target: {target})", flush=True)
    if not met:
        _missed.append(what)


def finish() -> None:
    sys.exit(bool(_missed))


def ns3(program: str = "dcf_reference", **flags: object) -> dict[str, float]:
    """One run of a program in ns3/ that prints JSON, or a row of CSV. Columns of text are left out."""
    command = [ns3_program(program), *(f"--{name}={value}" for name, value in flags.items())]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    if lines[0].startswith("{"):
        return json.loads(re.sub("-?nan", "NaN", lines[0]))
    row = next(csv.DictReader(lines))
    return {name: float(value or "nan") for name, value in row.items() if not value[:1].isalpha()}


@cache
def ns3_program(name: str) -> str:
    """Builds ns3/NAME.cc: dcf_reference against Debian's ns-3 3.37, the others against the 3.44 in $NS3."""
    source, program = ROOT / f"benchmarks/ns3/{name}.cc", ROOT / "build" / name
    if program.exists() and program.stat().st_mtime > source.stat().st_mtime:
        return str(program)
    program.parent.mkdir(exist_ok=True)
    if name == "dcf_reference":
        options, prefix = ["-std=c++17"], "ns3"
        advice = "This needs ns-3. On Debian 12: apt-get install libns3-dev ns3 libgsl-dev libsqlite3-dev"
    else:
        home, prefix = os.environ.get("NS3", ""), "ns3.44"
        options = ["-std=c++20", f"-I{home}/include", f"-L{home}/lib64", f"-Wl,-rpath,{home}/lib64"]
        advice = (
            "This needs ns-3 3.44: pip install --no-deps --target DIR ns3==3.44.post0; export NS3=DIR/ns3"
        )
    parts = ["wifi", "propagation", "mobility", "network", "core"]
    if name == "spectrum_reference":
        parts += ["spectrum", "antenna"]
    if name == "tcp_reference":
        parts += ["internet", "virtual-net-device"]
    if name == "stock_reference":
        parts += ["internet", "applications"]
    libraries = [f"-l{prefix}-{part}" for part in parts]
    if subprocess.run(["g++", "-O2", *options, source, "-o", program, *libraries]).returncode:
        sys.exit(advice)
    return str(program)
