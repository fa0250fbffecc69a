"""The page of a comparison of agents."""

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dcfsim.report.curves import window_axis
from dcfsim.report.page import Block, Chart, Table
from dcfsim.report.style import BLUE, COLOURS, GREY, INK, MARKERS, figure, legend

MAX_PANELS = 12
MAX_RANKED = 40


def blocks(
    table: pd.DataFrame, trace: pd.DataFrame, about: dict[str, Any], figures: Table, unit: str
) -> list[Block]:
    """`trace` has each agent's steps on the first seed, and its mean cumulative regret over all seeds."""
    # The last step lasts until the end of the run: without this row, it would not be drawn.
    ends = trace.groupby("agent").tail(1).assign(time_s=about["duration_s"])
    trace = pd.concat([trace, ends], ignore_index=True)
    first = f"Seed {about['seeds'][0]}"
    where = f" With {about['first_point']}." if about["swept"] else ""
    agents = [name for name in dict.fromkeys(table["agent"]) if name != "oracle"] or ["oracle"]
    shown = agents[:MAX_PANELS]
    return [
        Chart(
            "The agents against the oracle",
            _standing(table, about["swept"], unit),
            _standing_note(table, about["swept"]),
        ),
        figures,
        Chart(
            "Cumulative regret",
            _regret(trace, agents, unit),
            f"The oracle's reward less the agent's, summed over steps; the mean over the seeds.{where}",
        ),
        Chart(
            "Windows",
            _windows(trace, shown),
            f"{first}. A band is exponential backoff; a gap, windows by group.{where}",
        ),
        Chart("Throughput", _throughput(trace, shown), f"{first}.{where}"),
    ]


def _has_axis(table: pd.DataFrame, swept: list[str]) -> bool:
    return len(swept) == 1 and table[swept[0]].dtype.kind in "iuf"


def _standing_note(table: pd.DataFrame, swept: list[str]) -> str:
    note = "With 95% intervals, if there are several seeds."
    if _has_axis(table, swept):
        return note
    if swept:
        note += f" Each row is named by {', '.join(swept)} and the agent."
    return note + f" Only the first {MAX_RANKED} rows are drawn." * (len(table) > MAX_RANKED)


def _standing(table: pd.DataFrame, swept: list[str], unit: str) -> Figure:
    if table["share_of_oracle"].notna().any():
        column, scale, title = "share_of_oracle", 100, "Share of the oracle's reward (%)"
    else:
        column, scale, title = "regret", 1, f"Regret (summed {unit}; less is better)"
    table = table.assign(value=scale * table[column], error=scale * table[f"{column}_ci95"].fillna(0))
    if _has_axis(table, swept):
        fig, (axes,) = figure()
        for number, (agent, rows) in enumerate(table.sort_values(swept[0]).groupby("agent", sort=False)):
            marker = MARKERS[number % len(MARKERS)]
            axes.errorbar(rows[swept[0]], rows["value"], rows["error"], marker=marker, ms=4, label=str(agent))
        axes.set(xlabel=swept[0], ylabel=title)
        legend(axes, _columns(list(table["agent"])))
        return fig
    table = table.head(MAX_RANKED)
    names = [fill(", ".join(map(str, row)), 26) for row in table[[*swept, "agent"]].itertuples(index=False)]
    lines = max(name.count("\n") for name in names) + 1
    fig, (axes,) = figure(height_in=0.8 + (0.14 + 0.16 * lines) * len(table))
    axes.errorbar(table["value"], range(len(table)), xerr=table["error"], fmt="o", color=BLUE, capsize=3)
    axes.axvline(100 if scale == 100 else 0, color=GREY, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(table)), names)
    axes.set(xlabel=title, ylim=(len(table) - 0.5, -0.5))
    return fig


def _regret(trace: pd.DataFrame, agents: list[str], unit: str) -> Figure:
    fig, (axes,) = figure()
    for agent in agents:
        rows = _of(trace, agent)
        axes.plot(rows["time_s"], rows["mean_cumulative_regret"], label=agent)
    axes.set(xlabel="Time (s)", ylabel=f"Regret (summed {unit})")
    legend(axes, _columns(agents))
    return fig


def _windows(trace: pd.DataFrame, agents: list[str]) -> Figure:
    fig, panels = _panels(len(agents) + 1, "Contention window (slots)")
    oracle = _of(trace, "oracle")
    panels[0].step(oracle["time_s"], oracle["stations"], where="post", color=INK, linewidth=1.2)
    panels[0].set_ylim(0, max(1, 1.1 * oracle["stations"].max()))
    panels[0].yaxis.set_major_locator(MaxNLocator(3, integer=True))
    panels[0].set_title("Number of stations", loc="left", fontsize=10)
    played = trace.loc[trace["agent"].isin([*agents, "oracle"]), ["cw", "cw_max"]].to_numpy(float)
    windows = np.unique(played[np.isfinite(played)]).tolist()
    for number, (agent, axes) in enumerate(zip(agents, panels[1:], strict=True)):
        rows = _of(trace, agent)
        colour = _against(axes, agent, number, rows["time_s"], rows["cw"] + 1, oracle["cw"] + 1)
        band = rows["cw"] + 1, rows["cw_max"] + 1
        axes.fill_between(rows["time_s"], *band, step="post", color=colour, alpha=0.15, linewidth=0)
        window_axis(axes, "y", windows, most=5)
        axes.set_ylim((windows[0] + 1) / 1.4, (windows[-1] + 1) * 1.4)
    legend(panels[1])
    return fig


def _throughput(trace: pd.DataFrame, agents: list[str]) -> Figure:
    fig, panels = _panels(len(agents), "Throughput (Mb/s)")
    oracle = _of(trace, "oracle")
    for number, (agent, axes) in enumerate(zip(agents, panels, strict=True)):
        rows = _of(trace, agent)
        _against(axes, agent, number, rows["time_s"], rows["throughput_mbps"], oracle["throughput_mbps"])
        axes.set_ylim(0, 1.1 * trace["throughput_mbps"].max() or 1)
    legend(panels[0])
    return fig


def _panels(count: int, quantity: str) -> tuple[Figure, list[Axes]]:
    fig, panels = figure(count, height_in=1.2 + 1.15 * count, sharex=True)
    panels[-1].set_xlabel("Time (s)")
    fig.supylabel(quantity, fontsize=10)
    return fig, panels


def _against(axes: Axes, agent: str, number: int, time_s: Any, own: Any, oracle: Any) -> str:
    colour = COLOURS[number % len(COLOURS)]
    axes.step(time_s, oracle, where="post", color=GREY, alpha=0.5, linewidth=3, linestyle="-", label="oracle")
    axes.step(time_s, own, where="post", color=colour, linewidth=1.1, linestyle="-")
    axes.set_title(fill(agent, 60), loc="left", fontsize=10)
    return colour


def _of(trace: pd.DataFrame, agent: str) -> pd.DataFrame:
    return trace[trace["agent"] == agent]


def _columns(names: list[str]) -> int:
    return max(1, min(4, 64 // (max(map(len, names)) + 6)))
