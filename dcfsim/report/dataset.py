"""What a dataset's page shows. The frame may be a sample of the rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
from matplotlib.figure import Figure

from dcfsim.report.page import Block, Chart, Listing, Table, cell
from dcfsim.report.style import BLUE, COLOURS, MARKERS, VERMILION, figure, legend


def answer(frame: pd.DataFrame, summary: Mapping[str, Any]) -> str:
    about = frame.attrs["dcfsim"]
    text = (
        f"{summary['rows']:,} {'row' if summary['rows'] == 1 else 'rows'} from the {about['engine']} engine, "
        f"with a mean throughput of {summary['mean_throughput_mbps']:.2f} Mb/s"
    )
    if frame["offered_mbps"].notna().any():
        text += f"; {summary['satisfied_share']:.1%} are satisfied"
    return text + (f". Another {len(about['failed']):,} failed." if about["failed"] else ".")


def blocks(frame: pd.DataFrame, rows: int) -> list[Block]:
    about = frame.attrs["dcfsim"]
    note = f"From a sample of {len(frame):,} rows." if len(frame) < rows else ""
    shown: list[Block] = []
    if about["swept"] and "rows" not in about["scenario"]["sweep"]:
        remark = "Each point is a mean over the replications and any other swept keys."
        shown.append(Chart("Throughput across the sweep", _curves(frame, about["swept"]), f"{remark} {note}"))
    loaded = frame[(frame["offered_mbps"] > 0) & (frame["throughput_mbps"] > 0)]
    if len(loaded):
        shown.append(Chart("Delivered against offered", _delivered(loaded), note))
    shown.append(Chart("Spread of throughput", _spread(frame), note))
    if about["failed"]:
        shown.append(Table("Rows that failed", pd.json_normalize(about["failed"])))
    shown.append(Table("Columns", _columns(frame, about), note))
    return [*shown, Listing("scenario.toml", tomli_w.dumps(about["scenario"]))]


def _curves(frame: pd.DataFrame, swept: list[str]) -> Figure:
    """The key with the most values runs along the axis, and the next that fits gives the curves."""
    along, *others = sorted(swept, key=lambda key: -frame[key].nunique())
    split = next((key for key in others if 1 < frame[key].nunique() <= 2 * len(COLOURS)), None)
    fig, (axes,) = figure()
    values = frame[along]
    numeric = values.dtype.kind in "iuf" and np.isfinite(values).all()
    parts = frame.groupby(split) if split else [(None, frame)]
    for number, (value, part) in enumerate(parts):
        means = part.groupby(along)["throughput_mbps"].mean()
        x = means.index if numeric else means.index.map(cell)
        marker = MARKERS[number % len(MARKERS)] if len(means) < 30 else ""
        axes.plot(x, means, marker=marker, markersize=4, label=f"{split} = {cell(value)}")
    if numeric and values.min() > 0 and np.median(values.unique()) < values.max() / 8:
        axes.set_xscale("log")
    axes.set(xlabel=along, ylabel="Throughput (Mb/s)", ylim=(0, None))
    if split:
        legend(axes, columns=3 if len(split) < 15 else 2)
    return fig


def _delivered(frame: pd.DataFrame) -> Figure:
    fig, (axes,) = figure()
    for satisfied, label, colour, marker in (
        (False, "not satisfied", VERMILION, "x"),
        (True, "satisfied", BLUE, "o"),
    ):
        part = frame[frame["satisfied"] == satisfied]
        x, y = part["offered_mbps"], part["throughput_mbps"]
        style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 3, "markeredgewidth": 0.6}
        axes.plot(x, y, linestyle="", alpha=0.6, label=label, rasterized=len(frame) > 1000, **style)
    axes.set(xscale="log", yscale="log", xlabel="Offered in all (Mb/s)", ylabel="Throughput (Mb/s)")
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
