"""What a run gives back, and the files that it leaves."""

import json
import math
import os
import platform
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from dcfsim.errors import InputError
from dcfsim.files import output_folder, write_text
from dcfsim.report.page import Page, Shown
from dcfsim.scenario.loading import to_toml
from dcfsim.scenario.schema import Scenario
from dcfsim_agents import Agent

LOG_FORMAT = 1
LOGS = ("steps", "stations", "attempts")
TABLE_FORMATS = ("parquet", "csv")


def log_attrs(kind: str, scenario: Scenario, frame: pd.DataFrame | None = None) -> dict[Any, Any]:
    about: dict[str, Any] = {"format": LOG_FORMAT, "kind": kind, "seed": scenario.seed}
    if kind == "steps" and frame is not None:
        inputs = ["stations", "cw"]
        outcomes = [name for name in frame if name not in (*inputs, "step", "time_s", "cw_max")]
        about |= {
            "inputs": inputs,
            "derived": [],
            "outcomes": outcomes,
            "groups": None,
            "reward": scenario.agent.reward,
            "duration_s": scenario.duration_s,
        }
    return {"dcfsim": about}


def check_table_format(name: str) -> None:
    if name not in TABLE_FORMATS:
        raise InputError(f"Unknown format {name!r}. Allowed: {', '.join(TABLE_FORMATS)}.")


@dataclass(frozen=True, eq=False)
class Result(Shown):
    summary: dict[str, Any]
    steps: pd.DataFrame = field(repr=False)
    stations: pd.DataFrame = field(repr=False)
    attempts: pd.DataFrame | None = field(repr=False)
    scenario: Scenario = field(repr=False)
    engine: str
    agent_name: str | None
    agent_text: str | None = field(repr=False)  # what --agent would be given; None for an object
    agent: Agent | None = field(repr=False)  # as it is after the last step
    ignores_hidden: bool = field(repr=False)  # some stations were too far apart to hear each other
    script: Mapping[str, Any] | None = field(repr=False)

    @property
    def answer(self) -> str:
        summary, counts = self.summary, self.steps["stations"]
        least, most = int(counts.min()), int(counts.max())
        who = f"{least} to {most} stations" if least < most else f"{most} station{'s' * (most != 1)}"
        offered = "" if math.isnan(summary["offered_mbps"]) else f" of {summary['offered_mbps']:.2f} offered"
        rule = f"with {self.agent_name} choosing the window" if self.agent_name else f"at {self._window()}"
        return (
            f"{who} delivered {summary['throughput_mbps']:.2f} Mb/s{offered} {rule}, "
            f"and {summary['collision_probability']:.1%} of attempts failed."
        )

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        scenario, notes = self.scenario, []
        if any(mode.mcs is not None for mode in scenario.phy.link.modes):
            notes.append(
                f"{scenario.phy.standard} runs plain DCF here, without aggregation; real devices get more."
            )
        if self.ignores_hidden:
            notes.append(
                "Everybody hears everybody in this run, though by their positions some stations could not. "
                "Set radio.hidden_by_position = true to hide them."
            )
        if far := int((self.stations.get("out_of_range_s", pd.Series([0])) > 0).sum()):
            notes.append(f"{far} of the stations spent time out of range, and took no airtime then.")
        if scenario.sweep:
            notes.append("This is one run at the scenario's own values; `dcfsim dataset` runs its [sweep].")
        return notes

    @property
    def command(self) -> str:
        """Repeats the run, from the folder that `save` wrote."""
        if self.script is not None or (self.agent is not None and self.agent_text is None):
            # Only Python can give an object or a script.
            agent = f"{self.agent_name}(...)" if self.agent and not self.agent_text else repr(self.agent_text)
            script = "" if self.script is None else ', script=json.load(open("run.json"))["script"]'
            return f'dcfsim.run("scenario.toml", agent={agent}, engine={self.engine!r}{script})'
        words = ["dcfsim", "run", "scenario.toml"]
        words += ["--agent", self.agent_text] if self.agent_text else []
        return shlex.join(words + ["--engine", self.engine] * (self.engine != "packet"))

    def page(self) -> Page:
        from dcfsim.report.run import blocks

        title = self.scenario.description or "A dcfsim run"
        shown = blocks(
            self.summary, self.steps, self.stations, to_toml(self._resolved()), self.agent_name == "random"
        )
        return Page(title, self.answer, shown, self.command, self.notes)

    def save(
        self, out: str | os.PathLike[str] | None = None, format: str = "parquet", force: bool = False
    ) -> Path:
        """Write the logs, the page and what it takes to repeat the run. Returns the folder."""
        check_table_format(format)
        folder = output_folder(None if out is None else Path(out), "run", force)
        self.write(folder, format)
        return folder

    def write(self, folder: Path, format: str, streamed: Path | None = None) -> None:
        """`streamed` is an attempt log that the run itself has already put in `folder`."""
        from dcfsim.report.picture import save_picture
        from dcfsim.tables import sidecar, write_table

        written = [streamed]
        for kind in LOGS:
            if (frame := getattr(self, kind)) is not None:
                written.append(folder / f"{kind}.{format}")
                write_table(frame, folder / f"{kind}.{format}")
        # Logs of a run that this one overwrites would pass for its own.
        for stale in {folder / f"{kind}.{suffix}" for kind in LOGS for suffix in TABLE_FORMATS} - set(
            written
        ):
            stale.unlink(missing_ok=True)
            sidecar(stale).unlink(missing_ok=True)
        write_text(folder / "scenario.toml", to_toml(self._resolved()))
        write_text(folder / "run.json", json.dumps(self._record(), indent=1, default=_listed) + "\n")
        page = self.page()
        page.write(folder / "report.html")
        save_picture(page.figure(0), folder / "steps.png")

    def _resolved(self) -> Scenario:
        """With a built-in agent written in, so that the file alone repeats the run."""
        table = self.scenario.agent
        if table.name is None and type(self.agent).__module__.startswith("dcfsim"):
            table = table.model_copy(update={"name": self.agent_text})
        return self.scenario.model_copy(update={"agent": table})

    def _record(self) -> dict[str, Any]:
        versions = {name: version(name) for name in ("dcfsim", "numpy", "pandas", "scipy", "simpy")}
        return {
            "format": LOG_FORMAT,
            "command": self.command,
            "seed": self.scenario.seed,
            "engine": self.engine,
            "agent": self.agent_name,
            "script": self.script,
            "versions": {"python": platform.python_version(), **versions},
            "notes": self.notes,
            "summary": {name: None if math.isnan(value) else value for name, value in self.summary.items()},
        }

    def _window(self) -> str:
        cw_min, cw_max = self.scenario.window
        return f"CW {cw_min}" if cw_min == cw_max else f"CW {cw_min}..{cw_max}"


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)
