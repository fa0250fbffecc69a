from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from dcfsim.cli import options
from dcfsim.cli.terminal import print_json, progress_bar, say, warn

FAILURES_SHOWN = 20


def dataset(
    scenario: options.ScenarioName,
    rows: Annotated[int | None, Option(help="Sample this many runs, whatever [sweep] says.")] = None,
    per: Annotated[
        Any, Option(parser=str, metavar="WHAT", help="A row for each run, network or station.")
    ] = "run",
    out: Annotated[
        Path | None,
        Option(help="FILE.parquet, FILE.csv or a folder. By default a new folder under results/."),
    ] = None,
    engine: options.EngineName = "packet",
    seed: options.Seed = None,
    settings: options.Settings = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run a scenario's [sweep], and keep its rows. The same command resumes after an interruption."""
    loaded = options.load_sweep(scenario, settings, seed)

    from dcfsim.experiments.datasets.dataset import command_for, explain, write_dataset
    from dcfsim.experiments.datasets.plan import Plan
    from dcfsim.experiments.parallel.executor import check_workers

    check_workers(jobs, scheduler)
    plan = Plan(loaded, rows, engine, per)
    command = command_for(scenario, plan, settings or [])
    try:
        with progress_bar(f"Making {plan.sweep.size:,} runs") as progress:
            written = write_dataset(plan, out, force, command, jobs, scheduler, progress, Path(scenario).stem)
    except (KeyboardInterrupt, OSError):
        warn("Stopped. Finished rows are kept, and the same command makes the rest.")
        raise

    if as_json:
        print_json(written.summary | {"data": str(written.data), "report": str(written.report)})
    else:
        say(f"{written.answer}\n\nData:   {written.data}\nReport: {written.report}")
    if failed := written.summary["failed"]:
        for failure in failed[:FAILURES_SHOWN]:
            warn(f"Failed: {explain(failure)}")
        warn("The file names every failed row and holds the rest. The same command tries them again.")
        raise typer.Exit(1)
