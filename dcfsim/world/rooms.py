"""The geometry of a building: rooms, the walls and floors between two places, and random places in it.

A place is the complex number x + iy in metres. One that lies on a wall counts as on its side of greater x,
or of greater y if the wall runs along x.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dcfsim.core import Bools, Floats, Ints
from dcfsim.scenario.building import Building
from dcfsim.scenario.space import Area

Places = NDArray[np.complex128]

_ROUNDING = 1e-9  # 3 · (10 / 3) may come out just short of 10


def floor_of(building: Building, height_m: Floats) -> Ints:
    return _slice_of(height_m, building.floor_height_m, building.floors)


def room_of(building: Building, places: Places) -> tuple[Ints, Ints]:
    """Its number along x, and along y."""
    size = room_size(building)
    along_x, along_y = building.rooms
    return _slice_of(places.real, size.real, along_x), _slice_of(places.imag, size.imag, along_y)


def room_size(building: Building) -> complex:
    return complex(building.width_m / building.rooms[0], building.depth_m / building.rooms[1])


def room_corner(building: Building, along_x: Ints, along_y: Ints) -> Places:
    size = room_size(building)
    return np.asarray(along_x * size.real + 1j * along_y * size.imag)


def walls_between(building: Building, here: Places, there: Places) -> Ints:
    """On the straight line, seen from above. The arrays are broadcast."""
    (here_x, here_y), (there_x, there_y) = room_of(building, here), room_of(building, there)
    walls = np.abs(here_x - there_x) + np.abs(here_y - there_y)
    for ends in building.walls:
        start, end = (complex(*point) for point in ends)
        parts_them = _is_beyond(here, start, end) != _is_beyond(there, start, end)
        # A line through the point where two walls meet has that point on one side, and so crosses one.
        walls += parts_them & (_is_beyond(start, here, there, -1) != _is_beyond(end, here, there, -1))
    return np.asarray(walls)


def _is_beyond(point: Any, start: Any, end: Any, nudge: int = 1) -> Bools:
    """Whether it is to the left of a line. A point on the line is first nudged along x, and then along y."""
    along = end - start
    leftward = along.real * (point - start).imag - along.imag * (point - start).real
    nudged = nudge * np.where(along.imag == 0, along.real, -along.imag)
    return np.asarray(np.where(np.abs(leftward) < _ROUNDING, nudged, leftward) > 0)


def _slice_of(values_m: Floats, size_m: float, count: int) -> Ints:
    return np.minimum((values_m / size_m + _ROUNDING).astype(np.int64), count - 1)


class Regions(NamedTuple):
    """By station, the rectangle in which it may be, and the centre of a disc that it also keeps within."""

    low: Places
    high: Places
    centres: Places
    radius_m: float = np.inf

    @classmethod
    def around(cls, building: Building, homes: Places, in_room: Any, area: Area | None) -> "Regions":
        """The room of each of these access points, or its whole floor; and of that what `area` covers."""
        corner = room_corner(building, *room_of(building, homes))
        low = np.where(in_room, corner, 0j)
        high = np.where(in_room, corner + room_size(building), complex(building.width_m, building.depth_m))
        if area is None or not area.reach_m:
            return cls(low, high, homes)
        reach = complex(area.radius_m or (area.width_m or 0) / 2, area.radius_m or (area.height_m or 0) / 2)
        # As floats, the two coordinates of each place follow each other.
        low = np.maximum(low.view(float), (homes - reach).view(float)).view(complex)
        high = np.minimum(high.view(float), (homes + reach).view(float)).view(complex)
        return cls(low, high, homes, area.radius_m or np.inf)

    @property
    def across_m(self) -> float:
        """The longest way within one."""
        return float(np.abs(self.high - self.low).max())

    def draw(self, stations: Ints, rng: np.random.Generator) -> Places:
        """A uniform place for each of these stations."""
        low, size = self.low[stations], self.high[stations] - self.low[stations]
        # A row per station, so that adding stations leaves the first ones where they were.
        u, v = rng.random((len(stations), 2)).T
        places: Places = low + u * size.real + 1j * v * size.imag
        if (too_far := np.abs(places - self.centres[stations]) > self.radius_m).any():
            places[too_far] = self.draw(stations[too_far], rng)
        return places

    def draw_one(self, station: int, rng: np.random.Generator) -> complex:
        return complex(self.draw(np.array([station]), rng)[0])
