from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from dcfsim.cli import options
from dcfsim.cli.terminal import print_json, print_table, progress_bar, say, warn


def run(
    scenario: options.ScenarioName,
    agent: options.AgentName = None,
    engine: options.EngineName = "packet",
    seed: options.Seed = None,
    attempts: Annotated[bool, typer.Option("--attempts", help="Also log every attempt.")] = False,
    settings: options.Settings = None,
    out: options.OutFolder = None,
    table_format: options.TableFormat = "parquet",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run a scenario, and write its logs and report."""
    loaded = options.load_scenario(scenario, settings, seed)

    import pandas as pd

    from dcfsim.experiments.runs import run as experiment
    from dcfsim.experiments.runs.result import check_table_format, log_attrs
    from dcfsim.files import output_folder
    from dcfsim.report.summary import summary_table
    from dcfsim.tables import TableWriter

    check_table_format(table_format)
    folder = output_folder(out, Path(scenario).stem, force)
    streamed = folder / f"attempts.{table_format}"
    with ExitStack() as stack, progress_bar("Simulating") as progress:
        writers: list[TableWriter] = []

        def stream(block: pd.DataFrame) -> None:
            if not writers:  # opened late, so that a run which is refused leaves nothing behind
                writers.append(stack.enter_context(TableWriter(streamed, log_attrs("attempts", loaded))))
            writers[0].append(block)

        result = experiment.run(loaded, agent, engine, attempts=attempts and stream, progress=progress)
    result.write(folder, table_format, streamed if attempts else None)

    if as_json:
        print_json(result.summary)
    else:
        say(f"{result.answer}\n")
        print_table(summary_table(result.summary), header=False)
        say()
    tell = warn if as_json else say
    for note in result.notes:
        tell(f"Note: {note}")
    tell(f"Logs:   {folder}\nFigure: {folder / 'steps.png'}\nReport: {folder / 'report.html'}")
