"""Where the stations are, step by step.

A place is the complex number x + iy in metres, so that one NumPy call gives a distance.
While nobody moves, the same array is yielded again.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, repeat
from math import hypot
from typing import NamedTuple

import numpy as np

from dcfsim.core import Floats
from dcfsim.scenario.building import STANDING_M, Building
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.space import Area
from dcfsim.world.rooms import Places, Regions

# After this many crossings of the area, where a station is no longer depends on where it was.
_CROSSINGS_REMEMBERED = 5


class _Draws(NamedTuple):
    """Random places for the stations that move."""

    everybody: Callable[[], Places]
    waypoint: Callable[[int], complex]  # of one station
    across_m: float  # the longest way between two of them


def access_point_places(scenario: Scenario) -> Places:
    """By network. They never move."""
    return np.array([complex(*(network.position_m or (0, 0))[:2]) for network in scenario.network_tables])


def heights_m(scenario: Scenario, positions: Iterable[tuple[float, ...] | None]) -> Floats:
    """Without a third coordinate, a node stands on the lowest floor, or outside a building at 0."""
    usual_m = STANDING_M if scenario.building else 0.0
    return np.array([place[2] if place and len(place) == 3 else usual_m for place in positions], float)


def node_heights_m(scenario: Scenario) -> Floats:
    """They never change."""
    stations = (
        place for group in scenario.stations for place in group.positions_m or [None] * group.max_count
    )
    return heights_m(scenario, [*stations, *(network.position_m for network in scenario.network_tables)])


def places(scenario: Scenario, homes: Places, rng: np.random.Generator) -> Iterator[Places]:
    """Listed stations keep to their group's velocity; [area] places and moves the others around `homes`."""
    stream = _without_velocity(scenario, homes, rng)
    velocities = [complex(*group.velocity_m_s or (0, 0)) for group in scenario.stations]
    if not any(velocities):
        return stream
    strides = scenario.step_s * np.repeat(velocities, [group.max_count for group in scenario.stations])
    return (here + step * strides for step, here in enumerate(stream))


def _without_velocity(scenario: Scenario, homes: Places, rng: np.random.Generator) -> Iterator[Places]:
    listed = np.array(
        [
            complex(*place[:2])
            for group in scenario.stations
            for place in group.positions_m or repeat((np.nan, np.nan), group.max_count)
        ],
        dtype=np.complex128,
    )
    area, free = scenario.area, np.isnan(listed)
    if scenario.building and area:
        return _indoors(scenario, scenario.building, area, listed, homes, rng)
    if area is None or not free.any():
        return repeat(listed)
    spare, stations = _waypoints(area, rng), int(free.sum())
    across_m = 2 * area.radius_m if area.radius_m else hypot(*_sides_m(area))
    draws = _Draws(lambda: _uniform(area, stations, rng), lambda _: next(spare), across_m)
    roaming = _roam(draws.everybody(), area, scenario.step_s, draws, rng)
    return roaming if free.all() and not homes.any() else _among_listed(roaming, homes[free], listed)


def _indoors(
    scenario: Scenario, building: Building, area: Area, start: Places, homes: Places, rng: np.random.Generator
) -> Iterator[Places]:
    """The groups that have `moves_in` set off from their listed places."""
    groups = scenario.stations
    moves_in = np.array([group.moves_in or "" for group in groups], str).repeat([g.max_count for g in groups])
    moving = moves_in != ""
    if not moving.any():
        return repeat(start)
    regions = Regions.around(building, homes[moving], moves_in[moving] == "room", area)
    draws = _Draws(
        lambda: regions.draw(np.arange(len(regions.low)), rng),
        lambda station: complex(regions.draw(np.array([station]), rng)[0]),
        float(np.abs(regions.high - regions.low).max()),
    )
    roaming = _roam(start[moving], area, scenario.step_s, draws, rng)
    return _among_listed(roaming, np.zeros_like(regions.low), np.where(moving, np.nan, start))


def _among_listed(roaming: Iterator[Places], centres: Places, listed: Places) -> Iterator[Places]:
    free = np.isnan(listed)
    last, everybody = None, listed
    for some in roaming:
        if some is not last:
            last, everybody = some, listed.copy()
            everybody[free] = centres + some
        yield everybody


def _roam(
    start: Places, area: Area, step_s: float, draws: _Draws, rng: np.random.Generator
) -> Iterator[Places]:
    if area.speed_m_s:
        return _random_waypoint(start, area.speed_m_s, area.pause_s or 0.0, step_s, draws)
    if area.redraw_probability:
        return _redraw(start, draws, area.redraw_probability, rng)
    return repeat(start)


def _redraw(here: Places, draws: _Draws, probability: float, rng: np.random.Generator) -> Iterator[Places]:
    while True:
        yield here
        if rng.random() < probability:
            here = draws.everybody()


def _random_waypoint(
    start: Places, speed_m_s: float, pause_s: float, step_s: float, draws: _Draws
) -> Iterator[Places]:
    """Each station walks straight to a uniform waypoint, pauses there, and picks the next."""
    memory_s = _CROSSINGS_REMEMBERED * (draws.across_m / speed_m_s + pause_s)
    waypoint = start.copy()
    velocity = np.zeros_like(start)
    arrival_s = np.full(len(start), -pause_s)  # so everybody sets off at time 0
    here = start
    yield here
    for step in count(1):
        now_s = step * step_s
        for station in (arrival_s < now_s - pause_s).nonzero()[0].tolist():
            # However long the step, only the last few legs are walked.
            departure_s = max(float(arrival_s[station]) + pause_s, now_s - memory_s)
            target = complex(waypoint[station])
            while True:
                origin, target = target, draws.waypoint(station)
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


def _waypoints(area: Area, rng: np.random.Generator) -> Iterator[complex]:
    while True:
        yield from _uniform(area, 256, rng).tolist()


def _uniform(area: Area, stations: int, rng: np.random.Generator) -> Places:
    # A row per station, so that adding stations leaves the first ones where they were.
    u, v = rng.random((stations, 2)).T
    width_m, height_m = _sides_m(area)
    drawn: Places = (
        area.radius_m * np.sqrt(u) * np.exp(2j * np.pi * v)
        if area.radius_m
        else width_m * (u - 0.5) + 1j * height_m * (v - 0.5)
    )
    return drawn


def _sides_m(area: Area) -> tuple[float, float]:
    return area.width_m or 0.0, area.height_m or 0.0
