from pathlib import Path
from typing import Annotated

from typer import Option

from dcfsim.cli import options
from dcfsim.cli.terminal import say
from dcfsim.files import fresh_folder


def timeline(
    scenario: options.ScenarioName,
    from_ms: Annotated[float, Option(help="Counted from 0, warm-up included.")] = 0,
    to_ms: Annotated[float | None, Option(help="By default 3 ms later, or 12 with aggregation.")] = None,
    network: Annotated[list[str] | None, Option(help="Show only this network. May be repeated.")] = None,
    agent: options.AgentName = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    out: Annotated[Path | None, Option("--out", help="A .png, .svg or .pdf file.")] = None,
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
