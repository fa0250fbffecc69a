"""The channel when everybody hears everybody: one clock per category, and one SimPy event per round.

Once a frame has been sensed nobody can disturb its exchange, nor the rest of its TXOP, so how the round
ends is known as it begins. This is a short cut through the view of single frames.
"""

from collections.abc import Callable, Generator, Iterable

from simpy import Environment, Event, Timeout

from dcfsim.core import ChannelTally
from dcfsim.mac.attempts import ACKNOWLEDGED, CF_END, COLLIDED, SUCCESS, Attempt, AttemptResult, Outcome
from dcfsim.mac.backoff import Clock
from dcfsim.mac.categories import Clocks
from dcfsim.mac.edcaf import GOES_ON, Edcaf, Node
from dcfsim.mac.exchange import Exchange
from dcfsim.mac.nav import Nav
from dcfsim.mac.queue import ALL_MPDUS
from dcfsim.packet.bss import Bss, Run
from dcfsim.packet.medium import Process
from dcfsim.packet.tracer import Tracer

_COLLISIONS, _FRAME_ERRORS, _IDLE_SLOTS, _SUCCESS_NS, _COLLISION_NS, _ERROR_NS = map(
    int, list(ChannelTally)[:6]
)


class Rounds:
    """The `Medium` of one network."""

    def __init__(self, run: Run, bss: Bss, tracer: Tracer | None) -> None:
        self.horizon_ns = 0  # the end of the step
        self.watchers: list[Callable[[int], bool]] = []
        self._bss, self._nodes, self._tracer = bss, run.nodes, tracer
        self._timing = timing = run.scenario.phy.link.timing
        new_clock = tracer.new_clock if tracer else Clock[Edcaf]
        self._clocks = {c: new_clock(timing.slot_ns, a.aifs_ns, a.qos) for c, a in run.clocks.items()}
        self._own_clock = self._clocks[run.observed_clock]
        self._clock = self._own_clock if len(self._clocks) == 1 else Clocks(self._clocks)
        self._nav = Nav()
        self._downlink = next(iter(bss.access_point.edcafs), None)  # in plain rounds there is no other
        rule = run.scenario.mac.after_collision
        self._colliders_pause = rule == "ack-timeout"
        self._collision_gap_ns = timing.eifs_ns - timing.difs_ns if rule == "eifs" else 0
        # Whether every NAV ends with its exchange, and every node has one counter.
        self._is_plain = len(run.clocks) == 1 and not any(
            a.txop_ns or (a.qos and a.rts) for a in run.clocks.values()
        )
        self._has_weak_links = False
        self._senders: list[Edcaf] = []
        self._tallies = [0] * len(ChannelTally)  # airtime is booked in full as it begins
        self._success_ns = self._idle_slots = 0
        self._busy_end_ns = 0
        self._failure = _COLLISION_NS, -1  # the last airtime that was no success: its tally, and its end

    def run(self, env: Environment) -> Process:
        clock, arrivals, watchers = self._clock, self._bss.arrivals, self.watchers
        jump, count_down = clock.jump, clock.count_down
        sense_ns, aifs_ns = self._timing.sense_ns, clock.aifs_ns
        is_plain = self._is_plain and not self._tracer
        lossy = {edcaf for queue, edcaf in self._bss.edcafs.items() if queue.losses}
        may_run_empty, has_weak_links = self._bss.may_run_empty, self._has_weak_links
        now_ns, quiet_until_ns = int(env.now), 0  # no arrival and no new step comes before the latter
        while True:
            if now_ns < quiet_until_ns and (senders := jump(quiet_until_ns, sense_ns)):
                start_ns = clock.start_ns
            else:
                start_ns, horizon_ns = clock.next_start_ns(), self.horizon_ns
                if arrivals.next_ns <= start_ns + sense_ns:
                    start_ns = self._admit_while_idle(start_ns)
                if is_plain and not self._bss.connections:  # TCP may send sooner
                    quiet_until_ns = arrivals.next_ns - sense_ns
                    if quiet_until_ns > horizon_ns:
                        quiet_until_ns = horizon_ns
                if start_ns >= horizon_ns:
                    self._senders = []
                    idle_ns, now_ns = horizon_ns - now_ns, horizon_ns
                    yield Timeout(env, idle_ns)
                    continue
                senders = clock.freeze(start_ns + sense_ns)

            if may_run_empty and not (senders := self._without_empty(senders, start_ns)):
                continue
            self._senders = senders
            sender = senders[0]
            if len(senders) > 1 or (has_weak_links and self._is_damaged(sender)):
                end_ns, together = self._collide(senders, start_ns)
                yield Timeout(env, end_ns - now_ns)
                self._end_collision(senders, end_ns, quiet_until_ns if together else 0)
            elif is_plain and sender not in lossy:
                attempt = sender.attempt if sender.is_planned else sender.begin()
                success_ns = attempt.exchange.success_ns
                self._success_ns += success_ns
                self._busy_end_ns = end_ns = start_ns + success_ns
                clock.begin_ns = end_ns + aifs_ns
                yield Timeout(env, end_ns - now_ns)
                if arrivals.next_ns < end_ns:
                    self._admit_during(sender, start_ns, attempt.exchange, end_ns)
                count_down(sender, sender.finish(attempt, ACKNOWLEDGED, end_ns, end_ns))
            else:
                end_ns = yield from self._txop(env, sender, now_ns)
            now_ns = end_ns
            if watchers:
                self._senders = []
                watchers[:] = [watcher for watcher in watchers if not watcher(now_ns)]

    def senders(self) -> list[Edcaf]:
        return self._senders

    def remove(self, edcafs: list[Edcaf]) -> list[tuple[int, int]]:
        states: dict[Edcaf, tuple[int, int]] = {}
        for number, clock in self._clocks.items():
            if members := [edcaf for edcaf in edcafs if edcaf.access.clock == number]:
                states.update(zip(members, clock.remove_all(members), strict=True))
        return [states[edcaf] for edcaf in edcafs]

    def add(self, edcaf: Edcaf, counter: int, begin_ns: int) -> None:
        self._clocks[edcaf.access.clock].count_down_from(edcaf, counter, begin_ns)

    def join(self, edcaf: Edcaf, counter: int, now_ns: int) -> None:
        clock = self._clocks[edcaf.access.clock]
        clock.count_down_from(edcaf, counter, max(clock.begin_ns, now_ns + clock.aifs_ns))

    def wake(self, edcaf: Edcaf, now_ns: int) -> None:
        self._wake(edcaf, now_ns, now_ns < self._busy_end_ns)

    def take_tallies(self, now_ns: int) -> list[int]:
        """The step's, with airtime cut at its end."""
        tallies, self._tallies = self._tallies, [0] * len(self._tallies)
        tallies[_SUCCESS_NS] += self._success_ns
        idle_slots = self._own_clock.idle_slots(now_ns)
        tallies[_IDLE_SLOTS] = idle_slots - self._idle_slots
        self._idle_slots, self._success_ns = idle_slots, 0
        if self._busy_end_ns > now_ns:
            tally = self._failure[0] if self._failure[1] == self._busy_end_ns else _SUCCESS_NS
            self._tallies[tally] = self._busy_end_ns - now_ns
            tallies[tally] -= self._tallies[tally]
        return tallies

    def _without_empty(self, due: list[Edcaf], start_ns: int) -> list[Edcaf]:
        """Those whose packets have all expired send nothing. If that is all of them, AIFS begins anew."""
        senders = []
        for edcaf in due:
            if edcaf.has_run_empty():
                self._clock.count_down(edcaf, edcaf.release())
            else:
                senders.append(edcaf)
        if not senders:
            self._clock.begin_ns = max(start_ns, self._nav.until_ns) + self._clock.aifs_ns
        return senders

    def _is_damaged(self, sender: Edcaf) -> bool:
        """Whether noise destroys any of its frame, though nobody else sends. Here there is none."""
        return False

    def _wake(self, edcaf: Edcaf, now_ns: int, senses_frame: bool) -> None:
        clock = self._clocks[edcaf.access.clock]
        counter, begin_ns = clock.remove(edcaf)
        busy = senses_frame or (now_ns < self._nav.until_ns and now_ns < self._nav.of(edcaf.node))
        counter, begin_ns = edcaf.wake(counter, begin_ns, now_ns, busy)
        clock.count_down_from(edcaf, counter, begin_ns)

    def _admit_while_idle(self, start_ns: int) -> int:
        """Offer the packets that come before the next attempt is sensed; they may bring it forward."""
        arrivals, horizon_ns, sense_ns = self._bss.arrivals, self.horizon_ns, self._timing.sense_ns
        while edcaf := arrivals.admit(start_ns + sense_ns if start_ns < horizon_ns else horizon_ns - 1):
            now_ns = arrivals.last_ns
            self._wake(edcaf, now_ns, now_ns > start_ns and self._has_begun_to_send(edcaf, now_ns))
            start_ns = self._clock.next_start_ns()
            if arrivals.next_ns > start_ns + sense_ns:
                break
        return start_ns

    def _has_begun_to_send(self, woken: Edcaf, now_ns: int) -> bool:
        """Whether its node has, for another category. The others have not yet sensed that frame."""
        return len(woken.node.edcafs) > 1 and any(
            edcaf.node is woken.node and edcaf is not woken and begin_ns + counter * clock.slot_ns < now_ns
            for clock in self._clocks.values()
            for edcaf, counter, begin_ns in clock.waiting()
        )

    def _admit_during(self, sender: Edcaf, start_ns: int, exchange: Exchange, end_ns: int) -> None:
        """The two ends of an exchange set no NAV, so to them the gaps between its frames are idle."""
        arrivals, sense_ns = self._bss.arrivals, self._timing.sense_ns
        while arrivals.next_ns < end_ns and (edcaf := arrivals.admit(end_ns - 1)):
            into_ns, responds = arrivals.last_ns - start_ns, edcaf.node is not sender.node
            if responds and edcaf.node.index != sender.queue.receiver:
                senses_frame = into_ns > sense_ns
            else:
                senses_frame = False
                for frame in exchange.frames:
                    is_own = frame.is_response == responds
                    if frame.start_ns + (0 if is_own else sense_ns) < into_ns < frame.end_ns:
                        senses_frame = True
            self._wake(edcaf, arrivals.last_ns, senses_frame)

    def _collide(self, senders: list[Edcaf], start_ns: int) -> tuple[int, bool]:
        """The medium is busy until the longest frame ends. Returns that time, and whether all end then."""
        busy_end_ns = changes = 0
        for sender in senders:
            attempt = sender.attempt if sender.is_planned else sender.begin()
            sender.end_ns = end_ns = sender.start_ns + attempt.exchange.first_ns
            if end_ns != busy_end_ns:
                changes += 1
                if end_ns > busy_end_ns:
                    busy_end_ns = end_ns
        self._tallies[_COLLISION_NS] += busy_end_ns - start_ns
        self._busy_end_ns, self._failure = busy_end_ns, (_COLLISION_NS, busy_end_ns)
        free_ns = busy_end_ns + self._collision_gap_ns
        if not self._is_plain and self._nav.until_ns > free_ns:
            free_ns = self._nav.until_ns
        self._clock.begin_ns = free_ns + self._clock.aifs_ns
        if self._tracer:
            for sender in senders:
                self._tracer.frames(sender, 1, lost=True)
        return busy_end_ns, changes == 1

    def _end_collision(self, senders: list[Edcaf], now_ns: int, quiet_until_ns: int) -> None:
        """`quiet_until_ns` is 0 unless all their frames end now."""
        self._tallies[_COLLISIONS] += 1
        clock, wait_ns = self._own_clock, senders[0].attempt.exchange.timeout_ns
        if self._is_plain and self._colliders_pause:
            if (downlink := self._downlink) and downlink in senders:
                timeout_ns = downlink.end_ns + downlink.attempt.exchange.timeout_ns
                clock.access_point_lag_ns = max(timeout_ns - now_ns, 0)
            timeout_ns = now_ns + wait_ns
            begin_ns = timeout_ns + clock.aifs_ns
            if begin_ns < quiet_until_ns and (missed := clock.missed_slots(wait_ns)) is not None:
                for sender in senders:
                    if counter := sender.finish(sender.attempt, COLLIDED, now_ns, timeout_ns):
                        clock.count_down(sender, counter + missed)
                    else:
                        clock.count_down_from(sender, 0, begin_ns)
                return
            for sender in senders:
                timeout_ns = sender.end_ns + sender.attempt.exchange.timeout_ns
                counter = sender.finish(sender.attempt, COLLIDED, sender.end_ns, timeout_ns)
                if timeout_ns > now_ns:
                    clock.count_down_from(sender, counter, timeout_ns + clock.aifs_ns)
                else:
                    clock.count_down(sender, counter)
        else:
            holds_ns = {}
            for sender in senders:
                attempt = sender.attempt
                timeout_ns = sender.end_ns + attempt.exchange.timeout_ns if self._colliders_pause else now_ns
                self._clock.count_down(sender, sender.finish(attempt, COLLIDED, sender.end_ns, timeout_ns))
                holds_ns[sender.node] = timeout_ns
            self._resume(now_ns + self._collision_gap_ns, holds_ns)
        arrivals = self._bss.arrivals
        while arrivals.next_ns < now_ns and (edcaf := arrivals.admit(now_ns - 1)):
            self._wake(edcaf, arrivals.last_ns, True)

    def _txop(self, env: Environment, sender: Edcaf, now_ns: int) -> Generator[Event, None, int]:
        """Any TXOP whose first frame did not collide. Returns the time at its end."""
        attempt: Attempt | None = sender.attempt if sender.is_planned else sender.begin()
        while attempt and attempt.kind is not CF_END:
            queue, exchange = attempt.queue, attempt.exchange
            start_ns, receiver = sender.start_ns, self._nodes[queue.receiver]
            arrived = queue.draw_survivors(exchange) if queue.losses and attempt.mpdus else ALL_MPDUS
            failed = not arrived
            end_ns, nav_ns = self._transmit(sender, receiver, attempt, failed)
            yield Timeout(env, end_ns - now_ns)
            now_ns = end_ns
            holds_ns = {}
            if failed:
                self._tallies[_FRAME_ERRORS] += 1
                holds_ns[sender.node] = timeout_ns = end_ns + exchange.timeout_ns
                holds_ns[receiver] = end_ns + self._timing.eifs_ns - self._timing.difs_ns
                result = AttemptResult(Outcome.FRAME_ERROR, 0, got_cts=exchange.has_rts)
                counter = sender.finish(attempt, result, end_ns, timeout_ns)
            else:
                self._admit_during(sender, start_ns, exchange, end_ns)
                result = ACKNOWLEDGED if arrived == ALL_MPDUS else AttemptResult(SUCCESS, arrived)
                counter = sender.finish(attempt, result, end_ns, end_ns)
            if counter != GOES_ON:
                self._clock.count_down(sender, counter)
            if failed:  # as after a collision, the packet's fate is settled first
                self._admit_during(sender, start_ns, exchange, end_ns)
            self._nav.extend(nav_ns, (sender.node, receiver), end_ns)
            if counter != GOES_ON:
                break
            yield Timeout(env, sender.start_ns - now_ns)
            now_ns = sender.start_ns
            while edcaf := self._bss.arrivals.admit(now_ns):
                self._wake(edcaf, self._bss.arrivals.last_ns, False)
            attempt = sender.proceed()
            if attempt is None:
                self._clock.count_down(sender, sender.release())
            else:
                for clock in self._clocks.values():
                    clock.put_in_step()
        if attempt and attempt.kind is CF_END:
            holds_ns, end_ns = {}, self._truncate(sender, attempt.exchange)
            yield Timeout(env, end_ns - now_ns)
            self._admit_during(sender, now_ns, attempt.exchange, end_ns)
            self._nav.clear()
            now_ns = end_ns
            self._clock.count_down(sender, sender.finish(attempt, ACKNOWLEDGED, end_ns, end_ns))
        self._resume(end_ns, holds_ns)
        return now_ns

    def _transmit(self, sender: Edcaf, receiver: Node, attempt: Attempt, failed: bool) -> tuple[int, int]:
        """Returns when the last frame ends, and the NAV that bystanders then have from this exchange."""
        nav_ns, exchange = 0, attempt.exchange
        for request in exchange.requests:
            announced_ns = sender.announce(attempt, request)
            nav_ns = max(nav_ns, announced_ns)
            if not (failed and request.kind == "DATA"):
                receiver.announce(announced_ns)
        if failed:
            self._busy_end_ns = sender.start_ns + exchange.data_end_ns
            self._failure = _ERROR_NS, self._busy_end_ns
            self._tallies[_ERROR_NS] += exchange.data_end_ns
        else:
            self._busy_end_ns = sender.start_ns + exchange.success_ns
            self._success_ns += exchange.success_ns
        self._clock.begin_ns = max(nav_ns, self._nav.until_ns) + self._clock.aifs_ns
        if self._tracer:
            self._tracer.frames(sender, len(exchange.frames) - 1 if failed else len(exchange.frames), failed)
            bystanders = [node for node in self._decoders(sender) if node not in (sender.node, receiver)]
            self._tracer.nav(bystanders, sender.start_ns + exchange.first_ns, nav_ns)
        return self._busy_end_ns, nav_ns

    def _decoders(self, sender: Edcaf) -> Iterable[Node]:
        """The stations that can read its frame, when nothing overlaps it."""
        return self._bss.present

    def _truncate(self, sender: Edcaf, cf_end: Exchange) -> int:
        self._success_ns += cf_end.success_ns
        self._busy_end_ns = sender.start_ns + cf_end.success_ns
        self._clock.begin_ns = self._busy_end_ns + self._clock.aifs_ns
        if self._tracer:
            self._tracer.frames(sender, 1, lost=False)
            self._tracer.clear_navs(self._busy_end_ns)
        return self._busy_end_ns

    def _resume(self, idle_ns: int, holds_ns: dict[Node, int]) -> None:
        """Take out of step the nodes that have a timeout or an EIFS to wait for, or a shorter NAV."""
        nav = self._nav
        if nav.until_ns <= idle_ns:
            nav.clear()
        for node in holds_ns | nav.exceptions:
            if node in self._bss.present or node is self._bss.access_point:
                free_ns = max(idle_ns, nav.of(node), holds_ns.get(node, 0))
                if node is self._bss.access_point:
                    clock = self._own_clock
                    clock.access_point_lag_ns = free_ns + clock.aifs_ns - clock.begin_ns
                for edcaf in node.edcafs:
                    clock = self._clocks[edcaf.access.clock]
                    if free_ns + clock.aifs_ns != clock.begin_ns:
                        clock.count_down_from(edcaf, clock.remove(edcaf)[0], free_ns + clock.aifs_ns)
