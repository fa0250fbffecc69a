"""Channel access for all the nodes of a medium: whose slots count, and whose turn it is."""

from collections.abc import Callable
from math import inf

from dcfsim.core import Category
from dcfsim.mac.edcaf import Edcaf
from dcfsim.packet.bss import Run
from dcfsim.packet.frames.agenda import Agenda
from dcfsim.packet.frames.countdown import Countdown
from dcfsim.packet.frames.deferrals import ANY_NAV, BUSY, HANDOVER
from dcfsim.packet.frames.masks import nodes_of
from dcfsim.packet.frames.members import Members
from dcfsim.packet.frames.radios import Radios
from dcfsim.packet.frames.tallies import NeighbourTime
from dcfsim.packet.tracer import Tracer
from dcfsim.phy.channels import WIDTHS_MHZ


class Contention:
    def __init__(
        self,
        run: Run,
        members: Members,
        agenda: Agenda,
        radios: Radios,
        open_txop: Callable[[Edcaf, int], None],
        tracer: Tracer | None,
    ) -> None:
        """`open_txop` is given each EDCAF whose counter has expired, and its node."""
        self._members, self._radios, self._deferrals = members, radios, radios.deferrals
        self._open_txop, self._tracer, self._spectrum = open_txop, tracer, radios.spectrum
        self._is_static = [
            run.scenario.network_tables[bss.number].bonding == "static" for bss in members.networks
        ]
        networks = len(members.networks)
        observed = run.observed_clock
        self._countdowns = {
            number: Countdown(
                access, agenda, self._expire, networks if number == observed else 0, len(members.nodes)
            )
            for number, access in run.clocks.items()
        }
        self.idle_slots = self._countdowns[observed].idle_slots
        self.neighbours = NeighbourTime(networks)
        self._has_neighbours = networks > 1
        self._may_run_empty = any(bss.may_run_empty for bss in members.networks)
        self._all = list(self._countdowns.values())
        self.txop_holders = 0  # none of a node's categories counts while one has an attempt or TXOP under way
        self._busy_within_sifs = 0  # these could not count a slot before that, so they are left stopped
        self._stopped = members.everybody

    def update(self, now_ns: int) -> None:
        """Stop and resume counting, after anything has changed."""
        radios, was_stopped = self._radios, self._stopped
        busy = radios.sending | radios.locked | radios.cca_busy
        if self._has_neighbours:
            self.neighbours.update(busy, now_ns)
        self._stopped = stopped = busy | self.txop_holders | (self._busy_within_sifs & was_stopped)
        if stopped == was_stopped:
            return
        unchanged = stopped & was_stopped
        if frozen := stopped - unchanged:
            if self._tracer and now_ns > self._tracer.from_ns:
                self._trace(self._tracer, frozen, now_ns)
            for countdown in self._all:
                countdown.freeze(frozen, now_ns)
        if freed := was_stopped - unchanged:
            for free_ns, nodes in self._deferrals.split(freed, now_ns):
                for countdown in self._all:
                    countdown.resume(nodes, free_ns)

    def anybody_starts(self, stops: list[tuple[int, int]], start_ns: int) -> bool:
        """Whether any of these nodes would start before its time in a `Forecast`."""
        for after_ns, nodes in stops:
            for countdown in self._all:
                if countdown.starts_by(nodes, start_ns + after_ns):
                    return True
        return False

    def stop(self, stops: list[tuple[int, int]], start_ns: int) -> None:
        """Each set of a `Forecast` at its time. The next `update` lets them resume."""
        for after_ns, nodes in stops[:-1]:
            self._stopped |= nodes
            for countdown in self._all:
                countdown.freeze(nodes, start_ns + after_ns)

    def expect_frame(self, nodes: int) -> None:
        """These nodes will sense the next frame of an exchange, SIFS from now."""
        self._busy_within_sifs |= nodes

    def stop_expecting(self, nodes: int) -> None:
        self._busy_within_sifs &= ~nodes

    def halt(self, now_ns: int) -> None:
        """Nobody counts any more."""
        for countdown in self._all:
            countdown.freeze(self._members.everybody, now_ns)
        self._all = []

    def close_txop(self, edcaf: Edcaf, node: int, counter: int) -> None:
        self.txop_holders -= 1 << node
        if self._spectrum and edcaf.has_packet:
            self._spectrum.note_contending(node)
        self._countdowns[edcaf.access.clock].set(1 << node, counter, edcaf.has_packet)

    def fit_to_spectrum(
        self, edcaf: Edcaf, node: int, now_ns: int | None, most_mhz: int, is_limited: bool
    ) -> bool:
        """Set its next attempt's width and power. Returns False if static bonding forbids the attempt.

        Without `now_ns` it does not look at its secondary channels.
        """
        spectrum = self._spectrum
        assert spectrum
        if now_ns is not None:
            idle_mhz = spectrum.idle_width_mhz(node, now_ns)
            if self._is_static[self._members.network[node]] and idle_mhz < min(
                edcaf.next_width_mhz(), most_mhz
            ):
                return False
            most_mhz = min(most_mhz, idle_mhz)
        is_limited = is_limited or spectrum.limited & (1 << node) != 0
        edcaf.restrict(most_mhz, self._radios.reception.powers.tuning.limits_dbm[node] if is_limited else inf)
        return True

    def remove(self, edcaf: Edcaf) -> tuple[int, int]:
        return self._countdowns[edcaf.access.clock].remove(self._members.bit(edcaf))

    def add(self, edcaf: Edcaf, counter: int, begin_ns: int) -> None:
        countdown, bit = self._countdowns[edcaf.access.clock], self._members.bit(edcaf)
        countdown.set(bit, counter, edcaf.has_packet)
        if self._spectrum and edcaf.has_packet:
            self._spectrum.note_contending(bit.bit_length() - 1)
        if self._all and not bit & self._stopped:
            countdown.move(bit, begin_ns)

    def join(self, edcaf: Edcaf, counter: int, now_ns: int) -> None:
        [(free_ns, _)] = self._deferrals.split(self._members.bit(edcaf), now_ns)
        self.add(edcaf, counter, free_ns + edcaf.access.aifs_ns)

    def wake(self, edcaf: Edcaf, now_ns: int) -> None:
        """A packet has found the EDCAF idle."""
        busy = self._radios.busy() | self._deferrals.waiting(ANY_NAV | BUSY | HANDOVER, now_ns)
        counter, begin_ns = edcaf.wake(*self.remove(edcaf), now_ns, bool(busy & self._members.bit(edcaf)))
        self.add(edcaf, counter, begin_ns)

    def _expire(self, category: Category, due: int, now_ns: int) -> None:
        for node in nodes_of(due):
            bit, edcafs = 1 << node, self._members.edcafs[node]
            winner = edcafs[category]
            winner.start_ns = now_ns
            if self._may_run_empty and winner.has_run_empty():
                self.add(winner, winner.release(), now_ns + winner.access.timing.slot_ns)
                continue
            losers = self._losers(edcafs, category, bit, now_ns) if len(edcafs) > 1 else ()
            self.txop_holders |= bit
            self.update(now_ns)
            if self._spectrum and not self.fit_to_spectrum(winner, node, now_ns, WIDTHS_MHZ[-1], False):
                for edcaf in losers:
                    self._countdowns[edcaf.access.clock].set(bit, edcaf.release(), edcaf.has_packet)
                self.close_txop(winner, node, winner.release())
                self.update(now_ns)
                continue
            for loser in losers:
                loser.start_ns = now_ns
                self._countdowns[loser.access.clock].set(bit, loser.give_way(), loser.has_packet)
            self._open_txop(winner, node)

    def _losers(self, edcafs: dict[Category, Edcaf], winner: Category, bit: int, now_ns: int) -> list[Edcaf]:
        """Higher categories come first in a nanosecond, so any other that is due gives way."""
        lower = [edcaf for category, edcaf in edcafs.items() if category < winner]
        return [edcaf for edcaf in lower if self._countdowns[edcaf.access.clock].is_due(bit, now_ns)]

    def _trace(self, tracer: Tracer, nodes: int, now_ns: int) -> None:
        """These nodes are about to stop counting."""
        for countdown in self._countdowns.values():
            for node in nodes_of(nodes & countdown.backlogged):
                tracer.backoff(
                    self._members.edcafs[node][countdown.category], *countdown.state(1 << node), now_ns
                )
