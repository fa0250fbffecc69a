"""What the oracles of a window and of a plan share: trying settings beforehand, and recalling the result."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from dcfsim.core import Bools, Configs, Measurement, Topology
from dcfsim.engines import make_engine
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.rewards import Reward
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator

Stage = tuple[Topology, Configs, int]  # an engine's step: who is there, their settings, and for how many ns

# The same for every run, so that a result can be shared, and far from any seed that a person types.
WINDOW_SEED, PLAN_SEED = (int(generator(number, Stream.ORACLE).integers(2**62)) for number in (0, 1))


class TrialRunner:
    def __init__(self, scenario: Scenario, engine: str) -> None:
        self.scenario, self._engine, self._metrics = scenario, engine, Metrics(scenario)

    def play(
        self, seed: int, warmup: Iterable[Stage], steps: Iterable[Stage], paid: Sequence[Bools | None]
    ) -> Iterator[tuple[list[float], Measurement]]:
        """On a new engine. Each step gives a reward for each set of stations in `paid`, where None is all."""
        engine = make_engine(self.scenario, self._engine, seed)
        rewards = [Reward(self.scenario, self._metrics, stations) for stations in paid]
        for topology, configs, duration_ns in warmup:
            if duration_ns > 0:
                engine.step(topology, configs, duration_ns)
        for topology, configs, duration_ns in steps:
            measurement = engine.step(topology, configs, duration_ns)
            yield [reward(topology, configs, measurement) for reward in rewards], measurement


def with_only(topology: Topology, stations: Bools | bool) -> Topology:
    return replace(topology, present=topology.present & stations, active=topology.active & stations)


def shared_results(scenario: Scenario, engine: str) -> dict[Hashable, Any]:
    """For all runs of a scenario in this process. A result depends on its key alone, not on who asked."""
    return _results(repr((scenario.model_dump(exclude={"seed"}), scenario.flow_kinds, engine)))


@lru_cache(maxsize=16)
def _results(scenario_text: str) -> dict[Hashable, Any]:
    return {}
