"""The channel-access function of one node for one access category. Plain DCF is one setting of it.

It decides what is sent, what a success or a failure does to the window and the queue, and how long a TXOP
lasts. It draws backoff counters, and leaves counting them down to the view of the channel.
"""

from collections.abc import Iterator
from typing import NamedTuple

from dcfsim.core import Category, Tally, Window
from dcfsim.mac.attempts import ACKNOWLEDGED, CF_END, DATA, SUCCESS, Attempt, AttemptLog, AttemptResult
from dcfsim.mac.backoff import Contender
from dcfsim.mac.exchange import NEVER_NS, Frame
from dcfsim.mac.queue import Queue, TraceQueue, lost_places
from dcfsim.mac.recorder import Recorder
from dcfsim.mac.scheduler import RoundRobin
from dcfsim.phy.timing import Timing
from dcfsim.scenario.schema import Scenario

GOES_ON = -1  # in place of a counter: the TXOP is not over, so call `proceed` at `start_ns`
DURATION_UNIT_NS = 1_000  # a frame's Duration field counts whole microseconds


class Access(NamedTuple):
    """The settings of one category, the same at every node."""

    category: Category
    qos: bool
    aifs_ns: int
    txop_ns: int
    retry_limit: int
    rts: bool
    timing: Timing

    @classmethod
    def of(cls, scenario: Scenario, category: Category) -> "Access":
        timing, mac, (_, aifsn, txop_us) = scenario.phy.link.timing, scenario.mac, scenario.edca_of(category)
        aifs_ns = timing.difs_ns + (aifsn - 2) * timing.slot_ns
        return cls(category, scenario.qos, aifs_ns, 1000 * txop_us, mac.retry_limit, mac.rts, timing)

    def windows(self, window: Window) -> list[int]:
        """CW after 0, 1, 2, ... failures; then it starts over. Under EDCA that takes one failure more."""
        stages = self.retry_limit + 1 if self.qos else self.retry_limit
        return [min((window.cw_min + 1) * 2**stage - 1, window.cw_max) for stage in range(stages)]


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


