"""Who learns in the PettingZoo environment: each network, or each group or station of one network."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np

from dcfsim.actions import radio_lists
from dcfsim.core import Ints
from dcfsim.errors import InputError, suggest
from dcfsim.scenario.migration import FORMAT
from dcfsim.scenario.schema import Scenario
from dcfsim.world.deployment import deployed
from dcfsim_agents import Action, Config, Observation, as_config

Per = Literal["network", "group", "station"]
# The columns of a group or station: summed over its stations, or the network's.
_SUMMED = (
    *("throughput_mbps", "uplink_mbps", "downlink_mbps", "offered_mbps", "attempts", "successes"),
    *("offered_packets", "retry_drops", "queue_drops", "lifetime_drops", "departure_drops", "queued_packets"),
    *("delivered_packets", "no_link_drops", "tcp_timeouts"),
)
_SHARED = (
    *("step", "time_s", "stations", "idle_slots"),
    *("success_share", "collision_share", "error_share", "idle_share", "neighbour_share", "free_share"),
)


class Learners:
    """Parts an observation among the learners, and joins their actions into a plan."""

    def __init__(self, scenario: Scenario, networks: list[str], per: Per) -> None:
        if per not in get_args(Per):
            raise InputError(f"per: {per!r} is unknown. {suggest(str(per), get_args(Per))}")
        # For a group or a station: the numbers of its stations, and its key in an action.
        self.stations: dict[str, Ints] = {}
        self._keys: dict[str, Any] = {}
        if per != "network":
            plain = deployed(scenario)
            if len(plain.network_tables) > 1 and any(group.network is None for group in scenario.stations):
                advice = "Give every group a network."
                raise InputError(f"per: each deployment gives a network other {per}s. {advice}")
            self._divide(plain, networks, per)
        self.names = list(self.stations) or networks

    def observations(self, whole: Observation, last_plan: Mapping[str, Action]) -> Mapping[str, Observation]:
        if not self.stations:
            return whole.networks
        ((network, seen),) = whole.networks.items()
        windows: Any = as_config(last_plan.get(network)).cw or {}
        return {
            name: _part(seen, stations, windows.get(self._keys[name]))
            for name, stations in self.stations.items()
        }

    def plan(self, networks: list[str], actions: Mapping[str, Any]) -> Mapping[str, Action]:
        if not self.stations:
            return actions
        return {networks[0]: {self._keys[name]: window for name, window in actions.items()}}

    def _divide(self, scenario: Scenario, networks: list[str], per: Per) -> None:
        if len(networks) > 1:
            raise InputError(f"per: the {per}s must be those of one network. Name it in agent.networks.")
        if radio_lists(scenario):
            raise InputError(f"per: a {per} picks only its window; leave out [agent]'s other lists.")
        first = np.cumsum([0, *(group.max_count for group in scenario.stations)]).tolist()
        names = scenario.group_names
        groups = scenario.network_groups[scenario.network_names.index(networks[0])]
        kinds = [kind for kind in scenario.flow_kinds if kind.group in groups]
        only_receive = kinds and all(kind.downlink and not kind.is_tcp for kind in kinds)
        if only_receive and scenario.format == FORMAT:  # older formats let this pass
            raise InputError(f'per: no {per} sends, so its window has no effect. Use per="network".')
        for group in groups:
            numbers = range(first[group], first[group + 1])
            if per == "group":
                self._keys[names[group]], self.stations[names[group]] = names[group], np.array(numbers, int)
            else:
                self._keys |= {f"station{number}": number for number in numbers}
                self.stations |= {f"station{number}": np.array([number]) for number in numbers}
        if not self.stations:
            raise InputError(f"per: the network has no {per}.")


def _part(network: Observation, stations: Ints, window: int | None) -> Observation:
    """Its own stations and their measurements; the number of contenders and the airtime are the network's."""
    if not network.step:
        return network
    own = network.per_station["station"].searchsorted(stations)
    columns = {name: column[own] for name, column in network.per_station.items()}
    attempts = columns["attempts"].sum()
    failed = columns["collision_probability"] @ columns["attempts"]
    last = {name: float(columns[name].sum()) for name in _SUMMED if name in columns}
    last |= {"collision_probability": float(failed / attempts) if attempts else 0.0}
    if window is not None:
        last |= {"cw": window, "cw_max": window}
    airtime = {name: network.last[name] for name in network.last if name in _SHARED}
    return network._replace(last=airtime | last, per_station=columns, config=Config(window))
