"""Scenarios from files, built-in names and dicts."""

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dcfsim.errors import InputError, suggest
from dcfsim.scenario.catalogue import built_in
from dcfsim.scenario.checks import check, check_sizes
from dcfsim.scenario.defaults import with_default, with_filled_defaults
from dcfsim.scenario.expansion import Expansion, stand_in
from dcfsim.scenario.limits import MAX_FILE_BYTES
from dcfsim.scenario.messages import explain
from dcfsim.scenario.migration import migrate
from dcfsim.scenario.overrides import override
from dcfsim.scenario.paths import map_paths
from dcfsim.scenario.placing import check_places
from dcfsim.scenario.saving import SAVED, split_saved, to_dict, to_saved
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.warmup import default_warmup_s

Source = Scenario | Mapping[str, Any] | str | os.PathLike[str]


def load(source: Source, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Checks all but [agent]'s parameters and [sweep], which those who use them check."""
    if isinstance(source, Scenario):
        if not overrides:
            return _checked(source)  # it may have been built by hand
        source = to_dict(source)
    if not isinstance(source, Mapping | str | os.PathLike):
        raise InputError(f"a scenario is a path, a built-in name or a dict, not {source!r:.60}")
    try:
        data = source if isinstance(source, Mapping) else _read(os.fspath(source))
        return _validated(migrate(override(migrate(_unsaved(data)), overrides or {})))
    except InputError as error:
        raise InputError(f"{'scenario' if isinstance(source, Mapping) else source}: {error}") from None


def load_seeded(source: Source, seed: int | None) -> Scenario:
    """Loaded first, so that a bad `seed` is not blamed on the file."""
    return load(source) if seed is None else load(load(source), {"seed": seed})


def _unsaved(data: Mapping[str, Any]) -> Mapping[str, Any]:
    """What was filled in when a scenario was saved follows overrides and sweeps, as in the original.

    That ends once the defaults would give other values, as after an edit: then the file holds as written.
    """
    if SAVED not in data:
        return data
    written, bare = split_saved(data)
    with suppress(InputError):
        as_written, by_default = (to_saved(_validated(migrate(each))) for each in (written, bare))
        if as_written | {SAVED: None} == by_default | {SAVED: None}:
            return bare
    return written


def _read(name: str) -> dict[str, Any]:
    path = Path(name)
    if not path.is_file():
        names = built_in()
        if name not in names:
            raise InputError(f"no such file or built-in scenario. {suggest(name, names)}")
        path = names[name]
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        data = _parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise InputError(str(error.strerror)) from None
    # The files that a scenario names lie beside it, wherever it is run from.
    return dict(map_paths(data, lambda named: str(path.parent.absolute() / named)))


def _parse(text: str) -> dict[str, Any]:
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # The line as Python spells it shows a no-break space, or a value that lacks its quotes.
        place = re.search(r"at line (\d+)", str(error))
        line = ": " + repr(text.split("\n")[int(place[1]) - 1][:100]) if place else ""
        raise InputError(f"not valid TOML: {error}{line}") from None
    if not data:
        raise InputError("the file is empty; `dcfsim scenarios office` prints an example")
    return data


def _validated(data: dict[str, Any]) -> Scenario:
    try:
        return _checked(Scenario.model_validate(data))
    except ValidationError as error:
        raise InputError(explain(error, Scenario)) from None


def _checked(scenario: Scenario) -> Scenario:
    scenario = with_filled_defaults(scenario)
    check_places(scenario)
    check(Expansion(scenario).stand_in(every_channel=True) if scenario.is_drawn else scenario)
    plain = stand_in(scenario)
    if "warmup_s" not in scenario.model_fields_set and scenario.defaults == "dcfsim":
        scenario = with_default(scenario, "warmup_s", default_warmup_s(plain))
    check_sizes(plain, scenario.warmup_s + scenario.duration_s)
    return scenario
