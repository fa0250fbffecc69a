"""The stations, flows and traffic sources that a scenario asks for."""

from collections.abc import Iterator
from itertools import chain, repeat

import numpy as np

from dcfsim.packet.draws import Draws
from dcfsim.packet.ledger import Ledger
from dcfsim.packet.script import Script
from dcfsim.packet.station import Flow, Station
from dcfsim.packet.traffic import Arrivals, Source
from dcfsim.scenario.group import SATURATED, Group
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator


class Population:
    """Everybody who is ever present. The access point is the last station, and the last group."""

    def __init__(self, scenario: Scenario, seed: int, script: Script, ledger: Ledger) -> None:
        count = scenario.station_count
        self.draws = Draws(seed, scenario.mac.retry_limit)
        self.stations = [Station(index, ledger) for index in range(count + 1)]
        self.groups: list[list[Station]] = []
        self.flows: list[Flow] = []
        self._sources: list[Source] = []
        self._seed = seed

        first = 0
        for group in scenario.stations:
            self.groups.append(self.stations[first : first + group.max_count])
            first += group.max_count
        for downlink in (False, True)[: 1 + scenario.has_downlink]:
            for number, group in enumerate(scenario.stations):
                self._add_flows(group, number, downlink)
        self.groups.append(self.stations[-1:])
        self.flows_of = [self.flows[index::count] for index in range(count)]

        self.arrivals = Arrivals(self.flows, self._sources, script.arrivals_ns)
        self.scripted_counters: dict[Station, Iterator[int]] = dict(
            zip(self.stations, map(iter, script.backoffs), strict=False)
        )
        for flow, errors in zip(self.flows, script.frame_errors, strict=False):
            flow.losses = chain(errors, flow.losses or repeat(False))

    def _add_flows(self, group: Group, number: int, downlink: bool) -> None:
        load_mbps = group.downlink_mbps if downlink else group.load_mbps
        saturated = load_mbps == SATURATED
        first, access_point = len(self.flows), self.stations[-1]
        losses = self.draws.losses(group.frame_error_rate) if group.frame_error_rate else None
        for index, station in enumerate(self.groups[number], first):
            sender, receiver = (access_point, station) if downlink else (station, access_point)
            self.flows.append(Flow(index, sender, receiver, 0 if saturated else group.queue_packets, losses))
            station.steady |= saturated and not downlink
        if load_mbps and not saturated and group.max_count:
            rng = generator(self._seed, Stream.ARRIVALS, number, downlink)
            self._sources.append(Source(group, load_mbps, np.arange(first, len(self.flows)), rng))
