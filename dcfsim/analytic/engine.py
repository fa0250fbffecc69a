"""The model as an engine: one network a step at a time, or many still ones at once."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dcfsim.analytic.fluid import Flows, saturated_tallies, tallies
from dcfsim.analytic.layout import Layout
from dcfsim.analytic.noise import with_noise
from dcfsim.analytic.scope import check
from dcfsim.analytic.solver import model_named
from dcfsim.analytic.steady import Steady, steady
from dcfsim.phy.timing import Exchange
from dcfsim.scenario.engine import Floats, Measurement, Network, Tally, Windows
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator
from dcfsim.world.world import World

MOST_GUESSES = 16
MOST_PHASES = 8  # of a step, each ending when a backlog is cleared


class AnalyticEngine:
    """Gives means, or with `noise` draws around them. Queues carry over from step to step."""

    def __init__(self, scenario: Scenario, seed: int, noise: bool = False, model: str = "dcfsim") -> None:
        check(scenario)
        self._scenario = scenario
        self._model = model_named(model)
        self._rng = generator(seed, Stream.MODEL_NOISE) if noise else None
        self._queued = np.zeros(scenario.station_count * (1 + scenario.has_downlink))
        self._network: Network | None = None
        self._known: dict[Windows, Steady] = {}
        self._asked: dict[Windows, None] = {}

    def step(self, network: Network, windows: Windows, duration_ns: int) -> Measurement:
        mean, flows = self._mean(network, windows, duration_ns)
        self._queued = mean.flows[Tally.QUEUED].copy()
        if self._rng is None:
            return mean
        timing = self._scenario.phy.link.timing
        exchange_ns = timing.success_ns(Exchange(*network.frames_ns.T)) + timing.difs_ns
        return with_noise(mean, flows, np.resize(exchange_ns, len(self._queued)), timing.slot_ns, self._rng)

    def expect(self, network: Network, windows: Windows, duration_ns: int) -> Measurement:
        """The mean of the next step, were it played so. Nothing advances."""
        return self._mean(network, windows, duration_ns)[0]

    def _mean(self, network: Network, windows: Windows, duration_ns: int) -> tuple[Measurement, Flows]:
        state = self._steady(network, windows)
        flows = Flows(*state.flows)
        if self._layout.loaded or self._queued.any():
            return self._with_queues(network, windows, duration_ns, flows)
        return _measurement(
            duration_ns, saturated_tallies(flows, duration_ns), state.channel * duration_ns
        ), flows

    def _steady(self, network: Network, windows: Windows) -> Steady:
        if network is not self._network:
            self._network, self._layout = network, Layout(self._scenario, network)
            # Many windows cost little more than one, and the last network's are likely to be asked again.
            guesses = list(dict.fromkeys([windows, *self._asked]))
            states = steady([(self._layout, guess) for guess in guesses], self._model)
            self._known, self._asked = dict(zip(guesses, states, strict=True)), {}
        if windows not in self._known:
            if len(self._known) > 4 * MOST_GUESSES:
                self._known.clear()
            self._known[windows] = steady([(self._layout, windows)], self._model)[0]
        if len(self._asked) < MOST_GUESSES:
            self._asked[windows] = None
        return self._known[windows]

    def _with_queues(
        self, network: Network, windows: Windows, duration_ns: int, free: Flows
    ) -> tuple[Measurement, Flows]:
        queued = self._queued * (free.arrivals > 0)
        departed = self._queued - queued
        counts, channel = np.zeros((len(Tally), len(queued))), np.zeros_like(self._known[windows].channel)
        left_ns = float(duration_ns)
        while left_ns > 0:
            state, flows, span_ns = self._known[windows], free, left_ns
            draining = free.backlogged(queued)
            if draining.any():
                state = steady([(Layout(self._scenario, network, draining), windows)], self._model, True)[0]
                flows = Flows(*state.flows)
                flows = flows._replace(arrivals=free.arrivals, held=np.where(draining, free.held, flows.held))
                fastest = ((flows.served - free.arrivals)[draining] / (queued - free.held)[draining]).max()
                if fastest * left_ns > 1:
                    span_ns = min(max(1 / fastest, duration_ns / MOST_PHASES), left_ns)
            phase = tallies(flows, queued, span_ns, draining)
            queued = phase[Tally.QUEUED]
            counts += phase
            channel += state.channel * span_ns
            left_ns -= span_ns
        counts[Tally.QUEUED], counts[Tally.DEPARTURE_DROPS] = queued, departed
        return _measurement(duration_ns, counts, channel), flows


def evaluate(
    scenarios: Sequence[Scenario], networks: Sequence[Network] | None = None, model: str = "dcfsim"
) -> list[Measurement]:
    """For each still network its means over `duration_s`, after a warm-up that begins with empty queues.

    Without `networks`, each scenario's is that of its first step.
    """
    return [measured for _, measured in evaluate_with_warmup(scenarios, networks, model)]


def evaluate_with_warmup(
    scenarios: Sequence[Scenario], networks: Sequence[Network] | None = None, model: str = "dcfsim"
) -> list[tuple[Floats, Measurement]]:
    """As `evaluate`, and before each measurement the packets that each flow held when it began."""
    for scenario in scenarios:
        check(scenario)
    if networks is None:
        networks = [World(scenario, scenario.seed).advance() for scenario in scenarios]
    cases = [(Layout(s, network), s.windows()) for s, network in zip(scenarios, networks, strict=True)]
    if not (states := steady(cases, model_named(model))):
        return []
    sizes = [len(layout.kind_of) for layout, _ in cases]
    flows = Flows(*np.hstack([state.flows for state in states]))
    spans_ns = [(to_ns(scenario.warmup_s), to_ns(scenario.duration_s)) for scenario in scenarios]
    warmup_ns, duration_ns = np.repeat(spans_ns, sizes, axis=0).T
    queued = tallies(flows, np.zeros(sum(sizes)), warmup_ns)[Tally.QUEUED]
    counts = tallies(flows, queued, duration_ns)
    edges = pairwise(np.cumsum([0, *sizes]).tolist())
    return [
        (queued[start:end], _measurement(span_ns, counts[:, start:end], state.channel * span_ns))
        for (start, end), (_, span_ns), state in zip(edges, spans_ns, states, strict=True)
    ]


def _measurement(duration_ns: int, flows: Floats, channel: Floats) -> Measurement:
    return Measurement(duration_ns, flows, *channel.tolist())
