"""What a run gives back, and the files that it leaves."""

import json
import math
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcfsim.actions import RADIO_KEYS
from dcfsim.core import Category, Floats
from dcfsim.experiments.runs.recipe import Recipe
from dcfsim.files import Out, atomic, check_table_format, result_folder, table_files, write_text
from dcfsim.report.page import Page, Shown, with_interval
from dcfsim.report.summary import learner, verdict
from dcfsim.scenario.expansion import stand_in
from dcfsim.scenario.schema import QOS_STANDARDS, Scenario
from dcfsim.scenario.warmup import LEAST_S, default_warmup_s
from dcfsim.tables import write_table
from dcfsim_agents import Agent, Controller
from dcfsim_trees.text import counted

LOG_FORMAT = 1
TABLES = ("steps", "stations", "attempts", "groups", "flows", "networks", "runs")
FILES = table_files(*TABLES)
UNSETTLED_SHARE = 0.2  # of the measured time: a note says so if the warm-up lacks more
BATCHES = 10  # of steps: their means are nearly independent, which single steps are not
CLEAR_ERRORS = 5  # standard errors that make a trend clear
# By what factor a measure may move in a run that has settled. CUBIC's sawtooth moves the round trip by 1/0.7.
GOODPUT_FACTOR, ROUND_TRIP_FACTOR = 1.04, 1.5


def log_attrs(kind: str, scenario: Scenario) -> dict[Any, Any]:
    return {"dcfsim": {"format": LOG_FORMAT, "kind": kind, "seed": scenario.seed}}


def labelled(result: "Result", agent: Agent | None) -> "Result":
    """Each table says what it is. The step log also says what a tree or an agent needs to learn from it."""
    scenario, inputs = result.scenario, ["stations", "cw"]
    for kind, table in result.tables.items():
        table.attrs = log_attrs(kind, scenario)
    about, others = result.steps.attrs["dcfsim"], (*inputs, "seed", "step", "time_s", "cw_max")
    about |= {
        "inputs": inputs,
        "derived": [],
        "outcomes": [name for name in result.steps if name not in others],
        "groups": None,
        "reward": scenario.agent.reward,
        "duration_s": scenario.duration_s,
        "scenario": result.recipe.inputs.absolute_toml,
    }
    if isinstance(agent, Controller):
        about["agent_networks"] = list(agent.networks)
    return result


def _throughput(measures: Any) -> str:
    error = measures.get("throughput_mbps_ci95", math.nan)
    return f"{with_interval(measures['throughput_mbps'], error, '.2f')} Mb/s"


