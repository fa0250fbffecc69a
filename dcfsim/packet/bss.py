"""One network's nodes, queues and traffic, and how windows, rates and stations change between steps."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, repeat
from math import ceil, isnan
from typing import NamedTuple, cast

import numpy as np

from dcfsim.core import BssConfig, Category, Ints, Topology, Window
from dcfsim.mac.access import Access
from dcfsim.mac.attempts import AttemptLog
from dcfsim.mac.edcaf import Edcaf, Node
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.mac.link import Link, LinkKind
from dcfsim.mac.queue import Queue, TraceQueue
from dcfsim.mac.recorder import Recorder
from dcfsim.mac.scheduler import SCHEDULERS
from dcfsim.packet.draws import Draws
from dcfsim.packet.medium import Medium
from dcfsim.packet.script import Script
from dcfsim.packet.traffic import Arrivals, Replay, Source, source_of
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.flows import Flow, Flows
from dcfsim.scenario.group import Group
from dcfsim.scenario.playback import playbacks
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator
from dcfsim.world.gains import EQUAL_POWER_DBM


class Run(NamedTuple):
    """What all networks of a run share."""

    scenario: Scenario
    seed: int
    flows: Flows
    nodes: list[Node]
    access: dict[Category, Access]  # of the categories in use
    links: list[LinkKind]  # by group
    draws: Draws
    script: Script
    recorder: Recorder
    log: AttemptLog | None


class Bss:
    """An attempt that is under way when something changes is finished as it was begun."""

    medium: Medium  # set by the engine

    def __init__(
        self, run: Run, number: int, groups: dict[int, range], kinds: list[tuple[Flow, int]]
    ) -> None:
        """`groups` has each group's stations, and `kinds` each kind of flow with the number of its first."""
        self._run, self._groups = run, groups
        self.number = number
        self.access_point = run.nodes[number - len(run.scenario.network_tables)]
        self.stations = np.array([*chain.from_iterable(groups.values())], np.int64)
        self.present: dict[Node, None] = {}  # the stations in range, as a set that keeps its order
        self.queues: dict[int, Queue] = {}  # by flow
        self.edcafs: dict[int, Edcaf] = {}  # by flow
        self._queues_of: dict[int, list[Queue]] = defaultdict(list)  # by station
        self.adapts = any(run.links[group].control for group in groups)  # some link has a rate control
        self._leaving: list[Node] = []  # gone, but for an attempt under way
        self._config: BssConfig | None = None
        self._topology: Topology | None = None
        self._windows: dict[Edcaf, Window] = {}
        self._scripted: dict[Edcaf, Iterator[int]] = {}
        self.arrivals = Arrivals(self._build(kinds), self.queues, self.edcafs)

    def configure(self, config: BssConfig, now_ns: int) -> None:
        old, self._config = self._config, config
        if old and self._topology and old.tx_power_dbm != config.tx_power_dbm:
            self._tune(self.stations, self._topology, now_ns)
        if old and (old.windows, old.station_windows) == (config.windows, config.station_windows):
            return
        changed = []
        own, nodes = dict(config.station_windows), self._run.nodes
        members = [*self._groups.values(), [self.access_point.index]]
        for window, indices in zip(config.windows, members, strict=True):
            counters = None
            for index in indices:
                for edcaf in nodes[index].edcafs:
                    wanted = own.get(index, window)
                    if edcaf.access.category is Category.BEST_EFFORT and self._windows.get(edcaf) != wanted:
                        counters = self._set_window(edcaf, wanted, None if own else counters)
                        changed.append(edcaf)
        if old is None:
            self._begin(self.access_point, now_ns)
        elif self._run.scenario.mac.on_window_change == "redraw":
            self._redraw(changed, now_ns)

    def update(self, topology: Topology, now_ns: int) -> None:
        old, self._topology = self._topology, topology
        stations, nodes = self.stations, self._run.nodes
        if old is None or (self.adapts and topology.rx_power_dbm is not old.rx_power_dbm):
            self._tune(stations, topology, now_ns)
        elif topology.rate_mbps is not old.rate_mbps:
            self._tune(stations[topology.rate_mbps[stations] != old.rate_mbps[stations]], topology, now_ns)
        if old is None or topology.present is not old.present:
            moved = topology.present if old is None else topology.present != old.present
            for index in stations[moved[stations]].tolist():
                for queue in self._queues_of[index]:
                    queue.present_ns = now_ns if topology.present[index] else NEVER_NS
        if old is None or topology.active is not old.active:
            active = topology.active[stations]
            was_active = np.zeros_like(active) if old is None else old.active[stations]
            self._leave([nodes[index] for index in stations[was_active & ~active].tolist()], now_ns)
            joining = stations[active & ~was_active]
            if old:
                self._tune(joining, topology, now_ns)
            self._join([nodes[index] for index in joining.tolist()], now_ns)

    def _build(self, kinds: list[tuple[Flow, int]]) -> list[Source]:
        run, scenario, sources = self._run, self._run.scenario, []
        by_sender: dict[tuple[Node, Category], list[Queue]] = defaultdict(list)
        groups: dict[Node, Group] = {}
        links: dict[tuple[Node, Node], Link] = {}
        rng = generator(run.seed, Stream.RATE_CONTROL, self.number)
        for kind, first in kinds:
            stations = self._groups[kind.group]
            losses = run.draws.losses(kind.frame_error_rate) if kind.frame_error_rate else None
            for flow, station in enumerate(stations, first):
                ends = run.nodes[station], self.access_point
                sender, receiver = reversed(ends) if kind.downlink else ends
                if (sender, receiver) not in links:
                    links[sender, receiver] = Link(run.links[kind.group], rng)
                queue = (TraceQueue if kind.trace else Queue)(
                    flow, kind, links[sender, receiver], receiver.index, run.recorder, losses
                )
                if flow in run.script.frame_errors:
                    queue.losses = chain(run.script.frame_errors[flow], losses or repeat(False))
                self.queues[flow] = queue
                self._queues_of[station].append(queue)
                by_sender[sender, kind.category].append(queue)
                groups[ends[0]] = scenario.stations[kind.group]
            if stations and not kind.saturated:
                sources.append(self._source(kind, np.arange(first, first + len(stations))))
        for (node, category), queues in by_sender.items():
            scheduler = SCHEDULERS[scenario.access_point.scheduler]() if len(queues) > 1 else None
            edcaf = Edcaf(node, run.access[category], queues, scheduler, run.recorder, run.log)
            node.edcafs.append(edcaf)
            self.edcafs |= dict.fromkeys((queue.flow for queue in queues), edcaf)
            if (node.index, category) in run.script.backoffs:
                self._scripted[edcaf] = iter(run.script.backoffs[node.index, category])
            if category is not Category.BEST_EFFORT:  # which alone an agent sets
                window = scenario.edca_of(category).window
                self._set_window(edcaf, groups[node].window(window) if node in groups else window, None)
        return sources

    def _source(self, kind: Flow, flows: Ints) -> Source:
        run, scenario = self._run, self._run.scenario
        branch = () if kind.category is Category.BEST_EFFORT else (kind.category,)
        rng = generator(run.seed, Stream.ARRIVALS, kind.group, kind.downlink, *branch)
        if not kind.trace:
            return source_of(kind, flows, to_ns(scenario.warmup_s), rng, run.script.arrivals_ns)
        keeps_times = flows[0] in run.flows.keep_trace_times
        played = playbacks(kind.trace, len(flows), keeps_times, to_ns(scenario.duration_s), rng)
        for flow, playback in zip(flows.tolist(), played, strict=True):
            cast(TraceQueue, self.queues[flow]).coming_bytes = playback.sizes_bytes()
        return Replay(kind.trace, flows, played, to_ns(scenario.warmup_s))

    def _set_window(
        self, edcaf: Edcaf, window: Window, counters: list[Iterator[int]] | None
    ) -> list[Iterator[int]]:
        """`counters` are those of `window`, if they are at hand."""
        self._windows[edcaf] = window
        edcaf.counters = counters = counters or self._run.draws.counters(edcaf.access, window)
        if edcaf in self._scripted:
            edcaf.counters = [chain(self._scripted[edcaf], stage) for stage in counters]
        return counters

    def _tune(self, stations: Ints, topology: Topology, now_ns: int) -> None:
        """Give the links of these stations their rate and power, if they take part."""
        assert self._config
        for station in stations[topology.active[stations]].tolist():
            rate_mbps, rx_power_dbm = topology.rate_mbps.item(station), topology.rx_power_dbm.item(station)
            if isnan(rx_power_dbm):
                rx_power_dbm = EQUAL_POWER_DBM
            for queue in self._queues_of[station]:
                queue.link.tune(rate_mbps, self._config.tx_power_dbm, rx_power_dbm, now_ns)
                self.edcafs[queue.flow].retune()
                if not queue.link.adapts:
                    self._run.recorder.fixed_rates_mbps[queue.flow] = rate_mbps

    def _redraw(self, edcafs: list[Edcaf], now_ns: int) -> None:
        medium, senders, access_point = self.medium, self.medium.senders(), self.access_point
        waiting = [
            e for e in edcafs if (e.node in self.present or e.node is access_point) and e not in senders
        ]
        for edcaf, (counter, begin_ns) in zip(waiting, medium.remove(waiting), strict=True):
            idle_ns, slot_ns = max(now_ns - begin_ns, 0), edcaf.access.timing.slot_ns
            # An idle station whose counter has run out is waiting for nothing.
            if edcaf.has_packet or counter > idle_ns // slot_ns:
                slots_begun = ceil(idle_ns / slot_ns)
                counter = slots_begun + next(edcaf.counters[edcaf.failures])
            medium.add(edcaf, counter, begin_ns)

    def _join(self, stations: list[Node], now_ns: int) -> None:
        for station in stations:
            queues = self._queues_of[station.index]
            for queue in queues:
                queue.open_ns = now_ns
            if station in self.present:  # it is back before its last attempt has ended
                self._leaving.remove(station)
                continue
            self.present[station] = None
            woken = [
                self.edcafs[q.flow] for q in queues if q.saturated and self.edcafs[q.flow].serve(q, now_ns)
            ]
            self._begin(station, now_ns)
            for edcaf in woken:
                if edcaf.node is self.access_point:
                    self.medium.wake(edcaf, now_ns)

    def _begin(self, node: Node, now_ns: int) -> None:
        for edcaf in node.edcafs:
            edcaf.head_ns, edcaf.failures = now_ns, 0
            self.medium.join(edcaf, next(edcaf.counters[0]), now_ns)

    def _leave(self, stations: list[Node], now_ns: int) -> None:
        for station in stations:
            for queue in self._queues_of[station.index]:
                queue.open_ns = NEVER_NS
        self._leaving += stations
        if self._leaving:
            self.retire(now_ns)
        if self._leaving:
            self.medium.watchers.append(self.retire)

    def retire(self, now_ns: int) -> bool:
        """Take away the stations that have left and are in no attempt. Returns whether none remains."""
        medium, senders = self.medium, self.medium.senders()
        in_attempt = {index for sender in senders for index in (sender.node.index, sender.queue.receiver)}
        gone = [station for station in self._leaving if station.index not in in_attempt]
        self._leaving = [station for station in self._leaving if station.index in in_attempt]
        medium.remove([edcaf for station in gone for edcaf in station.edcafs])
        # The access point keeps its counters, though it may be left with nothing to send.
        waiting = [edcaf for edcaf in self.access_point.edcafs if edcaf not in senders]
        states = medium.remove(waiting)
        for station in gone:
            del self.present[station]
            for queue in self._queues_of[station.index]:
                edcaf = self.edcafs[queue.flow]
                edcaf.abandon(queue, now_ns, edcaf in senders)
                queue.link.forget()
        for edcaf, state in zip(waiting, states, strict=True):
            medium.add(edcaf, *state)
        return not self._leaving
