"""From places to the power between any two nodes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dcfsim.core import Bools, BssConfig, Configs, Floats, Ints
from dcfsim.phy.channels import band_of
from dcfsim.phy.error_curves import FLOOR_DBM
from dcfsim.phy.pathloss import floor_loss_db
from dcfsim.scenario.schema import Scenario
from dcfsim.world.movement import access_point_places, node_heights_m
from dcfsim.world.rooms import Places, floor_of, walls_between

EQUAL_POWER_DBM = -50.0  # between all nodes, where distance does not decide
DECORRELATION_M = 5.0  # a move this long leaves the shadowing a correlation of 1/e


class Propagation:
    """The loss between any two places of a scenario, without shadowing."""

    def __init__(self, scenario: Scenario) -> None:
        self.model, self._building = scenario.loss_model, scenario.building

    def loss_db(self, here: Places, here_z_m: Floats, there: Places, there_z_m: Floats) -> Floats:
        """The arrays are broadcast."""
        loss_db = self.model.loss_db(np.hypot(np.abs(here - there), here_z_m - there_z_m))
        if building := self._building:
            loss_db += self.model.wall_db * walls_between(building, here, there)
            floors = np.abs(floor_of(building, here_z_m) - floor_of(building, there_z_m))
            loss_db += floor_loss_db(np.arange(building.floors))[floors]
        return loss_db


class Shadowing:
    """The part of each node's loss that distance does not explain.

    It comes from obstacles, so it changes only as far as a station moves (Gudmundson's model).
    """

    def __init__(self, deviation_db: float, access_points: int, rng: np.random.Generator) -> None:
        self._deviation_db, self._rng = deviation_db, rng
        # From a stream of their own, so that the stations' draws do not depend on the number of networks.
        self._access_points_db = rng.spawn(1)[0].normal(0, deviation_db, access_points)
        self._last: tuple[Places, Floats] | None = None

    def after_move_db(self, stations: Places) -> Floats:
        """By node, once the stations have come to these places."""
        shadow_db = self._rng.normal(0, self._deviation_db, len(stations))
        if self._last is not None:
            old_places, old_db = self._last
            kept = np.exp(-np.abs(stations - old_places) / DECORRELATION_M)
            shadow_db = kept * old_db + np.sqrt(1 - kept**2) * shadow_db
        self._last = stations, shadow_db
        return np.append(shadow_db, self._access_points_db)


class Sites:
    """What holds for a whole run: each node's network, and what lies between the nodes."""

    def __init__(self, scenario: Scenario, group: Ints) -> None:
        """`group` is by station."""
        self.by_position = scenario.hears_by_position
        self.propagation = Propagation(scenario)
        self.access_points = access_point_places(scenario)
        self.station_network: Ints = np.array(scenario.group_networks, np.int64)[group]
        self.homes: Places = self.access_points[self.station_network]  # by station, its access point's place
        self.z_m = node_heights_m(scenario)
        self.home_z_m = self.z_m[len(group) + self.station_network]
        self.network = np.append(self.station_network, np.arange(len(self.access_points)))  # by node
        self._group, self._hidden_groups = group, _hidden_groups(scenario)

    def hidden(self, nodes: Ints) -> Bools | None:
        """Which pairs of these nodes `hidden_from` parts; None if it is not used."""
        if self._hidden_groups is None:
            return None
        group = np.append(self._group, np.full(len(self.access_points), -1))[nodes]
        return self._hidden_groups.take(group, 0).take(group, 1)


def _hidden_groups(scenario: Scenario) -> Bools | None:
    """Group by group. The last row and column are those of the access points, which nothing hides."""
    groups = scenario.stations
    if not any(group.hidden_from for group in groups):
        return None
    names = np.array(scenario.group_names)
    hidden = np.zeros((len(groups) + 1, len(groups) + 1), bool)
    for number, group in enumerate(groups):
        hidden[number, :-1] = np.isin(names, group.hidden_from)
    return hidden | hidden.T


class PathGains:
    """The gains while nobody moves. Only what is asked for is worked out, as all pairs would cost N²."""

    def __init__(self, nodes: Sites, stations: Places, shadow_db: Floats | None) -> None:
        """`stations` are NaN without positions. `shadow_db` is by node."""
        self._nodes, self._stations, self._shadow_db = nodes, stations, shadow_db
        # By station: between it and its access point.
        z_m = nodes.z_m[: len(stations)]
        self.link_db = -nodes.propagation.loss_db(stations, z_m, nodes.homes, nodes.home_z_m)
        if shadow_db is not None:
            self.link_db -= shadow_db[: len(stations)]

    def received_mw(self, configs: Configs, nodes: Sequence[int] | Ints) -> Floats:
        index = np.asarray(nodes, np.int64)
        network = self._nodes.network[index]
        if self._nodes.by_position:
            powers_dbm = np.array([(config.station_power_dbm, config.tx_power_dbm) for config in configs])
            tx_power_dbm = np.where(index < len(self._stations), *powers_dbm[network].T)
            power_dbm = tx_power_dbm[:, None] + self._gain_db(index)
        else:
            power_dbm = np.full((len(index), len(index)), EQUAL_POWER_DBM)
        reaches = power_dbm >= FLOOR_DBM
        if len(configs) > 1:
            own, inverse = np.unique(network, return_inverse=True)
            reaches &= _overlapping([configs[number] for number in own])[inverse][:, inverse]
        if (hidden := self._nodes.hidden(index)) is not None:
            reaches &= ~hidden
        np.fill_diagonal(reaches, False)
        received_mw: Floats = np.exp(power_dbm * (np.log(10) / 10)) * reaches
        return received_mw

    def coupled_networks(self, configs: Configs) -> list[tuple[int, ...]]:
        if len(configs) == 1:
            return [(0,)]
        coupled = _overlapping(configs)
        if self._nodes.by_position:
            tx_power_dbm = np.array([max(each.tx_power_dbm, each.station_power_dbm) for each in configs])
            coupled &= np.maximum.outer(tx_power_dbm, tx_power_dbm) + self._best_gain_db >= FLOOR_DBM
        return _components(coupled)

    def _gain_db(self, nodes: Ints) -> Floats:
        places = np.append(self._stations, self._nodes.access_points)[nodes]
        z_m = self._nodes.z_m[nodes]
        gain_db = -self._nodes.propagation.loss_db(places[:, None], z_m[:, None], places, z_m)
        if self._shadow_db is None:
            return gain_db
        # A station's own link has that station's shadowing. Any other pair takes a share from each end,
        # which has the same deviation, and needs no draw for each pair.
        shadow_db = self._shadow_db[nodes]
        stations = len(self._stations)
        own = (nodes < stations)[:, None] & ((stations + self._nodes.network[nodes])[:, None] == nodes)
        pair_db = np.where(own, shadow_db[:, None], np.add.outer(shadow_db, shadow_db) / np.sqrt(2))
        shadowed_db: Floats = gain_db - np.where(own.T, shadow_db, pair_db)
        return shadowed_db

    @cached_property
    def _best_gain_db(self) -> Floats:
        """Network by network, a bound on the gain between their nodes, from the circles around them."""
        nodes = self._nodes
        radius_m, least_db = np.zeros((2, len(nodes.access_points)))
        np.maximum.at(radius_m, nodes.station_network, np.abs(self._stations - nodes.homes))
        if self._shadow_db is not None:
            np.minimum.at(least_db, nodes.network, self._shadow_db / np.sqrt(2))
        gap_m = np.abs(nodes.access_points[:, None] - nodes.access_points) - np.add.outer(radius_m, radius_m)
        best_db: Floats = -nodes.propagation.model.loss_db(gap_m) - np.add.outer(least_db, least_db)
        return best_db


def _overlapping(configs: Sequence[BssConfig]) -> Bools:
    """Network by network, whether their bands share a channel."""
    bands = [band_of(config.channel, config.width_mhz) for config in configs]
    distinct = list(set(bands))
    share = np.array([[one & other != 0 for other in distinct] for one in distinct])
    place = [distinct.index(band) for band in bands]
    return share.take(place, 0).take(place, 1)


def _components(linked: Bools) -> list[tuple[int, ...]]:
    """Of a symmetric graph. SciPy has this, but importing it takes longer than most runs."""
    left, components = set(range(len(linked))), []
    while left:
        found = [min(left)]
        left.remove(found[0])
        for member in found:
            near = left.intersection(linked[member].nonzero()[0].tolist())
            left -= near
            found.extend(near)
        components.append(tuple(sorted(found)))
    return components
