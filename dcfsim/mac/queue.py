"""A flow's packets, from their arrival until they are acknowledged, dropped or expired."""

from bisect import bisect, bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, compress, islice, repeat
from typing import NamedTuple, Self, TypeVar

from dcfsim.core import Category, Tally
from dcfsim.mac.exchange import NEVER_NS, Exchange
from dcfsim.mac.framer import Framer
from dcfsim.mac.link import Link
from dcfsim.mac.recorder import Recorder
from dcfsim.phy.modes import Mode
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.schema import Scenario

T = TypeVar("T")
ALL_MPDUS = -1  # as a set of MPDUs, in which bit i is the one at place i: every bit of -1 is set


class Framing(NamedTuple):
    """How one kind of flow's packets go into frames."""

    has_block_ack: bool
    window: int  # the most MPDUs in a frame
    most_packets: int  # in a frame
    has_amsdus: bool
    is_own: bool  # its frames may differ from those of its link's best effort, at the start of a TXOP

    @classmethod
    def of(cls, scenario: Scenario, kind: Flow) -> Self:
        group = scenario.stations[kind.group]
        agreement = scenario.aggregation_of(group, kind.category)
        txop_us = scenario.edca_of(kind.category, kind.downlink).txop_us
        return cls(
            has_block_ack=agreement is not None,
            window=agreement.most_packets if agreement else 1,
            most_packets=scenario.most_frame_packets(kind),
            has_amsdus=scenario.max_amsdu_bytes_of(group, kind.category) > 0,
            is_own=kind.category is not Category.BEST_EFFORT or txop_us > 0,
        )


