from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option

from dcfsim.cli import options
from dcfsim.cli.terminal import print_json, print_table, progress_bar, say, sign_off

MOST_ROWS = 20


def run(
    scenario: options.ScenarioName,
    agent: options.AgentName = None,
    engine: options.EngineName = "packet",
    seed: options.Seed = None,
    seeds: Annotated[
        int | None, Option(help="Make this many runs from --seed on, and give means with 95% intervals.")
    ] = None,
    attempts: Annotated[bool, Option("--attempts", help="Also log every attempt.")] = False,
    settings: options.Settings = None,
    jobs: options.Jobs = None,
    out: options.OutFolder = None,
    table_format: options.TableFormat = "parquet",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run a scenario, and write its logs and report."""
    loaded = options.load_scenario(scenario, settings, seed)

    from dcfsim.experiments.runs import run as experiment
    from dcfsim.experiments.runs.result import FILES, log_attrs
    from dcfsim.files import result_folder
    from dcfsim.report.summary import summary_table, who_table
    from dcfsim.tables import TableWriter

    with result_folder(out, Path(scenario).stem, force, FILES) as (folder, draft):
        writer = TableWriter(draft / f"attempts.{table_format}", log_attrs("attempts", loaded))
        with writer if attempts else nullcontext(), progress_bar("Simulating") as progress:
            sink = attempts and writer.append
            result = experiment.run(
                loaded, agent, engine, None, sink, seeds=seeds, jobs=jobs, progress=progress
            )
        result.write(draft, table_format)

    if as_json:
        print_json(result.summary)
    else:
        say(f"{result.answer}\n")
        for table in (result.networks, result.flows):
            if len(table) > (1 if table is result.networks else len(result.networks)):
                print_table(who_table(table.head(MOST_ROWS)))
                say(f"The report has {len(table) - MOST_ROWS:,} more.\n" if len(table) > MOST_ROWS else "")
        print_table(summary_table(result.summary), header=False)
        say()
    sign_off(result.notes, "Logs", folder, folder, as_json)
