"""The result of `validate`: its statistics, its verdict and its files."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from dcfsim.core import Floats
from dcfsim.experiments.inputs import Inputs
from dcfsim.files import Out, result_folder
from dcfsim.report.page import MAX_TABLE_ROWS, Page, Sheet, ShownFrame, with_interval
from dcfsim.tables import write_table

FORMAT = 1
FILES = ["scenario.toml"]  # that only some validations have
CONFIDENCE = 0.99  # a grid has many points, and at 95% one of them would often look wrong by chance
SOURCES = ("packet", "model", "bianchi")
PACKET, MODEL = 0, 1  # their places
SOURCE_TITLES = {"packet": "packet", "model": "model", "bianchi": "Bianchi", "ns3": "ns-3"}
MEASURES = ("throughput_mbps", "collision_probability", "mean_delay_ms")
LEAST_MBPS = 0.001  # a network that delivers nothing is judged against this, not against zero
ROUNDING = 1e-12


def judge(runs: Floats, ns3: Floats, tolerance: float) -> pd.DataFrame:
    """`runs` is by point, replication, source and measure. Each `_ci99` is half an interval's width."""
    count = runs.shape[1]

    def half_width(samples: Floats) -> Floats:
        return np.asarray(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * samples.std(axis=1, ddof=1) / count**0.5)

    means, spreads = runs.mean(axis=1), half_width(runs[:, :, PACKET])
    # Paired by seed, so that a world which varies between replications adds no noise.
    differences = runs[:, :, MODEL] - runs[:, :, PACKET]
    errors, noises = differences.mean(axis=1), half_width(differences)
    columns: dict[str, Any] = {}
    for index, name in enumerate(MEASURES):
        columns[f"packet_{name}"], columns[f"packet_{name}_ci99"] = means[:, PACKET, index], spreads[:, index]
        columns[f"model_{name}"], columns[f"bianchi_{name}"] = means[:, MODEL:, index].T
        columns[f"ns3_{name}"] = ns3[:, index]
    scale = np.maximum(columns["packet_throughput_mbps"], LEAST_MBPS)
    errors[:, 0], noises[:, 0] = errors[:, 0] / scale, noises[:, 0] / scale
    for index, name in enumerate(("throughput_error", "collision_error")):
        columns[name], columns[f"{name}_ci99"] = errors[:, index], noises[:, index]
    columns["outside"] = (abs(errors[:, :2]) - noises[:, :2] > tolerance + ROUNDING).any(axis=1)
    return pd.DataFrame(columns)


