"""A row for each network or station of a run. The columns are the same whatever the number of networks."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from dcfsim.core import NO_REUSE_DBM, Bools, BssConfig, Floats, Measurement, Topology
from dcfsim.experiments.datasets.features import Features
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.measures import OF_TCP
from dcfsim.phy.channels import bonded, primary
from dcfsim.phy.error_curves import FLOOR_DBM
from dcfsim.scenario.schema import Scenario
from dcfsim.world.movement import access_point_places
from dcfsim.world.rooms import walls_between
from dcfsim.world.world import World

Per = Literal["run", "network", "station"]

LABELS = {"run": (), "network": ("network",), "station": ("network", "station", "group")}
_OWN = ("stations", "networks", "width_mhz", "load_mbps", "airtime_demand", "shared_airtime_demand")
_OF_NEIGHBOURS = (
    "rival_advantage",
    *("sensed_neighbours", "sensed_load_mbps", "sensed_airtime_demand", "strongest_sensed_dbm"),
    *("hidden_neighbours", "hidden_load_mbps", "hidden_airtime_demand", "strongest_hidden_dbm"),
)
_OUTCOMES = (
    *("throughput_mbps", "offered_mbps", "served_share", "collision_probability"),
    *("mean_delay_ms", "p95_delay_ms", "mean_access_delay_ms", "satisfied"),
)


def part_features(scenario: Scenario) -> list[str]:
    names = [*_OWN, *_OF_NEIGHBOURS]
    if scenario.has_positions:
        names += ["rx_power_dbm", "signal_to_hidden_db"]
    return [*names, "walls"] if scenario.building else names


def part_outcomes(scenario: Scenario) -> list[str]:
    names = [*_OUTCOMES, "on_time_share"] if scenario.has_deadline else [*_OUTCOMES]
    return [*names, *OF_TCP] if scenario.has_tcp else names


def part_rows(
    scenario: Scenario, metrics: Metrics, per: Per, total: Measurement, active_share: Floats
) -> Iterator[dict[str, object]]:
    """Of each that has traffic. Its inputs are those of its first step, had no agent acted."""
    flows, world = metrics.flows, World(scenario, scenario.seed)
    owner = getattr(flows, per)
    inputs: dict[int, dict[str, object]] = {}
    for _ in range(scenario.step_count):
        topology = world.advance()
        if new := set(owner[topology.present[flows.station]].tolist()) - inputs.keys():
            parts = Parts(scenario, metrics, topology)
            inputs |= {number: parts.labels_and_inputs(per, number) for number in new}
    measured = metrics.tables(total, active_share)[per]
    for number in sorted(inputs):
        yield {name: column[number] for name, column in measured.items()} | inputs[number]


class Parts:
    """What is known about the networks and stations of one step."""

    def __init__(self, scenario: Scenario, metrics: Metrics, topology: Topology) -> None:
        self._scenario, self._topology = scenario, topology
        self._home = home = metrics.station_network
        stations, networks = len(home), len(scenario.network_tables)
        # A network fills no more of its band than its widest link does.
        self._widths_mhz, used_mhz = (
            [config.width_mhz for config in scenario.configs()],
            np.full(networks, 20),
        )
        np.maximum.at(used_mhz, home[topology.active], topology.width_mhz[topology.active])
        self._configs = configs = tuple(
            config._replace(channel=primary(config.channel, config.width_mhz), width_mhz=width_mhz)
            for config, width_mhz in zip(scenario.configs(), used_mhz.tolist(), strict=True)
        )
        self._load_mbps, self._demand = Features(scenario, metrics.flows.kinds).demands(topology)
        self._network_mbps = np.bincount(home, self._load_mbps, networks)
        self._network_demand = np.bincount(home, self._demand, networks).clip(max=1)
        # By network and node: the power of the network's loudest sender. Its own network is no neighbour.
        network_of = np.append(home, np.arange(networks))
        received_mw = topology.gains.received_mw(configs, np.arange(stations + networks))
        flows = metrics.flows
        received_mw[~np.isin(range(stations + networks), flows.sender[topology.present[flows.station]])] = 0
        loudest_mw = np.zeros((networks, stations + networks))
        np.maximum.at(loudest_mw, network_of, received_mw)
        loudest_mw[network_of, np.arange(stations + networks)] = 0
        with np.errstate(divide="ignore"):
            self._heard_dbm: Floats = 10 * np.log10(loudest_mw)
        least_dbm = np.transpose([self._least_sensed_dbm(config) for config in configs])
        self._rivals = np.count_nonzero(self._heard_dbm[:, stations:] >= least_dbm, axis=0)  # by access point
        self._walls = np.zeros(stations)
        if scenario.building:
            places = topology.position_m @ np.array([1, 1j])
            self._walls += walls_between(scenario.building, places, access_point_places(scenario)[home])

    def labels_and_inputs(self, per: Per, number: int) -> dict[str, object]:
        """Of the network or the station with this number."""
        home, names = self._home, self._scenario.network_names
        if per == "network":
            stations = np.flatnonzero((home == number) & self._topology.present)
            return {"network": names[number], **self._inputs(number, stations, len(home) + number)}
        group = self._scenario.group_names[self._topology.group[number]]
        labels = {"network": names[home[number]], "station": number, "group": group}
        return {**labels, **self._inputs(home[number], np.array([number]), number)}

    def _inputs(self, network: int, stations: np.ndarray, listener: int) -> dict[str, float]:
        """A neighbour is sensed if `listener` defers to it, and hidden if it only disturbs these links."""
        config, access_point = self._configs[network], len(self._home) + network
        heard_dbm = self._heard_dbm[:, np.append(stations, access_point)]
        sensed = self._heard_dbm[:, listener] >= self._least_sensed_dbm(config)
        hidden = ~sensed & (heard_dbm.max(axis=1) >= FLOOR_DBM)
        columns = {
            "stations": np.count_nonzero(self._topology.present & (self._home == network)),
            "networks": len(self._configs),
            "width_mhz": self._widths_mhz[network],
            "load_mbps": self._load_mbps[stations].sum(),
            "airtime_demand": min(self._demand[stations].sum(), 1),
            "shared_airtime_demand": self._network_demand[network] + self._network_demand[sensed].sum(),
            # A neighbour that must defer to more networks than this one does leaves it the air.
            "rival_advantage": min(self._rivals[sensed], default=0) - np.count_nonzero(sensed),
            **self._neighbours("sensed", sensed, heard_dbm),
            **self._neighbours("hidden", hidden, heard_dbm),
        }
        rx_power_dbm = self._topology.rx_power_dbm[stations]
        *at_stations_dbm, at_access_point_dbm = heard_dbm[hidden].max(axis=0, initial=FLOOR_DBM)
        hidden_dbm = np.maximum(at_stations_dbm, at_access_point_dbm)
        columns["rx_power_dbm"] = rx_power_dbm.min()
        columns["signal_to_hidden_db"] = (rx_power_dbm - hidden_dbm).min()
        columns["walls"] = self._walls[stations].max()
        return columns

    def _least_sensed_dbm(self, own: BssConfig) -> Floats:
        """By network, the power of a whole frame of which enough falls into the primary channel of `own`."""
        least_dbm = own.carrier_sense_dbm
        if own.obss_pd_dbm != NO_REUSE_DBM:
            least_dbm = max(least_dbm, own.obss_pd_dbm)
        covers = [own.channel in bonded(other.channel, other.width_mhz) for other in self._configs]
        spread_db = 10 * np.log10([other.width_mhz / 20 for other in self._configs])
        return np.where(covers, least_dbm + spread_db, np.inf)

    def _neighbours(self, kind: str, chosen: Bools, heard_dbm: Floats) -> dict[str, float]:
        return {
            f"{kind}_neighbours": np.count_nonzero(chosen),
            f"{kind}_load_mbps": self._network_mbps[chosen].sum(),
            f"{kind}_airtime_demand": self._network_demand[chosen].sum(),
            f"strongest_{kind}_dbm": heard_dbm[chosen].max(initial=FLOOR_DBM),
        }
