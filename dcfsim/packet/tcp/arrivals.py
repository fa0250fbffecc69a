"""Arrivals that are not known in advance: what TCP sends, and its timers."""

from collections.abc import Callable, Mapping
from heapq import heapify, heappop, heappush
from itertools import count

from dcfsim.mac.edcaf import Edcaf
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.mac.packet_queue import Packet, PacketQueue
from dcfsim.mac.queue import Queue
from dcfsim.packet.traffic import Arrivals


class Timer:
    """It is set far more often than it rings, so it keeps one alarm, and renews it if it was too early."""

    __slots__ = ("_alarm_ns", "_arrivals", "_due_ns", "_ring")

    def __init__(self, arrivals: "TcpArrivals", ring: Callable[[int], None]) -> None:
        self._arrivals, self._ring = arrivals, ring
        self._due_ns = self._alarm_ns = NEVER_NS

    def set(self, due_ns: int) -> None:
        self._due_ns = due_ns
        if due_ns < self._alarm_ns:
            self._alarm_ns = due_ns
            self._arrivals.send(self, [], due_ns, False)

    def stop(self) -> None:
        self._due_ns = NEVER_NS

    def on_alarm(self, now_ns: int) -> None:
        if now_ns == self._alarm_ns:  # and not one that an earlier alarm has replaced
            due_ns, self._due_ns, self._alarm_ns = self._due_ns, NEVER_NS, NEVER_NS
            if due_ns == now_ns:
                self._ring(now_ns)
            else:
                self.set(due_ns)


class TcpArrivals:
    """Stands in for a network's `Arrivals`, and adds TCP's to those that were drawn."""

    def __init__(self, drawn: Arrivals, edcafs: Mapping[Queue, Edcaf]) -> None:
        self._drawn, self._edcafs = drawn, edcafs
        self._order = count()
        self._events: list[tuple[int, int, PacketQueue | Timer, list[Packet], bool]] = []  # a heap
        self.next_ns, self.last_ns = drawn.next_ns, 0
        self.on_sooner: Callable[[], None] | None = None  # is told when `next_ns` has come forward

    def send(self, target: PacketQueue | Timer, packets: list[Packet], at_ns: int, finds_busy: bool) -> None:
        heappush(self._events, (at_ns, next(self._order), target, packets, finds_busy))
        if at_ns < self.next_ns:
            self.next_ns = at_ns
            if self.on_sooner:
                self.on_sooner()

    def cancel(self, queues: set[Queue]) -> None:
        """Their stations have left, so what is on the wire belongs to closed connections."""
        self._events[:] = [event for event in self._events if event[2] not in queues]
        heapify(self._events)

    def admit(self, until_ns: int) -> Edcaf | None:
        """As `Arrivals.admit`."""
        drawn, events, woken = self._drawn, self._events, None
        self.next_ns = -1  # nothing that is sent meanwhile is news to the caller
        while not woken:
            event_ns = events[0][0] if events else NEVER_NS
            if drawn.next_ns <= event_ns and drawn.next_ns <= until_ns:
                woken, self.last_ns = drawn.admit(drawn.next_ns), drawn.last_ns
            elif event_ns <= until_ns:
                _, _, target, packets, finds_busy = heappop(events)
                if isinstance(target, Timer):
                    target.on_alarm(event_ns)
                elif target.put(packets, event_ns) and self._edcafs[target].serve(target, event_ns):
                    woken, self.last_ns = self._edcafs[target], event_ns
                    woken.finds_busy = finds_busy
            else:
                break
        self.next_ns = events[0][0] if events and events[0][0] < drawn.next_ns else drawn.next_ns
        return woken
