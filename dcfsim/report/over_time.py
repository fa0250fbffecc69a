"""A run step by step: the stations, their window, the throughput, the rate and the delays."""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dcfsim.core import Floats
from dcfsim.report import style
from dcfsim.report.page import Chart
from dcfsim.report.style import BLUE, GREEN, GREY, INK, ORANGE, VERMILION, abridged, figure, heading
from dcfsim.report.summary import learner

MAX_POINTS = 2_000  # more than a figure has pixels across
MOST_NAMED_WINDOWS = MOST_NAMED_CHANNELS = 6


def chart(steps: pd.DataFrame, rates_vary: bool = False) -> Chart:
    points, edges_s, note = thinned(steps)
    lows, highs = _windows(points)
    panels: dict[str, Callable[[Axes, pd.DataFrame, Floats], None]]
    panels = {"stations": _draw_stations, "window": _draw_windows, "throughput": _draw_throughput}
    usual = set(panels)
    if rates_vary:
        panels["rate"] = partial(_draw_series, "Rate (Mb/s)", "_mbps", {"mean_rate": INK})
        note += "The rate is the mean of all DATA frames, whoever sent them. "
    if points["mean_delay_ms"].notna().any():
        panels["delay"] = partial(_draw_series, "Delay (ms)", "_delay_ms", {"p95": VERMILION, "mean": BLUE})
    if "mean_rtt_ms" in points:
        panels["round trip"] = partial(_draw_series, "TCP round trip (ms)", "_ms", {"mean_rtt": INK})
    # What never changes makes room for those panels, or for the figures by network.
    if set(panels) != usual or "neighbour_share" in points:
        if points["stations"].nunique() == 1:
            del panels["stations"]
        if (lows.nunique() <= 1).all():
            del panels["window"]
    if network := learner(steps):
        own = {name: points[f"{name}[{network}]"] for name in ("channel", "throughput_mbps")}
        points = points.filter(regex=r"^cw").assign(**own)
        panels = {"window": _draw_windows} if "window" in panels else {"channel": _draw_channel}
        panels["throughput"] = _draw_throughput
    if "window" in panels and (highs.to_numpy() > lows.to_numpy()).any():
        note += "A band is exponential backoff, from CWmin to CWmax."
    heights = [2 if name == "stations" else 3 for name in panels]
    fig, rows = figure(len(heights), height_in=0.8 + 0.55 * sum(heights), sharex=True, height_ratios=heights)
    for draw, axes in zip(panels.values(), rows, strict=True):
        draw(axes, points, edges_s)
    rows[-1].set(xlabel="Time (s)", xlim=(0, edges_s[-1]))
    fig.align_ylabels()
    title = " and ".join(", ".join(panels).rsplit(", ", 1)).capitalize()
    if network:
        title += f" of {network}"
        heading(rows[0], network)
    return Chart(title, fig, note, name="steps")


def thinned(steps: pd.DataFrame) -> tuple[pd.DataFrame, Floats, str]:
    """The log's numbers at no more points than can be seen, the times between those, and a note on it."""
    stride = ceil(len(steps) / MAX_POINTS)
    numbers = steps.select_dtypes(["number", "bool"])
    points = numbers.groupby(np.arange(len(steps)) // stride).mean() if stride > 1 else numbers
    edges_s = np.append(steps["time_s"].to_numpy()[::stride], steps.attrs["dcfsim"]["duration_s"])
    return points, edges_s, f"Each point is the mean of {stride:,} steps. " if stride > 1 else ""


def _windows(points: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """CWmin and CWmax, both under the former's names: first of all stations, then of each that differs."""
    names = [name for name in points.filter(regex=r"^cw(\[|$)").columns if f"cw_max{name[2:]}" in points]
    return points[names], points[[f"cw_max{name[2:]}" for name in names]].set_axis(names, axis="columns")


def _draw_stations(axes: Axes, points: pd.DataFrame, edges_s: Floats) -> None:
    axes.stairs(points["stations"], edges_s, baseline=None, color=INK, linewidth=1.5)
    axes.set(ylabel="Stations", ylim=(0, 1.1 * max(points["stations"].max(), 1)))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))


def _draw_channel(axes: Axes, points: pd.DataFrame, edges_s: Floats) -> None:
    axes.stairs(points["channel"], edges_s, baseline=None, color=VERMILION, linewidth=1.5)
    axes.set(ylabel="Channel", yticks=points["channel"].value_counts().index[:MOST_NAMED_CHANNELS])


def _draw_throughput(axes: Axes, points: pd.DataFrame, edges_s: Floats) -> None:
    categories = {name: colour for name, colour in style.CATEGORY_COLOURS.items() if f"{name}_mbps" in points}
    colours = {"offered": GREY, "throughput": INK if categories else BLUE}
    two_way = "uplink_mbps" in points and points["uplink_mbps"].any()
    colours |= categories or ({"uplink": GREEN, "downlink": ORANGE} if two_way else {})
    _draw_series("Throughput (Mb/s)", "_mbps", colours, axes, points, edges_s)


def _draw_windows(axes: Axes, points: pd.DataFrame, edges_s: Floats) -> None:
    # CW + 1 is a power of two for the usual windows, and lets CW 0 onto a logarithmic axis.
    lows, highs = ((bounds + 1).apply(np.log2) for bounds in _windows(points))
    own = list(lows)[1:]
    for name, low in lows.items():
        high = highs[name]
        if low.notna().any():
            look: dict[str, Any] = {"label": f"CW of {abridged(str(name)[3:-1], 20)}"}
            if name == "cw":
                look = {"color": INK if own else VERMILION, "label": "CW of all"}
            (line,) = axes.step(edges_s, [*low, low.iloc[-1]], where="post", linewidth=1.5, **look)
            if (high > low).any() and len(own) <= MOST_NAMED_WINDOWS:
                axes.stairs(high, edges_s, baseline=low, fill=True, color=line.get_color(), alpha=0.15)
    least, most = int(np.nanmin(lows)), int(np.ceil(np.nanmax(highs)))
    if least == most:
        least, most = max(least - 1, 0), most + 1
    ticks = range(least, most + 1, 1 + (most - least) // 6)
    axes.set_yticks(ticks, [str(2**tick - 1) for tick in ticks])
    axes.set(ylabel="Window (slots)")
    if 0 < len(own) <= MOST_NAMED_WINDOWS:
        _legend(axes)


def _draw_series(
    quantity: str, suffix: str, colours: dict[str, str], axes: Axes, points: pd.DataFrame, edges_s: Floats
) -> None:
    drawn = [name for name in colours if name + suffix in points and points[name + suffix].notna().any()]
    for name in drawn:
        look: dict[str, Any] = {"color": colours[name], "linewidth": 1.2, "label": name.replace("_", " ")}
        axes.stairs(points[name + suffix], edges_s, baseline=None, **look)
    axes.set(ylabel=quantity, ylim=(0, 1.08 * max(axes.dataLim.ymax, 0.1)))
    if len(drawn) > 1:
        _legend(axes)


def _legend(axes: Axes) -> None:
    """Above the panel that it explains."""
    labels = axes.get_legend_handles_labels()[1]
    columns = max(1, 66 // (max(map(len, labels)) + 3))
    place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0}
    axes.legend(**place, ncols=columns, frameon=False, fontsize=9, handlelength=1.3, columnspacing=1)
