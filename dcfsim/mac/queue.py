"""A flow's packets, from their arrival until they are acknowledged or dropped."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import compress, islice, repeat
from typing import Any, TypeVar

from dcfsim.core import Tally
from dcfsim.mac.exchange import NEVER_NS, Exchange
from dcfsim.mac.link import Link
from dcfsim.mac.recorder import Recorder
from dcfsim.scenario.flows import Flow

T = TypeVar("T")
ALL_MPDUS = -1  # as a set of MPDUs, in which bit i is the one at place i: every bit of -1 is set


class Queue:
    """Packets stay in it while they are in flight. Those of an A-MPDU that were lost stay at its head."""

    __slots__ = (
        "_events",
        "_left_ns",
        "_next_sequence",
        "_offered_cell",
        "_payload_bytes",
        "_recorder",
        "_refused_cell",
        "arrivals_ns",
        "capacity",
        "failed_cell",
        "failures",
        "flow",
        "link",
        "losses",
        "open_ns",
        "overtaken",
        "present_ns",
        "ready_ns",
        "received",
        "receiver",
        "saturated",
        "sent_cell",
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
        self.failures = 0  # of the packet at the head
        self.received = 0  # the MPDUs at the head that have arrived, though their sender does not know it
        self.present_ns = NEVER_NS  # since when its station is present,
        self.open_ns = NEVER_NS  # and in range as well
        self.ready_ns = 0  # when it last ceased to be empty
        self.failed_cell = recorder.cell(Tally.FAILED, flow)
        self.sent_cell = recorder.cell(Tally.SENT, flow)
        self._offered_cell = recorder.cell(Tally.OFFERED, flow)
        self._refused_cell = recorder.cell(Tally.QUEUE_DROPS, flow)
        self._payload_bytes = kind.payload_bytes
        self._recorder, self._events = recorder, recorder.events
        self._left_ns = 0  # when the last dropped packet left, or will
        self.overtaken: list[int] = []  # sequence numbers not yet acknowledged, though later ones are
        self._next_sequence = 0

    def offer(self, now_ns: int) -> bool:
        """A packet arrives. Returns whether the queue was empty until now."""
        if now_ns < self.open_ns:
            if now_ns >= self.present_ns:
                self._events += self._offered_cell, self._recorder.cell(Tally.NO_LINK_DROPS, self.flow)
            return False
        self._events.append(self._offered_cell)
        queued = len(self.arrivals_ns)
        # A failure may be settled before its timeout, so a dropped packet may still hold its place.
        if queued + 1 >= self.capacity and (queued >= self.capacity or now_ns < self._left_ns):
            self._events.append(self._refused_cell)
            return False
        self.arrivals_ns.append(now_ns)
        return not queued

    def fill(self, now_ns: int) -> None:
        """Give a saturated flow's packets an age, for a scheduler that goes by it."""
        self.arrivals_ns.extend(repeat(now_ns, max(self.capacity, self.link.framer.window)))

    def exchange(self, start_ns: int, rts: bool, room_ns: int) -> Exchange:
        """An attempt that starts now, with as many packets from the head as fit into `room_ns`."""
        return self.link.framer.exchange(self._payload_bytes, self._sendable(start_ns), rts, room_ns)

    def draw_survivors(self, packets: int) -> int:
        """The set of a frame's MPDUs that its `frame_error_rate` spares."""
        survivors = (1 << packets) - 1
        if self.losses:
            for place in compress(range(packets), islice(self.losses, packets)):
                survivors &= ~(1 << place)
        return survivors

    def deliver(self, now_ns: int, packets: int, lost: Sequence[int]) -> None:
        """The first `packets` were sent, and all arrived but those at the places `lost`."""
        recorder, arrivals_ns = self._recorder, self.arrivals_ns
        self.received = 0
        if recorder.aggregates:
            recorder.packets.append(packets - len(lost))
            if lost or self.overtaken:
                self._move_window(packets, lost)
        if self.saturated:
            if arrivals_ns:
                arrivals_ns.extend(repeat(now_ns, len(_take(arrivals_ns, packets, lost))))
        elif packets == 1:
            recorder.delay_ns.append(now_ns - arrivals_ns.popleft())
        else:
            recorder.delay_ns += [now_ns - arrival_ns for arrival_ns in _take(arrivals_ns, packets, lost)]

    def drop(self, now_ns: int) -> None:
        """The packet at the head has reached the retry limit."""
        self._book(Tally.RETRY_DROPS, 1)
        if not self.saturated:
            self._book(Tally.WAITED_NS, now_ns - self.arrivals_ns.popleft())
            self._left_ns = now_ns
        elif self.arrivals_ns:
            self.arrivals_ns.popleft()
            self.arrivals_ns.append(now_ns)

    def clear(self, now_ns: int) -> None:
        """Its station has left, or gone out of range."""
        if not self.saturated:
            self._book(Tally.DEPARTURE_DROPS, len(self.arrivals_ns))
            self._book(Tally.WAITED_NS, self.age_ns(now_ns))
        self.arrivals_ns.clear()
        self.overtaken.clear()
        self.failures = self.received = 0

    def age_ns(self, now_ns: int) -> int:
        """Summed over its packets."""
        return now_ns * len(self.arrivals_ns) - sum(self.arrivals_ns)

    def _book(self, tally: Tally, amount: int) -> None:
        self._recorder.add(self._recorder.cell(tally, self.flow), amount)

    def _sendable(self, start_ns: int) -> int:
        """The Block Ack window begins at the oldest packet that is not acknowledged."""
        packets = self.link.framer.window
        if waiting := self.overtaken:
            packets = len(waiting) + waiting[0] + packets - self._next_sequence
        if packets == 1 or self.saturated:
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


