"""Who sends what to whom: the flows that a scenario's groups ask for."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dcfsim.core import Category, Ints
from dcfsim.scenario.group import Group
from dcfsim.scenario.trace import Trace, read_trace
from dcfsim.scenario.traffic import LOAD_KEYS, SATURATED, TRACE_KEYS, Traffic

DIRECTIONS = ("uplink", "downlink")
HEADER_BYTES = {"none": 0, "udp": 28, "tcp": 52}  # with IPv4's, and TCP's with timestamps
RTT_MS = 10.0
TCP_BUFFER_BYTES = 4_194_304  # Linux's
OPENING_PACKETS = 1000  # two traces are in step if they share an instant among so many first packets


class Flow(NamedTuple):
    """One kind of traffic, of which each station of a group has a flow of its own."""

    group: int
    category: Category
    downlink: bool
    payload_bytes: int  # of a trace, the largest
    frame_error_rate: float
    load_mbps: float  # of each station: SATURATED; of a schedule the highest; of a trace the mean
    arrivals: str  # "saturated", "poisson", "constant", "on-off" or "trace"
    on_s: float | None
    off_s: float | None
    queue_packets: int
    schedule: tuple[tuple[float, float], ...]  # (at_s, Mb/s), if the load follows one
    trace: Trace | None
    transport: str
    rtt_ms: float
    tcp_buffer_bytes: int
    deadline_ms: float | None  # a saturated flow has none, as its packets have no time of arrival

    @property
    def saturated(self) -> bool:
        return self.load_mbps == SATURATED

    @property
    def is_tcp(self) -> bool:
        return self.transport == "tcp"

    @property
    def header_bytes(self) -> int:
        return HEADER_BYTES[self.transport]

    @property
    def packet_bytes(self) -> int:
        """What the MAC is given."""
        return self.payload_bytes + self.header_bytes

    def opposite(self) -> "Flow":
        """The way that TCP's ACKs take."""
        return self._replace(downlink=not self.downlink)

    @property
    def on_share(self) -> float:
        """The share of time in which packets come. A load is the mean over on and off periods."""
        return self.on_s / (self.on_s + self.off_s) if self.on_s and self.off_s else 1.0

    @property
    def packets_per_s(self) -> float:
        """At each station, at `load_mbps`; of a trace, in its busiest second."""
        return self.trace.peak_per_s if self.trace else self.load_mbps * 1e6 / (8 * self.payload_bytes)


def flows_of(group: Group, number: int, queue_packets: int, duration_s: float) -> Iterator[Flow]:
    """The flows of the group with this number. `queue_packets` is the default."""
    for table in group.flow_tables:
        shape = group if table.traffic is None else table
        for downlink in (False, True):
            source = table if table is group or table.sets(downlink) else group
            load_mbps, schedule = getattr(source, LOAD_KEYS[downlink]), source.schedule_of(downlink)
            arrivals: str = "saturated" if load_mbps == SATURATED else shape.traffic or "poisson"
            trace = None
            payload_bytes = table.payload_bytes or group.payload_bytes
            if schedule:
                load_mbps = max(mbps for _, mbps in schedule)
            elif (keys := getattr(source, TRACE_KEYS[downlink])) is not None:
                trace, arrivals = read_trace(keys, downlink, duration_s), "trace"
                payload_bytes, load_mbps = trace.largest_bytes, trace.mean_mbps
            if not load_mbps:
                continue
            is_on_off = arrivals == "on-off"
            yield Flow(
                number,
                group.category_of(table),
                downlink,
                payload_bytes,
                group.frame_error_rate if table.frame_error_rate is None else table.frame_error_rate,
                load_mbps,
                arrivals,
                (table.on_s or group.on_s) if is_on_off else None,
                (table.off_s or group.off_s) if is_on_off else None,
                table.queue_packets or group.queue_packets or queue_packets,
                schedule,
                trace,
                table.transport or group.transport or "none",
                next(ms for ms in (table.rtt_ms, group.rtt_ms, RTT_MS) if ms is not None),
                table.tcp_buffer_bytes or group.tcp_buffer_bytes or TCP_BUFFER_BYTES,
                None if load_mbps == SATURATED else table.deadline_ms or group.deadline_ms,
            )


