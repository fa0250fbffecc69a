"""What an EDCAF has to send: which queue has the turn, which owe a BlockAckReq, and what has expired."""

from dcfsim.mac.access import Access
from dcfsim.mac.backoff import Contender
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.mac.queue import Queue
from dcfsim.mac.scheduler import RoundRobin


class Backlog(Contender):
    __slots__ = (
        "_backlogged", "_committed", "_expiry_ns", "_on_air", "_owing", "_scheduler", "_turn_ns", "access",
        "failures", "head_ns", "is_planned", "queue", "queues",
    )  # fmt: skip

    def __init__(self, access: Access, queues: list[Queue], scheduler: RoundRobin | None) -> None:
        super().__init__()
        self.access, self.queues, self._scheduler = access, queues, scheduler
        self.queue = queues[0]  # in service
        self.failures = 0
        self.head_ns = 0  # when the packet in service became the head, or the last one left
        self.is_planned = False  # the last attempt is the next one too, so a view need not call `begin`
        self._expiry_ns = NEVER_NS if access.lifetime_ns == NEVER_NS else 0  # no packet expires before this
        self._owing: list[Queue] = []  # those whose BlockAckReq goes before all data
        self._on_air: Queue | None = None
        self._backlogged = 0  # queues that hold a packet
        self._committed = False  # to `queue`, until its packet is acknowledged or dropped
        self._turn_ns = 0
        for queue in queues:
            queue.limit_lifetime(access.lifetime_ns, self._expire_on_arrival)

    def serve(self, queue: Queue, now_ns: int) -> bool:
        """`queue` is no longer empty. Returns whether that makes it contend; the view then calls `wake`."""
        self._backlogged += 1
        if self._scheduler:
            queue.ready_ns = now_ns
            self._scheduler.add(queue)
        by_age = self._scheduler and self._scheduler.by_age
        if queue.saturated and (by_age or self._expiry_ns != NEVER_NS):
            queue.fill(now_ns)
        if self._backlogged == 1 and now_ns > self.head_ns:
            self.head_ns = now_ns
        if self.has_packet:
            return False
        self.has_packet = True
        return True

    def has_run_empty(self) -> bool:
        """Whether all its packets have expired by `start_ns`. If so, call `release` in place of `begin`."""
        if self.start_ns >= self._expiry_ns:
            self._expire(self.start_ns)
        return not (self._backlogged or self._owing)

    def abandon(self, queue: Queue, now_ns: int, sending: bool) -> None:
        """Discard the packets of a flow whose station has left. It may be `sending` to another."""
        if queue.saturated or queue.arrivals_ns:
            self._emptied(queue)
            if queue is self.queue and (self._committed or not self._scheduler):
                self._committed, self.failures = False, 0
                self.head_ns = self._turn_ns = max(self.head_ns, now_ns)
        if queue in self._owing:
            self._owing.remove(queue)
        queue.clear(now_ns)
        self.is_planned = False
        self.has_packet = sending or self._backlogged > 0 or self._owing != []

    def _choose(self) -> None:
        if self._owing:
            self.queue, self._committed = self._owing[0], False
        elif self._scheduler and not self._committed:
            self.queue, self._committed = self._scheduler.pick(self._turn_ns), True

    def _owe_request(self, queue: Queue) -> None:
        if not queue.owes_request:
            queue.owes_request, self.is_planned = True, False
            self._owing.append(queue)

    def _expire(self, now_ns: int, ended: Queue | None = None) -> None:
        """Packets that await a BlockAckReq's answer stay, unless their queue's attempt has just `ended`."""
        born_ns, oldest_ns = now_ns - self.access.lifetime_ns, now_ns
        for queue in self.queues:
            arrivals_ns = queue.arrivals_ns
            if arrivals_ns and arrivals_ns[0] <= born_ns and (queue is ended or not queue.awaits_answer()):
                self._discard_expired(queue, now_ns)
            if arrivals_ns and arrivals_ns[0] < oldest_ns:
                oldest_ns = arrivals_ns[0]
        self._expiry_ns = oldest_ns + self.access.lifetime_ns

    def _expire_on_arrival(self, queue: Queue, now_ns: int) -> None:
        if queue is not self._on_air and not queue.awaits_answer():
            self._discard_expired(queue, now_ns)

    def _discard_expired(self, queue: Queue, now_ns: int) -> None:
        if queue.tried and queue.has_block_ack:  # the receiver must move its window past them
            self._owe_request(queue)
        elif queue.tried and self.access.qos:  # under plain DCF, ns-3 does not tell the rate control
            queue.link.tell_drop()
        queue.expire(now_ns)
        queue.failures = 0
        if queue is self.queue:
            self._committed, self.head_ns = False, max(self.head_ns, now_ns)
        if not queue.arrivals_ns:
            self._emptied(queue)

    def _pass_turn(self, queue: Queue, now_ns: int) -> None:
        queue.failures, self._committed = 0, False
        self.head_ns = self._turn_ns = now_ns
        if not (queue.arrivals_ns or queue.saturated):
            self._emptied(queue)

    def _emptied(self, queue: Queue) -> None:
        self._backlogged -= 1
        if self._scheduler:
            self._scheduler.remove(queue)