class TraceQueue(Queue):
    """A queue in which each packet has its own size."""

    __slots__ = ("_sizes_bytes", "coming_bytes")

    coming_bytes: Iterator[int]  # the sizes of the packets still to be offered; set with their source

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._sizes_bytes: deque[int] = deque()

    def offer(self, now_ns: int) -> bool:
        size_bytes, was_empty = next(self.coming_bytes), super().offer(now_ns)
        if now_ns >= self.present_ns:
            self._book(Tally.OFFERED_BITS, 8 * size_bytes)
        if len(self.arrivals_ns) > len(self._sizes_bytes):
            self._sizes_bytes.append(size_bytes)
        return was_empty

    def exchange(self, start_ns: int, rts: bool, room_ns: int) -> Exchange:
        return self.link.framer.mixed_exchange(
            list(islice(self._sizes_bytes, self._sendable(start_ns))), rts, room_ns
        )

    def deliver(self, now_ns: int, packets: int, lost: Sequence[int]) -> None:
        super().deliver(now_ns, packets, lost)
        self._book(Tally.DELIVERED_BITS, 8 * sum(_take(self._sizes_bytes, packets, lost)))

    def drop(self, now_ns: int) -> None:
        super().drop(now_ns)
        self._sizes_bytes.popleft()

    def clear(self, now_ns: int) -> None:
        super().clear(now_ns)
        self._sizes_bytes.clear()


def lost_places(arrived: int, packets: int) -> list[int]:
    """The places of those of `packets` MPDUs that are not in the set `arrived`."""
    lost, places = ((1 << packets) - 1) & ~arrived, []
    while lost:
        places.append(lost.bit_length() - 1)
        lost &= ~(1 << places[-1])
    return places[::-1]


def _take(items: deque[T], count: int, lost: Sequence[int]) -> list[T]:
    """Remove and return the first `count`, but for those at the places `lost`."""
    pop = items.popleft
    taken = [pop() for _ in range(count)]
    for place in reversed(lost):
        items.appendleft(taken.pop(place))
    return taken
