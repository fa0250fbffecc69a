"""Solving ahead. Many networks cost little more than one, and a seed fixes those that a run will meet."""

from collections.abc import Hashable, Iterator
from itertools import islice

import numpy as np

from dcfsim.analytic.classes import BssTraffic, FlowClasses
from dcfsim.analytic.equilibrium import Equilibrium, equilibria
from dcfsim.analytic.solver import Model
from dcfsim.core import BssConfig, Topology, Windows
from dcfsim.world.world import World

STEPS_AHEAD = 100
MOST_STATIONS_AHEAD = 20_000  # over all those steps
MOST_SKIPPED = 2_000  # steps; a caller that is further off is not playing this world
MOST_WINDOWS = 64


class TopologyStates:
    """A topology, and its steady state for the windows that have been asked for."""

    def __init__(self, classes: FlowClasses) -> None:
        self.classes = classes
        self.states: dict[Windows, Equilibrium] = {}


class Lookahead:
    """Only saves time: a topology that was not foreseen gets the same answer."""

    def __init__(self, traffic: BssTraffic, seed: int, model: Model) -> None:
        self._traffic, self._model = traffic, model
        world = World(traffic.scenario, seed)
        self._coming: Iterator[Topology] = (world.advance() for _ in range(traffic.scenario.step_count))
        self._ahead: dict[Hashable, TopologyStates] = {}  # in the order in which they come

    def solutions(self, topology: Topology, config: BssConfig) -> TopologyStates:
        key = self._key(topology, config)
        if key not in self._ahead:
            self._ahead = {key: TopologyStates(FlowClasses(self._traffic, topology, config))}
            if all(self._key(each, config) != key for each in islice(self._coming, MOST_SKIPPED)):
                self._coming = iter(())
            steps = min(STEPS_AHEAD, MOST_STATIONS_AHEAD // (len(topology.group) + 1))
            for later in islice(self._coming, steps):
                if later is not topology and (later_key := self._key(later, config)) not in self._ahead:
                    self._ahead[later_key] = TopologyStates(FlowClasses(self._traffic, later, config))
                topology = later
        return self._ahead[key]

    def state(self, solutions: TopologyStates, windows: Windows) -> Equilibrium:
        if windows not in solutions.states:
            coming = list(self._ahead.values())
            coming = coming[coming.index(solutions) :]
            if len(solutions.states) >= MOST_WINDOWS:
                # An agent that wanders over ever new windows will hardly come back to this one.
                coming = [solutions]
            wanted = [each for each in coming if windows not in each.states]
            states = equilibria([(each.classes, windows) for each in wanted], self._model)
            for each, state in zip(wanted, states, strict=True):
                if len(each.states) > MOST_WINDOWS:
                    each.states.popitem()
                each.states[windows] = state
        return solutions.states[windows]

    def _key(self, topology: Topology, config: BssConfig) -> Hashable:
        rates = np.where(topology.present, topology.rate_mbps, 0).tobytes(), topology.width_mhz.tobytes()
        if not self._traffic.by_position:
            return rates
        return rates, topology.position_m.tobytes(), topology.rx_power_dbm.tobytes(), config.carrier_sense_dbm
