"""What a dataset's page shows. The frame may be a sample of the rows."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dcfsim.metrics.intervals import ci95
from dcfsim.report.page import Block, Chart, Listing, Sheet, cell
from dcfsim.report.style import BLUE, COLOURS, MARKERS, VERMILION, figure, grid, legend, scale_to
from dcfsim_trees.text import counted

MAX_PANELS = MAX_BANDS = 10
MANY_MEANS, MOST_VECTOR_DOTS = 30, 1_000
LEAST_LOAD_SPAN = 1.2  # within this, the offered loads may differ by chance alone
_FLOOR = "A throughput below a tenth of the least load is drawn at that level."


def answer(frame: pd.DataFrame, summary: Mapping[str, Any]) -> str:
    about = frame.attrs["dcfsim"]
    each = "" if about.get("per", "run") == "run" else f", one for each {about['per']},"
    text = (
        f"{counted(summary['rows'], 'row')}{each} from the {about['engine']} engine, "
        f"with a mean throughput of {summary['mean_throughput_mbps']:.2f} Mb/s"
    )
    if frame["offered_mbps"].notna().any():
        text += f"; {summary['satisfied_share']:.1%} are satisfied"
    if about["engine"] != "packet" and (simulated := summary.get("simulated_rows")):
        text += f". The packet engine made {simulated:,} of them, where the model cannot answer"
    return text + (f". Another {len(about['failed']):,} failed." if about["failed"] else ".")


def blocks(frame: pd.DataFrame, rows: int) -> list[Block]:
    about = frame.attrs["dcfsim"]
    note = f"From a sample of {len(frame):,} rows." if len(frame) < rows else ""
    if about.get("per", "run") != "run":
        note = f"Throughput is that of one {about['per']}. {note}"
    shown: list[Block] = []
    if swept := [key for key in about["swept"] if frame[key].nunique() > 1]:
        if "rows" in about["scenario"]["sweep"]:
            remark = "Means over the runs, whatever their other keys, with 95% intervals."
            fig = _panels(frame, swept[:MAX_PANELS])
        else:
            remark = "Means over any other swept keys, with 95% intervals if there are several replications."
            fig = _curves(frame, swept)
        shown.append(Chart("Throughput across the sweep", fig, f"{remark} {note}"))
    loaded = frame[(frame["offered_mbps"] > 0) & (frame["throughput_mbps"] > 0)]
    if loaded["offered_mbps"].max() > LEAST_LOAD_SPAN * loaded["offered_mbps"].min():
        shown.append(Chart("Delivered against offered", _delivered(loaded), f"{_FLOOR} {note}"))
    shown.append(Chart("Spread of throughput", _spread(frame), note))
    if about["failed"]:
        shown.append(Sheet("Rows that failed", pd.json_normalize(about["failed"])))
    shown.append(Sheet("Columns", _columns(frame, about), note, folded=True))
    return [*shown, Listing("scenario.toml", tomli_w.dumps(about["scenario"]), folded=True)]


def _curves(frame: pd.DataFrame, swept: list[str]) -> Figure:
    """The key with the most values runs along the axis, and the next that fits gives the curves."""
    along, *others = sorted(swept, key=lambda key: -frame[key].nunique())
    split = next((key for key in others if 1 < frame[key].nunique() <= 2 * len(COLOURS)), None)
    fig, (axes,) = figure()
    parts = frame.groupby(split) if split else [(None, frame)]
    for (value, part), marker in zip(parts, cycle(MARKERS)):
        # The other keys are averaged out first, or their effect would pass for noise.
        replications = part.groupby([along, "replication"])["throughput_mbps"].mean()
        _plot_means(axes, replications.groupby(along), marker=marker, label=f"{split} = {cell(value)}")
    _label_axis(axes, frame[along])
    axes.set(ylabel="Throughput (Mb/s)", ylim=(0, None))
    if split:
        legend(axes)
    return fig


def _panels(frame: pd.DataFrame, swept: list[str]) -> Figure:
    """For sampled networks: a panel for each key. A key with many values is put in bands of equal count."""
    networks = frame.groupby("deployment" if "deployment" in frame else "network")
    throughputs = networks["throughput_mbps"].mean()
    fig, panels = grid(len(swept), margin_in=1, row_in=1.7, sharey=True)
    for key, axes in zip(swept, panels, strict=True):
        values = networks[key].first()
        if _is_numeric(values) and values.nunique() > MAX_BANDS:
            bands = pd.qcut(values, MAX_BANDS, duplicates="drop")
            values = values.groupby(bands, observed=True).transform("median")
        _plot_means(axes, throughputs.groupby(values), marker="o")
        _label_axis(axes, values)
    panels[0].set_ylim(0, None)
    fig.supylabel("Throughput (Mb/s)", fontsize=10)
    return fig


def _plot_means(axes: Axes, samples: Any, marker: str, label: str | None = None) -> None:
    """Each group's mean, with its 95% interval if it has several samples."""
    means = samples.mean()
    errors = ci95(samples.std(), samples.count())
    x = means.index if _is_numeric(means.index) else means.index.map(cell)
    marker = marker if len(means) < MANY_MEANS else ""
    axes.errorbar(x, means, errors.fillna(0), marker=marker, markersize=4, elinewidth=1, label=label)


def _label_axis(axes: Axes, values: pd.Series) -> None:
    axes.set_xlabel(str(values.name))
    if _is_numeric(values):
        scale_to(axes, values)


def _is_numeric(values: pd.Series | pd.Index) -> bool:
    return values.dtype.kind in "iuf" and bool(np.isfinite(values).all())


def _delivered(frame: pd.DataFrame) -> Figure:
    floor_mbps = frame["offered_mbps"].min() / 10  # a jammed network would stretch the axis over decades
    fig, (axes,) = figure()
    dots: dict[str, Any] = {"linestyle": "", "alpha": 0.6, "markersize": 3.5, "markeredgewidth": 0.9}
    dots["rasterized"] = len(frame) > MOST_VECTOR_DOTS
    for met, label, colour, mark in (
        (False, "not satisfied", VERMILION, "x"),
        (True, "satisfied", BLUE, "o"),
    ):
        part = frame[frame["satisfied"] == met]
        mbps = part["throughput_mbps"].clip(lower=floor_mbps)
        axes.plot(part["offered_mbps"], mbps, label=label, color=colour, marker=mark, **dots)
    axes.set(xscale="log", yscale="log", xlabel="Offered (Mb/s)", ylabel="Throughput (Mb/s)")
    legend(axes)
    return fig


def _spread(frame: pd.DataFrame) -> Figure:
    fig, (axes,) = figure(height_in=2.6)
    top_mbps = frame["throughput_mbps"].max() or 1
    axes.stairs(*np.histogram(frame["throughput_mbps"], bins=40, range=(0, top_mbps)), fill=True, color=BLUE)
    axes.set(xlabel="Throughput (Mb/s)", ylabel="Rows")
    return fig


def _columns(frame: pd.DataFrame, about: Mapping[str, Any]) -> pd.DataFrame:
    roles = {"inputs": "input", "derived": "derived", "outcomes": "outcome"}
    rows = []
    for role, label in roles.items():
        for name in (name for name in about[role] if name in frame):
            values = frame[name].astype(float) if frame[name].dtype.kind in "biuf" else pd.Series([np.nan])
            rows.append((name, label, values.min(), values.mean(), values.max()))
    return pd.DataFrame(rows, columns=["column", "role", "least", "mean", "greatest"])
