"""A seed's deployment: the plain scenario in which every channel, place and association has been drawn."""

from collections.abc import Iterator
from enum import IntEnum
from functools import partial
from itertools import groupby, islice

import numpy as np

from dcfsim.core import Floats
from dcfsim.scenario.building import STANDING_M, Building
from dcfsim.scenario.expansion import Expansion
from dcfsim.scenario.group import Change, Group
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.space import Network
from dcfsim.scenario.streams import Stream, generator
from dcfsim.world.gains import Propagation
from dcfsim.world.movement import access_point_places, heights_m, places_of
from dcfsim.world.rooms import Places, Regions, floor_of, room_corner, room_size


class _Draw(IntEnum):
    """Branches of the deployment's stream. They are part of every stored result: never renumber them."""

    CHANNEL = 0
    ROOMS = 1
    ACCESS_POINT = 2
    STATIONS = 3
    FLOORS = 4
    CHURN = 5


def deployed(scenario: Scenario, seed: int | None = None) -> Scenario:
    """By default for its own seed. A scenario that leaves nothing to draw is returned as it is.

    Each network and group has its own stream, so one more network or station leaves the others as they were.
    """
    if not scenario.is_drawn:
        return scenario
    seed = scenario.seed if seed is None else seed
    expansion = Expansion(scenario)
    networks = list(expansion.networks)
    for number, network in enumerate(networks):
        if network.channels:
            channel = generator(seed, Stream.DEPLOYMENT, _Draw.CHANNEL, number).choice(network.channels)
            networks[number] = network.model_copy(update={"channel": int(channel)})
    if scenario.building:
        networks = list(_placed(networks, scenario.building, seed))
    empty = expansion.plain(networks, ())
    groups: list[Group] = []
    for number, group in enumerate(scenario.stations):
        if scenario.building:
            groups += _settled(empty, expansion, number, group, seed)
        else:
            groups += [expansion.part(number, group, home, ()) for home in expansion.homes[number]]
    area = scenario.area if scenario.moves or scenario.building is None else None
    fixed = {"seed": seed, "warmup_s": scenario.warmup_s, "area": area, "sweep": None}
    return expansion.plain(networks, groups).model_copy(update=fixed)


def _placed(networks: list[Network], building: Building, seed: int) -> Iterator[Network]:
    """All tables share the rooms, and all share one grid."""
    placements = [None if network.position_m else network.placement or "grid" for network in networks]
    grid, rooms = _grid(building, placements.count("grid")), _rooms(building, seed)
    for number, (network, placement) in enumerate(zip(networks, placements, strict=True)):
        if placement is None:
            yield network
            continue
        u, v, w = generator(seed, Stream.DEPLOYMENT, _Draw.ACCESS_POINT, number).random(3)
        if placement == "grid":
            place, floor = next(grid)
        elif placement == "per-room":
            (corner, floor), size = next(rooms), room_size(building)
            place = corner + complex(u * size.real, v * size.imag)
        else:
            place, floor = complex(u * building.width_m, v * building.depth_m), int(w * building.floors)
        position_m = place.real, place.imag, float(floor * building.floor_height_m + STANDING_M)
        yield network.model_copy(update={"position_m": position_m, "placement": None})


def _rooms(building: Building, seed: int) -> Iterator[tuple[complex, int]]:
    """The corner and the floor of each room, in a random order. A full shuffle could take too long."""
    rng, taken = generator(seed, Stream.DEPLOYMENT, _Draw.ROOMS), set()
    while True:
        along_x, along_y, floor = room = tuple(rng.integers((*building.rooms, building.floors)))
        if room not in taken:
            taken.add(room)
            yield complex(room_corner(building, along_x, along_y)), floor


def _grid(building: Building, count: int) -> Iterator[tuple[complex, int]]:
    """The centres of the squarest cells. Lower floors, and rows, take what does not divide evenly."""
    width_m, depth_m = building.width_m, building.depth_m
    for floor, on_floor in enumerate(_shares(count, building.floors)):
        rows = min(range(on_floor, 0, -1), key=partial(_oblongness, building, on_floor), default=0)
        for row, in_row in enumerate(_shares(on_floor, rows)):
            for column in range(in_row):
                yield complex((column + 0.5) * width_m / in_row, (row + 0.5) * depth_m / rows), floor


def _oblongness(building: Building, count: int, rows: int) -> float:
    """Of the worst cell, its longer side over its shorter."""
    aspects = [building.width_m * rows / (building.depth_m * in_row) for in_row in _shares(count, rows)]
    return max(max(aspects), 1 / min(aspects))


def _shares(count: int, parts: int) -> list[int]:
    return [len(range(part, count, parts)) for part in range(parts)]


def _settled(empty: Scenario, expansion: Expansion, number: int, group: Group, seed: int) -> Iterator[Group]:
    """A group's part in each of its networks. `empty` has the access points in their places."""
    building, access_points = empty.building, access_point_places(empty)
    assert building
    if group.churn and expansion.chooses(number):
        group = _with_churn_drawn(empty, group, generator(seed, Stream.DEPLOYMENT, _Draw.CHURN, number))
    if empty.moves and group.positions_m is None and group.moves_in is None:
        group = group.model_copy(update={"moves_in": "room" if group.network else "building"})
    everybody = np.arange(group.max_count)
    homes_m = heights_m(empty, [network.position_m for network in empty.network_tables])

    def draw(home: int) -> tuple[Places, Floats]:
        """In the room of a network that the group names, or else anywhere."""
        if group.positions_m is not None:
            return places_of(group.positions_m), heights_m(empty, group.positions_m)
        homes = access_points[home].repeat(group.max_count)
        if group.network:
            regions = Regions.around(building, homes, True, empty.area)
            floors = floor_of(building, homes_m[home].repeat(group.max_count))
        else:
            regions = Regions.around(building, homes, False, None)
            rng = generator(seed, Stream.DEPLOYMENT, _Draw.FLOORS, number)
            floors = rng.integers(building.floors, size=group.max_count)
        rng = generator(seed, Stream.DEPLOYMENT, _Draw.STATIONS, number, home)
        return regions.draw(everybody, rng), floors * building.floor_height_m + STANDING_M

    if expansion.chooses(number):
        places, z_m = draw(0)
        loss_db = Propagation(empty).loss_db(places[:, None], z_m[:, None], access_points, homes_m)
        strongest = np.argmax([config.tx_power_dbm for config in empty.configs()] - loss_db, axis=1)
    for home in expansion.homes[number]:
        if expansion.chooses(number):
            joined = everybody[strongest == home]
        else:
            joined, (places, z_m) = everybody, draw(home)
        part = expansion.part(number, group, home, joined.tolist())
        positions_m = np.column_stack([places.real, places.imag, z_m])[joined].tolist()
        yield part.model_copy(update={"positions_m": tuple(map(tuple, positions_m))})


def _with_churn_drawn(scenario: Scenario, group: Group, rng: np.random.Generator) -> Group:
    """The parts of a group follow one count, so it is drawn ahead, as a schedule."""
    assert group.churn
    counts = enumerate(islice(group.churn.draws(rng), scenario.step_count))
    changes = [next(steps) for _, steps in groupby(counts, lambda pair: pair[1])]
    # After the run has ended all are there, which keeps their number the same in every deployment.
    changes.append((scenario.step_count, group.max_count))
    schedule = [Change.model_construct(at_s=round(step * scenario.step_s, 9), count=n) for step, n in changes]
    return group.model_copy(update={"churn": None, "schedule": tuple(schedule)})
