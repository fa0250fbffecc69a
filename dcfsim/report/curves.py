"""Throughput against window for each station count: the problem that the agents solve."""

from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from dcfsim.errors import InputError
from dcfsim.report.style import MARKERS, figure, legend

MAX_CURVES = 8
COLUMNS = ["stations", "cw", "throughput_mbps"]


def draw(steps: pd.DataFrame) -> Figure:
    """From a step log, best that of the `random` agent. Many different counts are put in bands."""
    for name in COLUMNS:
        if name not in steps or steps[name].dtype.kind not in "iuf":
            raise InputError(f"The curves need a step log with a column of numbers named {name!r}.")
    steps = fixed_windows(steps)
    if steps["cw"].nunique() < 2:
        raise InputError("The log has fewer than two fixed windows. Make one with --agent random.")
    counts = np.unique(steps["stations"])
    windows = np.unique(steps["cw"])
    fig, (axes,) = figure()
    for band, marker in zip(np.array_split(counts, min(len(counts), MAX_CURVES)), MARKERS, strict=False):
        means = steps[steps["stations"].isin(band)].groupby("cw")["throughput_mbps"].mean()
        means = means.reindex(windows)  # the line breaks at a window that these counts never tried
        name = f"{band[0]:g}" if len(band) == 1 else f"{band[0]:g} to {band[-1]:g}"
        label = "1 station" if name == "1" else f"{name} stations"
        axes.plot(means.index + 1, means, marker=marker, markersize=4, label=label)
    window_axis(axes, "x", windows.tolist(), most=10)
    axes.set(xlabel="Contention window (slots)", ylabel="Throughput (Mb/s)", ylim=(0, None))
    legend(axes)
    return fig


def fixed_windows(steps: pd.DataFrame) -> pd.DataFrame:
    """The steps in which all stations had one fixed window."""
    return steps.loc[steps.get("cw_max", steps["cw"]) == steps["cw"], COLUMNS].dropna()


def window_axis(axes: Axes, which: str, windows: list[float], most: int) -> None:
    """For data drawn as window + 1, which spaces the usual windows evenly and leaves room for 0."""
    axes.set(**{f"{which}scale": "log"})
    ticks = sorted(windows)[:: ceil(len(windows) / most)]
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_ticks([window + 1 for window in ticks], [f"{window:g}" for window in ticks])
    axis.set_minor_locator(NullLocator())
