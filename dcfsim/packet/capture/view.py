"""`Rounds` at different powers.

A lone frame fares as on the textbook channel, unless a rate control has picked a rate that noise can spoil.
In a collision the strongest frame may be
captured, and bystanders that have locked on to one of the frames resume later than the others.
"""

from collections.abc import Iterator

from simpy import Environment

from dcfsim.core import ChannelTally
from dcfsim.mac.attempts import ACKNOWLEDGED, COLLIDED, LOST, SUCCESS, AttemptResult, Outcome
from dcfsim.mac.edcaf import Edcaf, Node
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.packet.bss import Run
from dcfsim.packet.capture.collision import Collision
from dcfsim.packet.frames.air import Powers
from dcfsim.packet.frames.masks import nodes_of
from dcfsim.packet.frames.members import Members
from dcfsim.packet.rounds import Rounds
from dcfsim.packet.tracer import Tracer

_COLLISIONS, _COLLISION_NS = int(ChannelTally.COLLISIONS), int(ChannelTally.COLLISION_NS)
_ERROR_NS = int(ChannelTally.ERROR_NS)


class CaptureRounds(Rounds):
    """One network's medium. The arguments are those of `Frames`, for which it stands in."""

    def __init__(
        self,
        run: Run,
        members: Members,
        powers: Powers,
        draws: Iterator[float],
        free_ns: list[int],
        now_ns: int,
        tracer: Tracer | None,
    ) -> None:
        super().__init__(run, members.networks[0], tracer)
        self.members, self.powers = members, powers
        self._collision = Collision(run.scenario, members.node_of, draws)
        self._contenders = {node: each.edcafs[0] for node, each in enumerate(members.nodes) if each.edcafs}
        self._contending = 0  # those of them that are on the clock, or sending
        self._eifs_ns = self._timing.eifs_ns - self._timing.difs_ns  # AIFS follows it
        self._own_clock.begin_ns += max(free_ns[0], now_ns)
        self._nav.until_ns = free_ns[0]
        self._has_weak_links = self._bss.adapts
        self._answered_ns = 0  # when the winner of the collision under way has its response, if it gets one
        self._env = Environment(now_ns)
        self._env.process(self.run(self._env))

    def remove(self, edcafs: list[Edcaf]) -> list[tuple[int, int]]:
        self._contending &= ~sum(map(self.members.bit, edcafs))
        return super().remove(edcafs)

    def add(self, edcaf: Edcaf, counter: int, begin_ns: int) -> None:
        self._contending |= self.members.bit(edcaf)
        super().add(edcaf, counter, begin_ns)

    def join(self, edcaf: Edcaf, counter: int, now_ns: int) -> None:
        self._contending |= self.members.bit(edcaf)
        super().join(edcaf, counter, now_ns)

    def suits(self, powers: Powers) -> bool:
        return powers.tuning.widest_mhz == self.powers.tuning.widest_mhz

    def retune(self, powers: Powers) -> None:
        self.powers = powers

    def note_presence(self) -> None:
        """The network's own record will do."""

    def advance(self, until_ns: int) -> None:
        self.horizon_ns = until_ns
        self._env.run(until=until_ns)

    def close(self, now_ns: int) -> list[int]:
        """Finish the round under way. Returns when the network is then free."""
        if self._senders:
            self.advance(self._busy_end_ns + 1)
        return [max(now_ns, self._busy_end_ns)]

    def _is_damaged(self, sender: Edcaf) -> bool:
        if not sender.is_planned:
            sender.begin()
        return self._collision.damages_alone(sender, self.powers)

    def _collide(self, senders: list[Edcaf], start_ns: int) -> tuple[int, bool]:
        """A lone frame that noise has damaged goes this way too."""
        end_ns, collision = 0, self._collision
        for sender in senders:
            attempt = sender.attempt if sender.is_planned else sender.begin()
            sender.end_ns = sender.start_ns + attempt.exchange.first_ns
            if sender.end_ns > end_ns:
                end_ns = sender.end_ns
        winner = collision.settle(senders, self.powers)
        self._answered_ns = success_ns = 0
        has_eifs = True
        if winner:
            response = winner.attempt.exchange.frames[1]
            # Everybody reads the header of a response that nothing overlaps, and that cancels EIFS.
            has_eifs = end_ns > winner.start_ns + response.start_ns
            if not has_eifs or collision.hears_response(winner):
                self._answered_ns, success_ns = winner.start_ns + response.end_ns, response.end_ns
            end_ns = max(end_ns, winner.start_ns + response.end_ns)
        self._success_ns += success_ns
        tally = _COLLISION_NS if len(senders) > 1 else _ERROR_NS
        self._tallies[tally] += end_ns - start_ns - success_ns
        self._busy_end_ns = end_ns
        if success_ns < end_ns - start_ns:
            self._failure = tally, end_ns
        self._own_clock.begin_ns = end_ns + self._own_clock.aifs_ns
        late: list[tuple[int, int]] = []
        for sender in senders:
            nav_ns = sender.start_ns + sender.attempt.exchange.success_ns
            eifs_ns = sender.end_ns + self._eifs_ns if has_eifs else 0
            if nav_ns > end_ns or eifs_ns > end_ns or self._tracer:
                decoded, garbled = collision.bystanders(sender)
                late += (decoded, nav_ns), (garbled, eifs_ns)
                if self._tracer:
                    self._trace(self._tracer, sender, decoded)
        if late:
            self._defer(late)
        return end_ns, False

    def _end_collision(self, senders: list[Edcaf], now_ns: int, quiet_until_ns: int) -> None:
        lost = COLLIDED if len(senders) > 1 else LOST[Outcome.WEAK_SIGNAL]
        if len(senders) > 1:
            self._tallies[_COLLISIONS] += 1
        elif not self._answered_ns:
            self._tallies[ChannelTally.FRAME_ERRORS] += 1
        clock, winner, arrived = self._own_clock, self._collision.winner, self._collision.arrived
        header_ns = NEVER_NS
        if winner and self._answered_ns == now_ns:  # this header replaces every timeout that is still running
            header_ns = winner.end_ns + winner.attempt.exchange.timeout_ns - clock.slot_ns
        for sender in senders:
            if sender is winner and self._answered_ns:
                continue
            result = AttemptResult(lost.outcome, arrived) if sender is winner else lost
            failed_ns = sender.end_ns + sender.attempt.exchange.timeout_ns
            if header_ns < failed_ns:
                failed_ns = now_ns
            counter = sender.finish(sender.attempt, result, sender.end_ns, failed_ns)
            free_ns = failed_ns if failed_ns > now_ns else now_ns
            clock.count_down_from(sender, counter, free_ns + clock.aifs_ns)
            if sender is self._downlink:
                clock.access_point_lag_ns = free_ns - now_ns
        if winner and self._answered_ns:
            self._admit_while_busy(self._answered_ns)
            result = ACKNOWLEDGED
            if self._has_weak_links or winner.attempt.mpdus > 1:
                result = AttemptResult(SUCCESS, arrived, sinr_db=self._collision.last_sinr_db(winner))
            clock.count_down(
                winner, winner.finish(winner.attempt, result, self._answered_ns, self._answered_ns)
            )
        self._admit_while_busy(now_ns)

    def _admit_while_busy(self, until_ns: int) -> None:
        arrivals = self._bss.arrivals
        while arrivals.next_ns < until_ns and (edcaf := arrivals.admit(until_ns - 1)):
            self._wake(edcaf, arrivals.last_ns, True)

    def _wake(self, edcaf: Edcaf, now_ns: int, senses_frame: bool) -> None:
        """A bystander that could not decode a lone frame has no NAV, so it finds the SIFS after it idle."""
        if senses_frame and len(self._senders) == 1:
            sender, timing = self._senders[0], self._timing
            if (
                0
                <= now_ns - sender.start_ns - sender.attempt.exchange.first_ns
                <= timing.sifs_ns + timing.sense_ns
            ):
                senses_frame = bool(self._collision.decoders(sender, self.powers) & self.members.bit(edcaf))
        Rounds._wake(self, edcaf, now_ns, senses_frame)

    def _defer(self, late: list[tuple[int, int]]) -> None:
        """Take out of step these sets of nodes, each of which is free only at its own time."""
        clock, by_node, groups = self._own_clock, self._contenders, []
        for nodes, free_ns in late:
            if nodes and free_ns > self._busy_end_ns:
                if nodes & self.members.access_points:
                    clock.access_point_lag_ns = free_ns - self._busy_end_ns
                edcafs = [by_node[node] for node in nodes_of(nodes & self._contending)]
                groups.append((edcafs, free_ns + clock.aifs_ns))
        if groups:
            clock.hold_back(groups)

    def _trace(self, tracer: Tracer, sender: Edcaf, decoded: int) -> None:
        if sender is self._collision.winner:
            tracer.frames(sender, 2, lost=not self._answered_ns)
        else:
            tracer.frames(sender, 1, lost=True)
        tracer.nav(
            self._present(decoded), sender.end_ns, sender.start_ns + sender.attempt.exchange.success_ns
        )

    def _decoders(self, sender: Edcaf) -> list[Node]:
        return self._present(self._collision.decoders(sender, self.powers))

    def _present(self, nodes: int) -> list[Node]:
        return [self.members.nodes[node] for node in nodes_of(nodes & self.members.present())]
