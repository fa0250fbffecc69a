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
from dcfsim.mac.packet_queue import PacketQueue
from dcfsim.mac.queue import Framing, Queue
from dcfsim.mac.recorder import Recorder
from dcfsim.mac.scheduler import SCHEDULERS
from dcfsim.packet.draws import Draws
from dcfsim.packet.medium import Medium
from dcfsim.packet.script import Script
from dcfsim.packet.tcp.arrivals import TcpArrivals
from dcfsim.packet.tcp.connection import Connection
from dcfsim.packet.traffic import Arrivals, Replay, Source, source_of
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.flows import Flow, Flows
from dcfsim.scenario.playback import playbacks
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator
from dcfsim.world.gains import EQUAL_POWER_DBM

# Who sends, in which category, to whom.
Route = tuple[Node, Category, Node]


class Run(NamedTuple):
    """What all networks of a run share."""

    scenario: Scenario
    seed: int
    flows: Flows
    nodes: list[Node]
    access: dict[tuple[Category, bool], Access]  # of the categories in use: by stations, or in the downlink
    links: list[LinkKind]  # by group
    draws: Draws
    script: Script
    recorder: Recorder
    log: AttemptLog | None

    @property
    def clocks(self) -> dict[int, Access]:
        """The settings that differ, by the number of their clock."""
        return {access.clock: access for access in self.access.values()}

    @property
    def observed_clock(self) -> int:
        """The one by which an access point counts idle slots: best effort's, if that is in use."""
        best_effort = self.access.get((Category.BEST_EFFORT, True)) or self.access.get(
            (Category.BEST_EFFORT, False)
        )
        return (best_effort or next(iter(self.access.values()))).clock


