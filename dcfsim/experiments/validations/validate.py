"""`dcfsim.validate`: the model against the packet engine, beside Bianchi's model and ns-3."""

import os
import shlex
import tomllib
from functools import partial

import numpy as np
import pandas as pd

from dcfsim.analytic.engine import AnalyticEngine
from dcfsim.analytic.solver import Model, model_named
from dcfsim.core import Configs, Engine, Floats, Measurement, Topology
from dcfsim.engines import make_engine
from dcfsim.episode import Episode
from dcfsim.errors import InputError
from dcfsim.experiments.agents import make_agent
from dcfsim.experiments.datasets.rows import is_static
from dcfsim.experiments.inputs import Inputs
from dcfsim.experiments.parallel.executor import Progress, check_workers, map_tasks, rough_cpu_s
from dcfsim.experiments.sweeps import sweep
from dcfsim.experiments.validations import examples
from dcfsim.experiments.validations.points import built_in, is_seedless, ns3_beside, of_sweep, refusal
from dcfsim.experiments.validations.result import MEASURES, MODEL, SOURCES, Validation, judge
from dcfsim.metrics.measures import Measures
from dcfsim.metrics.totals import Totals
from dcfsim.refusals import as_input_error
from dcfsim.scenario.loading import Source, load_seeded
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator
from dcfsim.world.deployment import deployed

TOLERANCE = 0.02
REPLICATIONS = 8
MAX_REPLICATIONS = 1_000


@as_input_error()
def validate(
    scenario: Source | None = None,
    replications: int | None = None,
    tolerance: float = TOLERANCE,
    model: Model = "dcfsim",
    seed: int | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Validation:
    """One row for each point of the scenario's [sweep] or, without a scenario, of the ns-3 results.

    `.passed` is false if the model is off by more than `tolerance` and sampling noise together: as a
    share of throughput, or as a difference in collision probability.

    Args:
        scenario: a path, a built-in name or a dict, with or without a [sweep]. "ns3-examples" instead
            holds the packet engine to ns-3's own examples, in 3 runs each: see docs/ns3.md.
        replications: independent runs of each point; by default those of [sweep], or 8.
        tolerance: 0.02 allows 2% of throughput, and 0.02 of collision probability.
        model: "bianchi" puts Bianchi's model on trial instead.
        seed: in place of the scenario's.
        jobs: how many processes to use; by default as many as pay.
        scheduler: the address of a Dask scheduler to run on.
        progress: is called with the share of the work that is done.
    """
    check_workers(jobs, scheduler)
    model = model_named(model)
    if not 0 <= tolerance < 1:
        raise InputError(f"tolerance is a share below 1, such as 0.02 for 2%, not {tolerance:g}.")
    is_examples = scenario == examples.NAME
    if is_examples and (tolerance, model) != (TOLERANCE, "dcfsim"):
        raise InputError(f"{examples.NAME} tries no model, and each of its points has its own tolerance.")
    loaded = load_seeded({} if scenario is None or is_examples else scenario, seed)
    grid = sweep.Sweep(loaded)
    if replications is None and is_examples:
        replications = examples.REPLICATIONS
    elif replications is None:
        replications = grid.replications if grid.replications > 1 else REPLICATIONS
    if replications not in range(2, MAX_REPLICATIONS + 1):
        raise InputError(f"replications must be from 2 to {MAX_REPLICATIONS:,}, not {replications!r}.")
    replications = int(replications)
    if is_examples:
        return examples.validate_examples(replications, loaded.seed, progress, jobs=jobs, scheduler=scheduler)
    points = built_in(loaded.seed) if scenario is None else of_sweep(grid, model)
    inputs = None if scenario is None else Inputs(tomllib.loads(grid.to_toml()))

    runs = np.empty((len(points), replications, len(SOURCES), len(MEASURES)))
    unreliable = np.zeros(len(points), bool)
    tasks = (
        (point.scenario, run_seed, replication)
        for number, point in enumerate(points)
        for replication, run_seed in enumerate(_seeds(point.scenario.seed, number, replications))
    )
    cpu_s = replications * sum(rough_cpu_s(point.scenario) for point in points)
    replicate, count = partial(_replicate, model), len(points) * replications
    results = map_tasks(replicate, tasks, count, progress, jobs=jobs, scheduler=scheduler, cpu_s=cpu_s)
    for index, (result, is_marked) in enumerate(results):
        runs[divmod(index, replications)] = result
        unreliable[index // replications] |= is_marked
    for of_point, point in zip(runs, points, strict=True):
        if is_seedless(point.scenario):  # only its first replication asked the models
            of_point[:, MODEL:] = of_point[0, MODEL:]

    words = ["dcfsim", "validate"]
    if scenario is not None:
        words.append(str(scenario) if isinstance(scenario, str | os.PathLike) else "scenario.toml")
    words += f"--seed {loaded.seed} --replications {replications} --tolerance {tolerance:g}".split()
    about = {
        "model": model,
        "tolerance": tolerance,
        "replications": replications,
        "seed": loaded.seed,
        "swept": grid.keys,
        "toml": inputs.toml if inputs else "",
        "command": shlex.join(words if model == "dcfsim" else [*words, "--model", model]),
    }
    labels = pd.DataFrame([point.labels for point in points])
    for axis in grid.axes:
        labels[axis.key] = axis.column([point.labels[axis.key] for point in points])
    table = Validation(labels.join(judge(runs, ns3_beside(points), tolerance)).assign(unreliable=unreliable))
    table.about, table._inputs = about, inputs
    return table


def _seeds(seed: int, point: int, count: int) -> list[int]:
    return list(generator(seed, Stream.SWEEP, point).integers(sweep.SEED_LIMIT, size=count).tolist())


class _SideBySide:
    """An engine whose every step the others play too, so that all meet the same stations and settings."""

    def __init__(self, engines: dict[str, Engine]) -> None:
        self._engines = engines
        self._last: dict[str, Measurement] = {}
        self.totals = {source: Totals() for source in engines}

    def step(self, topology: Topology, configs: Configs, duration_ns: int) -> Measurement:
        self._last = {at: each.step(topology, configs, duration_ns) for at, each in self._engines.items()}
        return self._last["packet"]

    def count(self, _: Measurement, warming_up: bool) -> None:
        if not warming_up:
            for source, measurement in self._last.items():
                self.totals[source].add(measurement._replace(delays=None))


def _replicate(model: Model, task: tuple[Scenario, int, int]) -> tuple[Floats, bool]:
    """MEASURES by SOURCES, and whether the model marked any step as unreliable."""
    scenario, seed, replication = task
    if is_static(scenario := deployed(scenario, seed)):
        scenario = scenario.model_copy(update={"step_s": scenario.duration_s})
    engines = {"packet": make_engine(scenario, "packet", seed)}
    on_trial: dict[str, Model] = {"model": model, "bianchi": "bianchi"}
    if replication == 0 or not is_seedless(scenario):
        for source, name in on_trial.items():
            if not refusal(scenario, name):
                engines[source] = AnalyticEngine(scenario, seed, model=name)
    all_three = _SideBySide(engines)
    episode = Episode(scenario, all_three, seed, on_slice=all_three.count)
    for _ in episode.rows(make_agent(scenario, None, seed, "packet")):
        pass
    result = np.full((len(SOURCES), len(MEASURES)), np.nan)
    for source, totals in all_three.totals.items():
        measures = Measures(episode.metrics.overall, totals.measurement())
        result[SOURCES.index(source)] = [measures[name] for name in MEASURES]
    return result, "model" in engines and all_three.totals["model"].measurement().unreliable
