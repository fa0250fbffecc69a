from pathlib import Path
from typing import Annotated

import typer

from dcfsim.cli import options
from dcfsim.cli.terminal import say
from dcfsim.files import output_folder


def timeline(
    scenario: options.ScenarioName,
    from_ms: Annotated[float, typer.Option(help="Counted from 0, warm-up included.")] = 0,
    to_ms: Annotated[float | None, typer.Option(help="By default 3 ms later.")] = None,
    agent: options.AgentName = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    out: Annotated[Path | None, typer.Option("--out", help="A .png, .svg or .pdf file.")] = None,
    force: options.Force = False,
) -> None:
    """Draw a stretch of a run: backoff, frames and NAV, one lane per station."""
    loaded = options.load_scenario(scenario, settings, seed)

    from dcfsim.experiments.runs import timeline as experiment
    from dcfsim.report.picture import output_picture, save_picture

    path = output_picture(out or output_folder(None, Path(scenario).stem, force) / "timeline.png", force)
    page = experiment.timeline(loaded, from_ms, to_ms, agent).page()
    save_picture(page.figure(0), path)
    say(f"{page.answer}\nFigure: {path}")
