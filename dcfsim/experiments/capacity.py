"""`dcfsim.capacity`: the largest count or load at which every flow with a load is satisfied."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dcfsim.errors import InputError
from dcfsim.experiments.inputs import Inputs
from dcfsim.experiments.parallel.executor import Progress, check_workers, map_tasks, rough_cpu_s
from dcfsim.experiments.runs.replications import checked_seeds
from dcfsim.experiments.runs.run import run
from dcfsim.files import Out, check_table_format, result_folder, table_files
from dcfsim.refusals import as_input_error
from dcfsim.report.page import Block, Chart, Listing, Page, Sheet, Shown
from dcfsim.report.summary import MOST_NAMED, shortfalls
from dcfsim.scenario.expansion import stand_in
from dcfsim.scenario.loading import Source, load, load_seeded
from dcfsim.scenario.overrides import override
from dcfsim.scenario.saving import to_saved
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.traffic import LOAD_KEYS
from dcfsim.tables import write_table

FILES = table_files("trials")
SEEDS = 10
CONFIDENCE = 0.95
LOAD_RESOLUTION = 0.02  # of the answer
LEAST_MBPS = 0.001
USUAL_VALUES = 7  # that a search tries; it only paces the progress bar


class Shortfall(NamedTuple):
    """Why a value is too much. The run's tables are missing if the scenario cannot even hold it."""

    seed: int | None
    flow: str | None
    reason: str
    stations: pd.DataFrame | None = None
    networks: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class Capacity(Shown):
    """What `capacity` returns.

    Attributes:
        capacity: The largest value that was found to satisfy every flow on every seed; 0 if there is none.
        summary: That, how sure it is, and what fails first: what `--json` prints.
        trials: A row for each value that was tried.
    """

    capacity: float
    summary: dict[str, Any]
    trials: pd.DataFrame = field(repr=False)
    scenario: Scenario = field(repr=False)
    shortfall: Shortfall = field(repr=False)
    inputs: Inputs = field(repr=False)

    @property
    def answer(self) -> str:
        """The result in a few sentences."""
        key, seeds, fails_at = (self.summary[name] for name in ("key", "seeds", "fails_at"))
        seed, _, reason, *_ = self.shortfall
        beyond = f"{fails_at:g} is refused: {reason.rstrip('.')}."
        if seed is not None:
            beyond = f"At {fails_at:g}, seed {seed} fails. Not satisfied: {reason}."
        if not self.capacity:
            return f"No value of {key} satisfies every flow. {beyond}"
        runs = "deployments" if self.scenario.is_drawn else "runs"
        return (
            f"The capacity is {key} = {self.capacity:g}: there every flow with a load is satisfied on "
            f"{seeds} of {seeds} seeds. With {CONFIDENCE:.0%} confidence, that holds for at least "
            f"{self.summary['least_satisfied_share']:.0%} of all {runs}. {beyond}"
        )

    def page(self) -> Page:
        from dcfsim.report import map

        seed, _, _, stations, networks = self.shortfall
        note = (
            "A value is given up at the first seed that fails. Seeds that have failed before are run first."
        )
        marked = list(~self.trials["satisfied"])
        blocks: list[Block] = [Sheet("Values tried", self.trials, note, marked=marked)]
        if stations is not None and networks is not None and self.scenario.has_positions:
            figure = map.draw(stations, networks, self.scenario.building)
            blocks.append(Chart("Who fails first", figure, f"Seed {seed}, at {self.summary['fails_at']:g}."))
        blocks.append(Listing("scenario.toml", self.inputs.toml, folded=True))
        words = ["--vary", self.summary["key"], "--seeds", str(self.summary["seeds"])]
        title = f"Capacity: {self.scenario.description}".removesuffix(": ")
        return Page(title, self.answer, blocks, shlex.join(["dcfsim", "capacity", "scenario.toml", *words]))

    def save(self, out: Out | None = None, format: str = "parquet", force: bool = False) -> Path:
        """Write the trials, the page and the scenario, as `Result.save` does. Returns the folder."""
        check_table_format(format)
        with result_folder(out, "capacity", force, FILES) as claim:
            self.write(claim.draft, format)
        return claim.path

    def write(self, folder: Path, format: str) -> None:
        write_table(self.trials, folder / f"trials.{format}")
        self.inputs.write(folder)
        self.page().save(folder, pdf=False)


