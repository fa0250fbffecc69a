"""Each measure, defined once. The same line serves one step, a block of steps, and a table's rows."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from math import nan
from typing import Any, NamedTuple

import numpy as np

from dcfsim.core import Bools, ChannelTally, Floats, Ints, Measurement, Tally
from dcfsim_trees import satisfied

Value = Any  # a number, or an array with one for each row
Add = Callable[[Any], Value]  # adds up the last axis of an array
Definitions = Mapping[str, Callable[["Measures"], Value]]

DROPS = [
    Tally.RETRY_DROPS,
    Tally.QUEUE_DROPS,
    Tally.LIFETIME_DROPS,
    Tally.DEPARTURE_DROPS,
    Tally.NO_LINK_DROPS,
]
FRAME_SPREAD = 4  # a served flow's A-MPDU is seldom more than this many times its mean


class Queues(NamedTuple):
    """By flow."""

    loaded: Bools  # it has a load, and so is not saturated
    frame_packets: Ints  # the most in one frame
    timed: Bools | None = None  # it has a deadline of its own; None if no flow has


class Breakdown(NamedTuple):
    """How a measurement adds up to the rows of one table."""

    definitions: Definitions
    queues: Queues
    add_flows: Add
    add_networks: Add = np.asarray
    add_stations: Add = np.asarray
    stations: "Breakdown | None" = None  # the stations that fairness is among
    networks_per_row: int = 1


class Measures(Mapping[str, Value]):
    """A table's columns by name, each worked out when it is asked for.

    `active_share` is by station: for how much of the time it took part. A mask will do.
    """

    def __init__(self, breakdown: Breakdown, measurement: Measurement, active_share: Value = 1.0) -> None:
        self.breakdown, self.measurement, self.active_share = breakdown, measurement, active_share
        self.add, self.loaded = breakdown.add_flows, breakdown.queues.loaded
        self.duration_ns = measurement.duration_ns

    def __getitem__(self, name: str) -> Value:
        return self.breakdown.definitions[name](self)

    def __iter__(self) -> Iterator[str]:
        return iter(self.breakdown.definitions)

    def __len__(self) -> int:
        return len(self.breakdown.definitions)

    def as_dict(self) -> dict[str, Value]:
        return {name: definition(self) for name, definition in self.breakdown.definitions.items()}

    @cached_property
    def total(self) -> Value:
        """By `Tally`."""
        return _unpacked(self.add(self.measurement.flows))

    @cached_property
    def channel(self) -> Value:
        """By `ChannelTally`."""
        return _unpacked(self.breakdown.add_networks(self.measurement.networks))

    @property
    def channel_ns(self) -> Value:
        """The time that airtime is a share of: each network has its own."""
        return self.duration_ns * self.breakdown.networks_per_row

    @cached_property
    def stations(self) -> "Measures":
        assert self.breakdown.stations is not None
        return Measures(self.breakdown.stations, self.measurement)

    @cached_property
    def saturated(self) -> Value:
        return self.add(~self.loaded) > 0

    @cached_property
    def served_and_due_bits(self) -> tuple[Value, Value]:
        """Of the flows that have a load."""
        flows = self.measurement.flows
        bits, packets = flows[Tally.DELIVERED_BITS] * self.loaded, flows[Tally.DELIVERED]
        packet_bits = ratio(flows[Tally.OFFERED_BITS] + bits, flows[Tally.OFFERED] + packets, 0.0)
        due = due_packets(flows, self.breakdown.queues.frame_packets)
        owed_bits = (due - packets) * packet_bits * self.loaded
        return self.add(bits), self.add(bits + owed_bits)

    @cached_property
    def kept_up(self) -> Value:
        """Whether the loads are served in sum, and every flow that has a deadline meets it."""
        served = satisfied(*self.served_and_due_bits)
        if (timed := self.breakdown.queues.timed) is None:
            return served
        on_time, late = self.measurement.flows[Tally.ON_TIME], self.measurement.flows[Tally.LATE]
        return served & (self.add(timed & ~satisfied(on_time, on_time + late)) == 0)

    def among(self, flows: Bools, tally: Tally) -> Value:
        return self.add(self.measurement.flows[tally] * flows)

    def mbps(self, bits: Value) -> Value:
        return bits * (1e3 / self.duration_ns)


def due_packets(flows: Floats, frame_packets: Value = 1) -> Floats:
    """By flow, what should have been delivered. `frame_packets` is the most that one frame holds.

    The next frame's packets at the end are not late yet, and those at the start were due now. Any longer
    backlog counts as undelivered. So that a starved flow is not excused a whole A-MPDU, the next frame is
    taken to hold at most a few times what the flow's frames have held, and a fraction of what it delivered.
    """
    offered, delivered, queued = flows[Tally.OFFERED], flows[Tally.DELIVERED], flows[Tally.QUEUED]
    queued_before = queued + delivered + _dropped(flows) - offered
    mean_frame = ratio(delivered, flows[Tally.SUCCEEDED], 0.0)
    in_flight = np.minimum(FRAME_SPREAD * mean_frame, delivered / FRAME_SPREAD).clip(1, frame_packets)
    due_before = np.fmin(queued_before.clip(0), in_flight)  # the model may leave a saturated flow's drops NaN
    return np.asarray(offered + due_before - np.minimum(queued, in_flight))


def ratio(part: Value, whole: Value, otherwise: float = nan) -> Value:
    if isinstance(whole, float):
        return otherwise if whole <= 0 else part / whole
    return np.divide(part, whole, out=np.full(np.shape(part), otherwise), where=np.logical_not(whole <= 0))


def _unpacked(tallies: Floats) -> Value:
    """For a single row, Python's own floats are several times as fast."""
    return tallies.tolist() if tallies.ndim == 1 else tallies


