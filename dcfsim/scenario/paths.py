"""The files that a scenario names, in any spelling: as a key, inside an agent's text, or in a sweep."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

_FILE_KEY = re.compile(r"(agent\.tree|agent\.warm_start|trace|trace\.file)$")
_AGENT_KEY = re.compile(r"agent(\.name)?$")
# Only a colon before "key=" ends a value: paths hold colons too.
_FILE_SETTING = re.compile(r"(:\s*(?:tree|warm[_-]start)\s*=\s*)(.*?)(?=\s*(?::\s*[\w-]+\s*=|$))")


def map_paths(data: Any, change: Callable[[str], str], key: str = "") -> Any:
    """A copy of a scenario's dict, with `change` applied to each path. `key` is where `data` stands in it."""
    if isinstance(data, Mapping):
        return {name: map_paths(value, change, f"{key}.{name}") for name, value in data.items()}
    if isinstance(data, list | tuple):
        return [map_paths(value, change, key) for value in data]
    if isinstance(data, str | os.PathLike) and _FILE_KEY.search(key):
        return change(os.fspath(data))
    if isinstance(data, str) and _AGENT_KEY.search(key):
        return _FILE_SETTING.sub(lambda match: match[1] + change(match[2]), data)
    return data