@dataclass(frozen=True, eq=False)
class Result(Shown):
    """What `run` returns. `plot()` gives a figure of its report; docs/logs.md lists the columns.

    With `seeds`, the summary, `groups`, `flows` and `networks` hold means, each with half the width of its
    95% interval as `NAME_ci95`. `steps` and `stations` then hold every run, with a `seed` column.

    Attributes:
        summary: Each measure over the whole run.
        steps: A row per step.
        stations: A row per station.
        groups: A row per group of stations.
        flows: A row per group, access category and direction.
        networks: A row per network.
        attempts: A row per attempt, if they were asked for.
        runs: With `seeds`, each run's summary.
        scenario: The scenario, with the seed.
        agent: The agent as it is after the last step. None with `seeds`, where each run has a copy.
    """

    summary: dict[str, Any]
    steps: pd.DataFrame = field(repr=False)
    stations: pd.DataFrame = field(repr=False)
    groups: pd.DataFrame = field(repr=False)
    flows: pd.DataFrame = field(repr=False)
    networks: pd.DataFrame = field(repr=False)
    scenario: Scenario = field(repr=False)
    recipe: Recipe = field(repr=False)
    agent: Agent | None = field(default=None, repr=False)
    attempts: pd.DataFrame | None = field(default=None, repr=False)
    runs: pd.DataFrame | None = field(default=None, repr=False)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {kind: getattr(self, kind) for kind in TABLES if getattr(self, kind) is not None}

    @property
    def command(self) -> str:
        """The command that repeats the run, from the folder that `save` wrote."""
        return self.recipe.command

    @property
    def answer(self) -> str:
        """The result in a sentence or two."""
        summary, counts = self.summary, self.steps["stations"] + self.steps.get("out_of_range", 0)
        least, most = int(counts.min()), int(counts.max())
        who = f"{least} to {most} stations" if least < most else counted(most, "station")
        if (networks := len(self.networks)) > 1:
            who += f" in {networks} networks"
        if self.runs is not None:
            who = f"Over {counted(len(self.runs), 'seed')}, {who}"
        lead, setting = "", self._setting()
        if name := learner(self.steps):
            own = self.networks.set_index("network").loc[name]
            shares = self.steps[f"channel[{name}]"].value_counts(normalize=True)
            lead = f"The network {name} delivered {_throughput(own)}{setting}, "
            lead += f"and was on channel {shares.idxmax():g} in {shares.max():.0%} of the steps. "
            setting = " in all"
        offered = "" if math.isnan(summary["offered_mbps"]) else f" of {summary['offered_mbps']:.2f} offered"
        sentences = (
            f"{lead}{who} delivered {_throughput(summary)}{offered}{setting}, "
            f"and {summary['collision_probability']:.1%} of attempts failed.",
            unsettled(stand_in(self.scenario), self.steps),
            verdict(self.flows, self.stations),
        )
        return " ".join(filter(None, sentences))

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        scenario, notes = self.scenario, []
        if scenario.phy.standard in QOS_STANDARDS and not scenario.aggregates:
            cause = "mac.max_ampdu_bytes is 0" if scenario.qos else "mac.qos is false"
            notes.append(
                f"{scenario.phy.standard} runs without aggregation, as {cause}; real devices get more."
            )
        if scenario.has_positions and not scenario.hears_by_position:
            notes.append(
                "Positions set only the rates, as radio.hidden_by_position is false: "
                "distance hides no station from another, and no frame is captured."
            )
        if scenario.has_positions and (far := self.stations.query("out_of_range_s > 0")["station"].nunique()):
            notes.append(f"{far} of the stations spent time out of range, and lost what was offered then.")
        if doubtful := int(self.steps.get("unreliable", pd.Series([0])).sum()):
            notes.append(
                f"The model is unreliable in {doubtful} of {len(self.steps)} steps, as the step log marks. "
                "The packet engine covers them."
            )
        needed_s = default_warmup_s(stand_in(scenario))
        lacking_s = needed_s - max(scenario.warmup_s, LEAST_S)
        if scenario.warmup_s and lacking_s > UNSETTLED_SHARE * scenario.duration_s:
            notes.append(
                f"This scenario needs about {needed_s:g} s to settle, and warmup_s is {scenario.warmup_s:g}: "
                "the figures include some of its start."
            )
        if scenario.sweep:
            notes.append("This ran at the scenario's own values; `dcfsim dataset` runs its [sweep].")
        return notes

    def page(self) -> Page:
        from dcfsim.report.run_page import blocks

        tables = {kind: getattr(self, kind) for kind in ("steps", "stations", "groups", "flows", "networks")}
        notes, seed = self.notes, self.scenario.seed
        if self.runs is not None:
            for kind in ("steps", "stations"):
                tables[kind] = tables[kind][tables[kind]["seed"] == seed].drop(columns="seed")
            remark = f"± is a 95% interval. The steps, stations and channels shown are those of seed {seed}."
            notes.append(remark)
        toml, explores = self.recipe.inputs.toml, self.recipe.agent_name == "random"
        shown = blocks(stand_in(self.scenario), self.summary, tables, toml, explores)
        return Page(self.scenario.description or "A dcfsim run", self.answer, shown, self.command, notes)

    def save(self, out: Out | None = None, format: str = "parquet", force: bool = False) -> Path:
        """Write the tables, the report and all that it takes to repeat the run, and return the folder.

        Args:
            out: The folder. By default a new one under results/.
            format: "parquet" or "csv".
            force: Replace a result that is there.
        """
        check_table_format(format)
        with result_folder(out, "run", force, FILES) as claim:
            self.write(claim.draft, format)
        return claim.path

    def write(self, folder: Path, format: str) -> None:
        for kind, table in self.tables.items():
            write_table(table, folder / f"{kind}.{format}")
        self.recipe.inputs.write(folder)
        summary = {name: value if math.isfinite(value) else None for name, value in self.summary.items()}
        record = {"format": LOG_FORMAT, **self.recipe.record(), "notes": self.notes, "summary": summary}
        write_text(folder / "run.json", json.dumps(record, indent=1) + "\n")
        self.page().save(folder, pdf=False)
        with atomic(folder / "steps.png") as temporary:
            shutil.copyfile(folder / "figures/steps.png", temporary)

    def _setting(self) -> str:
        """Who chose, or else the window, if there is only one."""
        scenario = stand_in(self.scenario)
        if self.recipe.agent_name or any(network.agent for network in scenario.network_tables):
            return f" under {self.recipe.agent_name or 'their own agents'}"
        windows = {window for config in scenario.configs() for window in config.windows[:-1]}
        if any(kind.downlink for kind in scenario.flow_kinds):
            windows |= {config.windows[-1] for config in scenario.configs()}
        if len(windows) != 1 or any(kind.category != Category.BEST_EFFORT for kind in scenario.flow_kinds):
            return ""
        ((cw_min, cw_max),) = windows
        return f" at CW {cw_min}..{cw_max}" if cw_max > cw_min else f" at CW {cw_min}"


def unsettled(scenario: Scenario, steps: pd.DataFrame) -> str:
    """A sentence for the headline, if there is a trend that nothing but TCP explains. It pools all seeds."""
    changes = scenario.moves or scenario.load_changes_s or scenario.has_trace
    if not scenario.has_tcp or changes or scenario.step_count < BATCHES:
        return ""
    # Deployments differ from seed to seed, but only a change within a run explains a trend.
    given = steps.filter(regex=rf"^(stations|cw|cw_max|{'|'.join(RADIO_KEYS)})($|\[)")
    varies = (given.groupby(steps.get("seed", 0 * steps["step"])).nunique() > 1).any()
    if varies["stations"]:
        return ""
    trends = [("mean_rtt_ms", ROUND_TRIP_FACTOR, "round trip", "ms")]
    if not varies.any():  # an agent that learns makes a trend in the goodput too
        trends.insert(0, ("throughput_mbps", GOODPUT_FACTOR, "goodput", "Mb/s"))
    batches = steps.groupby(steps["step"] * BATCHES // scenario.step_count)
    for column, factor, name, unit in trends:
        means = batches[column].mean().to_numpy()
        if _rises(means, factor):
            first, last = (f"{mean:,.{1 if unit == 'Mb/s' else 0}f}" for mean in means[[0, -1]])
            return f"TCP has not settled: its {name} rose from {first} to {last} {unit}. Raise warmup_s."
    return ""


def _rises(means: Floats, factor: float) -> bool:
    """Whether a straight line through them clearly rises, and by more than this factor."""
    if not np.isfinite(means).all():
        return False
    (rise, start), covariance = np.polyfit(np.linspace(0, 1, len(means)), means, 1, cov=True)
    return bool(rise > CLEAR_ERRORS * np.sqrt(covariance[0, 0]) and start + rise > factor * start)