class Edcaf(Contender):
    """A view calls `begin` when the counter expires, and `finish` when the attempt's result is known.

    Times may be given ahead of the simulation's clock.
    """

    __slots__ = (
        "_aifs_ns",
        "_answered",
        "_backlogged",
        "_committed",
        "_first",
        "_has_constant_attempts",
        "_is_saturated_dcf",
        "_log",
        "_planned",
        "_qos",
        "_recorder",
        "_retry_limit",
        "_rts",
        "_scheduler",
        "_slot_ns",
        "_turn_ns",
        "_txop_end_ns",
        "_txop_ns",
        "access",
        "attempt",
        "counters",
        "end_ns",
        "failures",
        "head_ns",
        "node",
        "queue",
        "queues",
        "repeats_attempt",
    )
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
        super().__init__()
        self.node, self.access, self.queues = node, access, queues
        self.queue = queues[0]  # in service
        self.counters: list[Iterator[int]] = []  # by number of failures
        self.failures = 0
        self.end_ns = 0  # of its frame in a collision; for the view to use
        self.head_ns = 0  # when the packet in service became the head, or the last one left
        # Two short cuts. While the next attempt equals the last, a view need not call `begin`.
        self.repeats_attempt = False
        always_as_many = self.queue.saturated or not recorder.aggregates
        self._has_constant_attempts = always_as_many and not (
            scheduler or access.txop_ns or isinstance(self.queue, TraceQueue)
        )
        # And a station of the lecture's kind has next to nothing to do in `finish`.
        self._is_saturated_dcf = (
            self._has_constant_attempts and self.queue.saturated and not (access.qos or log)
        )
        self._scheduler, self._recorder, self._log = scheduler, recorder, log
        # Copies, because a slot is read faster than a tuple's field.
        self._retry_limit, self._qos, self._txop_ns = access.retry_limit, access.qos, access.txop_ns
        self._slot_ns, self._aifs_ns, self._rts = access.timing.slot_ns, access.aifs_ns, access.rts
        self._planned: dict[tuple[Queue, int], Attempt] = {}  # by size, the last; it mostly serves again
        self._backlogged = 0  # queues that hold a packet
        self._committed = False  # to `queue`, until its packet is acknowledged or dropped
        self._turn_ns = 0
        self._txop_end_ns = 0
        self._first = True  # the attempt opens its TXOP
        self._answered: set[int] = set()  # in this TXOP, so they need no further RTS

    def serve(self, queue: Queue, now_ns: int) -> bool:
        """`queue` is no longer empty. Returns whether that makes it contend; the view then calls `wake`."""
        self._backlogged += 1
        if self._scheduler:
            queue.ready_ns = now_ns
            self._scheduler.add(queue)
            if queue.saturated and self._scheduler.by_age:
                queue.fill(now_ns)
        if self._backlogged == 1 and now_ns > self.head_ns:
            self.head_ns = now_ns
        if self.has_packet:
            return False
        self.has_packet = True
        return True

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
        if busy:
            counter = counter - counted if counter > counted else next(self.counters[self.failures])
            return counter, soonest_ns
        if not qos:
            return (counter, begin_ns) if counter > counted else (0, soonest_ns)
        if counted and counter > counted:  # ns-3 skips a slot boundary here
            return counter - counted, begin_ns + (counted + 1) * slot_ns
        return max(counter - counted, 0), begin_ns + counted * slot_ns

    def begin(self) -> Attempt:
        """The counter has expired at `start_ns`: open a TXOP, and fix what its first attempt carries."""
        if self._txop_ns:
            self._txop_end_ns, self._first = self.start_ns + self._txop_ns, True
            self._answered.clear()
        self.repeats_attempt = self._has_constant_attempts and not self.queue.overtaken
        return self._plan(self._txop_ns or NEVER_NS)

    def proceed(self) -> Attempt | None:
        """The TXOP goes on at `start_ns`. If nothing more is to be sent in it, the view calls `release`."""
        self._first = False
        room_ns = self._txop_end_ns - self.start_ns
        if self._backlogged and self._plan(room_ns).exchange.success_ns <= room_ns:
            return self.attempt
        link = self.queue.link
        if self.node.announced_ns - self.start_ns <= link.framer.cf_end.success_ns:
            return None
        self.attempt = Attempt(CF_END, self.queue, 0, link.tx_vector, link.framer.cf_end)
        return self.attempt

    def announce(self, attempt: Attempt, frame: Frame) -> int:
        """The NAV that an RTS or DATA of the attempt sets, and that the response to it repeats."""
        nav_ns = self.start_ns + attempt.exchange.success_ns
        if self._txop_ns and (frame.kind == "RTS" or self._txop_end_ns > nav_ns):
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
        if self._is_saturated_dcf:
            if result is ACKNOWLEDGED:
                recorder.delivered.append(queue.flow)
                recorder.access_ns.append(now_ns - self.head_ns)
                self.head_ns = now_ns
                self.failures = queue.received = 0
                return next(self.counters[0])
            if not result.arrived and (failures := self.failures + 1) < self._retry_limit:
                recorder.events.append(queue.failed_cell)
                self.failures = failures
                return next(self.counters[failures])
            queue.failures = self.failures
        if attempt.kind is CF_END:
            return self.release()
        packets, outcome = attempt.packets, result.outcome
        if self._log:
            self._log.add(attempt, outcome, self.node.index, self.start_ns, end_ns)
        if packets > 1:  # the first is counted with the attempt
            recorder.add(queue.sent_cell, packets - 1)
        if outcome is not SUCCESS:
            queue.received |= result.arrived
            return self._fail(now_ns)
        recorder.delivered.append(queue.flow)
        recorder.access_ns.append(now_ns - self.head_ns)
        if result is ACKNOWLEDGED:
            queue.deliver(now_ns, packets, ())
        else:
            queue.deliver(now_ns, packets, lost_places(result.arrived | queue.received, packets))
            self.repeats_attempt = False
        self.failures = 0
        self._pass_turn(now_ns)
        if self._txop_ns and self._txop_end_ns - now_ns > self.access.timing.sifs_ns:
            self._answered.add(queue.receiver)
            self.start_ns = now_ns + self.access.timing.sifs_ns
            return GOES_ON
        self.has_packet = self._backlogged > 0
        return next(self.counters[0])

    def give_way(self) -> int:
        """An internal collision: a higher category of its node is due at `start_ns` too."""
        if self._scheduler:
            self._choose(self._scheduler)
        return self._back_off(self.start_ns)

    def release(self) -> int:
        """End the TXOP, and draw."""
        self.has_packet = self._backlogged > 0
        return next(self.counters[self.failures])

    def abandon(self, queue: Queue, now_ns: int, sending: bool) -> None:
        """Discard the packets of a flow whose station has left. It may be `sending` to another."""
        if queue.saturated or queue.arrivals_ns:
            self._emptied(queue)
            if queue is self.queue and (self._committed or not self._scheduler):
                self._committed, self.failures = False, 0
                self.head_ns = self._turn_ns = max(self.head_ns, now_ns)
        queue.clear(now_ns)
        self.has_packet = sending or self._backlogged > 0

    def retune(self) -> None:
        """The rate or the power of one of its links has changed."""
        self.repeats_attempt = False

    def _choose(self, scheduler: RoundRobin) -> None:
        if not self._committed:
            self.queue, self._committed = scheduler.pick(self._turn_ns), True

    def _plan(self, room_ns: int) -> Attempt:
        if self._scheduler:
            self._choose(self._scheduler)
        queue = self.queue
        exchange = queue.exchange(self.start_ns, self._rts and queue.receiver not in self._answered, room_ns)
        packets = exchange.packets
        attempt, tx_vector = self._planned.get((queue, packets)), queue.link.tx_vector
        if attempt is None or attempt.exchange is not exchange or attempt.tx_vector is not tx_vector:
            attempt = self._planned[queue, packets] = Attempt(DATA, queue, packets, tx_vector, exchange)
        self.attempt = attempt
        return attempt

    def _fail(self, now_ns: int) -> int:
        self._recorder.events.append(self.queue.failed_cell)
        self.node.announced_ns = 0
        if self._first:
            return self._back_off(now_ns)
        self._count_failure(now_ns)
        self._answered.discard(self.queue.receiver)
        self.start_ns = now_ns + self.access.timing.sifs_ns + self.access.timing.slot_ns  # PIFS
        return GOES_ON

    def _back_off(self, now_ns: int) -> int:
        self._count_failure(now_ns)
        self.failures = (self.failures + 1) % len(self.counters)
        return self.release()

    def _count_failure(self, now_ns: int) -> None:
        queue = self.queue
        queue.failures += 1
        if (
            queue.link.framer.has_block_ack
        ):  # nothing is ever dropped, so one dead link must not keep the turn
            self._committed, self._turn_ns = False, now_ns
        elif queue.failures == self._retry_limit:
            if queue.received:
                self._deliver_unanswered(now_ns)
            else:
                queue.drop(now_ns)
            self._pass_turn(now_ns)

    def _deliver_unanswered(self, now_ns: int) -> None:
        queue, recorder = self.queue, self._recorder
        recorder.delivered.append(queue.flow)
        recorder.access_ns.append(now_ns - self.head_ns)
        for tally in (Tally.SUCCEEDED, Tally.SENT):  # which a delivery otherwise implies
            recorder.add(recorder.cell(tally, queue.flow), -1)
        queue.deliver(now_ns, 1, ())

    def _pass_turn(self, now_ns: int) -> None:
        queue = self.queue
        queue.failures, self._committed = 0, False
        self.head_ns = self._turn_ns = now_ns
        if not (queue.arrivals_ns or queue.saturated):
            self._emptied(queue)

    def _emptied(self, queue: Queue) -> None:
        self._backlogged -= 1
        if self._scheduler:
            self._scheduler.remove(queue)
