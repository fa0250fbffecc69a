"""The agents, seeds and sweep of a comparison: their defaults, and what is refused."""

from collections.abc import Iterable
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from dcfsim.actions import allowed_configs
from dcfsim.errors import InputError
from dcfsim.experiments.agents import EXTERNAL, AgentLike, label
from dcfsim.experiments.sweeps.sweep import Sweep
from dcfsim.scenario.expansion import stand_in
from dcfsim.scenario.schema import Scenario

WINDOW_AGENTS = ("fixed", "random", "epsilon-greedy", "standard", "gp", "oracle")
RADIO_AGENTS = ("channel-bandit", "coordinator", "oracle")
SEEDS, SEEDS_OF_NETWORKS = 8, 3  # several networks take far longer to simulate
MAX_RUNS = 1_000_000
MAX_DEFAULT_ROWS = 100


def agents_of(scenario: Scenario, agents: Any, oracle: bool) -> list[AgentLike]:
    if agents is None:
        table = scenario.agent
        surveys = ["least-busy"] if table.channels else []
        usual = [*surveys, *RADIO_AGENTS] if allowed_configs(scenario) else WINDOW_AGENTS
        own = [table.name] if table.name and not table.name.startswith(EXTERNAL) else []
        return [name for name in dict.fromkeys([*usual, *own]) if oracle or name != "oracle"]
    if isinstance(agents, str):
        agents = [name for name in agents.split(",") if name.strip()]
    listed = list(agents) if isinstance(agents, list | tuple | np.ndarray | pd.Series) else [agents]
    if not listed:
        raise InputError("There is no agent to compare. Name some, such as epsilon-greedy,gp.")
    if not oracle and "oracle" in map(label, listed):
        raise InputError("The oracle is among the agents, and so cannot be left out.")
    return listed


def without_dataset(scenario: Scenario) -> tuple[Scenario, str]:
    """The usual agents would spend hours on a dataset's many rows of one step. Also returns what to say."""
    sweep = Sweep(scenario)
    if not (sweep.sampled and scenario.step_count == 1 and sweep.size > MAX_DEFAULT_ROWS):
        return scenario, ""
    return scenario.model_copy(update={"sweep": None}), (
        " This is at the scenario's own values, for one step, in which no agent can learn. Its sweep of "
        f"{sweep.size:,} random rows is meant for `dcfsim dataset`; to compare on them, name the agents."
    )


def labels_of(agents: list[AgentLike]) -> list[str]:
    """Two objects of one class are told apart by a number."""
    names = [label(agent) for agent in agents]
    for agent, name in zip(agents, names, strict=True):
        if isinstance(agent, str) and agents.count(agent) > 1:
            raise InputError(f"The agent {name!r} is listed twice.")
    return [
        f"{name} ({names[:place].count(name) + 1})" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]


def seeds_of(scenario: Scenario, seeds: Any) -> list[int]:
    if seeds is None:
        seeds = SEEDS if len(stand_in(scenario).network_tables) == 1 else SEEDS_OF_NETWORKS
    if isinstance(seeds, Integral) and not isinstance(seeds, bool):
        seeds = range(scenario.seed, scenario.seed + int(seeds))
    listed = list(islice(seeds, MAX_RUNS + 1)) if isinstance(seeds, Iterable) else []
    if len(listed) > MAX_RUNS:
        raise InputError(f"seeds: the limit is {MAX_RUNS:,} runs.")
    whole = all(isinstance(seed, Integral) and 0 <= int(seed) < 2**63 for seed in listed)
    if not listed or not whole or len(set(listed)) < len(listed):
        raise InputError("seeds must be a count of at least 1, or a list of different whole numbers from 0.")
    return [int(seed) for seed in listed]


def points_of(scenario: Scenario, runs_each: int) -> list[tuple[Scenario, dict[str, Any]]]:
    sweep = Sweep(scenario)
    if sweep.replications > 1 or "seed" in sweep.keys:
        raise InputError("sweep: a comparison is repeated by --seeds; leave out replications and seed.")
    if {"agent.name", "agent.reward"} & set(sweep.keys):
        raise InputError("sweep: a comparison has one reward, and takes its agents from --agents.")
    if (runs := sweep.size * runs_each) > MAX_RUNS:
        raise InputError(f"This comparison has {runs:,} runs; the limit is {MAX_RUNS:,}.")
    return [(sweep.at(values), values) for values in sweep.grid()]
