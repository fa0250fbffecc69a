"""The stations seen from above: colour is rate, and area is throughput."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dcfsim.report.style import COLOUR_MAP, GREY, INK, VERMILION, figure

_MOST_NUMBERED = 20
_SMALLEST_PT2 = 8  # so that a station that delivered nothing still shows


def draw(stations: pd.DataFrame) -> Figure:
    """Takes `station`, `x_m`, `y_m`, `throughput_mbps`, and `rate_mbps`, which is NaN out of range."""
    placed = stations.dropna(subset=["x_m", "y_m"])
    reached, beyond = placed[placed.rate_mbps > 0], placed[~(placed.rate_mbps > 0)]
    fig, (axes,) = figure(height_in=4.8)
    keys = axes.plot(0, 0, "^", color=INK, markersize=9, zorder=3, label="access point")
    if len(beyond):
        keys += axes.plot(beyond.x_m, beyond.y_m, "x", color=VERMILION, label="out of range")
    if len(reached):
        keys += _draw_reached(fig, axes, reached)
    if len(placed) <= _MOST_NUMBERED:
        for number, x_m, y_m in zip(placed.station, placed.x_m, placed.y_m, strict=True):
            axes.annotate(str(number), (x_m, y_m), (8, 8), textcoords="offset points", fontsize=8, color=INK)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.margins(0.1)
    axes.set_aspect("equal", adjustable="datalim")
    fig.legend(handles=keys, loc="outside upper center", ncols=4, frameon=False, fontsize=9, columnspacing=1)
    return fig


def _draw_reached(fig: Figure, axes: Axes, stations: pd.DataFrame) -> list[Line2D]:
    """Returns the legend's entries for the size of the dots."""
    most_mbps = stations.throughput_mbps.max()
    largest_pt2 = min(220, max(6000 / len(stations), 2 * _SMALLEST_PT2))  # a crowd gets smaller dots
    pt2_per_mbps = largest_pt2 / (most_mbps or 1)
    dots = axes.scatter(
        stations.x_m,
        stations.y_m,
        s=(stations.throughput_mbps * pt2_per_mbps).clip(lower=_SMALLEST_PT2),
        c=stations.rate_mbps,
        cmap=COLOUR_MAP,
        vmin=0,
        edgecolors=INK,
        linewidths=0.5,
    )
    fig.colorbar(dots, ax=axes, label="Rate (Mb/s)")
    samples_mbps = [float(f"{most_mbps * share:.2g}") for share in (0.25, 1)] if most_mbps else []
    ring: dict[str, Any] = {"marker": "o", "linestyle": "", "color": GREY, "fillstyle": "none"}
    return [
        Line2D([], [], markersize=(mbps * pt2_per_mbps) ** 0.5, label=f"carries {mbps:g} Mb/s", **ring)
        for mbps in samples_mbps
    ]
