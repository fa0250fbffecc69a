"""A flow's packets, from their arrival until they are acknowledged, dropped or expired."""

from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, islice, repeat
from typing import TypeVar

from dcfsim.core import Tally
from dcfsim.mac.exchange import NEVER_NS, Exchange, Framer
from dcfsim.mac.link import Link
from dcfsim.mac.recorder import Recorder
from dcfsim.phy.modes import Mode
from dcfsim.scenario.flows import Flow

T = TypeVar("T")
ALL_MPDUS = -1  # as a set of MPDUs, in which bit i is the one at place i: every bit of -1 is set


class Queue:
    """Packets stay in it while they are in flight. Those of an A-MPDU that were lost stay at its head."""

    __slots__ = (
        "_events",
        "_header_bytes",
        "_left_ns",
        "_lifetime_ns",
        "_next_sequence",
        "_offered_cell",
        "_on_expired",
        "_packet_bytes",
        "_recorder",
        "_refused_cell",
        "airtime_cell",
        "answered_cells",
        "answered_ns",
        "arrivals_ns",
        "capacity",
        "failed_cell",
        "failures",
        "flow",
        "link",
        "losses",
        "offered_ns",
        "open_ns",
        "overtaken",
        "owes_request",
        "present_ns",
        "ready_ns",
        "received",
        "receiver",
        "request_cell",
        "request_failures",
        "saturated",
        "sent_cell",
        "tried",
        "unanswered_ns",
    )

    def __init__(
        self,
        flow: int,
        kind: Flow,
        link: Link,
        receiver: int,
        recorder: Recorder,
        losses: Iterator[bool] | None,
    ) -> None:
        self.flow = flow
        self.link = link
        self.receiver = receiver
        self.saturated = kind.saturated  # there is always a packet, and none has an arrival time
        self.capacity = kind.queue_packets
        self.losses = losses  # whether each MPDU has an error
        self.arrivals_ns: deque[int] = deque()
        self.offered_ns = self.arrivals_ns  # of the packets that count as its flow's load
        self.failures = 0  # of the packet at the head
        self.tried = 0  # how many packets at the head have been sent
        self.received = 0  # the set of those that have arrived, though their sender does not know it
        self.owes_request = False  # a BlockAckReq must be answered before it sends again
        self.request_failures = 0
        self.present_ns = NEVER_NS  # since when its station is present,
        self.open_ns = NEVER_NS  # and in range as well
        self.ready_ns = 0  # when it last ceased to be empty
        self.failed_cell = recorder.cell(Tally.FAILED, flow)
        self.sent_cell = recorder.cell(Tally.SENT, flow)
        self.airtime_cell = recorder.cell(Tally.AIRTIME_NS, flow)
        self.answered_ns = self.unanswered_ns = (
            0  # the airtime that the recorder counts for an attempt unless told
        )
        self.request_cell = recorder.cell(Tally.REQUESTS, flow)
        self.answered_cells = recorder.cell(Tally.SUCCEEDED, flow), self.sent_cell
        self._offered_cell = recorder.cell(Tally.OFFERED, flow)
        self._refused_cell = recorder.cell(Tally.QUEUE_DROPS, flow)
        self._packet_bytes, self._header_bytes = kind.packet_bytes, kind.header_bytes
        self._recorder, self._events = recorder, recorder.events
        self._left_ns = 0  # when the last dropped packet left, or will
        self.overtaken: list[int] = []  # sequence numbers not yet acknowledged, though later ones are
        self._next_sequence = 0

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
        packets = max(self.capacity, self.link.framer.window)
        self.arrivals_ns = deque(repeat(now_ns, packets), maxlen=packets)

    def exchange(self, framer: Framer, start_ns: int, rts: bool, room_ns: int) -> Exchange:
        """An attempt that starts now, with as many packets from the head as fit into `room_ns`."""
        return framer.exchange(self._packet_bytes, self._sendable(start_ns), rts, room_ns)

    def draw_survivors(self, packets: int) -> int:
        """The set of a frame's MPDUs that its `frame_error_rate` spares."""
        survivors = first_mpdus(packets)
        if self.losses:
            for place in compress(range(packets), islice(self.losses, packets)):
                survivors &= ~(1 << place)
        return survivors

    def expect_usual_attempts(self, rts: bool, are_constant: bool) -> None:
        """Tell the recorder what its attempts are like, now that its link has been tuned."""
        mode, packets = self.link.usual_mode, self.link.framer.window if self.saturated else 1
        if are_constant:
            exchange = self.link.framer.exchange(self._packet_bytes, packets, rts)
            self.answered_ns, self.unanswered_ns = (
                exchange.success_ns,
                exchange.first_ns + exchange.timeout_ns,
            )
        self._recorder.usual[:, :, self.flow] = (
            (mode.rate_mbps, mode.width_mhz, self.answered_ns),
            (mode.rate_mbps, mode.width_mhz, self.unanswered_ns),
        )

    def book_mode(self, mode: Mode) -> None:
        """An attempt had this mode, and not the one at which the recorder counts it."""
        usual = self.link.usual_mode
        self._book(Tally.RATE_MBPS, mode.rate_mbps - usual.rate_mbps)
        if mode.width_mhz != usual.width_mhz:
            self._book(Tally.WIDTH_MHZ, mode.width_mhz - usual.width_mhz)

    def note_unanswered(self, packets: int, arrived: int) -> None:
        """The first `packets` were sent, and no response came. Of them, the set `arrived` did arrive."""
        if packets > self.tried:
            self.tried = packets
        self.received |= arrived

    def awaits_answer(self) -> bool:
        """Whether a BlockAckReq is to tell the fate of the packets at the head."""
        return self.owes_request and self.tried > 0

    def deliver(self, now_ns: int, access_ns: int, packets: int, lost: Sequence[int]) -> None:
        """A response acknowledges the first `packets`, but for those at the places `lost`."""
        recorder, arrivals_ns, count = self._recorder, self.arrivals_ns, packets - len(lost)
        recorder.delivered.append(self.flow)
        recorder.access_ns.append(access_ns)
        self.tried, self.received = (self.tried if self.tried > packets else packets) - count, 0
        if recorder.aggregates:
            recorder.packets.append(count)
            if lost or self.overtaken:
                self._move_window(packets, lost)
        if not self.saturated:
            if packets == 1:
                recorder.delay_ns.append(now_ns - arrivals_ns.popleft())
            else:
                recorder.delay_ns += [now_ns - arrival_ns for arrival_ns in take(arrivals_ns, packets, lost)]
        elif arrivals_ns:
            if lost:
                take(arrivals_ns, packets, lost)
            arrivals_ns.extend(repeat(now_ns, count))

    def drop(self, now_ns: int, access_ns: int) -> None:
        """Its sender gives up on the packet at the head."""
        if self.received:
            self._deliver_unanswered(now_ns, access_ns, 1)
        else:
            self._book(Tally.RETRY_DROPS, self._own_among(1))
            self._discard(now_ns, 1)
            self._left_ns = now_ns

    def expire(self, now_ns: int) -> None:
        """Remove the packets that have outlived their lifetime. Those that had arrived count as delivered."""
        count = bisect(self.arrivals_ns, now_ns - self._lifetime_ns)
        received = self.received
        if arrived := received & first_mpdus(count):
            self._deliver_unanswered(now_ns, self._lifetime_ns, min(count, self.tried))
        self.received = received >> count  # the places of the others move up
        count -= arrived.bit_count()
        # What a saturated flow has not sent was never offered, and so is not lost.
        if dropped := min(count, self.tried) if self.saturated else self._own_among(count):
            self._book(Tally.LIFETIME_DROPS, dropped)
        self._discard(now_ns, count)

    def clear(self, now_ns: int) -> None:
        """Its station has left, or gone out of range."""
        if not self.saturated:
            self._book(Tally.DEPARTURE_DROPS, len(self.offered_ns))
            self._book(Tally.WAITED_NS, self.age_ns(now_ns))
        self.arrivals_ns.clear()
        self.overtaken.clear()
        self.failures = self.tried = self.received = self.request_failures = 0
        self.owes_request = False

    def age_ns(self, now_ns: int) -> int:
        """Summed over the packets of its load."""
        return now_ns * len(self.offered_ns) - sum(self.offered_ns)

    def _own_among(self, first: int) -> int:
        """How many of the first packets are its flow's traffic."""
        return first

    def _deliver_unanswered(self, now_ns: int, access_ns: int, packets: int) -> None:
        """Those of the first `packets` that have arrived count as delivered."""
        self.deliver(now_ns, access_ns, packets, lost_places(self.received, packets))
        for cell in self.answered_cells:  # which a delivery otherwise implies
            self._recorder.add(cell, -1)

    def _discard(self, now_ns: int, count: int) -> None:
        """From the head."""
        arrivals_ns = self.arrivals_ns
        self._forget(count)
        if not self.saturated:
            self._book(Tally.WAITED_NS, count * now_ns - sum(take(arrivals_ns, count, ())))
        elif arrivals_ns:
            arrivals_ns.extend(repeat(now_ns, count))

    def _forget(self, count: int) -> None:
        """The Block Ack window moves past so many packets at the head."""
        self.tried = self.tried - count if self.tried > count else 0
        del self.overtaken[:count]

    def _book(self, tally: Tally, amount: float) -> None:
        self._recorder.add(self._recorder.cell(tally, self.flow), amount)

    def _sendable(self, start_ns: int) -> int:
        """The Block Ack window begins at the oldest packet that is not acknowledged."""
        packets = self.link.framer.window
        if packets == 1 or self.link.sends_one_mpdu:
            return 1
        if waiting := self.overtaken:
            packets = len(waiting) + waiting[0] + packets - self._next_sequence
        if self.saturated:
            return packets
        # A view may have admitted packets that arrive before this frame is sensed.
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
