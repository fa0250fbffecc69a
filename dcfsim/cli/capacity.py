from pathlib import Path
from typing import Annotated

from typer import Option

from dcfsim.cli import options
from dcfsim.cli.terminal import print_json, print_table, progress_bar, say, warn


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
    from dcfsim.files import result_folder

    with result_folder(out, f"capacity-{Path(scenario).stem}", force, experiment.FILES) as (folder, draft):
        with progress_bar("Searching") as progress:
            found = experiment.capacity(loaded, vary, seeds, jobs=jobs, progress=progress)
        found.write(draft, table_format)

    if as_json:
        print_json(found.summary)
    else:
        say(f"{found.answer}\n")
        print_table(found.trials)
        say()
    tell = warn if as_json else say
    tell(f"Report: {folder / 'report.html'}")
