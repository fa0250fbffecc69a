from typing import Annotated

import typer
from typer import Argument, Option

from dcfsim.cli import options
from dcfsim.cli.terminal import print_json, print_table, progress_bar, say, sign_off
from dcfsim.errors import InputError

MOST_ROWS = 15


def validate(
    scenario: Annotated[
        str | None,
        Argument(
            metavar="[SCENARIO]",
            help="A TOML file, a built-in name or ns3-examples. By default, ns-3's points.",
        ),
    ] = None,
    replications: Annotated[
        int | None, Option(help="Independent runs per point. By default 8; for ns3-examples, 3.")
    ] = None,
    tolerance: Annotated[
        float, Option(help="As a share of throughput, and as a difference in collision probability.")
    ] = 0.02,
    model: Annotated[str, Option(help="The model on trial: dcfsim or bianchi.")] = "dcfsim",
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

    from dcfsim.analytic.solver import model_named
    from dcfsim.experiments.validations import validate as experiment
    from dcfsim.experiments.validations.result import FILES
    from dcfsim.files import result_folder

    on_trial = model_named(model)
    with result_folder(out, "validate", force, FILES) as claim:
        with progress_bar("Validating") as progress:
            table = experiment.validate(
                loaded,
                replications,
                tolerance,
                on_trial,
                seed,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
            )
        table.write(claim.draft)

    if as_json:
        print_json(table.summary)
    else:
        worst = f" The worst {MOST_ROWS} of {len(table)} points:" if len(table) > MOST_ROWS else ""
        say(f"{table.answer}\n\n{table.key}{worst}")
        print_table(table.readable().loc[table.worst(MOST_ROWS).sort_values()])
        say()
    sign_off((), "Table", claim.path / "points.csv", claim.path, as_json)
    if not table.passed:
        raise typer.Exit(1)
