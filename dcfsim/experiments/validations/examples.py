"""The packet engine against the throughputs of ns-3 3.44's own examples."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcfsim.experiments.parallel.executor import Progress, map_tasks
from dcfsim.experiments.runs.run import run
from dcfsim.experiments.validations.result import Validation
from dcfsim.report.page import Page, Sheet

NAME = "ns3-examples"
REPLICATIONS = 3  # as many as ns-3's, and what the tolerances allow for


def examples() -> list[dict[str, Any]]:
    return list(json.loads(Path(__file__).with_name("ns3_examples.json").read_text(encoding="utf-8")))


def validate_examples(
    replications: int, seed: int, progress: Progress | None, **workers: Any
) -> "ExampleValidation":
    cases = examples()
    tasks = [case["scenario"] | {"seed": seed + number} for case in cases for number in range(replications)]
    runs = list(map_tasks(_throughput_mbps, tasks, len(tasks), progress, **workers))
    table = pd.DataFrame(cases).drop(columns="scenario")
    table["packet_throughput_mbps"] = np.reshape(runs, (len(cases), replications)).mean(axis=1)
    table["throughput_error"] = table["packet_throughput_mbps"] / table["ns3_throughput_mbps"] - 1
    made = ExampleValidation(table.assign(outside=table["throughput_error"].abs() > table["tolerance"]))
    command = f"dcfsim validate {NAME} --seed {seed} --replications {replications}"
    made.about, made._inputs = {"replications": replications, "seed": seed, "command": command}, None
    return made


def _throughput_mbps(scenario: dict[str, Any]) -> float:
    return float(run(scenario).summary["throughput_mbps"])


class ExampleValidation(Validation):
    """One row per point. Errors are the packet engine's, from ns-3."""

    @property
    def summary(self) -> dict[str, Any]:
        errors = self["throughput_error"]
        return {
            "passed": self.passed,
            "points": len(self),
            "outside": self["point"][self["outside"]].tolist(),
            "replications": self.about["replications"],
            "rms_throughput_error": float((errors**2).mean() ** 0.5),
            "worst_throughput_error": float(errors.abs().max()),
        }

    @property
    def answer(self) -> str:
        return (
            "The packet engine meets ns-3's examples at {within} of {points} points: throughput differs by "
            "{rms_throughput_error:.1%} RMS and {worst_throughput_error:.1%} at worst."
        ).format(within=(~self["outside"]).sum(), **self.summary)

    @property
    def key(self) -> str:
        return f"Throughput in Mb/s. The packet engine's is the mean of {self.about['replications']} runs."

    def readable(self) -> pd.DataFrame:
        shown = {
            "point": self["point"],
            "packet": self["packet_throughput_mbps"].map("{:.2f}".format),
            "ns-3": self["ns3_throughput_mbps"].map("{:.2f}".format),
            "error": self["throughput_error"].map("{:+.1%}".format),
            "tolerance": self["tolerance"].map("{:.1%}".format),
        }
        return pd.DataFrame(shown).assign(verdict=np.where(self["outside"], "OUTSIDE", "ok"))

    def page(self) -> Page:
        from dcfsim.report.validate import example_errors

        table = self.readable().assign(example=self["example"])
        shown = example_errors(pd.DataFrame(self)), Sheet("Point by point", table, self.key, labels=1)
        return Page("The packet engine against ns-3's examples", self.answer, shown, self.about["command"])
