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


class Parts:
    """The rows of one deployment. Their inputs are those of the first step, before any agent has acted."""

    def __init__(self, scenario: Scenario, metrics: Metrics, topology: Topology) -> None:
        self._scenario, self._metrics, self._topology = scenario, metrics, topology
        self._home = home = metrics.station_network
        stations, networks = len(home), len(scenario.network_tables)
        self._configs = configs = scenario.configs()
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

    def rows(self, per: Per, total: Measurement, active_share: Floats) -> Iterator[dict[str, object]]:
        """A network or a station without traffic has no row."""
        scenario, home, flows = self._scenario, self._home, self._metrics.flows
        measured = self._metrics.tables(total, active_share)[per]
        network_names, group_names = scenario.network_names, scenario.group_names
        for number in np.unique(getattr(flows, per)).tolist():
            row: dict[str, object] = {name: column[number] for name, column in measured.items()}
            if per == "network":
                stations = np.flatnonzero((home == number) & self._topology.present)
                row |= {"network": network_names[number]} | self._inputs(number, stations, len(home) + number)
            else:
                row |= {"network": network_names[home[number]], "station": number}
                row |= {"group": group_names[self._topology.group[number]]}
                row |= self._inputs(home[number], np.array([number]), number)
            yield row

    def _inputs(self, network: int, stations: np.ndarray, listener: int) -> dict[str, float]:
        """A neighbour is sensed if `listener` defers to it, and hidden if it only disturbs these links."""
        config, access_point = self._configs[network], len(self._home) + network
        heard_dbm = self._heard_dbm[:, np.append(stations, access_point)]
        sensed = self._heard_dbm[:, listener] >= self._least_sensed_dbm(config)
        hidden = ~sensed & (heard_dbm.max(axis=1) >= FLOOR_DBM)
        columns = {
            "stations": np.count_nonzero(self._topology.present & (self._home == network)),
            "networks": len(self._configs),
            "width_mhz": config.width_mhz,
            "load_mbps": self._load_mbps[stations].sum(),
            "airtime_demand": min(self._demand[stations].sum(), 1),
            "shared_airtime_demand": self._network_demand[network] + self._network_demand[sensed].sum(),
            # A neighbour that must defer to more networks than this one does leaves it the air.
            "rival_advantage": min(self._rivals[sensed], default=0) - np.count_nonzero(sensed),
            **self._neighbours("sensed", sensed, heard_dbm),
            **self._neighbours("hidden", hidden, heard_dbm),
        }
        if len(stations):
            rx_power_dbm = self._topology.rx_power_dbm[stations]
            *at_stations_dbm, at_access_point_dbm = heard_dbm[hidden].max(axis=0, initial=FLOOR_DBM)
            columns["rx_power_dbm"] = rx_power_dbm.min()
            hidden_dbm = np.maximum(at_stations_dbm, at_access_point_dbm)
            columns["signal_to_hidden_db"] = (rx_power_dbm - hidden_dbm).min()
            columns["walls"] = self._walls[stations].max()
        return columns

    def _least_sensed_dbm(self, own: BssConfig) -> Floats:
        """By network, the power of a whole frame of which enough falls into the primary channel of `own`."""
        least_dbm = own.carrier_sense_dbm
        if own.obss_pd_dbm != NO_REUSE_DBM:
            least_dbm = max(least_dbm, own.obss_pd_dbm)
        covers = [
            primary(own.channel, own.width_mhz) in bonded(other.channel, other.width_mhz)
            for other in self._configs
        ]
        spread_db = 10 * np.log10([other.width_mhz / 20 for other in self._configs])
        return np.where(covers, least_dbm + spread_db, np.inf)

    def _neighbours(self, kind: str, chosen: Bools, heard_dbm: Floats) -> dict[str, float]:
        return {
            f"{kind}_neighbours": np.count_nonzero(chosen),
            f"{kind}_load_mbps": self._network_mbps[chosen].sum(),
            f"{kind}_airtime_demand": self._network_demand[chosen].sum(),
            f"strongest_{kind}_dbm": heard_dbm[chosen].max(initial=FLOOR_DBM),
        }