def _at_most_1(value: Value) -> Value:
    return min(value, 1.0) if isinstance(value, float) else np.minimum(value, 1)


def _dropped(tallies: Value) -> Value:
    return sum(tallies[tally] for tally in DROPS)


def _demand_mbps(m: Measures, bits: Value) -> Value:
    """A saturated flow asks for no particular amount, so it has no sum with others either."""
    return m.mbps(bits) + np.where(m.saturated, nan, 0)[()]


def _mean_ms(m: Measures, *times: Tally) -> Value:
    """Over the packets that came from a queue: a saturated flow's have no time of arrival."""
    total_ns = sum(m.among(m.loaded, tally) for tally in times)
    return ratio(total_ns, m.among(m.loaded, Tally.DELIVERED)) / 1e6


def _jain(m: Measures, shares: Floats, counted: Value) -> Value:
    """Jain's index: 1 if all who are counted have the same share, and 1/n if one of n has it all."""
    add = m.breakdown.add_stations
    return _at_most_1(ratio(add(shares) ** 2, add(counted) * add(shares * shares)))


def _jain_fairness(m: Measures) -> Value:
    counted = m.stations.add(np.ones(len(m.loaded))) * m.active_share > 0
    bits = m.stations.add(m.measurement.flows[Tally.DELIVERED_BITS]) * counted
    # A station that was there for half of the time is not owed half of the throughput.
    return _jain(m, bits / np.where(counted, m.active_share, 1), counted)


def _demand_fairness(m: Measures) -> Value:
    served_bits, due_bits = m.stations.served_and_due_bits
    return _jain(m, _at_most_1(ratio(served_bits, due_bits, 0.0)), due_bits > 0)


def on_time_share(timed: Bools) -> Callable[[Measures], Value]:
    def share(m: Measures) -> Value:
        on_time = m.among(timed, Tally.ON_TIME)
        return ratio(on_time, on_time + m.among(timed, Tally.LATE))

    return share


def _count(tally: Tally) -> Callable[[Measures], Value]:
    return lambda m: m.total[tally]


def _channel_count(tally: ChannelTally) -> Callable[[Measures], Value]:
    return lambda m: m.channel[tally]


def airtime_share(tally: ChannelTally) -> Callable[[Measures], Value]:
    return lambda m: m.channel[tally] / m.channel_ns


def throughput_among(flows: Bools) -> Callable[[Measures], Value]:
    return lambda m: m.mbps(m.among(flows, Tally.DELIVERED_BITS))


_BUSY = ChannelTally.SUCCESS_NS, ChannelTally.COLLISION_NS, ChannelTally.ERROR_NS

