"""The page of a comparison of agents."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dcfsim.report import compare_plans
from dcfsim.report.compare_plans import Traces
from dcfsim.report.curves import window_axis
from dcfsim.report.page import Block, Chart, Sheet
from dcfsim.report.style import GREY, INK, agent_styles, figure, heading, legend, scale_to, stacked
from dcfsim.scenario.building import Building

MAX_PANELS = 12
MAX_RANKED = 40
ROW_IN = 1.15

Styles = Mapping[str, Mapping[str, Any]]


class _Measure(NamedTuple):
    column: str
    title: str
    scale: float = 1
    oracle: float | None = None  # where the oracle stands, by definition


def blocks(
    table: pd.DataFrame,
    trace: pd.DataFrame,
    stations: pd.DataFrame,
    about: dict[str, Any],
    figures: Sheet,
    unit: str,
    places: Mapping[str, Any],
    building: Building | None,
) -> list[Block]:
    """`trace` has each agent's steps on the first seed, and its mean cumulative regret over all seeds.

    `places` has each network's access point, and is empty if one network chooses only its window.
    """
    # The last step lasts until the end of the run: without this row, it would not be drawn.
    ends = trace.groupby("agent").tail(1).assign(time_s=about["duration_s"])
    traces = {str(name): rows for name, rows in pd.concat([trace, ends], ignore_index=True).groupby("agent")}
    swept, oracle = about["swept"], about["oracle"]
    where = f" With {about['first_point']}." if swept else ""
    first = f"Seed {about['seeds'][0]}.{where}"
    agents = [name for name in dict.fromkeys(table["agent"]) if name != "oracle"] or ["oracle"]
    styles, shown = agent_styles([*table["agent"], "oracle"]), agents[:MAX_PANELS]
    if not oracle:
        standing = _Measure("mean_reward", f"Mean reward ({unit})")
    elif table["share_of_oracle"].notna().any():
        standing = _Measure("share_of_oracle", f"Share of the {oracle} (%)", 100, 100)
    else:
        standing = _Measure("regret", f"Regret (summed {unit}; less is better)", 1, 0)
    note = _standing_note(table, swept)
    title = f"The agents against the {oracle}" if oracle else "The agents"
    ranking = Chart(title, _standing(table, swept, standing, styles), note, name="standing")
    page: list[Block] = [ranking, figures]
    if oracle:
        meaning = f"The oracle's reward less the agent's, summed over steps; the mean over the seeds.{where}"
        page.append(Chart("Cumulative regret", _regret(traces, agents, unit, styles), meaning))
    if places:
        plans = {name: traces[name] for name in [*shown, "oracle"] if name in traces}
        page += compare_plans.blocks(plans, places, first, building)
    else:
        bands = " A band is exponential backoff; a gap, windows by group."
        page.append(Chart("Windows", _windows(traces, shown, styles), first + bands))
    page.append(Chart("Throughput", _throughput(traces, shown, styles, about.get("learner")), first))
    if len(stations):
        meaning = (
            "Each station on each seed, while it was there. The delay of a saturated station is its access "
            f"delay, and one that delivered nothing lies beyond the axis.{where}"
        )
        cdfs = _cdfs(stations, shown, styles)
        page.append(Chart("Throughput and delay by station", cdfs, meaning, name="cdf"))
    if swept:
        mbps = _standing(table, swept, _Measure("throughput_mbps", "Throughput (Mb/s)"), styles)
        page.append(Chart(f"Throughput by {', '.join(swept)}", mbps, note, name="sweep"))
    return page


def _cdfs(stations: pd.DataFrame, agents: list[str], styles: Styles) -> Figure:
    fig, (left, right) = figure(1, 2, sharey=True)
    for agent in agents:
        own = stations[stations["agent"] == agent]
        shares = np.linspace(0, 1, len(own) + 1)
        for axes, column in ((left, "throughput_mbps"), (right, "mean_delay_ms")):
            values = np.sort(own[column])  # NaN comes last, and is not drawn
            look = {"linestyle": "-", "markevery": (0.1, 0.3), "markersize": 4, **styles[agent]}
            axes.step(np.append(values[:1], values), shares, where="post", label=agent, **look)
    left.set(xlabel="Throughput (Mb/s)", xlim=(0, None))
    left.set(ylabel="Share of stations at or below", ylim=(0, 1.02))
    right.set_xlabel("Mean delay (ms)")
    if (stations["mean_delay_ms"] > 0).any():
        right.set_xscale("log")
    legend(left)
    return fig


def _axis_key(table: pd.DataFrame, swept: list[str]) -> str | None:
    """The swept key with the most numbers, if the other keys make few enough panels."""
    numeric = [key for key in swept if table[key].dtype.kind in "iuf"]
    key = max(numeric, key=lambda key: table[key].nunique(), default=None)
    return key if key and _panel_titles(table, swept, key).nunique() <= MAX_PANELS else None


def _panel_titles(table: pd.DataFrame, swept: list[str], key: str) -> "pd.Series[str]":
    titles = [", ".join(f"{k} = {row[k]}" for k in swept if k != key) for row in table.to_dict("records")]
    return pd.Series(titles, table.index)


def _standing_note(table: pd.DataFrame, swept: list[str]) -> str:
    note = "With 95% intervals, if there are several seeds."
    if _axis_key(table, swept):
        return note
    if swept:
        note += f" Each row is named by {', '.join(swept)} and the agent."
    return f"{note} Only the first {MAX_RANKED} rows are drawn." if len(table) > MAX_RANKED else note


def _standing(table: pd.DataFrame, swept: list[str], measure: _Measure, styles: Styles) -> Figure:
    column, scale = measure.column, measure.scale
    table = table.assign(value=scale * table[column], error=scale * table[f"{column}_ci95"].fillna(0))
    if key := _axis_key(table, swept):
        return _against_key(table, swept, key, measure.title, styles)
    table = table.head(MAX_RANKED)
    names = [fill(", ".join(map(str, row)), 26) for row in table[[*swept, "agent"]].itertuples(index=False)]
    lines = max(name.count("\n") for name in names) + 1
    fig, (axes,) = figure(height_in=0.8 + (0.14 + 0.16 * lines) * len(table))
    for place, (agent, value, error) in enumerate(table[["agent", "value", "error"]].to_numpy()):
        axes.errorbar(value, place, xerr=error, linestyle="", capsize=3, **styles[agent])
    if measure.oracle is not None:
        axes.axvline(measure.oracle, color=GREY, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(table)), names)
    axes.set(xlabel=measure.title, ylim=(len(table) - 0.5, -0.5))
    return fig


def _against_key(table: pd.DataFrame, swept: list[str], key: str, title: str, styles: Styles) -> Figure:
    parts = table.groupby(_panel_titles(table, swept, key), sort=False)
    fig, panels = figure(len(parts), height_in=1.4 + 2 * len(parts), sharex=True, sharey=True)
    for axes, (others, part) in zip(panels, parts, strict=True):
        for agent in dict.fromkeys(part["agent"]):
            rows = part[part["agent"] == agent].sort_values(key)
            look = {"linestyle": "-", "markersize": 4, "capsize": 3, **styles[agent]}
            axes.errorbar(rows[key], rows["value"], rows["error"], label=agent, **look)
        heading(axes, str(others))
    scale_to(panels[-1], table[key])
    panels[-1].set_xlabel(key)
    fig.supylabel(title, fontsize=10)
    legend(panels[0])
    return fig


def _regret(traces: Traces, agents: list[str], unit: str, styles: Styles) -> Figure:
    fig, (axes,) = figure()
    for agent in agents:
        rows = traces[agent]
        look = {"linestyle": "-", "markevery": 0.15, "markersize": 4, **styles[agent]}
        axes.plot(rows["time_s"], rows["mean_cumulative_regret"], label=agent, **look)
    axes.set(xlabel="Time (s)", ylabel=f"Regret (summed {unit})")
    legend(axes)
    return fig


def _windows(traces: Traces, agents: list[str], styles: Styles) -> Figure:
    fig, panels = stacked(["Number of stations", *agents], ROW_IN, "Contention window (slots)")
    first = traces.get("oracle", traces[agents[0]])
    panels[0].step(first["time_s"], first["stations"], where="post", color=INK, linewidth=1.2)
    panels[0].set_ylim(0, max(1, 1.1 * first["stations"].max()))
    panels[0].yaxis.set_major_locator(MaxNLocator(3, integer=True))
    played = pd.concat([first, *map(traces.__getitem__, agents)])[["cw", "cw_max"]].to_numpy(float)
    windows = np.unique(played[np.isfinite(played)]).tolist() or [15]
    for agent, axes in zip(agents, panels[1:], strict=True):
        rows, colour = traces[agent], styles[agent]["color"]
        _beside_oracle(axes, rows, traces, "cw", colour, offset=1)
        band = rows["cw"] + 1, rows["cw_max"] + 1
        axes.fill_between(rows["time_s"], *band, step="post", color=colour, alpha=0.15, linewidth=0)
        window_axis(axes, "y", windows, most=5)
        axes.set_ylim((windows[0] + 1) / 1.4, (windows[-1] + 1) * 1.4)
    if "oracle" in traces:
        legend(panels[1])
    return fig


def _throughput(traces: Traces, agents: list[str], styles: Styles, learner: str | None) -> Figure:
    column, title = "throughput_mbps", "Throughput (Mb/s)"
    if learner:
        column, title = f"throughput_mbps[{learner}]", f"Throughput of {learner} (Mb/s)"
    elif "geometric_mean_mbps" in traces[agents[0]]:
        column, title = "geometric_mean_mbps", "Geometric mean (Mb/s)"
    fig, panels = stacked(agents, ROW_IN, title)
    for agent, axes in zip(agents, panels, strict=True):
        _beside_oracle(axes, traces[agent], traces, column, styles[agent]["color"])
        axes.set_ylim(0, 1.1 * max(each[column].max() for each in traces.values()) or 1)
    if "oracle" in traces:
        legend(panels[0])
    return fig


def _beside_oracle(
    axes: Axes, rows: pd.DataFrame, traces: Traces, column: str, colour: str, offset: int = 0
) -> None:
    if "oracle" in traces:
        look: dict[str, Any] = {"color": GREY, "alpha": 0.5, "linewidth": 3, "linestyle": "-"}
        axes.step(rows["time_s"], traces["oracle"][column] + offset, where="post", label="oracle", **look)
    axes.step(rows["time_s"], rows[column] + offset, where="post", color=colour, linewidth=1.1, linestyle="-")
