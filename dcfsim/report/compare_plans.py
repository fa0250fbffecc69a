"""A comparison's figures of the networks' settings: the map, the band, and the choices over time."""

from collections.abc import Mapping
from itertools import cycle
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dcfsim.report import bands, map
from dcfsim.report.page import Block, Chart
from dcfsim.report.style import COLOUR_MAP, COLOURS, FAINT, MARKERS, grid, heading, keys_above, stacked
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
    together = pd.concat(traces.values())
    charts: list[Block] = []
    if len(places) > 1 and all(places.values()):
        about = f"{note} The last quarter of the run: each network's usual channel, and its mean Mb/s."
        charts.append(Chart("The networks by channel", _map(traces, places, building), about, name="map"))
    if f"width_mhz[{next(iter(places))}]" in together and len(places) <= MAX_NAMED:
        charts.append(Chart("The band", _band(traces, list(places)), f"{note} {bands.NOTE}", name="band"))
    for setting, (title, _) in SETTINGS.items():
        columns = [f"{setting}[{name}]" for name in places] if len(places) > 1 else [setting]
        if all(column in together for column in columns) and (together[columns].nunique() > 1).any():
            charts.append(Chart(title, _choices(traces, columns, list(places), setting), note))
    return charts


def _colours(traces: Traces, columns: list[str], setting: str) -> dict[float, Any]:
    """For each value that these columns take, in rising order. Channels have no order of shades."""
    levels = sorted(pd.concat(traces.values())[columns].melt()["value"].dropna().unique())
    if setting == "channel" and len(levels) <= len(COLOURS):
        return dict(zip(levels, COLOURS, strict=False))
    return dict(zip(levels, colormaps[COLOUR_MAP](np.linspace(0, 1, len(levels))), strict=True))


def _choices(traces: Traces, columns: list[str], networks: list[str], setting: str) -> Figure:
    colours = _colours(traces, columns, setting)
    fig, panels = stacked(list(traces), 0.45 + 0.125 * min(len(networks), MAX_NAMED))
    named = range(0, len(networks), ceil(len(networks) / MAX_NAMED))
    edges, cmap = np.arange(len(networks) + 1) - 0.5, ListedColormap([*colours.values(), FAINT])
    for axes, trace in zip(panels, traces.values(), strict=True):
        codes = np.searchsorted(list(colours), trace[columns].to_numpy(float)[:-1].T)
        axes.pcolorfast(trace["time_s"].to_numpy(), edges, codes, cmap=cmap, vmin=-0.5, vmax=cmap.N - 0.5)
        axes.hlines(edges[1:], *axes.get_xlim(), color="white", linewidth=9 / len(networks))
        axes.set_yticks(named, [networks[row][:20] for row in named], fontsize=8)
        axes.set(ylim=(len(networks) - 0.5, -0.5))
        axes.grid(False)
    _, form = SETTINGS[setting]
    keys = [Patch(color=colour, label=form.format(level)) for level, colour in colours.items()]
    keys_above(fig, keys[:: ceil(len(keys) / MAX_KEYS)])
    return fig


def _band(traces: Traces, networks: list[str]) -> Figure:
    parts = [bands.by_channel(pd.concat(_stays(trace, n) for n in networks)) for trace in traces.values()]
    channels = sorted(set(pd.concat(parts)["part"]))
    fig, panels = stacked(list(traces), 0.4 + min(len(channels) * max(0.04 * len(networks), 0.25), 4))
    for axes, own in zip(panels, parts, strict=True):
        keys = bands.draw(axes, own, networks, channels)
        axes.set_xlim(0, own["end"].max())
    keys_above(fig, keys)
    return fig


def _stays(trace: pd.DataFrame, network: str) -> pd.DataFrame:
    """A row for each stretch in which the network kept its channel and width."""
    band = pd.DataFrame({key: trace[f"{key}[{network}]"].to_numpy() for key in ("channel", "width_mhz")})
    stays, times_s = band[band.ne(band.shift()).any(axis="columns")], trace["time_s"].to_numpy()
    return stays.assign(network=network, start=times_s[stays.index], end=times_s[[*stays.index[1:], -1]])


def _map(traces: Traces, places: Mapping[str, Any], building: Building | None) -> Figure:
    points = [place if len(place) == 3 else (*place, STANDING_M) for place in places.values()]
    homes = map.unfolded(pd.DataFrame(points, columns=["x_m", "y_m", "z_m"]), building)
    columns = [f"channel[{name}]" for name in places]
    colours = _colours(traces, columns, "channel")
    fig, panels = grid(len(traces), margin_in=0.7, row_in=2.5)
    for axes, (agent, trace) in zip(panels, traces.items(), strict=True):
        last = trace[:-1].tail(ceil(LAST_SHARE * (len(trace) - 1)))
        usual, keys = last[columns].mode().to_numpy()[0], []
        for (channel, colour), marker in zip(colours.items(), cycle(MARKERS)):
            own = homes[usual == channel]
            keys += axes.plot(own.x_m, own.y_m, marker, color=colour, ms=7, label=f"channel {channel:g}")
        if len(places) <= map.MOST_NAMED:
            mbps = last[[f"throughput_mbps[{name}]" for name in places]].mean()
            map.name(axes, mbps.map("{:.1f}".format), homes, homes)
        axes.set(xlabel="x (m)", ylabel="y (m)")
        map.frame(axes, building)
        heading(axes, agent, 28)
    keys_above(fig, keys)
    return fig
