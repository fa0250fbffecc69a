"""Under the SINR rules: a medium for each set of networks that can reach each other.

The sets follow the places, channels and powers from step to step. Those of different sets cost each
other nothing.
"""

from collections.abc import Iterator

import numpy as np
from simpy import Environment, Timeout

from dcfsim.core import ChannelTally, Configs, Floats, Topology
from dcfsim.mac.edcaf import UNRESTRICTED, Edcaf
from dcfsim.packet.bss import Bss, Run
from dcfsim.packet.capture.scope import all_hear_all, has_plain_rounds
from dcfsim.packet.capture.view import CaptureRounds
from dcfsim.packet.draws import BLOCK, endless
from dcfsim.packet.frames.air import Powers
from dcfsim.packet.frames.members import Members
from dcfsim.packet.frames.tuning import Tuning
from dcfsim.packet.frames.view import Frames
from dcfsim.packet.medium import Process
from dcfsim.packet.tracer import Tracer
from dcfsim.phy.error_curves import header
from dcfsim.scenario.streams import Stream, generator

View = Frames | CaptureRounds
_AIRTIMES = ChannelTally.SUCCESS_NS, ChannelTally.ERROR_NS, ChannelTally.COLLISION_NS

FADES_PER_BLOCK = 256  # each node keeps a block, and a move discards it


class Media:
    """Stands in for a single medium towards the engine."""

    def __init__(self, run: Run, networks: list[Bss], tracer: Tracer | None) -> None:
        self.horizon_ns = 0  # the end of the step
        self._run, self._networks, self._tracer = run, networks, tracer
        self._media: dict[tuple[int, ...], View] = {}  # by the numbers of their networks
        self._topology: Topology | None = None
        self._counters: dict[Bss, list[tuple[Edcaf, int]]] = {}  # on their way to another medium
        self._draws = [_exponentials(run.seed, bss.number) for bss in networks]
        self._radios: list[tuple[float, ...]] = []
        self._unreported = np.zeros((len(ChannelTally), len(networks)))
        self._reported_ns = 0
        self._free_ns = [0] * len(networks)  # when each is done with what it began on an earlier medium
        phy, radio = run.scenario.phy.link, run.scenario.radio
        slowest = phy.control_mode(phy.modes[0].control_rate_mbps if phy.modes else 1)
        self._noise_mw = header(slowest, radio.error_model, radio.noise_figure_db).curve.noise_mw
        self._fading = [
            generator(run.seed, Stream.FADING, bss.number) for bss in networks if radio.fading_shape
        ]

    def run(self, env: Environment) -> Process:
        while True:
            for medium in self._media.values():
                medium.advance(self.horizon_ns)
            yield Timeout(env, self.horizon_ns - env.now)

    def senders(self) -> list[Edcaf]:
        return [sender for medium in self._media.values() for sender in medium.senders()]

    def arrange(self, topology: Topology, configs: Configs, now_ns: int) -> None:
        """Give each network its medium, before the network hears of the changes."""
        radios = [config.radio for config in configs]
        if topology is self._topology and radios == self._radios:
            return
        moved = self._topology is None or topology.gains is not self._topology.gains
        retuned = {number for number, radio in enumerate(radios) if moved or radio != self._radios[number]}
        self._topology, self._radios = topology, radios
        coupled = topology.gains.coupled_networks(configs) if retuned else list(self._media)
        for numbers in sorted(self._media.keys() - set(coupled)):
            self._close(numbers, now_ns)
        for numbers in coupled:
            medium = self._media.get(numbers)
            members = medium.members if medium else Members([self._networks[n] for n in numbers], self._run)
            if medium and retuned.isdisjoint(numbers):
                powers = medium.powers
            else:
                received_mw = topology.gains.received_mw(configs, members.indices)
                shape = self._run.scenario.radio.fading_shape
                fades = _fades(self._fading[numbers[0]], shape, len(received_mw)) if shape else None
                powers = Powers(received_mw, Tuning(members, configs), self._noise_mw, fades)
            view = self._view(members.networks, powers, topology)
            if medium and type(medium) is view and medium.suits(powers):
                medium.retune(powers)
                continue
            if medium:
                self._close(numbers, now_ns)
            draws, free_ns = self._draws[numbers[0]], [self._free_ns[number] for number in numbers]
            self._open(
                numbers, view(self._run, members, powers, draws, free_ns, now_ns, self._tracer), now_ns
            )

    def note_presence(self) -> None:
        for medium in self._media.values():
            medium.note_presence()

    def take_tallies(self, now_ns: int) -> Floats:
        """The step's, by network. What does not fit, or was booked too early, is carried forward."""
        for numbers, medium in self._media.items():
            self._collect(numbers, medium, now_ns)
        tallies: Floats = np.maximum(self._unreported, 0)
        left_ns = np.full(len(self._networks), now_ns - self._reported_ns, float)
        tallies[ChannelTally.NEIGHBOUR_NS] = np.minimum(tallies[ChannelTally.NEIGHBOUR_NS], left_ns)
        for tally in _AIRTIMES:
            tallies[tally] = np.minimum(tallies[tally], left_ns)
            left_ns -= tallies[tally]
        self._unreported -= tallies
        self._reported_ns = now_ns
        return tallies

    def _view(self, networks: list[Bss], powers: Powers, topology: Topology) -> type[View]:
        if has_plain_rounds(self._run, networks) and all_hear_all(self._run, networks[0], powers, topology):
            return CaptureRounds
        return Frames

    def _open(self, numbers: tuple[int, ...], medium: View, now_ns: int) -> None:
        self._media[numbers] = medium
        for bss in medium.members.networks:
            bss.medium = medium
            for edcaf, counter in self._counters.pop(bss, ()):
                medium.join(edcaf, counter, now_ns)

    def _close(self, numbers: tuple[int, ...], now_ns: int) -> None:
        """The medium finishes its attempts ahead of the clock, and its nodes take their counters along."""
        medium = self._media.pop(numbers)
        for bss, free_ns in zip(medium.members.networks, medium.close(now_ns), strict=True):
            self._free_ns[bss.number] = max(self._free_ns[bss.number], free_ns)
            edcafs = [edcaf for node in (bss.access_point, *bss.present) for edcaf in node.edcafs]
            for edcaf in edcafs:
                edcaf.restrict(*UNRESTRICTED)
            self._counters[bss] = [
                (edcaf, max(counter - max(now_ns - begin_ns, 0) // edcaf.access.timing.slot_ns, 0))
                for edcaf, (counter, begin_ns) in zip(edcafs, medium.remove(edcafs), strict=True)
            ]
        self._run.recorder.count_early()
        self._collect(numbers, medium, max(now_ns, self._free_ns[numbers[0]]))

    def _collect(self, numbers: tuple[int, ...], medium: View, now_ns: int) -> None:
        self._unreported[:, numbers] += np.reshape(medium.take_tallies(now_ns), (-1, len(numbers)))


def _fades(rng: np.random.Generator, shape: float, nodes: int) -> Iterator[Floats]:
    """Nakagami fading makes a frame's power Gamma distributed. These factors have a mean of 1."""
    while True:
        yield rng.gamma(shape, 1 / shape, (FADES_PER_BLOCK // nodes + 1, nodes))


def _exponentials(seed: int, network: int) -> Iterator[float]:
    rng = generator(seed, Stream.FRAME_ERRORS, network, 0)  # apart from those of `frame_error_rate`
    return endless(lambda: rng.standard_exponential(BLOCK))