class Bss:
    """An attempt that is under way when something changes is finished as it was begun."""

    medium: Medium  # set by the engine

    def __init__(
        self, run: Run, number: int, groups: dict[int, range], kinds: list[tuple[Flow, int]]
    ) -> None:
        """`groups` has each group's stations, and `kinds` each kind of flow with the number of its first."""
        self._run, self.groups = run, groups
        self.number = number
        self.access_point = run.nodes[number - len(run.scenario.network_tables)]
        self.stations = np.array([*chain.from_iterable(groups.values())], np.int64)
        self.present: dict[Node, None] = {}  # the stations in range, as a set that keeps its order
        self.loaded: dict[int, Queue] = {}  # by flow, of those that are not saturated
        self.edcafs: dict[Queue, Edcaf] = {}
        self.connections: dict[int, list[Connection]] = {}  # by station
        self._queues_of: dict[int, list[Queue]] = defaultdict(list)  # by station
        self.adapts = any(run.links[group].control for group in groups)  # some link has a rate control
        self._leaving: list[Node] = []  # gone, but for an attempt under way
        self._config: BssConfig | None = None
        self._must_tune = False
        dsss = [own for group, own in groups.items() if run.scenario.stations[group].standard == "802.11b"]
        self._dsss_stations, self._protects = [*chain.from_iterable(dsss)], False
        self._topology: Topology | None = None
        self._windows: dict[Edcaf, Window] = {}
        self._scripted: dict[Edcaf, Iterator[int]] = {}
        queues = self._build_queues(kinds)
        self._build_edcafs(queues)
        # Whether packets can expire so that a sender has none left when its counter does.
        self.may_run_empty = run.scenario.lifetime_ms > 0 and not all(
            queue.saturated for queue in self.edcafs
        )
        sources = [
            self._source(kind, first) for kind, first in kinds if groups[kind.group] and not kind.saturated
        ]
        self.arrivals: Arrivals | TcpArrivals = Arrivals(sources, self.loaded, self.edcafs)
        if tcp := [kind for kind, _ in kinds if kind.is_tcp]:
            self.arrivals = TcpArrivals(self.arrivals, self.edcafs)
            self._connect(tcp, queues, self.arrivals)

    def configure(self, config: BssConfig, now_ns: int) -> None:
        old, self._config = self._config, config
        if old and old.tx_power_dbm != config.tx_power_dbm:  # the world follows with a new topology
            self._must_tune = True
        if old and (old.windows, old.station_windows) == (config.windows, config.station_windows):
            return
        changed = []
        own, nodes = dict(config.station_windows), self._run.nodes
        members = [*self.groups.values(), [self.access_point.index]]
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
        if self._dsss_stations and topology.present[self._dsss_stations].any() != self._protects:
            self._protects, self._must_tune = not self._protects, True
        has_moved = old and self.adapts and topology.rx_power_dbm is not old.rx_power_dbm
        if old is None or has_moved or self._must_tune or topology.width_mhz is not old.width_mhz:
            self._must_tune = False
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

    def _route(self, kind: Flow, station: int) -> Route:
        if kind.downlink:
            return self.access_point, kind.category, self._run.nodes[station]
        return self._run.nodes[station], kind.category, self.access_point

    def _build_queues(self, kinds: list[tuple[Flow, int]]) -> dict[Route, Queue]:
        """TCP's ACKs use the queue of the opposite direction. If no flow has that, it counts as TCP's."""
        run, rng = self._run, generator(self._run.seed, Stream.RATE_CONTROL, self.number)
        of_acks = [(kind.opposite(), first) for kind, first in kinds if kind.is_tcp]
        under_tcp = {(kind.group, kind.category) for kind, _ in of_acks}
        queues: dict[Route, Queue] = {}
        links: dict[tuple[Node, Node], Link] = {}
        for kind, first in kinds + of_acks:
            queue_class = PacketQueue if kind.trace or (kind.group, kind.category) in under_tcp else Queue
            losses = run.draws.losses(kind.frame_error_rate) if kind.frame_error_rate else None
            framing = Framing.of(run.scenario, kind)
            for flow, station in enumerate(self.groups[kind.group], first):
                route = sender, _, receiver = self._route(kind, station)
                if route in queues:
                    continue
                if (sender, receiver) not in links:
                    links[sender, receiver] = Link(run.links[kind.group], rng)
                queue = queue_class(
                    flow, kind, framing, links[sender, receiver], receiver.index, run.recorder, losses
                )
                if flow in run.script.frame_errors and kind.downlink == run.flows.downlink[flow]:
                    queue.losses = chain(run.script.frame_errors[flow], losses or repeat(False))
                queues[route] = queue
                self._queues_of[station].append(queue)
                if not kind.saturated:
                    self.loaded[flow] = queue
        return queues

    def _build_edcafs(self, queues: dict[Route, Queue]) -> None:
        run, scenario = self._run, self._run.scenario
        by_sender: dict[tuple[Node, Category], list[Queue]] = defaultdict(list)
        for (sender, category, _), queue in queues.items():
            by_sender[sender, category].append(queue)
        for (node, category), own in by_sender.items():
            scheduler = SCHEDULERS[scenario.access_point.scheduler]() if len(own) > 1 else None
            edcaf = Edcaf(
                node, run.access[category, node is self.access_point], own, scheduler, run.recorder, run.log
            )
            node.edcafs.append(edcaf)
            self.edcafs |= dict.fromkeys(own, edcaf)
            if (node.index, category) in run.script.backoffs:
                self._scripted[edcaf] = iter(run.script.backoffs[node.index, category])
            if category is not Category.BEST_EFFORT:  # which alone an agent sets
                window = scenario.edca_of(category, node is self.access_point).window
                if node is not self.access_point:
                    window = scenario.stations[run.flows.group[own[0].flow]].window(window)
                self._set_window(edcaf, window, None)

    def _connect(self, kinds: list[Flow], queues: dict[Route, Queue], arrivals: TcpArrivals) -> None:
        for kind in kinds:
            for station in self.groups[kind.group]:
                data, acks = (
                    cast(PacketQueue, queues[self._route(way, station)]) for way in (kind, kind.opposite())
                )
                data.is_mixed = acks.is_mixed = acks.flow != data.flow
                connection = Connection(kind, data, acks, arrivals, self._run.recorder)
                self.connections.setdefault(station, []).append(connection)

    def _source(self, kind: Flow, first: int) -> Source:
        run, scenario = self._run, self._run.scenario
        flows = first + np.arange(len(self.groups[kind.group]))
        branch = () if kind.category is Category.BEST_EFFORT else (kind.category,)
        rng = generator(run.seed, Stream.ARRIVALS, kind.group, kind.downlink, *branch)
        if not kind.trace:
            return source_of(kind, flows, to_ns(scenario.warmup_s), rng, run.script.arrivals_ns)
        keeps_times = flows[0] in run.flows.keep_trace_times
        played = playbacks(kind.trace, len(flows), keeps_times, to_ns(scenario.duration_s), rng)
        for flow, playback in zip(flows.tolist(), played, strict=True):
            cast(PacketQueue, self.loaded[flow]).coming_bytes = playback.sizes_bytes()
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
        config = self._config
        assert config
        weaker_dbm = min(config.tx_power_dbm, config.station_power_dbm)
        for station in stations[topology.active[stations]].tolist():
            rate_mbps, width_mhz = topology.rate_mbps.item(station), topology.width_mhz.item(station)
            gain_db = topology.rx_power_dbm.item(station) - weaker_dbm
            for queue in self._queues_of[station]:
                tx_power_dbm = config.tx_power_dbm if queue.receiver == station else config.station_power_dbm
                rx_power_dbm = EQUAL_POWER_DBM if isnan(gain_db) else tx_power_dbm + gain_db
                queue.link.tune(rate_mbps, width_mhz, tx_power_dbm, rx_power_dbm, self._protects, now_ns)
                self.edcafs[queue].follow_link(queue)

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
            woken = [self.edcafs[q] for q in queues if q.saturated and self.edcafs[q].serve(q, now_ns)]
            self._begin(station, now_ns)
            for connection in self.connections.get(station.index, ()):
                connection.open(now_ns)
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
                edcaf = self.edcafs[queue]
                edcaf.abandon(queue, now_ns, edcaf in senders)
                queue.link.forget()
            for connection in self.connections.get(station.index, ()):
                connection.close()
        if isinstance(self.arrivals, TcpArrivals):
            self.arrivals.cancel({queue for station in gone for queue in self._queues_of[station.index]})
        for edcaf, state in zip(waiting, states, strict=True):
            medium.add(edcaf, *state)
        return not self._leaving
