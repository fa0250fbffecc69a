"""The commands for one scenario: run, timeline and scenarios."""

import sys
import tomllib
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dcfsim.cli import options
from dcfsim.cli.terminal import print_json, print_result, progress_bar, say, sign_off
from dcfsim.errors import InputError, suggest
from dcfsim.files import fresh_folder, output_file, result_folder, write_text
from dcfsim.scenario.catalogue import built_in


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
    from dcfsim.report.summary import in_brief
    from dcfsim.tables import TableWriter

    with result_folder(out, Path(scenario).stem, force, FILES) as (folder, draft):
        writer = TableWriter(draft / f"attempts.{table_format}", log_attrs("attempts", loaded))
        with writer if attempts else nullcontext(), progress_bar("Simulating") as progress:
            sink = attempts and writer.append
            result = experiment.run(
                loaded, agent, engine, None, sink, seeds=seeds, jobs=jobs, progress=progress
            )
        result.write(draft, table_format)

    tables = in_brief(result.summary, result.flows, result.networks)
    print_result(as_json, result.summary, result.answer, *tables)
    sign_off(as_json, result.notes, folder, Logs=folder)


def timeline(
    scenario: options.ScenarioName,
    from_ms: Annotated[float, Option(help="Counted from 0, warm-up included.")] = 0,
    to_ms: Annotated[float | None, Option(help="By default 3 ms later, or 12 with aggregation.")] = None,
    network: Annotated[list[str] | None, Option(help="Show only this network. May be repeated.")] = None,
    agent: options.AgentName = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    out: Annotated[Path | None, Option(help="A .png, .svg or .pdf file.")] = None,
    force: options.Force = False,
) -> None:
    """Draw a stretch of a run: backoff, frames and NAV, one lane per station."""
    loaded = options.load_scenario(scenario, settings, seed)

    from dcfsim.experiments.runs import timeline as experiment
    from dcfsim.report.page import picture_file, save_picture

    path = out or fresh_folder(Path(scenario).stem) / "timeline.png"
    with picture_file(path, force) as draft:
        page = experiment.timeline(loaded, from_ms, to_ms, agent, networks=network or ()).page()
        save_picture(page.figure(0), draft)
    say(f"{page.answer}\nFigure: {path}")


def scenarios(
    name: Annotated[str | None, Argument(help="Print this one, or with --out copy it to edit.")] = None,
    out: Annotated[Path | None, Option(help="The file, or the folder, to copy it to.")] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """List the built-in scenarios, or copy one to edit."""
    texts = {key: path.read_text(encoding="utf-8") for key, path in built_in().items()}
    if name is None:
        if out is not None:
            raise InputError(f"Name the scenario to copy. Allowed: {', '.join(texts)}.")
        _list({key: tomllib.loads(text)["description"] for key, text in texts.items()}, as_json)
    elif name not in texts:
        raise InputError(f"There is no built-in scenario {name!r}. {suggest(name, texts)}")
    elif out is not None:
        path = output_file(out if out.suffix and not out.is_dir() else out / f"{name}.toml", force)
        write_text(path, texts[name])
        if as_json:
            print_json({"file": str(path)})
        else:
            say(f"Copied to {path}. Edit it, then: dcfsim run {path}")
    elif as_json:
        print_json(tomllib.loads(texts[name]))
    else:
        sys.stdout.buffer.write(texts[name].encode())  # TOML is UTF-8, whatever the terminal is


def _list(descriptions: dict[str, str], as_json: bool) -> None:
    if as_json:
        print_json(descriptions)
        return
    width = max(map(len, descriptions))
    for name, description in descriptions.items():
        say(f"{name:{width}}  {description}")
    say("\nCopy one to edit: dcfsim scenarios NAME --out mine.toml")
