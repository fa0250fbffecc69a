"""What a validation's page shows."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dcfsim.report.page import Block, Chart, Listing, Sheet, cell
from dcfsim.report.style import BLUE, FAINT, GREEN, GREY, INK, VERMILION, figure, grid, legend, scale_to

MOST_PANELS, MOST_TICKS = 6, 8
LEAST_CURVE_POINTS = {"dcf": 5, "edca": 3}
THROUGHPUT = "throughput_mbps"
# The models are lines where the points form a curve, and all sources are markers otherwise.
_LOOKS: dict[str, dict[str, Any]] = {
    "model": {"label": "model", "color": BLUE, "marker": "s", "linestyle": "-"},
    "bianchi": {"label": "Bianchi", "color": VERMILION, "marker": "^", "linestyle": "--"},
    "ns3": {"label": "ns-3", "color": GREEN, "marker": "o", "markersize": 8, "fillstyle": "none"},
}


def blocks(frame: pd.DataFrame, about: Mapping[str, Any], table: Sheet) -> list[Block]:
    shown: list[Block] = []
    if not about["toml"]:
        for setting, rules, name in (("", "plain DCF", "dcf"), ("EDCA", "EDCA", "edca")):
            fixed = frame[(frame["setting"] == setting) & (frame["cw_min"] == frame["cw_max"])]
            fixed = fixed[fixed.groupby("stations")["point"].transform("size") >= LEAST_CURVE_POINTS[name]]
            if len(fixed):
                curves = _curves(fixed.rename(columns={"cw_min": "CW (slots)"}), "CW (slots)", "stations")
                title = f"Throughput against a fixed window: {rules}"
                note = "Saturated, at 54 Mb/s and 1500 B."
                shown.append(Chart(title, curves, note, name=f"throughput-{name}"))
    elif keys := _curve_keys(frame, about["swept"]):
        shown.append(Chart("Throughput across the sweep", _curves(frame, *keys), name="throughput"))
    else:
        shown.append(Chart("Throughput", _parity(frame, THROUGHPUT, "throughput (Mb/s)", log=False)))
    note = "The band is the tolerance, and the bars are the sampling noise."
    shown.append(Chart("The model's error", _errors(frame, about["tolerance"]), note, name="errors"))
    if (frame["packet_mean_delay_ms"] > 0).any():
        delays = _parity(frame, "mean_delay_ms", "mean delay (ms)", log=True)
        shown.append(Chart("Delay under load", delays, "Delay is shown but not judged.", name="delay"))
    return [*shown, table, *([Listing("scenario.toml", about["toml"], folded=True)] if about["toml"] else [])]


def _curve_keys(frame: pd.DataFrame, swept: list[str]) -> tuple[str, str | None] | None:
    """The key along the axis and that of the panels, if two keys tell all the points apart."""
    keys = sorted((key for key in swept if frame[key].nunique() > 1), key=lambda key: -frame[key].nunique())
    if not 1 <= len(keys) <= 2 or frame[keys[0]].dtype.kind not in "iuf" or np.isinf(frame[keys[0]]).any():
        return None
    if len(keys) == 1:
        return keys[0], None
    return (keys[0], keys[1]) if frame[keys[1]].nunique() <= MOST_PANELS else None


def _curves(frame: pd.DataFrame, along: str, split: str | None) -> Figure:
    parts = list(frame.groupby(split)) if split else [(None, frame)]
    fig, panels = grid(len(parts), margin_in=1.5, row_in=1.9, sharey=True)
    for axes, (value, unsorted) in zip(panels, parts, strict=True):
        part = unsorted.sort_values(along)
        x = part[along]
        for source, look in _LOOKS.items():
            if part[f"{source}_{THROUGHPUT}"].notna().any():
                own: dict[str, Any] = {"linestyle": ""} if source == "ns3" else {"marker": ""}
                axes.plot(x, part[f"{source}_{THROUGHPUT}"], **look | own)
        y, spread = part[f"packet_{THROUGHPUT}"], part[f"packet_{THROUGHPUT}_ci99"]
        axes.errorbar(x, y, spread, linestyle="", marker="o", markersize=3, color=INK, label="packet engine")
        scale_to(axes, frame[along])
        if split:
            axes.set_title(f"{split} = {cell(value)}", fontsize=10)
    panels[0].set_ylim(bottom=0)
    fig.supxlabel(along, fontsize=10)
    fig.supylabel("Throughput (Mb/s)", fontsize=10)
    legend(panels[0])
    return fig


def _parity(frame: pd.DataFrame, measure: str, label: str, log: bool) -> Figure:
    fig, (axes,) = figure()
    x = frame[f"packet_{measure}"]
    for source, look in _LOOKS.items():
        if (y := frame[f"{source}_{measure}"]).notna().any():
            markers: dict[str, Any] = {"markersize": 4, **look, "linestyle": ""}
            axes.plot(x, y, **markers)
    ends = [x[x > 0].min() / 2, x.max() * 2] if log else [0, 1.1 * x.max()]
    axes.plot(ends, ends, color=GREY, linewidth=0.8, linestyle="-", label="equal", zorder=1)
    scale = "log" if log else "linear"
    axes.set(xscale=scale, xlabel=f"Packet engine's {label}")
    axes.set(yscale=scale, ylabel=label[0].upper() + label[1:])
    legend(axes)
    return fig


def _errors(frame: pd.DataFrame, tolerance: float) -> Figure:
    fig, (upper, lower) = figure(2, height_in=4.4, sharex=True)
    _error_panel(upper, frame, "throughput_error", 100, tolerance)
    _error_panel(lower, frame, "collision_error", 1, tolerance)
    upper.set_ylabel("Throughput (%)")
    ticks = range(0, len(frame), ceil(len(frame) / MOST_TICKS))
    lower.set_xticks(ticks, [str(frame["point"].iloc[tick]) for tick in ticks], rotation=30, ha="right")
    lower.set(xlabel="Point", ylabel="Collision probability")
    legend(upper)
    return fig


def example_errors(frame: pd.DataFrame) -> Chart:
    fig, (axes,) = figure(height_in=1.2 + 0.17 * len(frame))
    rows, band = np.arange(len(frame)), 100 * frame["tolerance"]
    axes.barh(rows, 2 * band, 0.7, left=-band, color=FAINT)
    axes.scatter(100 * frame["throughput_error"], rows, 14, np.where(frame["outside"], VERMILION, BLUE))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(rows, frame["point"], fontsize=8)
    axes.set(xlabel="The packet engine's throughput above ns-3's (%)", ylim=(len(frame) - 0.5, -0.5))
    axes.grid(False, axis="y")
    return Chart("Difference from ns-3", fig, "Each bar is its point's tolerance.", name="errors")


def _error_panel(axes: Axes, frame: pd.DataFrame, column: str, scale: float, tolerance: float) -> None:
    band = scale * tolerance
    axes.axhspan(-band, band, color=FAINT, alpha=0.6, linewidth=0, label="tolerance")
    for outside, name, colour, marker in ((False, "within", BLUE, "o"), (True, "outside", VERMILION, "X")):
        if len(at := np.flatnonzero(frame["outside"] == outside)):
            y, spread = scale * frame[[column, f"{column}_ci99"]].to_numpy()[at].T
            look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 6 if outside else 3}
            axes.errorbar(at, y, spread, linestyle="", linewidth=0.8, label=name, **look)
