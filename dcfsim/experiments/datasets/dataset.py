"""`dcfsim.dataset`: a sweep's runs as rows, the same however and wherever it is run."""

import glob
import os
import shlex
import warnings
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcfsim.engines import EngineName
from dcfsim.errors import InputError
from dcfsim.experiments.datasets.checkpoint import Checkpoint, open_checkpoint
from dcfsim.experiments.datasets.columns import DatasetLayout
from dcfsim.experiments.datasets.parts import Per
from dcfsim.experiments.datasets.plan import Batch, Plan
from dcfsim.experiments.inputs import stamp
from dcfsim.experiments.parallel.executor import Progress, check_workers, run_tasks
from dcfsim.experiments.sweeps.sweep import describe
from dcfsim.files import FOLDER_CLAIM, RESULTS, fresh_folder, output_file, result_file, slug
from dcfsim.refusals import as_input_error
from dcfsim.report.page import Page, ShownFrame
from dcfsim.scenario.loading import Source, load_seeded
from dcfsim.tables import TableWriter, is_parquet, read_table, sidecar

PAGE_ROWS = 5_000
MAX_FAILURES = 1_000
LOST = "its worker died every time. Is there enough memory?"

Failure = dict[str, Any]


class DatasetFiles(NamedTuple):
    data: Path
    report: Path
    answer: str
    summary: dict[str, Any]


