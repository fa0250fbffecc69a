"""The `Medium` of networks that can reach each other: puts the parts together, and keeps them up to date."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from dcfsim.core import ChannelTally, Floats
from dcfsim.mac.edcaf import Edcaf
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.packet.bss import Run
from dcfsim.packet.frames.agenda import ARRIVALS, PHASES, Agenda, Steps
from dcfsim.packet.frames.air import Powers
from dcfsim.packet.frames.deferrals import HANDOVER
from dcfsim.packet.frames.exchanges import Exchanges
from dcfsim.packet.frames.members import Members
from dcfsim.packet.frames.radios import Radios
from dcfsim.packet.frames.reception import Reception
from dcfsim.packet.tcp.arrivals import TcpArrivals
from dcfsim.packet.tracer import Tracer
from dcfsim.packet.traffic import Arrivals


class Frames:
    """A medium on which each frame is followed from its start to its end.

    Args:
        run: What all networks share.
        members: The networks and their nodes.
        powers: Between those nodes.
        draws: Exponential with mean 1, for reception.
        free_ns: By network, when its nodes are done with what they were doing on another medium.
        now_ns: When this one takes over.
        tracer: Is told of every backoff, frame and NAV.
    """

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
        self.members, self.powers = members, powers
        self._agenda = agenda = Agenda()
        self._radios = radios = Radios(
            Reception(powers, draws), run.scenario.phy.link.timing, powers.tuning.widest_mhz > 20
        )
        self._exchanges = Exchanges(run, members, agenda, radios, tracer)
        self._contention = self._exchanges.contention
        self.watchers = self._exchanges.watchers
        self._reported = np.zeros((len(ChannelTally), len(members.networks)))
        self._watches: dict[Arrivals | TcpArrivals, object] = {}  # the latest of each; all others end
        for bss, nodes, until_ns in zip(members.networks, members.by_network, free_ns, strict=True):
            radios.deferrals.add(HANDOVER, nodes, until_ns)
            self._watch(bss.arrivals)
            if isinstance(bss.arrivals, TcpArrivals):
                bss.arrivals.on_sooner = partial(self._watch, bss.arrivals)
        self._contention.update(now_ns)
        self.note_presence()

    def senders(self) -> list[Edcaf]:
        return [state.edcaf for state in self._exchanges.under_way.values()]

    def remove(self, edcafs: list[Edcaf]) -> list[tuple[int, int]]:
        return [self._contention.remove(edcaf) for edcaf in edcafs]

    def add(self, edcaf: Edcaf, counter: int, begin_ns: int) -> None:
        self._contention.add(edcaf, counter, begin_ns)

    def join(self, edcaf: Edcaf, counter: int, now_ns: int) -> None:
        self._contention.join(edcaf, counter, now_ns)

    def wake(self, edcaf: Edcaf, now_ns: int) -> None:
        self._contention.wake(edcaf, now_ns)

    def suits(self, powers: Powers) -> bool:
        """Whether it can go on with these. Its first emitters have the widest width."""
        old, new = self.powers.tuning, powers.tuning
        return (old.is_mixed, old.widest_mhz) == (new.is_mixed, new.widest_mhz)

    def retune(self, powers: Powers) -> None:
        if powers is not self.powers:
            for kind in self.powers.kinds:  # so that the frames on the air keep their emitters
                powers.first_emitter(*kind)
            self.powers = powers
            self._radios.retune(powers)
            self._exchanges.forget_forecasts()

    def note_presence(self) -> None:
        self._radios.set_present(self.members.present())
        self._exchanges.forget_forecasts()

    def advance(self, until_ns: int) -> None:
        self._agenda.run(until_ns)

    def close(self, now_ns: int) -> list[int]:
        """Stop all counting, and finish what is under way. Returns when each network is then free."""
        self._watches.clear()
        for bss in self.members.networks:
            if isinstance(bss.arrivals, TcpArrivals):
                bss.arrivals.on_sooner = None
        self._contention.halt(now_ns)
        networks, free_ns = self.members.by_network, [now_ns] * len(self.members.networks)
        while (next_ns := self._agenda.next_ns()) < NEVER_NS:
            busy = self._radios.busy() | self._contention.txop_holders
            self._agenda.run(next_ns + 1)
            for number, nodes in enumerate(networks):
                if busy & nodes:
                    free_ns[number] = next_ns
        return free_ns

    def take_tallies(self, now_ns: int) -> Floats:
        """Since the last call, by network. Airtime is negative where it was booked too early."""
        totals = np.zeros_like(self._reported)
        for network, airtime in enumerate(self._exchanges.airtimes):
            for tally, total in airtime.totals(now_ns).items():
                totals[tally, network] = total
        totals[ChannelTally.IDLE_SLOTS] = self._contention.idle_slots(now_ns)
        totals[ChannelTally.NEIGHBOUR_NS] = self._contention.neighbours.totals_ns(now_ns)
        tallies: Floats = totals - self._reported
        self._reported = totals
        return tallies

    def _watch(self, arrivals: Arrivals | TcpArrivals) -> None:
        self._watches[arrivals] = watch = object()
        self._agenda.start(self._admit(arrivals, watch))

    def _admit(self, arrivals: Arrivals | TcpArrivals, watch: object) -> Steps:
        """Packets that come before the next other event need no event of their own."""
        agenda = self._agenda
        while (now_ns := arrivals.next_ns) < NEVER_NS:
            yield now_ns * PHASES + ARRIVALS
            if self._watches.get(arrivals) is not watch:
                return
            if edcaf := arrivals.admit(max(now_ns, min(agenda.next_ns(), agenda.until_ns) - 1)):
                self._contention.wake(edcaf, arrivals.last_ns)
