"""A comparison's figures of the networks' settings: the map, the band, and the choices over time."""

from collections.abc import Mapping
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dcfsim.report import bands
from dcfsim.report.map import draw_building, unfolded_y_m
from dcfsim.report.page import Block, Chart
from dcfsim.report.style import COLOUR_MAP, COLOURS, FAINT, INK, MARKERS, figure, grid, keys_above
from dcfsim.scenario.building import STANDING_M, Building

SETTINGS = {
    "channel": ("Channels", "channel {:g}"),
    "tx_power_dbm": ("Transmit powers", "{:g} dBm"),
    "carrier_sense_dbm": ("Carrier-sense thresholds", "{:g} dBm"),
    "width_mhz": ("Widths", "{:g} MHz"),
    "obss_pd_dbm": ("OBSS-PD levels", "{:g} dBm"),
    "cw": ("Windows", "CW {:g}"),
}
MAX_NAMED = 12  # networks
MAX_KEYS = 12  # in a legend
LAST_SHARE = 0.25  # of the run, which the map shows

Traces = Mapping[str, pd.DataFrame]  # by agent


def blocks(
    traces: Traces, places: Mapping[str, Any], note: str, building: Building | None = None
) -> list[Block]:
    """`traces` has each agent's steps, and a last row at the run's end; `places` each access point's."""
    columns = next(iter(traces.values())).columns
    charts: list[Block] = []
    if len(places) > 1 and all(places.values()):
        about = f"{note} The last quarter of the run: each network's usual channel, and its mean Mb/s."
        charts.append(Chart("The networks by channel", _map(traces, places, building), about, name="map"))
    if f"width_mhz[{next(iter(places))}]" in columns and len(places) <= MAX_NAMED:
        charts.append(Chart("The band", _band(traces, list(places)), f"{note} {bands.NOTE}", name="band"))
    for setting, (title, _) in SETTINGS.items():
        rows = {name: f"{setting}[{name}]" if len(places) > 1 else setting for name in places}
        if all(column in columns for column in rows.values()):
            values = {agent: trace[list(rows.values())].to_numpy(float) for agent, trace in traces.items()}
            if len(_distinct(values)) > 1:
                charts.append(Chart(title, _choices(traces, values, list(places), setting), note))
    return charts


def _distinct(values: Mapping[str, Any]) -> list[float]:
    together = np.concatenate(list(values.values()))
    return list(np.unique(together[np.isfinite(together)]))


def _colours(setting: str, count: int) -> list[Any]:
    """Channels have no order; the other settings do."""
    if setting == "channel" and count <= len(COLOURS):
        return list(COLOURS[:count])
    return list(colormaps[COLOUR_MAP](np.linspace(0, 1, count)))


def _choices(traces: Traces, values: Mapping[str, Any], networks: list[str], setting: str) -> Figure:
    levels = _distinct(values)
    colours = _colours(setting, len(levels))
    height_in = 0.45 + 0.125 * min(len(networks), MAX_NAMED)
    fig, panels = figure(len(traces), height_in=0.9 + height_in * len(traces), sharex=True)
    named = range(0, len(networks), ceil(len(networks) / MAX_NAMED))
    edges, cmap = np.arange(len(networks) + 1) - 0.5, ListedColormap([*colours, FAINT])
    for axes, (agent, trace) in zip(panels, traces.items(), strict=True):
        codes = np.searchsorted(levels, values[agent][:-1].T)
        axes.pcolorfast(trace["time_s"].to_numpy(), edges, codes, cmap=cmap, vmin=-0.5, vmax=cmap.N - 0.5)
        axes.hlines(edges[1:], *axes.get_xlim(), color="white", linewidth=9 / len(networks))
        axes.set_yticks(named, [networks[row][:20] for row in named], fontsize=8)
        axes.set(ylim=(len(networks) - 0.5, -0.5))
        axes.grid(False)
        axes.set_title(fill(agent, 60), loc="left", fontsize=10)
    panels[-1].set_xlabel("Time (s)")
    _, form = SETTINGS[setting]
    keys = [Patch(color=colours[code], label=form.format(level)) for code, level in enumerate(levels)]
    keys_above(fig, keys[:: ceil(len(keys) / MAX_KEYS)])
    return fig


def _band(traces: Traces, networks: list[str]) -> Figure:
    parts = {
        agent: bands.by_channel(pd.concat(_stays(trace, name) for name in networks))
        for agent, trace in traces.items()
    }
    channels = sorted(set(pd.concat(parts.values())["part"]))
    height_in = 0.4 + min(len(channels) * max(0.04 * len(networks), 0.25), 4)
    fig, panels = figure(len(traces), height_in=0.9 + height_in * len(traces), sharex=True)
    for axes, (agent, trace) in zip(panels, traces.items(), strict=True):
        keys = bands.draw(axes, parts[agent], networks, channels)
        axes.set_xlim(0, trace["time_s"].iloc[-1])
        axes.set_title(fill(agent, 60), loc="left", fontsize=10)
    panels[-1].set_xlabel("Time (s)")
    keys_above(fig, keys)
    return fig


def _stays(trace: pd.DataFrame, network: str) -> pd.DataFrame:
    """A row for each stretch in which the network kept its channel and width."""
    band = pd.DataFrame({key: trace[f"{key}[{network}]"].to_numpy() for key in ("channel", "width_mhz")})
    stays, times_s = band[band.ne(band.shift()).any(axis="columns")], trace["time_s"].to_numpy()
    return stays.assign(network=network, start=times_s[stays.index], end=times_s[[*stays.index[1:], -1]])


def _map(traces: Traces, places: Mapping[str, Any], building: Building | None) -> Figure:
    places = {
        name: (x_m, unfolded_y_m(building, y_m, z_m[0] if z_m else STANDING_M) if building else y_m)
        for name, (x_m, y_m, *z_m) in places.items()
    }
    columns = [f"channel[{name}]" for name in places]
    levels = _distinct({agent: trace[columns].to_numpy(float) for agent, trace in traces.items()})
    colours = _colours("channel", len(levels))
    positions_m = np.array(list(places.values()), float)
    fig, panels = grid(len(traces), margin_in=0.7, row_in=2.5)
    reach_m = 0.65 * (np.ptp(positions_m, axis=0).max() or 10)
    x_m, y_m = (positions_m.min(0) + positions_m.max(0)) / 2
    keys = {}
    for axes, (agent, trace) in zip(panels, traces.items(), strict=True):
        last = trace[:-1].tail(ceil(LAST_SHARE * (len(trace) - 1)))
        for name, place in places.items():
            code = levels.index(last[f"channel[{name}]"].mode()[0])
            look = {"color": colours[code], "marker": MARKERS[code % len(MARKERS)], "linestyle": ""}
            (keys[code],) = axes.plot(*place, markersize=8, label=f"channel {levels[code]:g}", **look)
            if len(places) <= 2 * MAX_NAMED + 1:
                text = f"{last[f'throughput_mbps[{name}]'].mean():.1f}"
                axes.annotate(text, place, (0, 6), textcoords="offset points", ha="center", size=8, color=INK)
        axes.set(xlim=(x_m - reach_m, x_m + reach_m), ylim=(y_m - reach_m, y_m + reach_m), aspect="equal")
        if building:
            draw_building(axes, building)
        axes.set_title(fill(agent, 28), loc="left", fontsize=10)
    fig.supxlabel("x (m)", fontsize=10)
    if not building or building.floors == 1:
        fig.supylabel("y (m)", fontsize=10)
    keys_above(fig, [keys[code] for code in sorted(keys)])
    return fig