OF_FLOWS: Definitions = {
    "throughput_mbps": lambda m: m.mbps(m.total[Tally.DELIVERED_BITS]),
    "offered_mbps": lambda m: _demand_mbps(m, m.total[Tally.OFFERED_BITS]),
    "due_mbps": lambda m: _demand_mbps(m, m.served_and_due_bits[1]),
    "served_share": lambda m: _at_most_1(ratio(*m.served_and_due_bits)),
    "satisfied": lambda m: m.kept_up & np.logical_not(m.saturated),
    "drop_rate": lambda m: ratio(_dropped(m.total), _dropped(m.total) + m.total[Tally.DELIVERED], 0.0),
    "collision_probability": lambda m: ratio(m.total[Tally.FAILED], m["attempts"], 0.0),
    "mean_delay_ms": lambda m: _mean_ms(m, Tally.ACCESS_NS, Tally.QUEUEING_NS),
    "mean_queueing_delay_ms": lambda m: _mean_ms(m, Tally.QUEUEING_NS),
    "mean_access_delay_ms": lambda m: ratio(m.total[Tally.ACCESS_NS], m.total[Tally.DELIVERED]) / 1e6,
    "packets_per_frame": lambda m: ratio(m.total[Tally.SENT], m["attempts"] - m.total[Tally.REQUESTS]),
    "mean_rate_mbps": lambda m: ratio(m.total[Tally.RATE_MBPS], m["attempts"] - m.total[Tally.REQUESTS]),
    "attempts": lambda m: m.total[Tally.SUCCEEDED] + m.total[Tally.FAILED],
    "successes": _count(Tally.SUCCEEDED),
    "offered_packets": _count(Tally.OFFERED),
    "delivered_packets": _count(Tally.DELIVERED),
    "retry_drops": _count(Tally.RETRY_DROPS),
    "queue_drops": _count(Tally.QUEUE_DROPS),
    "lifetime_drops": _count(Tally.LIFETIME_DROPS),
    "departure_drops": _count(Tally.DEPARTURE_DROPS),
    "no_link_drops": _count(Tally.NO_LINK_DROPS),
    "queued_packets": _count(Tally.QUEUED),
}
OF_ONE_STATION: Definitions = {"airtime_share": lambda m: m.total[Tally.AIRTIME_NS] / m.duration_ns}
OF_WIDE: Definitions = {
    "mean_width_mhz": lambda m: ratio(m.total[Tally.WIDTH_MHZ], m["attempts"] - m.total[Tally.REQUESTS]),
}
OF_TCP: Definitions = {
    "mean_rtt_ms": lambda m: ratio(m.total[Tally.RTT_NS], m.total[Tally.RTT_SAMPLES]) / 1e6,
    "tcp_timeouts": _count(Tally.TCP_TIMEOUTS),
}
OF_STATIONS: Definitions = {
    "unsatisfied_stations": lambda m: m.breakdown.add_stations(~m.stations.kept_up),
    "demand_fairness": _demand_fairness,
    "jain_fairness": _jain_fairness,
}
OF_CHANNEL: Definitions = {
    "success_share": airtime_share(ChannelTally.SUCCESS_NS),
    "collision_share": airtime_share(ChannelTally.COLLISION_NS),
    "error_share": airtime_share(ChannelTally.ERROR_NS),
    "idle_share": lambda m: (m.channel_ns - sum(m.channel[busy] for busy in _BUSY)) / m.channel_ns,
    "idle_slots": _channel_count(ChannelTally.IDLE_SLOTS),
    "collisions": _channel_count(ChannelTally.COLLISIONS),
    "frame_errors": _channel_count(ChannelTally.FRAME_ERRORS),
    "hidden_losses": _channel_count(ChannelTally.HIDDEN_LOSSES),
}
# What the definitions above come to when every flow is saturated. It spares the lecture's case their cost.
WHEN_SATURATED: Definitions = {
    **dict.fromkeys(("offered_mbps", "due_mbps", "served_share", "demand_fairness"), lambda _: nan),
    **dict.fromkeys(("mean_delay_ms", "mean_queueing_delay_ms"), lambda _: nan),
    "satisfied": lambda _: False,
    "unsatisfied_stations": lambda _: 0.0,
}
# The packet engine counts these, and so gives whole numbers. The model gives their means.
COUNTS = frozenset(
    {"attempts", "successes", "collisions", "frame_errors", "hidden_losses", "idle_slots", "tcp_timeouts"}
    | {name for name in OF_FLOWS if name.endswith(("_packets", "_drops"))}
)
