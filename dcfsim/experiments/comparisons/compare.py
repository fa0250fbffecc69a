"""`dcfsim.compare`: agents against each other and the oracle, all on the same seeds."""

import math
import shlex
import tomllib
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcfsim.actions import chooses_plan, steered
from dcfsim.engines import EngineName, check_engine
from dcfsim.episode import check_playable
from dcfsim.errors import InputError
from dcfsim.experiments.agents import AgentLike, agent_text, build_agents, oracle_of
from dcfsim.experiments.comparisons import arguments
from dcfsim.experiments.comparisons.one_run import PlannedRun, PlayedRun, play
from dcfsim.experiments.comparisons.result import Comparison
from dcfsim.experiments.comparisons.statistics import summarise
from dcfsim.experiments.inputs import Inputs
from dcfsim.experiments.parallel.executor import Progress, check_workers, map_tasks, rough_cpu_s
from dcfsim.experiments.sweeps.sweep import Sweep, describe, refusal
from dcfsim.metrics.rewards import SIGNED
from dcfsim.refusals import as_input_error
from dcfsim.scenario.expansion import stand_in
from dcfsim.scenario.loading import Source, load
from dcfsim.scenario.saving import to_saved
from dcfsim.scenario.schema import Scenario
from dcfsim.world.deployment import deployed
from dcfsim_agents import Agent, AgentError, Standard


