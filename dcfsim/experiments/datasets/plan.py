"""What a dataset is to hold: checked in full before it starts, then made a batch at a time."""

import hashlib
import json
import tomllib
from collections.abc import Iterator
from importlib.metadata import version
from itertools import repeat
from math import nan
from typing import Any, get_args

import numpy as np

from dcfsim.core import Bools, Floats
from dcfsim.engines import check_engine
from dcfsim.errors import InputError, suggest
from dcfsim.experiments.agents import make_agent
from dcfsim.experiments.datasets.features import WINDOW, feature_names
from dcfsim.experiments.datasets.parts import LABELS, Per, part_features, part_outcomes
from dcfsim.experiments.datasets.rows import Values, is_static, measure, outcome_names
from dcfsim.experiments.inputs import Inputs
from dcfsim.experiments.parallel.executor import CPU_PER_SIMULATED_S
from dcfsim.experiments.sweeps.sweep import Sweep, refusal
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.rewards import Reward
from dcfsim.scenario.schema import Scenario
from dcfsim.world.deployment import deployed
from dcfsim_agents import AgentError

# Rough costs, which only size the batches and decide whether workers are worth starting.
MODEL_ROW_CPU_S = 0.0008
BATCH_CPU_S = 0.2  # the most that an interruption loses per worker
MODEL_BATCH_ROWS = 500
MOST_REMEMBERED_AGENTS = 1_000

# By run: the numbers of its rows, the reason why it failed, or None if the model leaves it to be simulated.
Batch = dict[int, Floats | str | None]


class Plan:
    """A stored row has a number for each of `columns`, and then 1 if it was simulated.

    The name of a network or a group is stored as its place in `names`.
    """

    def __init__(self, scenario: Scenario, rows: int | None, engine: str, per: Per = "run") -> None:
        check_engine(engine)
        if per not in get_args(Per):
            raise InputError(f"per: {per!r} is unknown. {suggest(str(per), get_args(Per))}")
        if not scenario.sweep and rows is None:
            raise InputError(
                "The scenario has no [sweep]. Add one, or give a number of rows: each gets a seed."
            )
        self.engine, self.per = engine, per
        self.names: dict[str, int] = {}
        self.sweep = Sweep(scenario, rows)
        self.scenario, self._toml = scenario, self.sweep.to_toml()
        self.has_agent, self._static, self._simulated_s = False, True, 0.0
        self.features, self.outcomes = self._survey()
        self.columns = [*LABELS[per], *WINDOW, *self.features, *self.outcomes]
        self.inputs = Inputs(tomllib.loads(self._toml))
        identity = [self.inputs.toml, self.inputs.digests(), engine, self.columns, version("dcfsim")]
        self.fingerprint = hashlib.sha256(json.dumps(identity).encode()).hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        """The plan goes to a worker with each batch, and the copy of a long trace need not."""
        return {name: value for name, value in vars(self).items() if name != "inputs"}

    def _survey(self) -> tuple[list[str], list[str]]:
        """Finds any row that would be refused. Returns the features and the outcomes that any row has."""
        sweep = self.sweep
        features: dict[str, None] = {}
        outcomes: dict[str, None] = {}
        agents_seen: set[str] = set()
        for row in sweep.rows(range(0, sweep.size if sweep.keys else 1, sweep.replications)):
            written = sweep.at(row.values)
            scenario = deployed(written)
            self._simulated_s = max(self._simulated_s, scenario.warmup_s + scenario.duration_s)
            self._static = self._static and is_static(scenario)
            if self.per == "run":
                features |= dict.fromkeys(feature_names(written))
                outcomes |= dict.fromkeys(outcome_names(written))
            else:
                features |= dict.fromkeys(part_features(scenario))
                outcomes |= dict.fromkeys(part_outcomes(scenario))
                for name in scenario.network_names + scenario.group_names:
                    self.names.setdefault(name, len(self.names))
            try:
                if scenario.agent.reward != "throughput":
                    Reward(scenario, Metrics(scenario))
                if (agents := repr([dict(scenario.agent), written.networks])) not in agents_seen:
                    if len(agents_seen) > MOST_REMEMBERED_AGENTS:
                        agents_seen.clear()
                    agents_seen.add(agents)
                    self.has_agent |= make_agent(scenario, None, scenario.seed, "packet") is not None
            except (InputError, AgentError) as error:
                raise refusal(row.values, str(error)) from None
        return list(features), list(outcomes)

    def about(self) -> dict[str, Any]:
        scenario = tomllib.loads(self.inputs.absolute_toml)
        files = self.inputs.digests()
        return {"scenario": scenario, "seed": self.scenario.seed, "engine": self.engine, "files": files}

    def row_cpu_s(self, engine: str) -> float:
        return MODEL_ROW_CPU_S + (0 if self._at_once(engine) else self._simulated_s * CPU_PER_SIMULATED_S)

    def batches(self, wanted: Bools, engine: str) -> Iterator[list[int]]:
        size = MODEL_BATCH_ROWS if self._at_once(engine) else round(BATCH_CPU_S / self.row_cpu_s(engine)) or 1
        numbers = np.flatnonzero(wanted)
        return (numbers[start : start + size].tolist() for start in range(0, len(numbers), size))

    def make(self, engine: str, numbers: list[int]) -> Batch:
        """Runs in a worker. A batch that fails is made again in halves, to keep all rows but the culprits."""
        try:
            scenarios = [deployed(self.sweep.at(row.values, row.seed)) for row in self.sweep.rows(numbers)]
            runs = measure(scenarios, engine, self.columns, self.per)
            return {number: self._stored(rows, engine) for number, rows in zip(numbers, runs, strict=True)}
        except Exception as error:
            if len(numbers) == 1:
                return {numbers[0]: f"{type(error).__name__}: {error}"}
        middle = len(numbers) // 2
        return self.make(engine, numbers[:middle]) | self.make(engine, numbers[middle:])

    def _stored(self, rows: list[Values] | None, engine: str) -> Floats | None:
        if rows is None:
            return None
        stored = []
        for row in rows:
            codes = {label: self.names[row[label]] for label in ("network", "group") if label in row}
            stored.append([*map((row | codes).get, self.columns, repeat(nan)), engine == "packet"])
        return np.array(stored, float)

    def _at_once(self, engine: str) -> bool:
        """Whether the model solves a whole batch in one call."""
        return engine == "analytic" and self._static and self.per == "run"