class Validation(ShownFrame):
    """One row per point. Errors are the model's, from the packet engine's mean."""

    _metadata: ClassVar = ["about", "_inputs"]
    about: dict[str, Any]
    _inputs: Inputs | None

    @property
    def passed(self) -> bool:
        return not self["outside"].any()

    @property
    def summary(self) -> dict[str, Any]:
        errors = self["throughput_error"].dropna()
        from_ns3 = (self["packet_throughput_mbps"] / self["ns3_throughput_mbps"] - 1).dropna()
        return {
            "passed": self.passed,
            "points": len(self),
            "modelled_points": len(errors),
            "outside": self["point"][self["outside"]].tolist(),
            "unreliable": self["point"][self["unreliable"]].tolist(),
            "tolerance": self.about["tolerance"],
            "replications": self.about["replications"],
            "rms_throughput_error": _rms(errors),
            "worst_throughput_error": float(errors.abs().max()),
            "worst_collision_error": float(self["collision_error"].abs().max()),
            "ns3_points": len(from_ns3),
            "rms_packet_error_from_ns3": _rms(from_ns3),
        }

    @property
    def answer(self) -> str:
        summary = self.summary
        count, outside = summary["modelled_points"], len(summary["outside"])
        who = "Bianchi's model" if self.about["model"] == "bianchi" else "The model"
        verdict = "misses the packet engine by more than" if outside else "meets the packet engine within"
        where, size = "", f"{summary['worst_throughput_error']:.1%}"
        if count > 1:
            where = f" at {outside} of {count} points" if outside else f" at all {count} points"
            size = f"{summary['rms_throughput_error']:.1%} RMS and {size} at worst"
        text = f"{who} {verdict} {100 * summary['tolerance']:g}% plus noise{where}"
        text += f": throughput differs by {size}."
        if not outside and summary["worst_throughput_error"] > summary["tolerance"]:
            text += f" Noise reaches ±{self['throughput_error_ci99'].max():.1%}: longer runs would tell more."
        if marked := len(summary["unreliable"]):
            text += f" It marks itself as unreliable {f'at {marked} of them' if count > 1 else 'here'}."
        if known := summary["ns3_points"]:
            over = f", RMS over {known} points" if known > 1 else ""
            text += f" The packet engine is {summary['rms_packet_error_from_ns3']:.1%} from ns-3{over}."
        return text

    @property
    def key(self) -> str:
        return f"Throughput in Mb/s. ± is a {CONFIDENCE:.0%} interval over {self.about['replications']} runs."

    def worst(self, count: int) -> "pd.Index[int]":
        """Points outside come first, then the others by their error."""
        ranks = pd.DataFrame({"outside": self["outside"], "error": self["throughput_error"].abs()})
        return ranks.sort_values(["outside", "error"], ascending=False).index[:count]

    def readable(self) -> pd.DataFrame:
        """The throughput in Mb/s from each source, and the model's errors with their intervals."""

        def shown(column: str, form: str, scale: float = 1) -> list[str]:
            values, spreads = scale * self[column], scale * self.get(f"{column}_ci99", self[column] * np.nan)
            return [with_interval(value, spread, form) for value, spread in zip(values, spreads, strict=True)]

        table = pd.DataFrame(self).iloc[:, : list(self).index(f"packet_{MEASURES[0]}")].copy()
        if "setting" in table:  # the built-in points, in one column so that a terminal has room
            table = table[["point"]].assign(network=[_network(*row[1:]) for row in table.itertuples(False)])
        for source, title in SOURCE_TITLES.items():
            if self[f"{source}_throughput_mbps"].notna().any():
                table[title] = shown(f"{source}_throughput_mbps", ".2f")
        table["error (%)"] = shown("throughput_error", "+.1f", 100)
        table["collision error"] = shown("collision_error", "+.3f")
        unjudged = self["throughput_error"].isna()
        table["verdict"] = np.select([self["outside"], unjudged], ["OUTSIDE", "no model"], "ok")
        table["verdict"] += np.where(self["unreliable"], ", marked", "")
        return table

    def page(self) -> Page:
        from dcfsim.report.validate import blocks

        rule = "A point is outside if the whole interval of either error lies beyond the tolerance."
        note, table = f"{self.key} {rule}", self.readable()
        if len(table) > MAX_TABLE_ROWS:
            table = table.loc[self.worst(len(table))]
        shown = blocks(pd.DataFrame(self), self.about, Sheet("Point by point", table, note))
        return Page("The model against the packet engine", self.answer, shown, self.about["command"])

    def save(self, out: Out | None = None, force: bool = False) -> Path:
        """Write the table, the page, its figures and the scenario. Returns the folder.

        Args:
            out: The folder; by default a new one under results/.
            force: Replace a result that is there.
        """
        with result_folder(out, "validate", force, FILES) as claim:
            self.write(claim.draft)
        return claim.path

    def write(self, folder: Path) -> None:
        page, table = self.page(), pd.DataFrame(self)
        table.attrs = {"dcfsim": {"format": FORMAT, "kind": "validation", **self.about}}
        write_table(table, folder / "points.csv")
        if self._inputs:
            self._inputs.write(folder)
        page.save(folder)


def _network(stations: int, cw_min: int, cw_max: int, setting: str) -> str:
    window = cw_min if cw_min == cw_max else f"{cw_min}..{cw_max}"
    return f"N {stations}, CW {window}, {setting}".removesuffix(", ")


def _rms(values: "pd.Series[float]") -> float:
    return float((values**2).mean() ** 0.5)
