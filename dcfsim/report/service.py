"""Who got what, and how late: a bar for each network or flow."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dcfsim.report.page import Chart
from dcfsim.report.style import BLUE, INK, VERMILION, abridged, figure, legend
from dcfsim.report.summary import names, rivals

MOST_BARS = 30
LOG_SPAN = 20  # delays that differ by more than this factor get a logarithmic axis
_DELAY_NOTE = "Delay runs from the median to the 99th percentile, and a dot is its mean."


def charts(flows: pd.DataFrame, networks: pd.DataFrame) -> list[Chart]:
    """Of too many rows, those that fared worst are drawn."""
    shown = []
    for what, table in rivals(flows, networks).items():
        table = table.assign(name=names(table))
        note = _DELAY_NOTE if table["p50_delay_ms"].notna().any() else ""
        if len(table) > MOST_BARS:
            note = f"The {MOST_BARS} of {len(table)} that fared worst. {note}"
            table = table.sort_values(["served_share", "throughput_mbps"]).head(MOST_BARS)
        shown.append(Chart(f"Who got what, by {what}", _draw(table), note, name=f"{what}s"))
    return shown


def _draw(table: pd.DataFrame) -> Figure:
    delayed = bool(table["mean_delay_ms"].notna().any())
    fig, panels = figure(1, 2 if delayed else 1, height_in=1.2 + 0.24 * len(table), sharey=True)
    rows, short = np.arange(len(table)), (table["unsatisfied_stations"] > 0).to_numpy()
    for chosen, label, colour in ((~short, "delivered", BLUE), (short, "not all satisfied", VERMILION)):
        if chosen.any():
            errors = table.get("throughput_mbps_ci95")
            bars: dict[str, Any] = {"color": colour, "xerr": None if errors is None else errors[chosen]}
            panels[0].barh(rows[chosen], table["throughput_mbps"][chosen], 0.65, label=label, **bars)
    if table["offered_mbps"].notna().any():
        panels[0].plot(table["offered_mbps"], rows, "|", color=INK, markersize=14, label="offered")
        legend(panels[0])
    panels[0].set_yticks(rows, [abridged(name, 32) for name in table["name"]], fontsize=9)
    panels[0].set(xlabel="Throughput (Mb/s)", xlim=(0, None), ylim=(len(table) - 0.5, -0.5))
    if delayed:
        _draw_delays(panels[1], table)
    for axes in panels:
        axes.grid(False, axis="y")
    return fig


def _draw_delays(axes: Axes, table: pd.DataFrame) -> None:
    rows = np.arange(len(table))
    axes.hlines(rows, table["p50_delay_ms"], table["p99_delay_ms"], color=BLUE, linewidth=3, alpha=0.5)
    axes.plot(table["mean_delay_ms"], rows, "o", color=INK, markersize=4)
    axes.set_xlabel("Delay (ms)")
    if axes.dataLim.xmax > LOG_SPAN * axes.dataLim.xmin:
        axes.set_xscale("log")
    else:
        axes.set_xlim(0, 1.08 * axes.dataLim.xmax)
