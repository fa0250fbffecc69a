"""The stations seen from above. Area is throughput; colour is rate, or with several networks the channel.

The floors of a building are drawn one above the other.
"""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dcfsim.report.style import COLOUR_MAP, COLOURS, GREY, INK, VERMILION, abridged, figure, keys_above
from dcfsim.scenario.building import Building
from dcfsim.world.rooms import floor_of

_ASPECT = 1.15
_MOST_NUMBERED = 20
_MOST_NAMED = 25
_FLOOR_PITCH = 1.15  # from one floor's plan to the next, in depths of the building
_FRAME_IN, _PLAN_IN, _TALLEST_IN = 1.2, 5.0, 12.0  # the legend and labels; the plan's width; the figure
_SMALLEST_PT2 = 8  # so that a station that delivered nothing still shows


def draw(stations: pd.DataFrame, networks: pd.DataFrame, building: Building | None = None) -> Figure:
    """From a run's tables of these names."""
    placed = stations.dropna(subset=["x_m", "y_m"])
    if building:
        placed, networks = (t.assign(y_m=unfolded_y_m(building, t.y_m, t.z_m)) for t in (placed, networks))
    reached, beyond = placed[placed.rate_mbps > 0], placed[~(placed.rate_mbps > 0)]
    fig, (axes,) = figure(height_in=4.8)
    if len(networks) > 1:
        channels = dict(zip(sorted(set(networks.channel)), cycle(COLOURS)))
        keys = _draw_networks(axes, reached, networks, channels)
        colour_of = networks.set_index("network").channel.map(channels)
        colours: dict[str, Any] = {"c": reached.network.map(colour_of)}
    else:
        keys = axes.plot(networks.x_m, networks.y_m, "^", color=INK, ms=9, zorder=3, label="access point")
        colours = {"c": reached.rate_mbps, "cmap": COLOUR_MAP, "vmin": 0}
        if len(placed) <= _MOST_NUMBERED:
            _name(axes, placed.station.astype(str), placed)
    if len(beyond):
        keys += axes.plot(beyond.x_m, beyond.y_m, "x", color=VERMILION, label="out of range")
    if len(reached):
        keys += _draw_reached(fig, axes, reached, colours)
    if "satisfied" in reached and len(short := reached[reached.offered_mbps.notna() & ~reached.satisfied]):
        size_pt = _largest_pt2(reached) ** 0.5 + 3
        ring: dict[str, Any] = {"color": INK, "markersize": size_pt, "fillstyle": "none", "zorder": 2.5}
        keys += axes.plot(short.x_m, short.y_m, "s", label="not satisfied", **ring)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    places_m = pd.concat([placed, networks])[["x_m", "y_m"]]
    (x_m, y_m), spans_m = (places_m.min() + places_m.max()) / 2, places_m.max() - places_m.min()
    reach_m = 0.58 * (max(spans_m.x_m / _ASPECT, spans_m.y_m) or 10)
    axes.set(xlim=(x_m - _ASPECT * reach_m, x_m + _ASPECT * reach_m), ylim=(y_m - reach_m, y_m + reach_m))
    axes.set_aspect("equal")
    if building:
        draw_building(axes, building)
        fig.set_figheight(min(_FRAME_IN + _PLAN_IN * axes.get_data_ratio(), _TALLEST_IN))
    keys_above(fig, keys, 4 if len(keys) == 4 else 3, columnspacing=1)
    return fig


def unfolded_y_m(building: Building, y_m: Any, z_m: Any) -> Any:
    return y_m + floor_of(building, np.asarray(z_m)) * _FLOOR_PITCH * building.depth_m


def draw_building(axes: Axes, building: Building) -> None:
    """Its walls, on every floor, and axes that fit them."""
    width_m, depth_m = building.width_m, building.depth_m
    walls = [
        *(((x_m, 0), (x_m, depth_m)) for x_m in np.linspace(0, width_m, building.rooms[0] + 1)),
        *(((0, y_m), (width_m, y_m)) for y_m in np.linspace(0, depth_m, building.rooms[1] + 1)),
        *building.walls,
    ]
    starts_m = np.arange(building.floors) * _FLOOR_PITCH * depth_m
    for start_m in starts_m:
        floor_walls = list(np.add(walls, (0, start_m)))
        axes.add_collection(LineCollection(floor_walls, colors=GREY, linewidths=1.4, zorder=0.8))
    top_m = starts_m[-1] + depth_m
    margin_m = 0.04 * max(width_m, top_m)
    axes.set(xlim=(-margin_m, width_m + margin_m), ylim=(-margin_m, top_m + margin_m))
    axes.grid(False)
    if building.floors > 1:
        axes.set_yticks(starts_m + depth_m / 2, [f"floor {floor + 1}" for floor in range(building.floors)])
        axes.set_ylabel("")


def _draw_networks(
    axes: Axes, stations: pd.DataFrame, networks: pd.DataFrame, channels: dict[float, str]
) -> list[Line2D]:
    """Each access point, with a line to each of its stations. Returns the legend's entries."""
    homes = networks.set_index("network").loc[stations.network]
    links = np.stack([homes[["x_m", "y_m"]], stations[["x_m", "y_m"]]], axis=1)
    axes.add_collection(LineCollection(list(links), colors=GREY, linewidths=0.6, alpha=0.6, zorder=0.9))
    if len(networks) <= _MOST_NAMED:
        # From the stations, which over several seeds are those of one deployment.
        mbps = networks.network.map(stations.groupby("network").throughput_mbps.sum()).fillna(0)
        _name(axes, networks.network + mbps.map(": {:.1f}".format), networks)
    keys = []
    for channel, colour in channels.items():
        own = networks[networks.channel == channel]
        look: dict[str, Any] = {"color": colour, "markeredgecolor": INK, "markersize": 9, "zorder": 3}
        keys += axes.plot(own.x_m, own.y_m, "^", label=f"channel {channel:g}", **look)
    return keys


def _name(axes: Axes, names: pd.Series, places: pd.DataFrame) -> None:
    plate = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
    for name, x_m, y_m in zip(names, places.x_m, places.y_m, strict=True):
        text = abridged(name, 24)
        axes.annotate(text, (x_m, y_m), (0, 9), textcoords="offset points", ha="center", size=8, bbox=plate)


def _largest_pt2(stations: pd.DataFrame) -> float:
    """A crowd gets smaller dots."""
    return min(220, max(2000 / len(stations), 2 * _SMALLEST_PT2))


def _draw_reached(fig: Figure, axes: Axes, stations: pd.DataFrame, colours: dict[str, Any]) -> list[Line2D]:
    """Returns the legend's entries for the size of the dots."""
    most_mbps = stations.throughput_mbps.max()
    pt2_per_mbps = _largest_pt2(stations) / (most_mbps or 1)
    areas_pt2 = (stations.throughput_mbps * pt2_per_mbps).clip(lower=_SMALLEST_PT2)
    dots = axes.scatter(stations.x_m, stations.y_m, areas_pt2, edgecolors=INK, linewidths=0.5, **colours)
    if "cmap" in colours:
        fig.colorbar(dots, ax=axes, label="Rate (Mb/s)")
    samples_mbps = [float(f"{most_mbps * share:.2g}") for share in (0.25, 1)] if most_mbps else []
    ring: dict[str, Any] = {"marker": "o", "linestyle": "", "color": GREY, "fillstyle": "none"}
    return [
        Line2D([], [], markersize=(mbps * pt2_per_mbps) ** 0.5, label=f"carries {mbps:g} Mb/s", **ring)
        for mbps in samples_mbps
    ]
