"""The commands that make many runs: compare, capacity, validate and dataset."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from dcfsim.cli import options
from dcfsim.cli.terminal import print_result, progress_bar, sign_off, warn
from dcfsim.errors import InputError
from dcfsim.files import result_folder

MOST_POINTS, MOST_FAILURES = 15, 20

Agents = Annotated[
    list[str] | None,
    Option(
        "--agents",
        "--agent",
        metavar="A,B",
        help="Each is NAME, NAME:KEY=VALUE, or FILE.py:Class. "
        "By default fixed, random, epsilon-greedy, standard, gp and oracle; "
        "with channels to pick, least-busy, channel-bandit, coordinator and oracle.",
    ),
]
Seeds = Annotated[
    int | None, Option(help="How many, counting up from --seed: 8, or 3 with several networks.")
]
Oracle = Annotated[
    bool, Option(" /--no-oracle", help="Skip the oracle and its search for a best plan.", show_default=False)
]


def compare(
    scenario: options.ScenarioName,
    agents: Agents = None,
    seeds: Seeds = None,
    seed: options.Seed = None,
    engine: options.EngineName = "packet",
    oracle: Oracle = True,
    settings: options.Settings = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.OutFolder = None,
    table_format: options.TableFormat = "parquet",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Compare agents with each other and with the oracle."""
    loaded = options.load_sweep(scenario, settings, seed)

    from dcfsim.experiments.comparisons import compare as experiment
    from dcfsim.experiments.comparisons.result import FILES

    named = ",".join(agents) if agents else None
    with result_folder(out, f"compare-{Path(scenario).stem}", force, FILES) as (folder, draft):
        with progress_bar("Playing") as progress:
            table = experiment.compare(
                loaded, named, seeds, engine, oracle=oracle, jobs=jobs, scheduler=scheduler, progress=progress
            )
        table.write(draft, table_format)

    print_result(as_json, table.to_dict("records"), table.answer, table.readable())
    sign_off(as_json, (), folder, Tables=folder)


def capacity(
    scenario: options.ScenarioName,
    vary: Annotated[str, Option(metavar="KEY", help="A count or a load, such as stations.calls.count.")],
    seeds: Annotated[int, Option(help="How many seeds, from --seed on, must be satisfied.")] = 10,
    seed: options.Seed = None,
    settings: options.Settings = None,
    jobs: options.Jobs = None,
    out: options.OutFolder = None,
    table_format: options.TableFormat = "parquet",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Find the largest count or load at which every flow with a load is satisfied."""
    loaded = options.load_scenario(scenario, settings, seed)

    from dcfsim.experiments import capacity as experiment

    with result_folder(out, f"capacity-{Path(scenario).stem}", force, experiment.FILES) as (folder, draft):
        with progress_bar("Searching") as progress:
            found = experiment.capacity(loaded, vary, seeds, jobs=jobs, progress=progress)
        found.write(draft, table_format)

    print_result(as_json, found.summary, found.answer, found.trials)
    sign_off(as_json, (), folder, Table=folder / f"trials.{table_format}")


def validate(
    scenario: Annotated[
        str | None,
        Argument(metavar="[SCENARIO]", help="A file, a name or ns3-examples. By default, ns-3's points."),
    ] = None,
    replications: Annotated[
        int | None, Option(help="Independent runs per point. By default 8; for ns3-examples, 3.")
    ] = None,
    tolerance: Annotated[
        float, Option(help="As a share of throughput, and as a difference in collision probability.")
    ] = 0.02,
    model: options.ModelName = "dcfsim",
    seed: options.Seed = None,
    settings: options.Settings = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.OutFolder = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Check the analytical model against the packet engine. Exits with 1 if it is off."""
    is_built_in = scenario in (None, "ns3-examples")
    if settings and is_built_in:
        raise InputError("--set needs a scenario: the built-in points are those that ns-3 ran.")
    loaded = scenario if scenario is None or is_built_in else options.load_sweep(scenario, settings)

    from dcfsim.experiments.validations import validate as experiment
    from dcfsim.experiments.validations.result import FILES

    with result_folder(out, "validate", force, FILES) as (folder, draft):
        with progress_bar("Validating") as progress:
            table = experiment.validate(
                loaded,
                replications,
                tolerance,
                model,
                seed,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
            )
        table.write(draft)

    worst = f" The worst {MOST_POINTS} of {len(table)} points:" if len(table) > MOST_POINTS else ""
    points = table.readable().loc[table.worst(MOST_POINTS).sort_values()]
    print_result(as_json, table.summary, table.answer, table.key + worst, points)
    sign_off(as_json, (), folder, Table=folder / "points.csv")
    if not table.passed:
        raise Exit(1)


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

    summary = written.summary | {"data": str(written.data), "report": str(written.report)}
    print_result(as_json, summary, written.answer, f"Data:   {written.data}\nReport: {written.report}")
    if failed := written.summary["failed"]:
        for failure in failed[:MOST_FAILURES]:
            warn(f"Failed: {explain(failure)}")
        warn("The file names every failed row and holds the rest. The same command tries them again.")
        raise Exit(1)
