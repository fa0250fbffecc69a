"""`dcfsim.run`: one scenario and one agent, on one seed or several."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

import pandas as pd

from dcfsim.core import Measurement
from dcfsim.engines import EngineName, check_engine
from dcfsim.episode import Episode, check_playable
from dcfsim.errors import InputError
from dcfsim.experiments.agents import AgentLike, isolated, make_agent, reset_agent
from dcfsim.experiments.runs.logs import AttemptBlocks, Logs, RunLog
from dcfsim.experiments.runs.recipe import Recipe
from dcfsim.experiments.runs.replications import checked_seeds, combine
from dcfsim.experiments.runs.result import Result, labelled
from dcfsim.mac.rate_control.base import RateControl
from dcfsim.packet.engine import PacketEngine
from dcfsim.refusals import as_input_error
from dcfsim.scenario.loading import Source, load, load_seeded
from dcfsim.scenario.schema import Scenario
from dcfsim.world.deployment import deployed
from dcfsim_agents import Agent

AttemptSink = Callable[[pd.DataFrame], None]
Progress = Callable[[float], None]


@as_input_error()
def run(
    scenario: Source,
    agent: AgentLike | None = None,
    engine: EngineName = "packet",
    seed: int | None = None,
    attempts: bool | AttemptSink = False,
    script: Mapping[str, Any] | None = None,
    *,
    seeds: int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    rate_control: type[RateControl] | None = None,
) -> Result:
    """Run a scenario, and return its summary and logs.

    Args:
        scenario: A path, a built-in name, a dict or a `Scenario`.
        agent: A name such as "epsilon-greedy:epsilon=0.2", FILE.py:Class, or an `Agent`, in place of the
            scenario's own.
        engine: "packet" simulates. "analytic" asks the model, and "analytic-noise" adds sampling noise.
        seed: In place of the scenario's.
        attempts: True keeps the attempt log. A function is given it block by block instead.
        script: Random draws, given in advance: see docs/running.md.
        seeds: Make this many runs, with seeds counting up from `seed`, and give means with intervals.
        jobs: How many processes share the `seeds`; by default one per core.
        progress: Is told the share of the work that is done.
        rate_control: Your own subclass of `RateControl`, for every link whose group does not fix its rate.

    Example:
        >>> result = dcfsim.run({"duration_s": 1, "mac": {"cw": 0}, "stations": [{"count": 1}]})
        >>> round(result.summary["throughput_mbps"], 1)  # 12,000 bits every 326 µs
        36.8
    """
    scenario = load_seeded(scenario, seed)
    check_engine(engine)
    if rate_control is not None:
        scenario = _with_own_rate_control(scenario, rate_control)
    if (attempts or script is not None) and (engine != "packet" or seeds is not None):
        who = "the packet engine" if engine != "packet" else "a run without seeds"
        raise InputError(f"Only {who} has single attempts to {'log' if attempts else 'script'}.")
    if seeds is not None:
        seeds = checked_seeds(scenario, seeds)
    elif jobs is not None:
        raise InputError("jobs has no effect without seeds: one run takes one process.")
    played = deployed(scenario)
    if engine != "packet":
        check_playable(played, engine)
    player = make_agent(played, agent, scenario.seed, engine)
    recipe = Recipe(scenario, agent, engine, script, seeds, rate_control)
    if rate_control and recipe.agent_name == "oracle":
        raise InputError("The oracle can rehearse only the built-in rate controls. Play another agent.")
    if seeds is None:
        kept: list[pd.DataFrame] = []
        sink = attempts if callable(attempts) else kept.append
        logs = _simulate(played, player, engine, rate_control, sink if attempts else None, script, progress)
        attempt_log = pd.concat(kept, ignore_index=True) if kept else None
        return labelled(Result(*logs, scenario, recipe, agent=player, attempts=attempt_log), player)

    from dcfsim.experiments.parallel.executor import map_tasks, rough_cpu_s

    numbers = range(scenario.seed, scenario.seed + seeds)
    variants = [load_seeded(scenario, number) for number in numbers]
    replicate = partial(_replicate, player, engine, rate_control)
    ends = map_tasks(replicate, variants, seeds, progress, jobs=jobs, cpu_s=seeds * rough_cpu_s(scenario))
    logs, runs = combine(list(ends), numbers)
    recipe.inputs.check_unchanged()
    return labelled(Result(*logs, variants[0], recipe, runs=runs), player)


def _with_own_rate_control(scenario: Scenario, control: object) -> Scenario:
    if not (isinstance(control, type) and issubclass(control, RateControl)):
        raise InputError(
            f"rate_control must be a subclass of dcfsim.RateControl, not {control!r:.60}. "
            "A built-in one is named in the scenario, as mac.rate_control."
        )
    overrides = {f"stations.{number}.rate_control": None for number in range(len(scenario.stations))}
    scenario = load(scenario, {**overrides, "mac.rate_control": "own"})
    if "own" not in scenario.rate_controls:
        raise InputError("rate_control has no effect, as every group fixes its rate.")
    return scenario


def _replicate(
    agent: Agent | None, engine: str, rate_control: type[RateControl] | None, written: Scenario
) -> Logs:
    scenario = deployed(written)
    with isolated(agent) if agent else nullcontext() as fresh:
        return _simulate(scenario, reset_agent(fresh, scenario, scenario.seed, engine), engine, rate_control)


def _simulate(
    scenario: Scenario,
    agent: Agent | None,
    engine: str,
    rate_control: type[RateControl] | None,
    sink: AttemptSink | None = None,
    script: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> Logs:
    packet, attempts = None, None
    if engine == "packet":
        packet = PacketEngine(
            scenario, scenario.seed, script=script, attempts=bool(sink), rate_control=rate_control
        )
        attempts = AttemptBlocks(scenario, packet, sink) if sink else None
    log = RunLog(scenario, counted=bool(packet))
    elapsed_s = 0.0

    def on_slice(measurement: Measurement, warming_up: bool) -> None:
        nonlocal elapsed_s
        if attempts:
            attempts.collect()
        if progress:
            elapsed_s += measurement.duration_ns / 1e9
            progress(elapsed_s / (scenario.warmup_s + scenario.duration_s))

    watch = on_slice if sink or progress else None
    for row in Episode(scenario, packet or engine, scenario.seed, on_slice=watch).rows(agent):
        log.add(row)
    if attempts:
        attempts.collect(last=True)
    return log.finish()
