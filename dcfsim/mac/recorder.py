"""What happened during a step, noted as cheaply as possible and counted at its end."""

from array import array
from struct import pack

import numpy as np

from dcfsim.core import NO_DELAYS, Delays, Floats, Ints, Tally, join_delays
from dcfsim.phy.modes import Mode
from dcfsim.scenario.flows import Flows

# As plain ints, which index an array several times as fast as an enum's members do.
_DELIVERED, _SUCCEEDED, _ACCESS_NS, _QUEUEING_NS = map(
    int, (Tally.DELIVERED, Tally.SUCCEEDED, Tally.ACCESS_NS, Tally.QUEUEING_NS)
)
# Each event of these kinds implies its flow's usual amounts of the next. Those of packets come first.
_EVENTS = np.array([Tally.OFFERED, Tally.DELIVERED, Tally.SUCCEEDED, Tally.FAILED, Tally.REQUESTS])
_IMPLIED = np.array(
    [Tally.OFFERED_BITS, Tally.DELIVERED_BITS, Tally.SENT, Tally.RATE_MBPS, Tally.WIDTH_MHZ, Tally.AIRTIME_NS]
)
_NO_ARRIVAL = np.array([-1])  # in place of a saturated flow's queueing delay


def _drain(values: list[int]) -> Ints:
    # Three times as fast as np.array, which inspects every item.
    drained = np.frombuffer(pack(f"{len(values)}q", *values), np.int64)
    values.clear()
    return drained


class Recorder:
    """Only events are noted, so a step costs next to nothing for a silent station."""

    def __init__(self, flows: Flows, aggregates: bool, deadline_ns: Ints | None) -> None:
        self.aggregates = aggregates
        self._deadline_ns = deadline_ns  # by flow
        self._flow_count = len(flows)
        self._shape = len(Tally), len(flows)
        self._has_queue = ~flows.saturated
        self._usual = np.zeros((len(_EVENTS), len(_IMPLIED), len(flows)))
        self.events: list[int] = []  # cells that grow by one
        self.sums = array("d", [0]) * (len(Tally) * len(flows))  # by cell, what grows by other amounts
        self._sums = np.frombuffer(self.sums).reshape(self._shape)  # shares its memory
        # For each attempt that delivers:
        self.delivered: list[int] = []  # its flow
        self.access_ns: list[int] = []
        self.packets: list[int] = []  # how many; only where there is aggregation
        self.delay_ns: list[int] = []  # one for each of them, if they came from a queue
        self._early: tuple[Floats, Delays] | None = None

    def cell(self, tally: Tally, flow: int) -> int:
        return tally * self._flow_count + flow

    def expect_packets(self, flow: int, bits: int) -> None:
        """Of this size. Only what differs from the usual need be added to `sums`."""
        self._usual[0, 0, flow] = self._usual[1, 1, flow] = bits

    def expect_attempts(self, flow: int, mode: Mode, answered_ns: int, unanswered_ns: int) -> None:
        """Of one MPDU, in this mode and with this airtime."""
        self._usual[2:, 2:, flow] = (
            (1, mode.rate_mbps, mode.width_mhz, answered_ns),
            (1, mode.rate_mbps, mode.width_mhz, unanswered_ns),
            (-1, -mode.rate_mbps, -mode.width_mhz, 0),  # a BlockAckReq is one of those two, without DATA
        )

    def count_early(self) -> None:
        """Attempts have been finished ahead of a step in which the usual one may change."""
        self._early = self.count()

    def count(self) -> tuple[Floats, Delays]:
        """All since the last call, but for the levels."""
        tallies = self._sums.copy()
        self._sums.fill(0)
        if self.events:
            tallies += np.bincount(_drain(self.events), minlength=tallies.size).reshape(self._shape)
        delays = self._count_deliveries(tallies) if self.delivered else NO_DELAYS
        tallies[_IMPLIED] += np.einsum("ef,eif->if", tallies.take(_EVENTS, 0), self._usual)
        if self._early:
            (early_tallies, early_delays), self._early = self._early, None
            return early_tallies + tallies, join_delays([early_delays, delays])
        return tallies, delays

    def _count_deliveries(self, tallies: Floats) -> Delays:
        count = self._flow_count
        flow, access_ns = _drain(self.delivered), _drain(self.access_ns)
        tallies[_DELIVERED] = np.bincount(flow, minlength=count)
        tallies[_SUCCEEDED] += tallies[_DELIVERED]
        packets = None
        if self.aggregates:
            packets = _drain(self.packets)
            tallies[_DELIVERED] = np.bincount(flow, packets, count)
        if self.delay_ns:
            delays = self._with_queueing(flow, access_ns, packets, tallies)
        else:
            delays = Delays(flow, access_ns, _NO_ARRIVAL.repeat(len(flow)), packets)
        weights = delays.access_ns if delays.packets is None else delays.access_ns * delays.packets
        tallies[_ACCESS_NS] = np.bincount(delays.flow, weights, count)
        return delays

    def _with_queueing(self, flow: Ints, access_ns: Ints, packets: Ints | None, tallies: Floats) -> Delays:
        """A packet that joined an A-MPDU while its sender was already contending did not queue at all."""
        if packets is not None:
            entries = np.where(self._has_queue[flow], packets, 1)
            flow, access_ns, packets = (
                each.repeat(entries) for each in (flow, access_ns, packets // entries)
            )
        queued = self._has_queue[flow]
        delay_ns = access_ns.copy()
        delay_ns[queued] = _drain(self.delay_ns)
        access_ns = np.minimum(access_ns, delay_ns)
        queueing_ns = delay_ns - access_ns
        tallies[_QUEUEING_NS] = np.bincount(flow, queueing_ns, self._flow_count)
        if self._deadline_ns is not None:
            on_time = flow[queued & (delay_ns <= self._deadline_ns[flow])]
            tallies[Tally.ON_TIME] = np.bincount(on_time, minlength=self._flow_count)
        return Delays(flow, access_ns, np.where(queued, queueing_ns, _NO_ARRIVAL), packets)
