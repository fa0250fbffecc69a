"""One run of a comparison, reduced to what the tables and figures need."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dcfsim.actions import choice_columns
from dcfsim.core import Floats
from dcfsim.episode import Episode
from dcfsim.experiments.agents import isolated, reset_agent
from dcfsim.experiments.best_plan import BestPlan
from dcfsim.scenario.schema import Scenario
from dcfsim_agents import Agent

TRACE_STEPS = 2000  # a longer run is thinned for the figures
TRACED = ("step", "time_s", "stations", "cw", "cw_max", "throughput_mbps", "reward")


class PlannedRun(NamedTuple):
    scenario: Scenario
    agent: Agent
    engine: str
    seed: int
    traced: bool


class RunScores(NamedTuple):
    accumulated_reward: float
    throughput_mbps: float
    geometric_mean_mbps: float
    worst_network_mbps: float
    switches: float
    unreliable_steps: float


class PlayedRun(NamedTuple):
    totals: RunScores
    accumulated: Floats  # reward, up to each step of the trace
    trace: pd.DataFrame | None
    exact: bool  # false if this was the oracle, and it played only the best plan that it found


def play(run: PlannedRun) -> PlayedRun:
    scenario = run.scenario
    names = scenario.network_names
    by_network = [f"throughput_mbps[{name}]" for name in names] if len(names) > 1 else ["throughput_mbps"]
    geometric = "geometric_mean_mbps" if len(names) > 1 else "throughput_mbps"
    columns = list(dict.fromkeys([*TRACED, geometric, *by_network, *choice_columns(scenario)]))
    episode = Episode(scenario, run.engine, run.seed)
    with isolated(run.agent) as agent:
        player = reset_agent(agent, scenario, run.seed, run.engine)
        # A window that all share has no column by network.
        values = (tuple(row.get(name, row["cw"]) for name in columns) for row in episode.rows(player))
        steps = dict(zip(columns, np.fromiter(values, (float, len(columns))).T, strict=True))

    shares = np.diff(steps["time_s"], append=scenario.duration_s) / scenario.duration_s
    networks_mbps = np.array([steps[name] for name in by_network])
    reward = steps["reward"]
    totals = RunScores(
        float(reward.sum()),
        float(steps["throughput_mbps"] @ shares),
        float(steps[geometric] @ shares),
        float((networks_mbps @ shares).min()),
        episode.switches,
        episode.unreliable_steps,
    )
    kept = np.linspace(0, len(reward) - 1, min(len(reward), TRACE_STEPS)).round().astype(int)
    trace = pd.DataFrame({name: column[kept] for name, column in steps.items()}) if run.traced else None
    return PlayedRun(totals, reward.cumsum()[kept], trace, not isinstance(agent, BestPlan) or agent.exact)
