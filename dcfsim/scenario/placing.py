"""Refuses places that cannot be, and keys of placement that would have no effect."""

from dcfsim.errors import InputError
from dcfsim.phy.pathloss import PATH_LOSSES
from dcfsim.scenario.building import Building
from dcfsim.scenario.schema import Scenario


def check_places(scenario: Scenario) -> None:
    """Of a scenario as it was written, before its networks are multiplied."""
    if scenario.building:
        _check_indoors(scenario, scenario.building)
    else:
        _check_outdoors(scenario)


def _check_outdoors(scenario: Scenario) -> None:
    if scenario.area is not None and not scenario.area.reach_m:
        raise InputError("area: give radius_m for a disc, or width_m and height_m for a rectangle")
    for number, network in enumerate(scenario.network_tables):
        if network.placement:
            raise InputError(f"networks.{number}.placement: has no effect without [building]")
        if (network.count or 1) > 1 and scenario.has_positions:
            raise InputError(f"networks.{number}.count: it takes a [building] to place these networks")
    for number, group in enumerate(scenario.stations):
        if group.moves_in:
            raise InputError(f"stations.{number}.moves_in: has no effect without [building]")


def _check_indoors(scenario: Scenario, building: Building) -> None:
    area, rooms_taken = scenario.area, 0
    for number, network in enumerate(scenario.network_tables):
        if network.position_m:
            building.check_inside(f"networks.{number}.position_m", network.position_m)
        if network.placement == "per-room":
            rooms_taken += network.count or 1
            if rooms_taken > building.room_count:
                raise InputError(
                    f"networks.{number}.count: {rooms_taken:,} networks need a room each, "
                    f"but building.rooms and building.floors make {building.room_count:,}"
                )
    for number, group in enumerate(scenario.stations):
        for place in group.positions_m or ():
            building.check_inside(f"stations.{number}.positions_m", place)
        if group.velocity_m_s:
            raise InputError(
                f"stations.{number}.velocity_m_s: would lead out of the building. "
                'Use area.movement = "waypoint"'
            )
        if group.moves_in and not scenario.moves:
            raise InputError(f"stations.{number}.moves_in: has no effect without area.movement")
    if area and scenario.stations and not scenario.moves:
        is_placing = any(group.network and group.positions_m is None for group in scenario.stations)
        if not (area.reach_m and is_placing):
            raise InputError("area: has no effect, as the building places these stations and nobody moves")
    if building.walls and building.wall_loss_db is None and not PATH_LOSSES[scenario.path_loss].wall_db:
        raise InputError(f'building.walls: need wall_loss_db, as path_loss = "{scenario.path_loss}" has none')
