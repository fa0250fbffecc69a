"""The scenarios that ship with dcfsim."""

from importlib.resources import files
from pathlib import Path


def built_in() -> dict[str, Path]:
    entries = (Path(str(entry)) for entry in files("dcfsim_scenarios").iterdir())
    return {path.stem: path for path in sorted(entries) if path.suffix == ".toml"}
