"""`Rounds` at different powers.

A lone frame fares as on the textbook channel. A collision does not: the strongest frame may be
captured, and bystanders that have locked on to one of the frames resume later than the others.
"""

from collections.abc import Iterator

from simpy import Environment

from dcfsim.core import ChannelTally
from dcfsim.mac.attempts import Outcome
from dcfsim.mac.edcaf import Edcaf, Node
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.packet.bss import Run
from dcfsim.packet.capture.collision import Collision
from dcfsim.packet.frames.air import Powers
from dcfsim.packet.frames.duplicates import Duplicates, lost_places
from dcfsim.packet.frames.masks import nodes_of
from dcfsim.packet.frames.members import Members
from dcfsim.packet.rounds import Rounds
from dcfsim.packet.tracer import Tracer

_COLLISIONS, _COLLISION_NS = int(ChannelTally.COLLISIONS), int(ChannelTally.COLLISION_NS)
_COLLISION = Outcome.COLLISION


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
        self._collision = Collision(run.scenario, members.node_of, powers, draws)
        self._duplicates = Duplicates()
        self._contenders = {node: each.edcafs[0] for node, each in enumerate(members.nodes) if each.edcafs}
        self._contending = 0  # those of them that are on the clock, or sending
        self._eifs_ns = self._timing.eifs_ns - self._timing.difs_ns  # AIFS follows it
        self._own_clock.begin_ns += max(free_ns[0], now_ns)
        self._nav.until_ns = free_ns[0]
        self._answered_ns = 0  # when the winner of the collision under way has its response, if it gets one
        self._env = Environment(now_ns)
        self._env.process(self.run(self._env))

    def take_off(self, edcafs: list[Edcaf]) -> list[tuple[int, int]]:
        self._contending &= ~sum(map(self.members.bit, edcafs))
        return super().take_off(edcafs)

    def put_on(self, edcaf: Edcaf, counter: int, begin_ns: int) -> None:
        self._contending |= self.members.bit(edcaf)
        super().put_on(edcaf, counter, begin_ns)

    def join(self, edcaf: Edcaf, counter: int, now_ns: int) -> None:
        self._contending |= self.members.bit(edcaf)
        super().join(edcaf, counter, now_ns)

    def retune(self, powers: Powers) -> None:
        self.powers = self._collision.powers = powers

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

    def _collide(self, senders: list[Edcaf], start_ns: int) -> tuple[int, bool]:
        end_ns, collision = 0, self._collision
        for sender in senders:
            exchange = sender.begin() if sender.varies else sender.exchange
            sender.end_ns = sender.start_ns + exchange.first_ns
            if sender.end_ns > end_ns:
                end_ns = sender.end_ns
        winner = collision.settle(senders)
        self._answered_ns = success_ns = 0
        has_eifs = True
        if winner:
            response = winner.exchange.frames[1]
            # Everybody reads the header of a response that nothing overlaps, and that cancels EIFS.
            has_eifs = end_ns > winner.start_ns + response.start_ns
            if not has_eifs or collision.hears_response(winner):
                self._answered_ns, success_ns = winner.start_ns + response.end_ns, response.end_ns
            end_ns = max(end_ns, winner.start_ns + response.end_ns)
        self._success_ns += success_ns
        self._tallies[_COLLISION_NS] += end_ns - start_ns - success_ns
        self._busy_end_ns, self._failure = end_ns, (_COLLISION_NS, end_ns)
        self._own_clock.begin_ns = end_ns + self._own_clock.aifs_ns
        late: list[tuple[int, int]] = []
        for sender in senders:
            nav_ns = sender.start_ns + sender.exchange.success_ns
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
        self._tallies[_COLLISIONS] += 1
        clock, winner, duplicates = self._own_clock, self._collision.winner, self._duplicates
        header_ns = NEVER_NS
        if winner and self._answered_ns == now_ns:  # this header replaces every timeout that is still running
            header_ns = winner.end_ns + winner.exchange.timeout_ns - clock.slot_ns
        for sender in senders:
            arrived = duplicates.recall(sender.queue) if duplicates else 0
            if sender is winner:
                self._collision.arrived = arrived = arrived | self._collision.arrived
                if self._answered_ns:
                    continue
            if arrived:
                duplicates[sender.queue] = arrived
            failed_ns = sender.end_ns + sender.exchange.timeout_ns
            if header_ns < failed_ns:
                failed_ns = now_ns
            counter = sender.fail(sender.end_ns, failed_ns, _COLLISION, bool(arrived))
            free_ns = failed_ns if failed_ns > now_ns else now_ns
            clock.count_down_from(sender, counter, free_ns + clock.aifs_ns)
            if sender is self._downlink:
                clock.access_point_lag_ns = free_ns - now_ns
        if winner and self._answered_ns:
            self._admit_while_busy(self._answered_ns)
            lost = lost_places(self._collision.arrived, winner.exchange.packets)
            clock.count_down(winner, winner.succeed(self._answered_ns, lost))
        self._admit_while_busy(now_ns)

    def _admit_while_busy(self, until_ns: int) -> None:
        arrivals = self._bss.arrivals
        while arrivals.next_ns < until_ns and (edcaf := arrivals.admit(until_ns - 1)):
            self._wake(edcaf, arrivals.last_ns, True)

    def _wake(self, edcaf: Edcaf, now_ns: int, senses_frame: bool) -> None:
        """A bystander that could not decode a lone frame has no NAV, so it finds the SIFS after it idle."""
        if senses_frame and len(self._senders) == 1:
            sender, timing = self._senders[0], self._timing
            if 0 <= now_ns - sender.start_ns - sender.exchange.first_ns <= timing.sifs_ns + timing.sense_ns:
                senses_frame = bool(self._collision.decoders(sender) & self.members.bit(edcaf))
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
        is_winner = sender is self._collision.winner
        tracer.frames(sender, sender.exchange, 1 + is_winner, not (is_winner and self._answered_ns))
        tracer.nav(self._present(decoded), sender.end_ns, sender.start_ns + sender.exchange.success_ns)

    def _decoders(self, sender: Edcaf) -> list[Node]:
        return self._present(self._collision.decoders(sender))

    def _present(self, nodes: int) -> list[Node]:
        return [self.members.nodes[node] for node in nodes_of(nodes & self.members.present())]
