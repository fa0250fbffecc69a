"""A station's queues and retries: what happens to a packet from its arrival until it leaves."""

from collections import deque
from collections.abc import Iterator

from dcfsim.packet.clock import NEVER_NS, Clock, Contender
from dcfsim.packet.ledger import Ledger
from dcfsim.phy.timing import Exchange, Timing


class Airtimes:
    """An exchange with its sums worked out, shared by all flows that send alike."""

    __slots__ = ("data_end_ns", "first_ns", "sequence", "success_ns")

    def __init__(self, exchange: Exchange, timing: Timing) -> None:
        self.first_ns: int = timing.first_frame_ns(exchange)
        self.data_end_ns: int = timing.data_end_ns(exchange)
        self.success_ns: int = timing.success_ns(exchange)
        # Each frame that the sender transmits, with the response that it expects.
        self.sequence: list[tuple[str, int, str, int]] = [("DATA", exchange.data_ns, "ACK", exchange.ack_ns)]
        if exchange.rts_ns:
            self.sequence.insert(0, ("RTS", exchange.rts_ns, "CTS", exchange.cts_ns))


class Flow:
    """The packets between one station and the access point, in one direction."""

    __slots__ = (
        "airtimes",
        "capacity",
        "index",
        "left_ns",
        "losses",
        "open_ns",
        "queue",
        "receiver",
        "sender",
    )
    airtimes: Airtimes  # set when the flow opens

    def __init__(
        self, index: int, sender: "Station", receiver: "Station", capacity: int, losses: Iterator[bool] | None
    ) -> None:
        self.index = index
        self.sender = sender
        self.receiver = receiver
        self.capacity = capacity  # 0: saturated, so there is always a packet and no queue
        self.queue: deque[int] = deque()  # arrival times; the first may be in service
        self.losses = losses  # whether each DATA frame has an error
        self.open_ns = NEVER_NS  # since when its station is present and in range
        self.left_ns = 0  # when the last packet left the queue, or will

    @property
    def saturated(self) -> bool:
        return not self.capacity

    def offer(self, now_ns: int) -> bool:
        """Returns whether this makes an idle station contend."""
        if now_ns < self.open_ns:
            return False
        ledger = self.sender.ledger
        ledger.offered.append(self.index)
        queued = len(self.queue)
        # A failure is settled before its timeout expires, so a dropped packet may still hold its place.
        if queued + (now_ns < self.left_ns) >= self.capacity:
            ledger.queue_drops.append(self.index)
            return False
        self.queue.append(now_ns)
        return not queued and self.sender.serve(self, now_ns)


class Station(Contender):
    """A sender. A station has one flow; the access point has many, and serves them in turn."""

    __slots__ = (
        "clock",
        "counters",
        "end_ns",
        "failures",
        "flow",
        "head_ns",
        "index",
        "ledger",
        "steady",
        "turns",
    )
    flow: Flow  # in service, if `has_packet`
    clock: Clock["Station"]  # set when it joins

    def __init__(self, index: int, ledger: Ledger) -> None:
        super().__init__()
        self.index = index
        self.ledger = ledger
        self.counters: list[Iterator[int]] = []  # by number of failures, up to the retry limit
        self.failures = 0
        self.end_ns = 0  # of its frame in a collision
        self.head_ns = 0  # when the packet in service became the head, or the last one left
        self.turns: deque[Flow] = deque()  # the other flows that have a packet
        self.steady = False  # one saturated flow: the next packet is always there, and alike

    def succeed(self, now_ns: int) -> None:
        ledger = self.ledger
        ledger.delivered.append(self.flow.index)
        ledger.access_ns.append(now_ns - self.head_ns)
        if not self.steady:
            if self.flow.capacity:
                ledger.queueing_ns.append(self.head_ns - self.flow.queue[0])
            self._release(now_ns)
        self.head_ns = now_ns
        self.failures = 0
        self.clock.count_down(self, next(self.counters[0]))

    def fail(self, timeout_ns: int, idle_ns: int) -> None:
        """No response came by `timeout_ns`. Slots begin DIFS after that, or after `idle_ns` if later."""
        self.ledger.failed.append(self.flow.index)
        self.failures += 1
        if self.failures == len(self.counters):
            self.ledger.retry_drops.append(self.flow.index)
            if not self.steady:
                self._release(timeout_ns)
            self.head_ns = timeout_ns
            self.failures = 0
        begin_ns = (timeout_ns if timeout_ns > idle_ns else idle_ns) + self.clock.difs_ns
        self.clock.count_down_from(self, next(self.counters[self.failures]), begin_ns)

    def serve(self, flow: Flow, now_ns: int) -> bool:
        """`flow` has a packet now. Returns whether the station was idle."""
        if not self.take(flow):
            return False
        if now_ns < self.head_ns:
            self.clock.wake(self, now_ns, None)
        else:
            self.head_ns = now_ns
            self.clock.wake(self, now_ns, self.counters[0])
        return True

    def take(self, flow: Flow) -> bool:
        if self.has_packet:
            self.turns.append(flow)
            return False
        self.flow = flow
        self.has_packet = True
        return True

    def abandon(self, flow: Flow, now_ns: int) -> None:
        """Discard the packets of a flow whose station has left."""
        self.ledger.departure_drops += [flow.index] * len(flow.queue)
        flow.queue.clear()
        if flow in self.turns:
            self.turns.remove(flow)
        elif self.has_packet and self.flow is flow:
            self.failures = 0
            self.head_ns = max(self.head_ns, now_ns)
            self._next_turn()

    def _release(self, now_ns: int) -> None:
        flow = self.flow
        if flow.capacity:
            flow.queue.popleft()
            flow.left_ns = now_ns
            if not flow.queue:
                self._next_turn()
                return
        if self.turns:
            self.turns.append(flow)
            self._next_turn()

    def _next_turn(self) -> None:
        if self.turns:
            self.flow = self.turns.popleft()
        else:
            self.has_packet = False