@as_input_error()
def dataset(
    scenario: Source,
    rows: int | None = None,
    engine: EngineName = "packet",
    seed: int | None = None,
    *,
    per: Per = "run",
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Run a scenario's [sweep], and return one row for each run.

    `attrs["dcfsim"]` says which columns are inputs, and names any rows that failed.

    Args:
        scenario: A path, a built-in name, a dict or a `Scenario`.
        rows: Sample this many runs. By default the sweep's own `rows`, or else its full grid.
        engine: "packet", "analytic" or "analytic-noise". Rows that the model cannot answer are simulated.
        seed: In place of the scenario's.
        per: "network" or "station" gives a row for each of those in each run.
        out: A .parquet or .csv file, or a folder, for the table and its report. The same call finishes an
            interrupted one. By default nothing is written.
        force: Overwrite an existing dataset, or discard another scenario's unfinished one.
        jobs: How many processes; by default one per core.
        scheduler: The address of a Dask scheduler, to use in place of `jobs`.
        progress: Is told the share of the rows that are done.
    """
    check_workers(jobs, scheduler)
    plan = Plan(load_seeded(scenario, seed), rows, engine, per)
    named = isinstance(scenario, str | os.PathLike)
    command = command_for(str(scenario) if named else "scenario.toml", plan)
    if out is not None:
        frame = read_table(write_dataset(plan, Path(out), force, command, jobs, scheduler, progress).data)
    else:
        with open_checkpoint(None, plan.fingerprint, force) as checkpoint:
            failed = _fill(plan, checkpoint, jobs, scheduler, progress)
            columns = DatasetLayout(plan, checkpoint)
            frame = pd.concat(columns.frames(), ignore_index=True)
            frame.attrs = columns.attrs(failed)
    if failed := frame.attrs["dcfsim"]["failed"]:
        warnings.warn(f"{len(failed)} rows are left out. The first: {explain(failed[0])}", stacklevel=2)
    return ShownFrame.of(frame, partial(_frame_page, command=command))


def command_for(source: str, plan: Plan, settings: Iterable[str] = ()) -> str:
    words = ["dcfsim", "dataset", source, *(word for setting in settings for word in ("--set", setting))]
    if plan.sweep.sampled:
        words += ["--rows", str(plan.sweep.size)]
    if plan.per != "run":
        words += ["--per", plan.per]
    return shlex.join([*words, "--seed", str(plan.scenario.seed), "--engine", plan.engine])


def explain(failure: Failure) -> str:
    return f"row {failure['row']} ({describe(failure['inputs'])}): {failure['error']}"


def write_dataset(
    plan: Plan,
    out: Path | None,
    force: bool,
    command: str,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    name: str = "dataset",
) -> DatasetFiles:
    """In memory that does not grow with the rows. `out` is a file, or a folder for dataset.parquet."""
    if out is None:
        # The folder is new every time, so the same command finds its unfinished rows by their fingerprint.
        path = fresh_folder(name) / "dataset.parquet"
        unfinished = RESULTS / f"{slug(name)}-{plan.fingerprint[:12]}.unfinished"
    else:
        path = out / "dataset.parquet" if out.is_dir() or not out.suffix else out
        unfinished = path.with_name(f"{path.name}.unfinished")
    resuming = unfinished.exists()
    for each in (path, _report_path(path)) + (() if is_parquet(path) else (sidecar(path),)):
        output_file(each, force or resuming or each.name == "report.html")

    with open_checkpoint(unfinished, plan.fingerprint, force) as checkpoint:
        # Our own earlier output, which lacks the rows that failed, is the only one that resuming replaces.
        force = force or (path.exists() and checkpoint.metadata("written") == stamp(path))
        output_file(path, force)
        failed = _fill(plan, checkpoint, jobs, scheduler, progress)
        columns = DatasetLayout(plan, checkpoint)
        attrs = columns.attrs(failed)
        figures = path.parent.glob(f"figures/{glob.escape(path.name)}.*")
        old_figures = [f"figures/{old.name}" for old in figures]
        with result_file(path, force, old_figures) as claim:
            with TableWriter(claim.draft, attrs) as writer:
                sample, summary = _digest(_appended(writer, columns.frames()), columns.row_count)
            sample.attrs = attrs
            page, report = _page(sample, summary, _title(path), command), _report_path(path)
            page.write(claim.draft.with_name(report.name))
            page.save_figures(claim.draft.with_name("figures"), prefix=f"{path.name}.")
        checkpoint.set_metadata("written", stamp(path))
        checkpoint.keep = bool(failed)
    return DatasetFiles(path, report, page.answer, summary | {"failed": failed})


def _fill(
    plan: Plan, checkpoint: Checkpoint, jobs: int | None, scheduler: str | None, progress: Progress | None
) -> list[Failure]:
    """Makes the rows that the checkpoint lacks. Returns those that failed."""
    size = plan.sweep.size
    wanted = ~checkpoint.finished(size)
    done = size - int(wanted.sum())
    errors: dict[int, str] = {}

    # What the model leaves is simulated afterwards, in batches of the packet engine's size.
    for engine in dict.fromkeys([plan.engine, "packet"]):
        if not wanted.any():
            break
        task, batches = partial(plan.make, engine), plan.batches(wanted, engine)
        cpu_s = wanted.sum() * plan.row_cpu_s(engine)
        ends = run_tasks(
            task, batches, jobs=jobs, scheduler=scheduler, cpu_s=cpu_s, split=_singly, on_lost=_lost
        )
        with closing(ends):
            for _, batch in ends:
                rows = {number: row for number, row in batch.items() if isinstance(row, np.ndarray)}
                plan.inputs.check_unchanged()
                checkpoint.add(rows)
                errors.update({number: row for number, row in batch.items() if isinstance(row, str)})
                wanted[list(batch)] = [row is None for row in batch.values()]
                done += len(rows)
                if progress:
                    progress((done + len(errors)) / size)
                if len(errors) > MAX_FAILURES and not done:
                    wanted[:] = False
                    break

    failed = [
        {"row": row.number, "inputs": row.values | {"seed": row.seed}, "error": errors[row.number]}
        for row in plan.sweep.rows(sorted(errors))
    ]
    if not done:
        raise InputError(f"Every row failed. The first: {explain(failed[0])}")
    return failed


def _singly(numbers: list[int]) -> list[list[int]]:
    return [[number] for number in numbers]


def _lost(numbers: list[int]) -> Batch:
    return dict.fromkeys(numbers, LOST)


def _appended(writer: TableWriter, frames: Iterable[pd.DataFrame]) -> Iterable[pd.DataFrame]:
    for frame in frames:
        writer.append(frame)
        yield frame


def _digest(frames: Iterable[pd.DataFrame], size: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A sample small enough to draw, and a summary of all rows."""
    samples, rows, simulated, satisfied, throughput_mbps = [], 0, 0, 0, 0.0
    for frame in frames:
        samples.append(frame.sample(frac=min(1, PAGE_ROWS / size), random_state=rows).sort_index())
        rows += len(frame)
        simulated += int((frame["engine"] == "packet").sum())
        satisfied += int(frame["satisfied"].sum())
        throughput_mbps += float(frame["throughput_mbps"].sum())
    summary = {"rows": rows, "simulated_rows": simulated}
    means = {"satisfied_share": satisfied / rows, "mean_throughput_mbps": throughput_mbps / rows}
    return pd.concat(samples, ignore_index=True), summary | means


def _frame_page(frame: pd.DataFrame, command: str) -> Page:
    sample, summary = _digest([frame], len(frame))
    return _page(sample, summary, "A dcfsim dataset", command)


def _page(sample: pd.DataFrame, summary: dict[str, Any], title: str, command: str) -> Page:
    from dcfsim.report.dataset import answer, blocks

    return Page(title, answer(sample, summary), blocks(sample, summary["rows"]), command)


def _title(path: Path) -> str:
    return f"Dataset {path.name}"


def _report_path(path: Path) -> Path:
    """report.html, unless that is, or is about to be, the page of another result in the same folder."""
    report = path.with_name("report.html")
    taken = report.is_file() and f"<title>{escape(_title(path))}</title>".encode() not in report.read_bytes()
    if taken or path.with_name(FOLDER_CLAIM).exists():
        return path.with_name(f"{path.name}.report.html")
    return report
