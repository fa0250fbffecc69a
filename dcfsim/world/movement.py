"""Where the stations are, step by step.

A place is the complex number x + iy in metres, so that one NumPy call gives a distance.
While nobody moves, the same array is yielded again.
"""

from collections.abc import Iterator
from itertools import count, repeat
from math import hypot

import numpy as np
from numpy.typing import NDArray

from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.space import Area

Places = NDArray[np.complex128]

# After this many crossings of the area, where a station is no longer depends on where it was.
_CROSSINGS_REMEMBERED = 5


def access_point_places(scenario: Scenario) -> Places:
    """By network. They never move."""
    return np.array([complex(*network.position_m or (0, 0)) for network in scenario.network_tables])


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
            complex(*place)
            for group in scenario.stations
            for place in group.positions_m or repeat((np.nan, np.nan), group.max_count)
        ],
        dtype=np.complex128,
    )
    free = np.isnan(listed)
    if scenario.area is None or not free.any():
        return repeat(listed)
    roaming = _roam(scenario.area, int(free.sum()), scenario.step_s, rng)
    return roaming if free.all() and not homes.any() else _among_listed(roaming, homes[free], listed)


def _among_listed(roaming: Iterator[Places], centres: Places, listed: Places) -> Iterator[Places]:
    free = np.isnan(listed)
    last, everybody = None, listed
    for some in roaming:
        if some is not last:
            last, everybody = some, listed.copy()
            everybody[free] = centres + some
        yield everybody


def _roam(area: Area, stations: int, step_s: float, rng: np.random.Generator) -> Iterator[Places]:
    start = _uniform(area, stations, rng)
    if area.speed_m_s:
        return _random_waypoint(start, area, area.speed_m_s, step_s, rng)
    if area.redraw_probability:
        return _redraw(start, area, area.redraw_probability, rng)
    return repeat(start)


def _redraw(here: Places, area: Area, probability: float, rng: np.random.Generator) -> Iterator[Places]:
    while True:
        yield here
        if rng.random() < probability:
            here = _uniform(area, len(here), rng)


def _random_waypoint(
    start: Places, area: Area, speed_m_s: float, step_s: float, rng: np.random.Generator
) -> Iterator[Places]:
    """Each station walks straight to a uniform waypoint, pauses there, and picks the next."""
    pause_s = area.pause_s or 0.0
    across_m = 2 * area.radius_m if area.radius_m else hypot(*_sides_m(area))
    memory_s = _CROSSINGS_REMEMBERED * (across_m / speed_m_s + pause_s)
    waypoint = start.copy()
    velocity = np.zeros_like(start)
    arrival_s = np.full(len(start), -pause_s)  # so everybody sets off at time 0
    spare = _waypoints(area, rng)
    here = start
    yield here
    for step in count(1):
        now_s = step * step_s
        for station in (arrival_s < now_s - pause_s).nonzero()[0].tolist():
            # However long the step, only the last few legs are walked.
            departure_s = max(float(arrival_s[station]) + pause_s, now_s - memory_s)
            target = complex(waypoint[station])
            while True:
                origin, target = target, next(spare)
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
