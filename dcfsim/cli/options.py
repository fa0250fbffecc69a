"""The arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dcfsim.files import check_table_format

if TYPE_CHECKING:
    from dcfsim.scenario.schema import Scenario

ScenarioName = Annotated[str, Argument(metavar="SCENARIO", help="A TOML file, or a built-in name.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a scenario key, such as mac.cw=31. Repeatable."),
]
AgentName = Annotated[
    str | None, Option("--agent", help="Who picks the window: NAME, NAME:KEY=VALUE, or FILE.py:Class.")
]
# Any, because the library checks these names, and its message suggests the nearest one.
EngineName = Annotated[
    Any, Option("--engine", parser=str, metavar="NAME", help="packet, analytic, or analytic-noise.")
]
ModelName = Annotated[Any, Option("--model", parser=str, metavar="NAME", help="dcfsim, or bianchi.")]
Seed = Annotated[int | None, Option("--seed", help="Instead of the scenario's seed.")]
OutFolder = Annotated[
    Path | None, Option("--out", help="The folder for the files. By default a new one under results/.")
]
TableFormat = Annotated[str, Option("--format", callback=check_table_format, help="parquet or csv.")]
Force = Annotated[bool, Option("--force", help="Overwrite existing results.")]
Json = Annotated[bool, Option("--json", help="Print the summary alone, as JSON.")]
Jobs = Annotated[int | None, Option("--jobs", help="Worker processes. By default one per core.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler.")
]


def load_scenario(name: str, settings: list[str] | None, seed: int | None = None) -> "Scenario":
    """For a command that makes one run, and so leaves the [sweep] alone."""
    from dcfsim.scenario.loading import load

    return load(name, _overrides(settings, seed))


def load_sweep(name: str, settings: list[str] | None, seed: int | None = None) -> "Scenario":
    from dcfsim.experiments.sweeps.loading import load

    return load(name, _overrides(settings, seed))


def _overrides(settings: list[str] | None, seed: int | None) -> dict[str, object]:
    from dcfsim.scenario.overrides import parse_settings

    return parse_settings(settings or []) | ({} if seed is None else {"seed": seed})