def check_traffic(group: Group, flows: Sequence[Flow]) -> None:
    """Refuses traffic keys that contradict each other, or that would have no effect."""
    for table in (group, *(group.flows or ())):
        if table.traffic != "on-off" and (table.traffic or group.traffic != "on-off"):
            table.refuse("on_s", "off_s", without='traffic = "on-off"')
        if table.traffic not in (None, "poisson", "saturated") and _is_unshaped(table, flows):
            table.refuse("traffic", without="load_mbps")
        own = [flow for flow in flows if table is group or flow.category is group.category_of(table)]
        if own and all(flow.saturated for flow in own):
            table.refuse("deadline_ms", without="a load in Mb/s")
        if not (group.has_tcp if table is group else (table.transport or group.transport) == "tcp"):
            table.refuse("rtt_ms", "tcp_buffer_bytes", without='transport = "tcp"')
    taken = set()
    for flow in flows:
        if flow.arrivals == "saturated" and not flow.saturated:
            raise ValueError('traffic = "saturated" takes no load_mbps or downlink_mbps in Mb/s')
        if flow.arrivals == "on-off" and not (flow.on_s and flow.off_s):
            raise ValueError('traffic = "on-off" needs on_s and off_s, the mean lengths of its periods')
        if flow.is_tcp and not flow.saturated:
            raise ValueError(
                'transport = "tcp" is a bulk transfer: load_mbps and downlink_mbps are "saturated" or 0. '
                'Give other traffic a flow of its own, with transport = "udp"'
            )
        is_beside_tcp = any(other.is_tcp and other.category is flow.category for other in flows)
        if flow.saturated and not flow.is_tcp and is_beside_tcp:
            raise ValueError(
                f"a saturated {DIRECTIONS[flow.downlink]} without TCP leaves no room for TCP's ACKs. "
                "Give it a load in Mb/s, or another access_category"
            )
        if (kind := (flow.category.key, DIRECTIONS[flow.downlink])) in taken:
            raise ValueError(
                f"two flows have {' '.join(kind)} traffic, and so would share one queue. Make them one, "
                "or give one of them another access_category or load_mbps = 0"
            )
        taken.add(kind)


def _is_unshaped(table: Traffic, flows: Sequence[Flow]) -> bool:
    """Whether there is traffic, and none of it comes as `table.traffic` says. A load may be swept to 0."""
    return bool(flows) and table.load_mbps != 0 and all(flow.arrivals != table.traffic for flow in flows)


class Flows:
    """Every station's flows, numbered as in a `Measurement`: by kind, and within a kind by station.

    The uplinks come first. Each array has one entry per flow.
    """

    def __init__(self, kinds: Sequence[Flow], counts: Sequence[int], networks: Sequence[int]) -> None:
        """`counts` and `networks` are by group: its number of stations, and the number of its network."""
        self.kinds = tuple(kinds)
        self.sizes = [counts[kind.group] for kind in kinds]
        self.kind = self.spread(range(len(kinds)), np.int64)
        self.group = self.spread([kind.group for kind in kinds], np.int64)
        self.network = self.spread([networks[kind.group] for kind in kinds], np.int64)
        self.category = self.spread([kind.category for kind in kinds], np.int64)
        self.downlink = self.spread([kind.downlink for kind in kinds], bool)
        self.saturated = self.spread([kind.saturated for kind in kinds], bool)
        self.packet_bits = self.spread([8 * kind.payload_bytes for kind in kinds], float)

        first_station = list(accumulate(counts, initial=0))
        rank = np.arange(len(self)) - self.kind.searchsorted(self.kind)
        self.station: Ints = self.spread([first_station[kind.group] for kind in kinds], np.int64) + rank
        access_point = sum(counts) + self.network  # as a node
        self.sender: Ints = np.where(self.downlink, access_point, self.station)
        self.receiver: Ints = np.where(self.downlink, self.station, access_point)

    def __len__(self) -> int:
        return sum(self.sizes)

    def spread(self, by_kind: Sequence[Any], dtype: Any) -> NDArray[Any]:
        """One value per kind, as one per flow."""
        return np.array(by_kind, dtype).repeat(self.sizes)

    @cached_property
    def keep_trace_times(self) -> set[int]:
        """The flows that play a trace at its own times. All others that play one have a random phase.

        That is the first of each kind, unless it would be in step with an earlier one.
        """
        flows: set[int] = set()
        taken_ns: set[int] = set()
        for kind, first, size in zip(self.kinds, accumulate(self.sizes, initial=0), self.sizes, strict=False):
            if kind.trace and size:
                opening_ns = kind.trace.times_ns[:OPENING_PACKETS].tolist()
                if taken_ns.isdisjoint(opening_ns):
                    flows.add(first)
                    taken_ns.update(opening_ns)
        return flows
