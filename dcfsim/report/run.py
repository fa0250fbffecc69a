"""The figures and tables of a run's page."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dcfsim.report import curves, map
from dcfsim.report.page import Block, Chart, Listing, Table
from dcfsim.report.style import BLUE, GREEN, GREY, INK, ORANGE, VERMILION, figure
from dcfsim.report.summary import summary_table

MAX_POINTS = 2_000  # more than a figure has pixels across
STATION_COLUMNS = (
    "station",
    "group",
    "rate_mbps",
    "rx_power_dbm",
    "throughput_mbps",
    "uplink_mbps",
    "downlink_mbps",
    "collision_probability",
    "mean_delay_ms",
    "mean_access_delay_ms",
)


def blocks(
    summary: Mapping[str, Any],
    steps: pd.DataFrame,
    stations: pd.DataFrame,
    scenario_toml: str,
    explores: bool,
) -> list[Block]:
    """`explores` says that the windows were tried at random, so that throughput can be drawn against them."""
    stride = -(-len(steps) // MAX_POINTS)
    note = f"Each point is the mean of {stride:,} steps. " * (stride > 1)
    if (steps["cw_max"] > steps["cw"]).any():
        note += "A band is exponential backoff, from CWmin to CWmax."
    shown: list[Block] = [Chart("Stations, window and throughput", over_time(steps, stride), note)]
    shown.append(Table("Summary", summary_table(summary)))
    if explores and steps["stations"].any():
        shown.append(Chart("Throughput against window", curves.draw(steps)))
    if "x_m" in stations and stations["x_m"].notna().any():
        shown.append(
            Chart(
                "Map",
                map.draw(stations),
                "Places and rates are those of each station's last step; throughput is over the whole run.",
            )
        )
    if len(stations):
        columns = stations.filter(items=STATION_COLUMNS).dropna(axis="columns", how="all")
        shown.append(Table("Stations", columns))
    return [*shown, Listing("scenario.toml", scenario_toml)]


def over_time(steps: pd.DataFrame, stride: int = 1) -> Figure:
    numbers = steps.select_dtypes("number")
    points = numbers.groupby(np.arange(len(steps)) // stride).mean() if stride > 1 else numbers
    edges_s = np.append(steps["time_s"].to_numpy()[::stride], steps.attrs["dcfsim"]["duration_s"])
    fig, (count_axes, window_axes, rate_axes) = figure(3, height_in=5.2, sharex=True, height_ratios=(2, 3, 3))

    count_axes.stairs(points["stations"], edges_s, baseline=None, color=INK, linewidth=1.5)
    count_axes.set(ylabel="Stations", ylim=(0, 1.1 * max(points["stations"].max(), 1)))
    count_axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))

    # CW + 1 is a power of two for the usual windows, and lets CW 0 onto a logarithmic axis.
    exponents = (points.filter(regex=r"^cw(_max)?(\[|$)") + 1).apply(np.log2)
    for name in points.filter(regex=r"^cw(\[|$)"):
        low, high = exponents[name], exponents[f"cw_max{str(name)[2:]}"]
        if low.notna().any():
            own: dict[str, Any] = (
                {"color": VERMILION} if name == "cw" else {"label": f"CW of {str(name)[3:-1]}"}
            )
            (line,) = window_axes.step(edges_s, [*low, low.iloc[-1]], where="post", linewidth=1.5, **own)
            if (high > low).any():
                window_axes.stairs(high, edges_s, baseline=low, fill=True, color=line.get_color(), alpha=0.15)
    least, most = int(np.nanmin(exponents)), int(np.ceil(np.nanmax(exponents)))
    ticks = range(max(least - (least == most), 0), most + 1 + (least == most), 1 + (most - least) // 6)
    window_axes.set_yticks(ticks, [str(2**tick - 1) for tick in ticks])
    window_axes.set(ylabel="Window (slots)")

    series = {"offered": GREY, "throughput": BLUE, "uplink": GREEN, "downlink": ORANGE}
    drawn = [name for name in series if f"{name}_mbps" in points and points[f"{name}_mbps"].notna().any()]
    for name in drawn:
        label = name if len(drawn) > 1 else None
        rate_axes.stairs(
            points[f"{name}_mbps"], edges_s, baseline=None, color=series[name], linewidth=1.2, label=label
        )
    rate_axes.set(ylabel="Throughput (Mb/s)", xlabel="Time (s)", xlim=(0, edges_s[-1]))
    rate_axes.set_ylim(0, 1.08 * max(rate_axes.dataLim.ymax, 0.1))
    if len(drawn) > 1:
        rate_axes.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), borderaxespad=0, ncols=4, frameon=False, fontsize=9
        )
    if window_axes.get_legend_handles_labels()[0]:
        window_axes.legend(frameon=False, fontsize=8, ncols=3)
    fig.align_ylabels()
    return fig
