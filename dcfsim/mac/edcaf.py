"""The channel-access function of one node for one access category. Plain DCF is one setting of it.

It decides what is sent, what a success or a failure does to the window and the queue, and how long a TXOP
lasts. It draws backoff counters, and leaves counting them down to the view of the channel.
"""

from collections.abc import Iterator
from math import inf, log10

from dcfsim.mac.access import Access
from dcfsim.mac.attempts import (
    ACKNOWLEDGED,
    BLOCK_ACK_REQ,
    CF_END,
    DATA,
    SUCCESS,
    Attempt,
    AttemptLog,
    AttemptResult,
)
from dcfsim.mac.backlog import Backlog
from dcfsim.mac.exchange import NEVER_NS, Frame
from dcfsim.mac.link import TxVector
from dcfsim.mac.queue import Queue, first_mpdus, lost_places
from dcfsim.mac.rate_control.base import RateControl
from dcfsim.mac.recorder import Recorder
from dcfsim.mac.scheduler import RoundRobin
from dcfsim.phy.channels import WIDTHS_MHZ
from dcfsim.phy.modes import Mode

GOES_ON = -1  # in place of a counter: the TXOP is not over, so call `proceed` at `start_ns`
UNRESTRICTED = WIDTHS_MHZ[-1], inf
DURATION_UNIT_NS = 1_000  # a frame's Duration field counts whole microseconds


class Node:
    """A station or an access point."""

    __slots__ = ("announced_ns", "edcafs", "index")

    def __init__(self, index: int) -> None:
        self.index = index
        self.edcafs: list[Edcaf] = []
        self.announced_ns = 0  # the latest time that its frames have reserved since its last timeout

    def announce(self, nav_ns: int) -> None:
        if nav_ns > self.announced_ns:
            self.announced_ns = nav_ns


