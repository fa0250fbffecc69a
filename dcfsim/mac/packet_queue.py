"""A queue that knows each of its packets: for a trace's sizes, and for TCP's segments and ACKs."""

from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, repeat
from typing import Any

from dcfsim.core import Tally
from dcfsim.mac.exchange import Exchange
from dcfsim.mac.framer import Framer
from dcfsim.mac.queue import Queue, take

DATAGRAM, SEGMENT, COPY, ACK = range(4)  # all but the first are TCP's. A copy is a needless retransmission.

# Its kind, its bytes with all headers, when it was made, and for TCP a segment's number and the highest
# that is missing. A plain tuple, because a named one would double the cost of a packet.
Packet = tuple[int, int, int, int, int]
# Is given the packets that are handed up, the time, and how many MPDUs the frame had that set them free.
Listener = Callable[[list[Packet], int, int], None]


class PacketQueue(Queue):
    """Only its own flow's datagrams or segments count as traffic. The receiver gets packets in order."""

    __slots__ = ("_bits_cell", "_held", "_next_place", "_packets", "coming_bytes", "is_mixed", "listeners")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.saturated, self.offered_ns = False, deque()
        self.coming_bytes: Iterator[int] = repeat(self._packet_bytes - self._header_bytes)  # of datagrams
        self.is_mixed = True  # its packets may differ in size
        self.listeners: list[Listener] = []
        self._next_place = 0
        self._bits_cell = self._recorder.cell(Tally.DELIVERED_BITS, self.flow)
        self._packets: deque[tuple[int, Packet]] = deque()  # each after its place in the order of arrival
        self._held: list[tuple[int, Packet]] = []  # delivered, behind one that is not
        self._recorder.expect_packets(self.flow, 0)  # it books them itself

    def offer(self, now_ns: int) -> bool:
        payload_bytes, was_empty = next(self.coming_bytes), super().offer(now_ns)
        if now_ns >= self.present_ns:
            self._book(Tally.OFFERED_BITS, 8 * payload_bytes)
        if len(self.arrivals_ns) > len(self._packets):
            packet = DATAGRAM, payload_bytes + self._header_bytes, now_ns, 0, 0
            self._packets.append((self._next_place, packet))
            self._next_place += 1
            self.offered_ns.append(now_ns)
        return was_empty

    def put(self, packets: list[Packet], now_ns: int) -> bool:
        """TCP's packets arrive. Returns whether they have ended an empty spell."""
        if now_ns < self.open_ns:
            return False
        arrivals_ns = self.arrivals_ns
        if arrivals_ns and now_ns - arrivals_ns[0] >= self._lifetime_ns:
            self._on_expired(self, now_ns)
        queued = len(arrivals_ns)
        if len(packets) > (room := self.capacity - queued):
            self._book(Tally.QUEUE_DROPS, [packet[0] for packet in packets[room:]].count(SEGMENT))
            packets = packets[:room]
        for packet in packets:
            arrivals_ns.append(now_ns)
            self._packets.append((self._next_place, packet))
            self._next_place += 1
        return not queued

    def has_constant_attempts(self) -> bool:
        return False

    def exchange(self, framer: Framer, start_ns: int, rts: bool, room_ns: int) -> Exchange:
        if self.amsdus is not None:
            return super().exchange(framer, start_ns, rts, room_ns)
        packets = self._sendable(start_ns)
        if packets == 1 or not self.is_mixed:
            _, head = self._packets[0]
            return framer.exchange(head[1], packets, rts, room_ns)
        return framer.mixed_exchange(self._sizes_bytes(packets), rts, room_ns)

    def _sizes_bytes(self, packets: int) -> tuple[int, ...]:
        return tuple([packet[1] for _, packet in islice(self._packets, packets)])

    def _remove_delivered(
        self, now_ns: int, access_ns: int, packets: int, lost: Sequence[int], mpdus: int
    ) -> None:
        recorder = self._recorder
        if packets == 1:  # and so it is not lost
            delivered = [self._packets.popleft()]
            self.arrivals_ns.popleft()
        else:
            delivered = take(self._packets, packets, lost)
            take(self.arrivals_ns, packets, lost)
        own = own_bytes = 0
        for _, (kind, size_bytes, made_ns, _, _) in delivered:
            if kind <= SEGMENT:
                own, own_bytes = own + 1, own_bytes + size_bytes
                if kind == DATAGRAM:
                    recorder.delay_ns.append(now_ns - made_ns)
                    self.offered_ns.remove(made_ns)
        if own:
            recorder.delivered.append(self.flow)
            recorder.access_ns.append(access_ns)
            if recorder.aggregates:
                recorder.packets.append(own)
            recorder.sums[self._bits_cell] += 8 * (own_bytes - own * self._header_bytes)
        else:
            self._events.append(self.answered_cell)
        self._hand_up(delivered, now_ns, mpdus)

    def clear(self, now_ns: int) -> None:
        super().clear(now_ns)
        self.offered_ns.clear()
        self._packets.clear()
        self._held.clear()

    def _own_among(self, first: int) -> int:
        return len([kind for _, (kind, *_) in islice(self._packets, first) if kind <= SEGMENT])

    def _discard(self, now_ns: int, count: int) -> None:
        take(self.arrivals_ns, count, ())
        for _, (kind, *_) in take(self._packets, count, ()):
            if kind == DATAGRAM:
                self._book(Tally.WAITED_NS, now_ns - self.offered_ns.popleft())
        self._hand_up([], now_ns, 0)

    def _hand_up(self, delivered: list[tuple[int, Packet]], now_ns: int, mpdus: int) -> None:
        """A packet waits until all earlier ones have been delivered or dropped."""
        if not self.listeners:
            return
        if self._held or self.overtaken:
            waiting = sorted(self._held + delivered)
            ready = bisect(waiting, self._packets[0]) if self._packets else len(waiting)
            delivered, self._held = waiting[:ready], waiting[ready:]
        if delivered:
            packets = []
            for _, packet in delivered:  # for one packet, twice as fast as a comprehension
                packets.append(packet)
            for listener in self.listeners:
                listener(packets, now_ns, mpdus)
