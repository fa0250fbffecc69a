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

_MOST_NUMBERED = 20
MOST_NAMED = 25
_FLOOR_PITCH = 1.15  # from one floor's plan to the next, in depths of the building
_FRAME_IN, _PLAN_IN, _TALLEST_IN = 1.2, 5.0, 12.0  # the legend and labels; the plan's width; the figure
_FLATTEST, _STEEPEST = 0.35, 0.8  # a floor's height over its width, as drawn
_SMALLEST_PT2 = 8  # so that a station that delivered nothing still shows


def draw(stations: pd.DataFrame, networks: pd.DataFrame, building: Building | None = None) -> Figure:
    """From a run's tables of these names."""
    placed = unfolded(stations.dropna(subset=["x_m", "y_m"]), building)
    networks = unfolded(networks, building)
    reached, beyond = placed[placed.rate_mbps > 0], placed[~(placed.rate_mbps > 0)]
    fig, (axes,) = figure()
    if len(networks) > 1:
        channels = dict(zip(sorted(set(networks.channel)), cycle(COLOURS)))
        keys = _draw_networks(axes, reached, networks, channels)
        colour_of = networks.set_index("network").channel.map(channels)
        colours: dict[str, Any] = {"c": reached.network.map(colour_of)}
    else:
        keys = axes.plot(networks.x_m, networks.y_m, "^", color=INK, ms=9, zorder=3, label="access point")
        colours = {"c": reached.rate_mbps, "cmap": COLOUR_MAP, "vmin": 0}
        if len(placed) <= _MOST_NUMBERED:
            name(axes, placed.station.astype(str), placed, pd.concat([networks, placed]))
    if len(beyond):
        keys += axes.plot(beyond.x_m, beyond.y_m, "x", color=VERMILION, label="out of range")
    if len(reached):
        keys += _draw_reached(fig, axes, reached, colours)
    if "satisfied" in reached and len(short := reached[reached.offered_mbps.notna() & ~reached.satisfied]):
        size_pt = _largest_pt2(reached) ** 0.5 + 3
        ring: dict[str, Any] = {"color": INK, "markersize": size_pt, "fillstyle": "none", "zorder": 2.5}
        keys += axes.plot(short.x_m, short.y_m, "s", label="not satisfied", **ring)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    frame(axes, building)
    shape = axes.dataLim.height / (axes.dataLim.width or 1)
    steepest = _STEEPEST * (building.floors if building else 1)
    fig.set_figheight(min(_FRAME_IN + _PLAN_IN * np.clip(shape, _FLATTEST, steepest), _TALLEST_IN))
    keys_above(fig, keys, 4 if len(keys) == 4 else 3, columnspacing=1)
    return fig


def unfolded(places: pd.DataFrame, building: Building | None) -> pd.DataFrame:
    """With each floor moved along y to its own part of the map."""
    if building is None:
        return places
    floors = floor_of(building, places.z_m.to_numpy())
    return places.assign(y_m=places.y_m + floors * _FLOOR_PITCH * building.depth_m)


def frame(axes: Axes, building: Building | None) -> None:
    """Makes a metre as long in x as in y, and draws the walls on every floor."""
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.06 if building else 0.15)
    if building is None:
        return
    width_m, depth_m = building.width_m, building.depth_m
    walls = [
        *(((x_m, 0), (x_m, depth_m)) for x_m in np.linspace(0, width_m, building.rooms[0] + 1)),
        *(((0, y_m), (width_m, y_m)) for y_m in np.linspace(0, depth_m, building.rooms[1] + 1)),
        *building.walls,
    ]
    starts_m = np.arange(building.floors) * _FLOOR_PITCH * depth_m
    for start_m in starts_m:
        floor_walls = list(np.add(walls, (0, start_m)))
        axes.add_collection(LineCollection(floor_walls, colors=GREY, linewidths=1.1, zorder=0.8))
    axes.autoscale_view()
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
    if len(networks) <= MOST_NAMED:
        # From the stations, which over several seeds are those of one deployment.
        mbps = networks.network.map(stations.groupby("network").throughput_mbps.sum()).fillna(0)
        name(axes, networks.network + mbps.map(": {:.1f}".format), networks, pd.concat([networks, stations]))
    keys = []
    for channel, colour in channels.items():
        own = networks[networks.channel == channel]
        look: dict[str, Any] = {"color": colour, "markeredgecolor": INK, "markersize": 9, "zorder": 3}
        keys += axes.plot(own.x_m, own.y_m, "^", label=f"channel {channel:g}", **look)
    return keys


def name(axes: Axes, texts: pd.Series, places: pd.DataFrame, marks: pd.DataFrame) -> None:
    """Writes each text above or below its place: on the side away from the nearest of the other `marks`."""
    plate = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5}
    look: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "size": 8, "bbox": plate}
    for text, x_m, y_m in zip(texts, places.x_m, places.y_m, strict=True):
        right_m, up_m = marks.x_m.to_numpy() - x_m, marks.y_m.to_numpy() - y_m
        nearest = np.argsort(np.hypot(right_m, up_m))[1]  # the first is the place itself
        axes.annotate(abridged(text, 24), (x_m, y_m), (0, -14 if up_m[nearest] > 0 else 8), **look)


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
