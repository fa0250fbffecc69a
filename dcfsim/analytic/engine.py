"""The model as an engine: one network, a step at a time."""

from dataclasses import replace
from math import inf

import numpy as np

from dcfsim.analytic.classes import BssTraffic, FlowClasses
from dcfsim.analytic.equilibrium import Equilibrium, equilibria
from dcfsim.analytic.lookahead import Lookahead
from dcfsim.analytic.models.jam import MEDIAN_LIFETIMES
from dcfsim.analytic.noise import with_noise
from dcfsim.analytic.queueing.fluid import FlowRates, QueueLevels, advance, measurement
from dcfsim.analytic.scope import ADVICE, check
from dcfsim.analytic.solver import model_named
from dcfsim.core import BssConfig, Configs, Floats, Measurement, Tally, Topology
from dcfsim.errors import InputError
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator
from dcfsim.world.world import World

MOST_PHASES = 8  # of a step, each ending when a backlog is cleared
MOST_STEPS_CHECKED = 2_000  # before a run; any later step is marked as it comes


class AnalyticEngine:
    """Gives means, or with `noise` draws around them. Queues carry over from step to step.

    A bistable network jams at the median of the time that this takes, or with `noise` at a drawn one.
    Where the model is known to be far off, a step is `unreliable`, and `doubt` says why.
    """

    def __init__(self, scenario: Scenario, seed: int, noise: bool = False, model: str = "dcfsim") -> None:
        check(scenario)
        self.doubt: str | None = None
        self._traffic = traffic = BssTraffic(scenario)
        self._model = model_named(model)
        self._rewards_delay = scenario.agent.reward == "delay"
        self._rng = generator(seed, Stream.MODEL_NOISE) if noise else None
        self._backlog = QueueLevels(*np.zeros((2, len(traffic.flows))))
        self._age = 0.0  # of the free state, in its mean lifetimes
        self._jam_age = self._rng.exponential() if self._rng else MEDIAN_LIFETIMES
        self._topology: Topology | None = None
        self._lookahead = Lookahead(traffic, seed, self._model)

    def step(self, topology: Topology, configs: Configs, duration_ns: int) -> Measurement:
        (config,), traffic = configs, self._traffic
        if config.station_windows:
            raise InputError(f"the analytical model does not cover a window for each station. {ADVICE}")
        if topology is not self._topology:
            self._topology, self._solutions = topology, self._lookahead.solutions(topology, config)
        state = self._lookahead.state(self._solutions, config.windows)
        self.doubt = state.doubt
        if self._solutions.classes.loaded or self._backlog.queued.any():
            tallies, channel, flows = self._with_queues(topology, config, duration_ns, state)
        else:
            flows = state.flows
            tallies, channel = flows.tallies_per_ns * duration_ns, state.channel * duration_ns
        if self._rng:
            tallies, channel = with_noise(tallies, channel, duration_ns, flows, traffic.timing, self._rng)
        unreliable = self.doubt is not None or (self._rewards_delay and not state.delay_known)
        return measurement(duration_ns, tallies, channel, traffic.flows, state.delay_known, unreliable)

    def _with_queues(
        self, topology: Topology, config: BssConfig, duration_ns: int, start: Equilibrium
    ) -> tuple[Floats, Floats, FlowRates]:
        """A step falls into phases where the network jams, or a flow has cleared its backlog."""
        free, staying = start.flows, start.flows.arrivals > 0
        backlog = QueueLevels(*np.where(staying, self._backlog, 0))
        departed = self._backlog.queued - backlog.queued
        counts, channel = np.zeros((len(Tally), len(staying))), np.zeros_like(start.channel)
        age = self._age if start.lifetime_ns < inf else 0.0
        left_ns = float(duration_ns)
        while left_ns > 0:
            state, flows, span_ns = start, free, left_ns
            # Those that hold more than their steady state explains, and are able to clear it.
            draining = ~free.overloaded & (backlog.queued > 2 * free.held + 1)
            if draining.any():
                state = self._jammed(FlowClasses(self._traffic, topology, config, draining), config)
                held = np.where(draining, free.held, state.flows.held)
                delay_ns = np.where(draining, free.delay_ns, state.flows.delay_ns)
                flows = replace(state.flows, held=held, delay_ns=delay_ns)
                soonest = np.max((flows.served - free.arrivals)[draining] / (backlog.queued - held)[draining])
                if soonest * left_ns > 1:
                    span_ns = min(max(1 / soonest, duration_ns / MOST_PHASES), left_ns)
            elif age >= self._jam_age:
                state = self._jammed(self._solutions.classes, config)
                flows = state.flows
            elif (jam_ns := (self._jam_age - age) * start.lifetime_ns) < left_ns:
                span_ns, age = jam_ns, inf
            else:
                age += span_ns / start.lifetime_ns
            phase, backlog = advance(flows, backlog, span_ns, draining)
            counts += phase
            channel += state.channel * span_ns
            left_ns -= span_ns
            self.doubt = self.doubt or state.doubt
        counts[Tally.QUEUED], counts[Tally.DEPARTURE_DROPS] = backlog.queued, departed
        self._backlog, self._age = backlog, age
        return counts, channel, flows

    def _jammed(self, classes: FlowClasses, config: BssConfig) -> Equilibrium:
        return equilibria([(classes, config.windows)], self._model, jammed=True)[0]


def check_reliable(scenario: Scenario) -> None:
    """Raises InputError unless the model can answer for the scenario's own windows and stations."""
    engine, world = AnalyticEngine(scenario, scenario.seed), World(scenario, scenario.seed)
    configs, step_ns = scenario.configs(), to_ns(scenario.step_s)
    topology, span_ns = world.advance(), to_ns(scenario.warmup_s)
    for left in reversed(range(min(scenario.step_count, MOST_STEPS_CHECKED))):
        span_ns, coming = span_ns + step_ns, world.advance()
        if coming is not topology or not left:
            engine.step(topology, configs, span_ns)
            if engine.doubt:
                raise InputError(f"the analytical model is unreliable here: {engine.doubt}. {ADVICE}")
            topology, span_ns = coming, 0
