"""The commands of the ε-greedy exercise."""

from pathlib import Path
from typing import Annotated

import typer

from dcfsim.cli import options
from dcfsim.cli.terminal import say
from dcfsim.errors import InputError
from dcfsim.files import result_file, write_text

app = typer.Typer(help="The ε-greedy exercise.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def skeleton(
    out: Annotated[Path, typer.Option("--out", help="The file to write.")] = Path("my_agent.py"),
    force: options.Force = False,
) -> None:
    """Write an agent whose explore and exploit lines are left to the student."""
    from dcfsim.experiments import classroom

    if out.suffix != ".py":
        raise InputError(f"The skeleton is Python, so its name must end in .py: got {out}.")
    with result_file(out, force) as claim:
        write_text(claim.draft, classroom.skeleton())
    say(f"Write explore and exploit in {out}, then run: dcfsim classroom check {out}")


@app.command()
def check(answer: Annotated[str, typer.Argument(metavar="FILE.py[:Class]")] = "my_agent.py") -> None:
    """Check an answer against the built-in agent. Exits with 1 if it is wrong."""
    from dcfsim.experiments import classroom
    from dcfsim.experiments.agents import load_class

    kind = load_class(answer)
    findings = classroom.check(kind)
    for finding in findings:
        say(f"pass  {finding.check}" if finding.passed else f"FAIL  {finding.check}: {finding.problem}")
    if not all(finding.passed for finding in findings):
        raise typer.Exit(1)
    say(classroom.same_run(kind))


@app.command()
def curves(
    log: Annotated[Path, typer.Argument(metavar="STEP_LOG", help="From a run with --agent random.")],
    out: Annotated[Path, typer.Option("--out", help="A PNG, SVG or PDF file.")] = Path("curves.png"),
    force: options.Force = False,
) -> None:
    """Draw throughput against window for each station count."""
    from dcfsim.report.curves import draw
    from dcfsim.report.page import picture_file, save_picture
    from dcfsim.tables import read_table

    with picture_file(out, force) as draft:
        save_picture(draw(read_table(log)), draft)
    say(f"Figure: {out}")
