from pathlib import Path
from typing import Annotated

from typer import Option

from dcfsim.cli import options
from dcfsim.cli.terminal import print_json, print_table, progress_bar, say, warn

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
    from dcfsim.files import result_folder

    named = ",".join(agents) if agents else None
    with result_folder(out, f"compare-{Path(scenario).stem}", force, FILES) as (folder, draft):
        with progress_bar("Playing") as progress:
            table = experiment.compare(
                loaded, named, seeds, engine, oracle=oracle, jobs=jobs, scheduler=scheduler, progress=progress
            )
        table.write(draft, table_format)

    if as_json:
        print_json(table.to_dict("records"))
    else:
        say(f"{table.answer}\n")
        print_table(table.readable())
        say()
    tell = warn if as_json else say
    tell(f"Tables: {folder}\nFigures: {folder / 'figures'}\nReport: {folder / 'report.html'}")