@as_input_error()
def capacity(
    scenario: Source,
    vary: str,
    seeds: int = SEEDS,
    seed: int | None = None,
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Capacity:
    """Find the largest count or load at which every flow with a load is satisfied, on every seed.

    From the scenario's own value it doubles or halves, and then bisects: to 1, or for a load to 2%.

    Args:
        scenario: A path, a built-in name, a dict or a `Scenario`.
        vary: A dotted key that ends in count, load_mbps or downlink_mbps, such as "stations.calls.count".
        seeds: How many seeds must be satisfied. More make the answer surer, and can only lower it.
        seed: The first of them, in place of the scenario's.
        jobs: How many processes; by default one per core.
        progress: Is told roughly the share of the work that is done.
    """
    loaded = load_seeded(scenario, seed).model_copy(update={"sweep": None})
    if (name := str(vary).rpartition(".")[2]) not in ("count", *LOAD_KEYS):
        raise InputError(
            "vary: give a key that ends in count, load_mbps or downlink_mbps, "
            f"such as stations.count, not {vary!r:.60}."
        )
    seeds = checked_seeds(loaded, seeds)
    check_workers(jobs, None)
    data, is_count = loaded.model_dump(exclude_none=True), name == "count"
    value: float | None = max(_values_replaced(data, override(data, {vary: inf})), default=0) or 1
    try:
        first_tried = load(loaded, {vary: value})
    except InputError as error:
        raise InputError(f"vary: the search cannot begin at {vary} = {value:g}. {error}") from None
    if (
        not is_count
        and first_tried.peak_packets_per_s == load(loaded, {vary: LEAST_MBPS / 2}).peak_packets_per_s
    ):
        raise InputError(f"vary: {vary} has no effect, as no station's flow takes its load from there.")
    if stand_in(first_tried).flows.saturated.all():
        raise InputError("No flow has a load, so none can be satisfied. Give some group a load_mbps in Mb/s.")

    inputs, order = Inputs(to_saved(loaded)), list(range(loaded.seed, loaded.seed + seeds))
    carried, too_much = 0.0, inf
    tried: list[tuple[float, bool, int | None, str | None]] = []
    while value is not None:
        if shortfall := _try(loaded, {vary: value}, order, jobs):
            too_much, first = value, shortfall
            tried.append((value, False, first.seed, first.flow))
            if first.seed is not None:  # it is the likeliest to fail again
                order.remove(first.seed)
                order.insert(0, first.seed)
        elif tried and not (carried or is_count) and _offers_nothing(load(loaded, {vary: value}), first):
            break
        else:
            carried = value
            tried.append((value, True, None, None))
        value = _between(carried, too_much, is_count)
        if progress:
            progress(len(tried) / max(USUAL_VALUES, len(tried) + 1))
    inputs.check_unchanged()

    trials = pd.DataFrame(sorted(tried), columns=[vary, "satisfied", "failing_seed", "failing_flow"])
    summary = {
        "capacity": carried or 0,
        "key": vary,
        "seeds": seeds,
        # If a smaller share of all seeds were satisfied, all of these would hardly have been.
        "least_satisfied_share": (1 - CONFIDENCE) ** (1 / seeds) if carried else 0.0,
        "fails_at": too_much,
        "failing_seed": first.seed,
        "failing_flow": first.flow,
        "reason": first.reason,
    }
    return Capacity(carried or 0, summary, trials.astype({"failing_seed": "Int64"}), loaded, first, inputs)


def _values_replaced(old: Any, new: Any) -> Iterator[float]:
    """The numbers in a scenario's dict that an override has changed to infinity."""
    if isinstance(old, Mapping):
        for key in old.keys() & new.keys():
            yield from _values_replaced(old[key], new[key])
    elif isinstance(old, list | tuple):
        for pair in zip(old, new, strict=False):
            yield from _values_replaced(*pair)
    elif new == inf and isinstance(old, int | float):
        yield old


def _between(carried: float, too_much: float, is_count: bool) -> float | None:
    """The next value to try; None once the two are close enough."""
    if too_much == inf:
        return 2 * carried
    if is_count:
        return int(carried + too_much) // 2 if too_much - carried > 1 else None
    if too_much - carried <= LOAD_RESOLUTION * carried or too_much <= LEAST_MBPS:
        return None
    return float(f"{(carried + too_much) / 2:.3g}")


def _try(
    scenario: Scenario, setting: dict[str, float], seeds: list[int], jobs: int | None
) -> Shortfall | None:
    """That of the first seed in the list that fails, however many workers there are."""
    try:
        scenario = load(scenario, setting)
    except InputError as error:
        return Shortfall(None, None, str(error).removeprefix("scenario: "))
    play, cpu_s = partial(_shortfall, scenario), len(seeds) * rough_cpu_s(scenario)
    with closing(map_tasks(play, seeds, len(seeds), jobs=jobs, cpu_s=cpu_s)) as results:
        return next(filter(None, results), None)


def _offers_nothing(scenario: Scenario, shortfall: Shortfall) -> bool:
    """Whether the stations that fell short now have no packet, which would satisfy even a dead link."""
    if (before := shortfall.stations) is None:
        return False
    failed = ~before["satisfied"] & (before["offered_packets"] > 0)
    return not run(scenario, seed=shortfall.seed).stations["offered_packets"][failed].any()


def _shortfall(scenario: Scenario, seed: int) -> Shortfall | None:
    result = run(scenario, seed=seed)
    if not (short := shortfalls(result.flows)):
        return None
    reason = "; ".join(f"{flow} ({details})" for flow, details in short[:MOST_NAMED])
    return Shortfall(seed, short[0][0], reason, result.stations, result.networks)
