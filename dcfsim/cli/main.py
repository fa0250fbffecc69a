"""The `dcfsim` command. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from dcfsim.cli import classroom
from dcfsim.cli.predict import predict
from dcfsim.cli.runs import run, scenarios, timeline
from dcfsim.cli.studies import capacity, compare, dataset, validate
from dcfsim.cli.terminal import say, warn
from dcfsim.cli.trees import apply, policy, tree
from dcfsim.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (run, compare, capacity, predict, validate, dataset, tree, policy, apply, scenarios, timeline):
    app.command()(command)
app.add_typer(classroom.app, name="classroom")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"dcfsim {version('dcfsim')}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_show_version, help="Show the version.")


@app.callback()
def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """A Wi-Fi (802.11 DCF) MAC simulator. Start with: dcfsim scenarios"""


def _show_note(message: Warning | str, *_: object, **__: object) -> None:
    """Python itself would add a line of our source."""
    warn(f"Note: {message}")


def main() -> None:
    """Exits with 2 for bad input, and with 1 when the machine fails us, as with a full disk."""
    # Searching pandas and Matplotlib for garbage, as they load and at exit, is a fifth of a short command.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot take every letter
    warnings.showwarning = _show_note
    try:
        app()
    except OSError as error:
        warn(f"dcfsim: {error}")
        sys.exit(1)
    except ValueError as error:
        from dcfsim_agents import AgentError
        from dcfsim_trees import TreeError

        if not isinstance(error, InputError | AgentError | TreeError):
            raise
        warn(f"dcfsim: {error}")
        sys.exit(2)