class Edcaf(Backlog):
    """A view calls `begin` when the counter expires, and `finish` when the attempt's result is known.

    Times may be given ahead of the simulation's clock.
    """

    __slots__ = (
        "_aifs_ns", "_answered", "_constant_data", "_constant_requests", "_first", "_has_constant_attempts",
        "_is_plain_dcf", "_log", "_most_dbm", "_most_mhz", "_planned", "_qos", "_recorder", "_retry_limit",
        "_rts", "_slot_ns", "_txop_end_ns", "_txop_ns", "attempt", "counters", "end_ns", "finds_busy", "node",
    )  # fmt: skip
    attempt: Attempt  # the one under way, or the last

    def __init__(
        self,
        node: Node,
        access: Access,
        queues: list[Queue],
        scheduler: RoundRobin | None,
        recorder: Recorder,
        log: AttemptLog | None,
    ) -> None:
        super().__init__(access, queues, scheduler)
        self.node, self._recorder, self._log = node, recorder, log
        self.counters: list[Iterator[int]] = []  # by number of failures
        self.end_ns = 0  # of its frame in a collision; for the view to use
        self.finds_busy = False  # the packet that has just woken it does, whatever the view says
        has_lifetime = access.lifetime_ns != NEVER_NS
        self._has_constant_attempts = not access.txop_ns and all(
            queue.has_constant_attempts() for queue in queues
        )
        # A station of the lecture's kind has next to nothing to do in `finish`.
        self._is_plain_dcf = self._has_constant_attempts and not (
            scheduler or access.qos or has_lifetime or log
        )
        # Copies, because a slot is read faster than a tuple's field.
        self._retry_limit, self._qos, self._txop_ns = access.retry_limit, access.qos, access.txop_ns
        self._slot_ns, self._aifs_ns, self._rts = access.timing.slot_ns, access.aifs_ns, access.rts
        self._planned: dict[tuple[Queue, int], Attempt] = {}  # by size, the last; it mostly serves again
        # Each queue's DATA and its BlockAckReq, if they never change.
        self._constant_data: dict[Queue, Attempt] = {}
        self._constant_requests: dict[Queue, Attempt] = {}
        self._most_mhz, self._most_dbm = UNRESTRICTED
        self._txop_end_ns = 0
        self._first = True  # the attempt opens its TXOP
        self._answered: set[int] = set()  # in this TXOP, so they need no further RTS

    def wake(self, counter: int, begin_ns: int, now_ns: int, busy: bool) -> tuple[int, int]:
        """What a packet that finds it idle does to `counter`, whose slots begin at `begin_ns`."""
        if now_ns < self.head_ns:  # the last packet had not yet left
            return counter, begin_ns
        slot_ns, qos, soonest_ns = self._slot_ns, self._qos, now_ns + self._aifs_ns
        counted = 0
        if now_ns >= begin_ns:
            counted = (now_ns - begin_ns) // slot_ns
            if qos:  # the boundary at which the present slot began counts too
                counted += 1
        if soonest_ns < begin_ns:
            soonest_ns = begin_ns
        if busy or self.finds_busy:
            self.finds_busy = False
            counter = counter - counted if counter > counted else next(self.counters[self.failures])
            return counter, soonest_ns
        if not qos:
            return (counter, begin_ns) if counter > counted else (0, soonest_ns)
        if counted and counter > counted:  # ns-3 skips a slot boundary here
            return counter - counted, begin_ns + (counted + 1) * slot_ns
        return max(counter - counted, 0), begin_ns + counted * slot_ns

    def begin(self) -> Attempt:
        """The counter has expired at `start_ns`: open a TXOP, and fix what its first attempt carries."""
        if self.start_ns >= self._expiry_ns:
            self._expire(self.start_ns)
        self.is_planned = True
        if self._scheduler:  # otherwise there is only one queue
            self._choose()
        queue = self.queue
        if self._has_constant_attempts and not queue.overtaken:
            known = self._constant_requests if queue.owes_request else self._constant_data
            if queue not in known:
                known[queue] = self._plan(NEVER_NS)
            self.attempt = attempt = known[queue]
            return attempt
        if self._txop_ns:
            self._txop_end_ns, self._first = self.start_ns + self._txop_ns, True
            self._answered.clear()
        return self._plan(self._txop_ns or NEVER_NS)

    def proceed(self) -> Attempt | None:
        """The TXOP goes on at `start_ns`. If nothing more is to be sent in it, the view calls `release`."""
        self._first = False
        room_ns = self._txop_end_ns - self.start_ns
        if not self.has_run_empty():
            self._choose()
            if self._plan(room_ns).exchange.success_ns <= room_ns:
                return self.attempt
        framer, self._on_air = self.queue.link.framer, None
        cf_end = framer.variant(min(framer.width_mhz, self._most_mhz), self.access.category, False).cf_end
        if self.node.announced_ns - self.start_ns <= cf_end.success_ns:
            return None
        self.attempt = Attempt(CF_END, self.queue, 0, 0, self._tx_vector(cf_end.frames[0].mode), cf_end)
        return self.attempt

    def announce(self, attempt: Attempt, frame: Frame) -> int:
        """The NAV that a request of the attempt sets, and that the response to it repeats."""
        nav_ns = self.start_ns + attempt.exchange.success_ns
        if self.access.announces_txop and (frame.kind == "RTS" or self._txop_end_ns > nav_ns):
            nav_ns = self._txop_end_ns
        if self._qos:
            nav_ns += (self.start_ns + frame.end_ns - nav_ns) % DURATION_UNIT_NS
        self.node.announce(nav_ns)
        return nav_ns

    def finish(self, attempt: Attempt, result: AttemptResult, end_ns: int, now_ns: int) -> int:
        """The attempt's last frame ended at `end_ns`, and its sender knows the result at `now_ns`.

        Returns the next counter, or GOES_ON.
        """
        queue, recorder = attempt.queue, self._recorder
        if self._is_plain_dcf:
            if result is ACKNOWLEDGED:
                recorder.delivered.append(queue.flow)
                recorder.access_ns.append(now_ns - self.head_ns)
                self.head_ns = now_ns
                self.failures = queue.received = 0
                if not queue.saturated:
                    recorder.delay_ns.append(now_ns - queue.arrivals_ns.popleft())
                    if not queue.arrivals_ns:
                        self._backlogged, self.has_packet = 0, False
                return next(self.counters[0])
            if not (result.arrived or result.got_cts):
                recorder.events.append(queue.failed_cell)
                self.failures = failures = self.failures + 1
                if failures < self._retry_limit:
                    return next(self.counters[failures])
                queue.drop(now_ns, now_ns - self.head_ns)
                self._pass_turn(queue, now_ns)
                self.failures = 0
                return self.release()
            queue.failures = self.failures
        kind, is_answered = attempt.kind, result.outcome is SUCCESS
        if kind is CF_END:
            return self.release()
        if self._log:
            self._log.add(attempt, result.outcome, self.node.index, self.start_ns, end_ns)
        if unusual_ns := now_ns - self.start_ns - (queue.answered_ns if is_answered else queue.unanswered_ns):
            recorder.sums[queue.airtime_cell] += unusual_ns
        if self._scheduler or not self._has_constant_attempts:
            self.is_planned, self._on_air = False, None
            if self._scheduler and self._scheduler.by_airtime:
                self._scheduler.charge(queue, now_ns - self.start_ns)
        if queue.link.control:
            self._tell_rate_control(queue.link.control, attempt, result, now_ns)
        if kind is DATA:
            self._finish_data(attempt, result, now_ns)
        else:
            recorder.events.append(queue.request_cell)
            if is_answered:
                self._finish_request(queue, now_ns)
            else:
                queue.request_failures += 1
                if queue.request_failures == self._retry_limit:  # a dead link must not silence the others
                    self._owing.remove(queue)
        if is_answered:
            self.failures = 0
        else:
            recorder.events.append(queue.failed_cell)
            self.node.announced_ns = 0
            if self._first:
                self.failures = (self.failures + 1) % len(self.counters)
            self._count_failure(queue, now_ns)
        if now_ns >= self._expiry_ns:
            self._expire(now_ns, queue)
        if self._txop_ns and self._goes_on(is_answered, now_ns):
            return GOES_ON
        if not (self._backlogged or self._owing):
            self.has_packet = False
        return next(self.counters[self.failures])

    def give_way(self) -> int:
        """An internal collision: a higher category of its node is due at `start_ns` too."""
        if not self.has_run_empty():
            self._choose()
            self.failures = (self.failures + 1) % len(self.counters)
            self._count_failure(self.queue, self.start_ns)
        return self.release()

    def release(self) -> int:
        """End the TXOP, and draw."""
        self.has_packet = self._backlogged > 0 or self._owing != []
        return next(self.counters[self.failures])

    def restrict(self, most_mhz: int, most_dbm: float) -> None:
        """Its next attempts may be no wider and no stronger than this."""
        if most_mhz != self._most_mhz or most_dbm != self._most_dbm:
            self._most_mhz, self._most_dbm = most_mhz, most_dbm
            self._forget_plans()

    def next_width_mhz(self) -> int:
        """Of the link that it serves next."""
        self._choose()
        return self.queue.link.framer.width_mhz

    def follow_link(self, queue: Queue) -> None:
        """The rate, the width or the power of this queue's link has changed."""
        queue.expect_usual_attempts(self._rts, self._has_constant_attempts)
        self._forget_plans()

    def _forget_plans(self) -> None:
        self.is_planned = False
        self._constant_data.clear()
        self._constant_requests.clear()

    def _plan(self, room_ns: int) -> Attempt:
        queue = self._on_air = self.queue
        link, rts = queue.link, self._rts and queue.receiver not in self._answered
        framer = link.framer
        if framer.width_mhz > self._most_mhz or queue.has_own_framing:
            framer = framer.variant(min(framer.width_mhz, self._most_mhz), self.access.category, self._first)
        if queue.owes_request:
            exchange = framer.block_ack_request(rts)
        else:
            exchange = queue.exchange(framer, self.start_ns, rts, room_ns)
        packets, power_dbm = exchange.packets, link.tx_power_dbm
        if power_dbm > self._most_dbm:
            power_dbm = self._most_dbm
        attempt = self._planned.get((queue, packets))
        if not attempt or attempt.exchange is not exchange or attempt.tx_vector.tx_power_dbm != power_dbm:
            kind, mode = (DATA, framer.mode) if packets else (BLOCK_ACK_REQ, framer.request_mode)
            attempt = Attempt(kind, queue, packets, exchange.mpdus, self._tx_vector(mode), exchange)
            self._planned[queue, packets] = attempt
        self.attempt = attempt
        return attempt

    def _tx_vector(self, mode: Mode) -> TxVector:
        """A control frame is repeated in each 20 MHz of the width."""
        link = self.queue.link
        return TxVector(
            mode, min(link.framer.width_mhz, self._most_mhz), min(link.tx_power_dbm, self._most_dbm)
        )

    def _goes_on(self, is_answered: bool, now_ns: int) -> bool:
        """Whether the TXOP does, and if so when. A first attempt that fails has won none."""
        timing = self.access.timing
        if is_answered and self._txop_end_ns - now_ns > timing.sifs_ns:
            self._answered.add(self.queue.receiver)
            self.start_ns = now_ns + timing.sifs_ns
            return True
        if not is_answered and not self._first:
            self._answered.discard(self.queue.receiver)
            self.start_ns = now_ns + timing.sifs_ns + timing.slot_ns  # PIFS
            return True
        return False

    def _finish_data(self, attempt: Attempt, result: AttemptResult, now_ns: int) -> None:
        queue, mpdus = attempt.queue, attempt.mpdus
        if attempt.packets > 1:  # the first is counted with the attempt
            self._recorder.sums[queue.sent_cell] += attempt.packets - 1
        if attempt.exchange.data_mode is not queue.link.usual_mode:
            queue.book_mode(attempt.exchange.data_mode)
        if self._expiry_ns != NEVER_NS:  # `begin` must look for expired packets
            self.is_planned = False
        if result.outcome is SUCCESS:
            lost = () if result is ACKNOWLEDGED else lost_places(result.arrived | queue.received, mpdus)
            if lost or queue.overtaken:  # the Block Ack window leaves room for another number
                self.is_planned = False
            queue.deliver(now_ns, now_ns - self.head_ns, mpdus, lost)
            self._pass_turn(queue, now_ns)
        elif result.got_cts or not attempt.exchange.has_rts:
            queue.note_unanswered(mpdus, result.arrived)
            if mpdus > 1 and self.access.block_ack_request:
                self._owe_request(queue)

    def _finish_request(self, queue: Queue, now_ns: int) -> None:
        """A BlockAck has answered it."""
        if queue.request_failures < self._retry_limit:
            self._owing.remove(queue)
        self.is_planned, queue.owes_request, queue.request_failures = False, False, 0
        if queue.received:
            lost = lost_places(queue.received, queue.tried)
            queue.deliver(now_ns, now_ns - self.head_ns, queue.tried, lost)
            self._pass_turn(queue, now_ns)
        else:
            self._recorder.events.append(queue.answered_cell)

    def _tell_rate_control(
        self, control: RateControl, attempt: Attempt, result: AttemptResult, now_ns: int
    ) -> None:
        link, is_answered = attempt.queue.link, result.outcome is SUCCESS
        if is_answered or result.got_cts:
            sinr_db = result.sinr_db
            # A narrower frame has its power in fewer channels.
            if sinr_db is not None and attempt.tx_vector.width_mhz != link.framer.width_mhz:
                sinr_db -= 10 * log10(link.framer.width_mhz / attempt.tx_vector.width_mhz)
            control.on_response(link.snr_db if sinr_db is None else sinr_db)
        if attempt.kind is DATA and (is_answered or result.got_cts or not attempt.exchange.has_rts):
            arrived = result.arrived | attempt.queue.received if is_answered else 0
            acknowledged = (arrived & first_mpdus(attempt.mpdus)).bit_count()
            control.on_data(attempt.mpdus, acknowledged, (now_ns - link.since_ns) / 1e9)
        link.follow(control)

    def _count_failure(self, queue: Queue, now_ns: int) -> None:
        link = queue.link
        queue.failures += 1
        if queue.has_block_ack:  # retries are not counted, so one dead link must not keep the turn
            self._committed, self._turn_ns = False, now_ns
            return
        limit = self._retry_limit
        if link.control.gives_up(queue.failures, limit) if link.control else queue.failures >= limit:
            queue.drop(now_ns, now_ns - self.head_ns)
            self._pass_turn(queue, now_ns)
            link.tell_drop()
            if not self._qos:
                self.failures = 0
