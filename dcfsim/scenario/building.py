"""The [building] table, and what a building cannot hold."""

from typing import Annotated

from pydantic import Field

from dcfsim.errors import InputError
from dcfsim.scenario.fields import Coordinate, Length, Real, Table, Whole
from dcfsim.scenario.limits import MAX_FLOORS, MAX_ROOMS_IN_A_ROW, MAX_WALLS

STANDING_M = 1.5  # a node's height above its floor

Point = tuple[Coordinate, Coordinate]
RoomsInARow = Annotated[Whole, Field(ge=1, le=MAX_ROOMS_IN_A_ROW)]


class Building(Table):
    """One plan for every floor, with a corner at [0, 0]."""

    width_m: Length  # along x
    depth_m: Length
    rooms: tuple[RoomsInARow, RoomsInARow] = (1, 1)  # along x and y
    floors: Annotated[Whole, Field(ge=1, le=MAX_FLOORS)] = 1
    floor_height_m: Annotated[Real, Field(gt=STANDING_M, le=100)] = 3.0
    walls: tuple[tuple[Point, Point], ...] = ()  # besides those between the rooms
    wall_loss_db: Annotated[Real, Field(ge=0, le=200)] | None = None

    @property
    def room_count(self) -> int:
        return self.rooms[0] * self.rooms[1] * self.floors

    def check_inside(self, key: str, place: tuple[float, ...]) -> None:
        sides_m = self.width_m, self.depth_m, self.floors * self.floor_height_m
        for axis, value_m, side_m in zip("xyz", place, sides_m, strict=False):
            if not 0 <= value_m <= side_m:
                raise InputError(
                    f"{key}: {list(place)} is outside the building, where {axis} runs from 0 to {side_m:g} m"
                )

    def check_keys(self) -> None:
        if len(self.walls) > MAX_WALLS:
            raise ValueError(f"walls: there are {len(self.walls):,}; the limit is {MAX_WALLS:,}")
        for number, (start, end) in enumerate(self.walls):
            if start == end:
                raise ValueError(f"walls.{number}: begins and ends at {list(start)}")
            self.check_inside(f"walls.{number}", start)
            self.check_inside(f"walls.{number}", end)
