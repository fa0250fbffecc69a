"""Where the stations are, step by step.

A place is the complex number x + iy in metres, so that one NumPy call gives a distance.
While nobody moves, the same array is yielded again.
"""

from collections.abc import Iterable, Iterator
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np

from dcfsim.core import Floats, Ints
from dcfsim.scenario.building import STANDING_M
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.space import Area
from dcfsim.world.rooms import Places, Regions

# After this many crossings of the area, where a station is no longer depends on where it was.
_CROSSINGS_REMEMBERED = 5
_NEVER_S = 1e100  # infinity times a velocity of 0 would be NaN

Position = tuple[float, ...]


class _OpenArea(NamedTuple):
    """Without a building, what `Regions` is within one: an [area] around each station's access point."""

    area: Area
    centres: Places

    @property
    def across_m(self) -> float:
        return 2 * self.area.reach_m

    def draw(self, stations: Ints, rng: np.random.Generator) -> Places:
        # A row per station, so that adding stations leaves the first ones where they were.
        return np.asarray(self.centres[stations] + self._offset(*rng.random((len(stations), 2)).T))

    def draw_one(self, station: int, rng: np.random.Generator) -> complex:
        return complex(self.centres[station] + self._offset(rng.random(), rng.random()))

    def _offset(self, u: Any, v: Any) -> Any:
        if self.area.radius_m:
            return self.area.radius_m * np.sqrt(u) * np.exp(2j * np.pi * v)
        return self.area.width_m * (u - 0.5) + 1j * (self.area.height_m * (v - 0.5))


_Regions = Regions | _OpenArea


def places_of(positions: Iterable[Position | None], missing: float = 0.0) -> Places:
    return np.array([complex(*(position or (missing, missing))[:2]) for position in positions], complex)


def heights_m(scenario: Scenario, positions: Iterable[Position | None]) -> Floats:
    """Without a third coordinate, a node stands on the lowest floor, or outside a building at 0."""
    usual_m = STANDING_M if scenario.building else 0.0
    return np.array([place[2] if place and len(place) == 3 else usual_m for place in positions], float)


def access_point_places(scenario: Scenario) -> Places:
    """By network. They never move."""
    return places_of(network.position_m for network in scenario.network_tables)


def node_heights_m(scenario: Scenario) -> Floats:
    """They never change."""
    return heights_m(scenario, _listed(scenario) + [each.position_m for each in scenario.network_tables])


def _listed(scenario: Scenario) -> list[Position | None]:
    return [place for group in scenario.stations for place in group.positions_m or [None] * group.max_count]


def places(scenario: Scenario, homes: Places, rng: np.random.Generator) -> Iterator[Places]:
    """Listed stations keep to their group's velocity; [area] places and moves the others around `homes`."""
    stream = _without_velocity(scenario, homes, rng)
    velocities = [complex(*group.velocity_m_s or (0, 0)) for group in scenario.stations]
    if not any(velocities):
        return stream
    strides = scenario.step_s * np.repeat(velocities, [group.max_count for group in scenario.stations])
    return (here + step * strides for step, here in enumerate(stream))


def _without_velocity(scenario: Scenario, homes: Places, rng: np.random.Generator) -> Iterator[Places]:
    start, area, groups = places_of(_listed(scenario), np.nan), scenario.area, scenario.stations
    if area is None:
        return repeat(start)
    regions: _Regions
    if scenario.building:  # the groups that have `moves_in` set off from their listed places
        moves_in = np.repeat([group.moves_in or "" for group in groups], [each.max_count for each in groups])
        moving = np.flatnonzero(moves_in != "")
        regions = Regions.around(scenario.building, homes, moves_in == "room", area)
    else:
        moving, regions = np.flatnonzero(np.isnan(start)), _OpenArea(area, homes)
        start[moving] = regions.draw(moving, rng)
    if len(moving) and area.movement == "waypoint":
        return _random_waypoint(start, moving, regions, area, scenario.step_s, rng)
    if len(moving) and area.redraw_probability:
        return _redraw(start, moving, regions, area.redraw_probability, rng)
    return repeat(start)


def _redraw(
    here: Places, moving: Ints, regions: _Regions, probability: float, rng: np.random.Generator
) -> Iterator[Places]:
    while True:
        yield here
        if rng.random() < probability:
            here = here.copy()
            here[moving] = regions.draw(moving, rng)


def _random_waypoint(
    here: Places, moving: Ints, regions: _Regions, area: Area, step_s: float, rng: np.random.Generator
) -> Iterator[Places]:
    """Each station walks straight to a uniform waypoint, pauses there, and picks the next."""
    assert area.speed_m_s
    speed_m_s, pause_s = area.speed_m_s, area.pause_s or 0.0
    memory_s = _CROSSINGS_REMEMBERED * (regions.across_m / speed_m_s + pause_s)
    waypoint, velocity = here.copy(), np.zeros_like(here)
    arrival_s = np.full(len(here), _NEVER_S)
    arrival_s[moving] = -pause_s  # so they set off at time 0
    yield here
    for step in count(1):
        now_s = step * step_s
        for station in (arrival_s < now_s - pause_s).nonzero()[0].tolist():
            # However long the step, only the last few legs are walked.
            departure_s = max(float(arrival_s[station]) + pause_s, now_s - memory_s)
            target = complex(waypoint[station])
            while True:
                origin, target = target, regions.draw_one(station, rng)
                walk_s = abs(target - origin) / speed_m_s
                if departure_s + walk_s + pause_s >= now_s:
                    break
                departure_s += walk_s + pause_s
            waypoint[station] = target
            velocity[station] = (target - origin) / walk_s if walk_s else 0
            arrival_s[station] = departure_s + walk_s
        moved = waypoint - velocity * np.maximum(arrival_s - now_s, 0.0)
        if not (pause_s and np.array_equal(moved, here)):
            here = moved
        yield here
