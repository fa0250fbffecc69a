"""The result of `compare`: its table, its page and its files."""

from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from dcfsim.actions import chooses_plan, steered
from dcfsim.experiments.comparisons.statistics import headline
from dcfsim.experiments.inputs import Inputs
from dcfsim.files import Out, check_table_format, result_folder, table_files
from dcfsim.metrics.rewards import SIGNED
from dcfsim.report.page import Listing, Page, Sheet, ShownFrame, save_picture, with_interval
from dcfsim.scenario.schema import Scenario
from dcfsim.tables import write_table

FILES = table_files("summary", "runs", "trace", "stations")
REWARD_UNITS = {
    "throughput": "Mb/s",
    "delay": "ms",
    "satisfied": "shares",
    "on-time": "shares",
    "proportional-fairness": "ln Mb/s",
}

_PLAN_NOTES = {
    "best plan": " The oracle plays the best plan, out of every way to share the channels.",
    "best plan found": " The oracle plays the best plan that a search found; an agent may find a better one.",
}


class Comparison(ShownFrame):
    """One row per agent. `runs` has one per agent and seed; `trace` and `stations` lie behind the figures."""

    _metadata: ClassVar = ["runs", "trace", "stations", "scenario", "about", "_inputs", "_first"]
    runs: pd.DataFrame
    trace: pd.DataFrame
    stations: pd.DataFrame
    scenario: Scenario
    about: dict[str, Any]
    _inputs: Inputs
    _first: Scenario  # the first point, as it was deployed for the first seed

    @property
    def answer(self) -> str:
        """The result in a sentence, which claims only what the intervals support."""
        shares = self.about["reward"] not in SIGNED
        listed = list(dict.fromkeys(self["agent"]))
        return headline(self.runs, listed, self.about, shares, self._unit) + str(self.about["caveat"])

    @property
    def _unit(self) -> str:
        return REWARD_UNITS[self.about["reward"]]

    def readable(self) -> pd.DataFrame:
        """Each figure as text, with its interval."""
        table = pd.DataFrame({key: self[key] for key in [*self.about["swept"], "agent"]})
        learner = self.about.get("learner")
        left_out = ("throughput_mbps", "geometric_mean_mbps", "worst_network_mbps", "p5_station_mbps")
        hidden = left_out if learner else ("mean_reward",)  # a lone learner is judged by what it gets itself
        for column, title, scale, form in (
            ("share_of_oracle", f"share of {self.about['oracle']} (%)", 100, ".1f"),
            ("gain_over_first", f"gain over {self['agent'].iloc[0]} (%)", 100, "+.1f"),
            ("mean_reward", f"reward of {learner} ({self._unit})", 1, ".2f"),
            ("throughput_mbps", "throughput (Mb/s)", 1, ".2f"),
            ("geometric_mean_mbps", "geometric mean (Mb/s)", 1, ".2f"),
            ("worst_network_mbps", "worst network (Mb/s)", 1, ".2f"),
            ("p5_station_mbps", "5th percentile station (Mb/s)", 1, ".2f"),
            ("switches", "switches", 1, ".0f"),
            ("regret", "regret", 1, ".1f"),
            ("gain_over_standard", "gain over standard (%)", 100, "+.1f"),
            ("unreliable_steps", "steps where the model is unreliable", 1, ".1f"),
        ):
            if column in self and column not in hidden and self[column].notna().any():
                pairs = scale * self[[column, f"{column}_ci95"]].to_numpy()
                table[title] = [with_interval(value, error, form) for value, error in pairs]
        return table

    def __str__(self) -> str:
        """pandas would leave out the columns that matter to fit the terminal."""
        return self.readable().to_string(index=False)

    def page(self) -> Page:
        from dcfsim.report.compare import blocks

        note = (
            f"On the {self.about['engine']} engine, rewarding {self.about['reward']}. "
            "± is a 95% interval; those of shares, gains and regret are paired by seed."
        )
        first, places = self._first, {}
        if chooses_plan(first):
            tables = zip(first.network_names, first.network_tables, strict=True)
            default = (0, 0) if first.has_positions else None
            places = {name: network.position_m or default for name, network in tables}
        if self.about["oracle"]:
            note += f" Regret is the oracle's reward less the agent's, in {self._unit} summed over the steps."
            note += _PLAN_NOTES.get(self.about["oracle"], "")
        if len(steered(first)) < len(places):
            note += " Rewards, shares and regret count only the steered networks;"
            note += " the other columns count all."
        figures = Sheet("Figures", self.readable(), note)
        frames = pd.DataFrame(self), self.trace, self.stations
        shown = blocks(*frames, self.about, figures, self._unit, places, first.building)
        shown.append(Listing("scenario.toml", self._inputs.toml, folded=True))
        title = f"Agents compared: {self.about['name']}".removesuffix(": ")
        return Page(title, self.answer, shown, self.about["command"])

    def save(self, out: Out | None = None, format: str = "parquet", force: bool = False) -> Path:
        """Write the tables, the page, its figures and the scenario. Returns the folder.

        Args:
            out: The folder; by default a new one under results/.
            format: "parquet" or "csv".
            force: Replace a result that is there.
        """
        check_table_format(format)
        with result_folder(out, "compare", force, FILES) as claim:
            self.write(claim.draft, format)
        return claim.path

    def write(self, folder: Path, format: str) -> None:
        page = self.page()
        frames = {"summary": self, "runs": self.runs, "trace": self.trace, "stations": self.stations}
        for kind, frame in frames.items():
            # A swept value may be a list, or a word among numbers, which no column type holds.
            table = pd.DataFrame(frame).astype({key: str for key in frame if frame[key].dtype == object})
            table.attrs = {"dcfsim": self.about | {"kind": f"compare-{kind}"}}
            write_table(table, folder / f"{kind}.{format}")
        self._inputs.write(folder)
        page.save(folder)
        save_picture(page.figure(0), folder / "compare.png")