class Queue:
    """Packets stay in it while they are in flight. Those of an A-MPDU that were lost stay at its head."""

    __slots__ = (
        "_events", "_header_bytes", "_left_ns", "_lifetime_ns", "_most_packets", "_next_sequence",
        "_offered_cell", "_on_expired", "_packet_bytes", "_recorder", "_refused_cell", "_window",
        "airtime_cell", "amsdus", "answered_cell", "answered_ns", "arrivals_ns", "capacity", "failed_cell",
        "failures", "flow", "has_block_ack", "has_own_framing", "link", "losses", "offered_ns", "open_ns",
        "overtaken", "owes_request", "present_ns", "ready_ns", "received", "receiver", "request_cell",
        "request_failures", "saturated", "sent_cell", "tried", "unanswered_ns",
    )  # fmt: skip

    def __init__(
        self,
        flow: int,
        kind: Flow,
        framing: Framing,
        link: Link,
        receiver: int,
        recorder: Recorder,
        losses: Iterator[bool] | None,
    ) -> None:
        self.flow = flow
        self.link = link
        self.receiver = receiver
        self.has_block_ack, self.has_own_framing = framing.has_block_ack, framing.is_own
        self._window, self._most_packets = framing.window, framing.most_packets
        # With A-MSDUs, how many packets each MPDU at the head holds.
        self.amsdus: list[int] | None = [] if framing.has_amsdus else None
        self.saturated = kind.saturated  # there is always a packet, and none has an arrival time
        self.capacity = kind.queue_packets
        self.losses = losses  # whether each MPDU has an error
        self.arrivals_ns: deque[int] = deque()
        self.offered_ns = self.arrivals_ns  # of the packets that count as its flow's load
        self.failures = 0  # of the packet at the head
        self.tried = 0  # how many MPDUs at the head have been sent
        self.received = 0  # the set of those that have arrived, though their sender does not know it
        self.owes_request = False  # a BlockAckReq must be answered before it sends again
        self.request_failures = 0
        self.present_ns = NEVER_NS  # since when its station is present,
        self.open_ns = NEVER_NS  # and in range as well
        self.ready_ns = 0  # when it last ceased to be empty
        self.failed_cell = recorder.cell(Tally.FAILED, flow)
        self.sent_cell = recorder.cell(Tally.SENT, flow)
        self.airtime_cell = recorder.cell(Tally.AIRTIME_NS, flow)
        self.answered_ns = self.unanswered_ns = 0  # the usual attempt's airtime
        self.request_cell = recorder.cell(Tally.REQUESTS, flow)
        self.answered_cell = recorder.cell(Tally.SUCCEEDED, flow)
        self._offered_cell = recorder.cell(Tally.OFFERED, flow)
        self._refused_cell = recorder.cell(Tally.QUEUE_DROPS, flow)
        self._packet_bytes, self._header_bytes = kind.packet_bytes, kind.header_bytes
        self._recorder, self._events = recorder, recorder.events
        self._left_ns = 0  # when the last dropped packet left, or will
        self.overtaken: list[int] = []  # sequence numbers not yet acknowledged, though later ones are
        self._next_sequence = 0
        recorder.expect_packets(flow, 8 * kind.payload_bytes)

    def limit_lifetime(self, lifetime_ns: int, on_expired: Callable[["Queue", int], None]) -> None:
        """`on_expired` is told when an arrival finds that the packet at the head is too old."""
        self._lifetime_ns, self._on_expired = lifetime_ns, on_expired

    def offer(self, now_ns: int) -> bool:
        """A packet arrives. Returns whether the queue was empty until now."""
        if now_ns < self.open_ns:
            if now_ns >= self.present_ns:
                self._events += self._offered_cell, self._recorder.cell(Tally.NO_LINK_DROPS, self.flow)
            return False
        self._events.append(self._offered_cell)
        arrivals_ns = self.arrivals_ns
        if arrivals_ns and now_ns - arrivals_ns[0] >= self._lifetime_ns:
            self._on_expired(self, now_ns)
        queued = len(arrivals_ns)
        # A failure may be settled before its timeout, so a dropped packet may still hold its place.
        if queued + 1 >= self.capacity and (queued >= self.capacity or now_ns < self._left_ns):
            self._events.append(self._refused_cell)
            return False
        arrivals_ns.append(now_ns)
        return not queued

    def fill(self, now_ns: int) -> None:
        """Give a saturated flow's packets an age. Each that is appended then pushes out the head."""
        packets = max(self.capacity, self._most_packets)
        self.arrivals_ns = deque(repeat(now_ns, packets), maxlen=packets)

    def exchange(self, framer: Framer, start_ns: int, rts: bool, room_ns: int) -> Exchange:
        """An attempt that starts now, with as many packets from the head as fit into `room_ns`."""
        if self.amsdus is None:
            return framer.exchange(self._packet_bytes, self._sendable(start_ns), rts, room_ns)
        packets = self._most_packets if self.saturated else self._arrived(self.capacity, start_ns)
        sent = tuple(self.amsdus[: self.tried])
        exchange = framer.amsdu_exchange(
            self._sizes_bytes(packets), sent, self._sendable(start_ns), rts, room_ns
        )
        self.amsdus[:] = [*exchange.amsdus, *sent[exchange.mpdus :]]
        return exchange

    def draw_survivors(self, exchange: Exchange) -> int:
        """The set of a frame's MPDUs that `frame_error_rate` spares: those with no damaged packet."""
        assert self.losses
        survivors = first_mpdus(exchange.mpdus)
        places: Sequence[int] = range(exchange.mpdus)
        if exchange.packets > exchange.mpdus:
            places = [place for place in places for _ in range(exchange.amsdus[place])]
        for place in compress(places, islice(self.losses, exchange.packets)):
            survivors &= ~(1 << place)
        return survivors

    def has_constant_attempts(self) -> bool:
        """Whether they always have the same rate, and as many packets of one size."""
        always_as_many = self.saturated or not (self._recorder.aggregates or self._lifetime_ns != NEVER_NS)
        return always_as_many and not self.link.adapts and self.amsdus is None

    def expect_usual_attempts(self, rts: bool, are_constant: bool) -> None:
        """Tell the recorder what its attempts are like, now that its link has been tuned."""
        if are_constant:
            exchange = self.link.framer.exchange(
                self._packet_bytes, self._window if self.saturated else 1, rts
            )
            self.answered_ns = exchange.success_ns
            self.unanswered_ns = exchange.first_ns + exchange.timeout_ns
        self._recorder.expect_attempts(self.flow, self.link.usual_mode, self.answered_ns, self.unanswered_ns)

    def book_mode(self, mode: Mode) -> None:
        """An attempt had this mode, and not the one at which the recorder counts it."""
        usual = self.link.usual_mode
        self._book(Tally.RATE_MBPS, mode.rate_mbps - usual.rate_mbps)
        if mode.width_mhz != usual.width_mhz:
            self._book(Tally.WIDTH_MHZ, mode.width_mhz - usual.width_mhz)

    def note_unanswered(self, mpdus: int, arrived: int) -> None:
        """The first `mpdus` were sent, and no response came. Of them, the set `arrived` did arrive."""
        if mpdus > self.tried:
            self.tried = mpdus
        self.received |= arrived

    def awaits_answer(self) -> bool:
        """Whether a BlockAckReq is to tell the fate of the packets at the head."""
        return self.owes_request and self.tried > 0

    def deliver(self, now_ns: int, access_ns: int, mpdus: int, lost: Sequence[int]) -> None:
        """A response acknowledges the first `mpdus`, but for those at the places `lost`."""
        self.tried, self.received = (self.tried if self.tried > mpdus else mpdus) - mpdus + len(lost), 0
        if lost or self.overtaken:
            self._move_window(mpdus, lost)
        packets = mpdus
        if amsdus := self.amsdus:
            firsts = [0, *accumulate(amsdus[:mpdus])]
            amsdus[:mpdus] = [amsdus[place] for place in lost]
            packets, lost = (
                firsts[-1],
                [each for place in lost for each in range(firsts[place], firsts[place + 1])],
            )
        self._remove_delivered(now_ns, access_ns, packets, lost, mpdus)

    def drop(self, now_ns: int, access_ns: int) -> None:
        """Its sender gives up on the MPDU at the head."""
        if self.received:
            self._deliver_unanswered(now_ns, access_ns, 1)
        else:
            packets = self.amsdus[0] if self.amsdus and self.tried else 1
            self._book(Tally.RETRY_DROPS, self._own_among(packets))
            self._forget(1)
            self._discard(now_ns, packets)
            self._left_ns = now_ns

    def expire(self, now_ns: int) -> None:
        """Remove the packets that have outlived their lifetime. Those that had arrived count as delivered."""
        expired = bisect(self.arrivals_ns, now_ns - self._lifetime_ns)
        mpdus = min(self.tried, expired)
        if self.amsdus:  # each expires with its oldest packet
            mpdus = bisect_left(range(self.tried), expired, key=self._packets_in)
        unsent, received = max(expired - self._packets_in(mpdus), 0), self.received
        if arrived := received & first_mpdus(mpdus):
            self._deliver_unanswered(now_ns, self._lifetime_ns, mpdus)
        self.received = received >> mpdus  # the places of the others move up
        mpdus -= arrived.bit_count()
        sent = self._packets_in(mpdus)
        # What a saturated flow has not sent was never offered, and so is not lost.
        if dropped := sent if self.saturated else self._own_among(sent + unsent):
            self._book(Tally.LIFETIME_DROPS, dropped)
        self._forget(mpdus)
        self._discard(now_ns, sent + unsent)

    def clear(self, now_ns: int) -> None:
        """Its station has left, or gone out of range."""
        if not self.saturated:
            self._book(Tally.DEPARTURE_DROPS, len(self.offered_ns))
            self._book(Tally.WAITED_NS, self.age_ns(now_ns))
        self.arrivals_ns.clear()
        self.overtaken.clear()
        if self.amsdus:
            self.amsdus.clear()
        self.failures = self.tried = self.received = self.request_failures = 0
        self.owes_request = False

    def age_ns(self, now_ns: int) -> int:
        """Summed over the packets of its load."""
        return now_ns * len(self.offered_ns) - sum(self.offered_ns)

    def _remove_delivered(
        self, now_ns: int, access_ns: int, packets: int, lost: Sequence[int], mpdus: int
    ) -> None:
        """The first `packets`, which were sent in so many `mpdus`, but for those at the places `lost`."""
        recorder, arrivals_ns = self._recorder, self.arrivals_ns
        recorder.delivered.append(self.flow)
        recorder.access_ns.append(access_ns)
        if recorder.aggregates:
            recorder.packets.append(packets - len(lost))
        if not self.saturated:
            if packets == 1:
                recorder.delay_ns.append(now_ns - arrivals_ns.popleft())
            else:
                recorder.delay_ns += [now_ns - arrival_ns for arrival_ns in take(arrivals_ns, packets, lost)]
        elif arrivals_ns:
            if lost:
                take(arrivals_ns, packets, lost)
            arrivals_ns.extend(repeat(now_ns, packets - len(lost)))

    def _sizes_bytes(self, packets: int) -> tuple[int, ...]:
        """Of the first so many."""
        return (self._packet_bytes,) * packets

    def _packets_in(self, mpdus: int) -> int:
        """In the first so many, which have been sent."""
        return sum(self.amsdus[:mpdus]) if self.amsdus else mpdus

    def _own_among(self, first: int) -> int:
        """How many of the first packets are its flow's traffic."""
        return first

    def _deliver_unanswered(self, now_ns: int, access_ns: int, mpdus: int) -> None:
        """Those of the first `mpdus` that have arrived count as delivered."""
        self.deliver(now_ns, access_ns, mpdus, lost_places(self.received, mpdus))
        self._recorder.sums[self.answered_cell] -= 1  # which a delivery otherwise implies

    def _discard(self, now_ns: int, count: int) -> None:
        """From the head."""
        arrivals_ns = self.arrivals_ns
        if not self.saturated:
            self._book(Tally.WAITED_NS, count * now_ns - sum(take(arrivals_ns, count, ())))
        elif arrivals_ns:
            arrivals_ns.extend(repeat(now_ns, count))

    def _forget(self, mpdus: int) -> None:
        """The Block Ack window moves past so many at the head."""
        self.tried = self.tried - mpdus if self.tried > mpdus else 0
        del self.overtaken[:mpdus]
        if self.amsdus:
            del self.amsdus[:mpdus]

    def _book(self, tally: Tally, amount: float) -> None:
        self._recorder.sums[self._recorder.cell(tally, self.flow)] += amount

    def _sendable(self, start_ns: int) -> int:
        """How many MPDUs. The Block Ack window begins at the oldest that is not acknowledged."""
        packets = self._window
        if packets == 1 or self.link.sends_one_mpdu:
            return 1
        if waiting := self.overtaken:
            packets = len(waiting) + waiting[0] + packets - self._next_sequence
        return packets if self.saturated else self._arrived(packets, start_ns)

    def _arrived(self, packets: int, start_ns: int) -> int:
        """So many, or as many as there are. A view may have admitted some that come after `start_ns`."""
        arrivals_ns, queued = self.arrivals_ns, len(self.arrivals_ns)
        while queued > 1 and arrivals_ns[queued - 1] > start_ns:
            queued -= 1
        return queued if queued < packets else packets

    def _move_window(self, packets: int, lost: Sequence[int]) -> None:
        waiting = self.overtaken
        first_new = self._next_sequence - len(waiting)
        again = [waiting[place] if place < len(waiting) else first_new + place for place in lost]
        self._next_sequence += max(packets - len(waiting), 0)
        self.overtaken = again + waiting[packets:]


def first_mpdus(count: int) -> int:
    """As a set."""
    return (1 << count) - 1


def lost_places(arrived: int, packets: int) -> list[int]:
    """The places of those of `packets` MPDUs that are not in the set `arrived`."""
    lost, places = first_mpdus(packets) & ~arrived, []
    while lost:
        places.append(lost.bit_length() - 1)
        lost &= ~(1 << places[-1])
    return places[::-1]


def take(items: deque[T], count: int, lost: Sequence[int]) -> list[T]:
    """Remove and return the first `count`, but for those at the places `lost`."""
    pop = items.popleft
    taken = [pop() for _ in range(count)]
    for place in reversed(lost):
        items.appendleft(taken.pop(place))
    return taken