@as_input_error()
def compare(
    scenario: Source,
    agents: Sequence[AgentLike] | AgentLike | None = None,
    seeds: int | Iterable[int] | None = None,
    engine: EngineName = "packet",
    *,
    oracle: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Play agents on the same seeds, beside standard backoff and the oracle.

    Args:
        scenario: A path, a built-in name, a dict or a `Scenario`. Its [sweep] gives rows for each point.
        agents: Names, or objects, which are copied for each run and themselves learn nothing.
        seeds: A list, or how many to take from the scenario's seed on: 8, or 3 with several networks.
        engine: "packet", "analytic" or "analytic-noise".
        oracle: False skips the oracle and its search for a best plan, and so all shares and regrets.
        jobs: How many processes; by default one per core.
        scheduler: The address of a Dask scheduler, to use in place of `jobs`.
        progress: Is told the share of the runs that are done.
    """
    loaded, caveat = arguments.without_dataset(load(scenario)) if agents is None else (load(scenario), "")
    check_engine(engine)
    check_workers(jobs, scheduler)
    listed, seeds = arguments.agents_of(loaded, agents, oracle), arguments.seeds_of(loaded, seeds)
    shown = arguments.labels_of(listed)
    # These play, listed or not. Where channels are picked, standard backoff is no rival.
    yardsticks = ["oracle"] if loaded.agent.channels else ["standard", "oracle"]
    baselines = [name for name in yardsticks if name not in shown and (oracle or name != "oracle")]
    names = [*shown, *baselines]
    points = arguments.points_of(loaded, len(names) * len(seeds))
    built = [_checked_agents(*point, listed, baselines, engine) for point in points]
    texts = [text for text in map(agent_text, listed) if text]
    # From Python, a sweep may hold a range or an array, which TOML does not.
    inputs = Inputs(tomllib.loads(Sweep(loaded).to_toml()) if loaded.sweep else to_saved(loaded), texts)

    planned = (
        PlannedRun(variant, agent, engine, seed, traced=number == 0 and seed == seeds[0])
        for number, (variant, _) in enumerate(points)
        for seed, agent in product(seeds, built[number])
    )
    shape = len(points), len(seeds), len(names)
    cpu_s = len(seeds) * len(names) * sum(rough_cpu_s(variant) for variant, _ in points)
    played = map_tasks(play, planned, math.prod(shape), progress, jobs=jobs, scheduler=scheduler, cpu_s=cpu_s)
    scores, trace, stations, exact = _gather(played, len(points), seeds, names)

    first = deployed(points[0][0], seeds[0])
    measures = ["accumulated_reward", "throughput_mbps", "p5_station_mbps"]
    players = [first.network_names[number] for number in steered(first)]
    learner = players[0] if len(players) == 1 and len(first.network_names) > 1 else None
    if learner or not oracle:
        measures.append("mean_reward")
    if any(len(stand_in(variant).network_tables) > 1 for variant, _ in points):
        measures += ["geometric_mean_mbps", "worst_network_mbps", "switches"]
    if scores["unreliable_steps"].any():
        measures.append("unreliable_steps")
    measured = {name: scores[name].to_numpy(float).reshape(shape) for name in measures}
    rewards = measured["accumulated_reward"]
    runs = pd.DataFrame(
        [{**values, "seed": seed, "agent": name} for (_, values), seed, name in product(points, seeds, names)]
    ).join(scores[measures].astype(float))
    runs["regret"] = (rewards[..., [names.index("oracle")]] - rewards).ravel() if oracle else math.nan
    shares = first.agent.reward not in SIGNED
    table = Comparison(
        {**values, **row}
        for number, (_, values) in enumerate(points)
        for row in summarise({key: each[number] for key, each in measured.items()}, names, shares)
        if row["agent"] in shown
    )
    table.about = {
        "format": 1,
        "name": loaded.description or (Path(scenario).stem if isinstance(scenario, str | Path) else ""),
        "reward": first.agent.reward,
        "engine": engine,
        "seeds": seeds,
        "duration_s": first.duration_s,
        "swept": list(points[0][1]),
        "first_point": describe(points[0][1]),
        "oracle": _oracle_name(first, exact) if oracle else None,
        "learner": learner,
        "caveat": caveat,
        "command": _command(inputs.agents, seeds, engine, oracle) if len(texts) == len(listed) else "",
    }
    table.runs, table.trace, table.scenario = runs, trace, loaded
    table.stations, table._inputs, table._first = stations, inputs, first
    return table


def _checked_agents(
    scenario: Scenario, values: dict[str, Any], agents: list[AgentLike], baselines: list[str], engine: str
) -> list[Agent]:
    """Whatever a run would refuse is refused here, before any has begun."""
    try:
        check_playable(scenario := deployed(scenario), engine)
        added = {"standard": Standard(), "oracle": oracle_of(scenario)}
        return build_agents(scenario, agents) + [added[name] for name in baselines]
    except (InputError, AgentError) as error:
        raise refusal(values, str(error)) from None


def _gather(
    played: Iterable[PlayedRun], points: int, seeds: list[int], names: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, bool]:
    """Each run's scores; the first point's trace and stations; and whether the oracle was always exact."""
    scores, stations = [], []
    traces: dict[str, pd.DataFrame] = {}
    accumulated: dict[str, Any] = dict.fromkeys(names, 0.0)
    exact = True
    for run, (point, seed, name) in zip(played, product(range(points), seeds, names), strict=True):
        scores.append(run.scores)
        exact &= run.exact
        if point == 0:
            accumulated[name] += run.accumulated / len(seeds)
            stations.append(pd.DataFrame({"agent": name, "seed": seed, **run.stations}))
        if run.trace is not None:
            traces[name] = run.trace
    for name, trace in traces.items():
        trace.insert(0, "agent", name)
        trace["mean_cumulative_regret"] = accumulated.get("oracle", math.nan) - accumulated[name]
    whole = pd.concat(traces.values(), ignore_index=True).astype({"step": int, "stations": int})
    return pd.DataFrame(scores), whole, pd.concat(stations, ignore_index=True), exact


def _oracle_name(scenario: Scenario, exact: bool) -> str:
    if not chooses_plan(scenario):
        return "oracle"
    return "best plan" if exact else "best plan found"


def _command(agents: list[str], seeds: list[int], engine: str, oracle: bool) -> str:
    """Repeats the comparison from its folder. Empty if the command line cannot say it."""
    if (np.diff(seeds) != 1).any():
        return ""
    options = {"--agents": ",".join(agents), "--seed": seeds[0], "--seeds": len(seeds), "--engine": engine}
    words = ["dcfsim", "compare", "scenario.toml", *(str(word) for pair in options.items() for word in pair)]
    return shlex.join(words if oracle else [*words, "--no-oracle"])
