"""Keeps one run of a user's agent from leaking into the next through its class or its module.

Without this a result would depend on which runs had shared a process, and so on the number of workers.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from dcfsim_agents import Agent, Team


class _Globals:
    """A module's globals as attributes, so that they are read and set as those of a class are."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.__dict__ = names


@contextmanager
def isolated(agent: Agent) -> Iterator[Agent]:
    """A copy of `agent` for one run. Its class attributes and the globals that it uses are copies too."""
    shared = _shared_state(agent)
    memo: dict[int, Any] = {}
    before = [_contents(holder, names) for holder, names in shared]
    try:
        for (holder, _), old in zip(shared, before, strict=True):
            for name, value in old.items():
                if _is_data(name, value):
                    with suppress(Exception):  # an open file, say, has no copy
                        setattr(holder, name, copy.deepcopy(value, memo))
        yield copy.deepcopy(agent, memo)
    finally:
        for (holder, names), old in zip(shared, before, strict=True):
            now = _contents(holder, names)
            for name in now.keys() - old.keys():
                delattr(holder, name)
            for name, value in old.items():
                if name not in now or now[name] is not value:
                    setattr(holder, name, value)


def _shared_state(agent: Agent) -> list[tuple[object, set[str] | None]]:
    """The user's classes, with all their names; and their modules, with the names that the code uses."""
    members = agent.agents.values() if isinstance(agent, Team) else [agent]
    kinds = {kind for member in members for kind in type(member).__mro__}
    modules = {kind.__module__ for kind in kinds if issubclass(kind, Agent)}
    modules = {name for name in modules if name.partition(".")[0] not in ("dcfsim", "dcfsim_agents")}
    found: dict[int, tuple[object, Any]] = {}
    seen: set[int] = set()
    waiting: list[Any] = list(kinds)
    while waiting:
        item = waiting.pop()
        if id(item) in seen or not isinstance(item, type | FunctionType) or item.__module__ not in modules:
            continue
        seen.add(id(item))
        if isinstance(item, type):
            found[id(item)] = item, None
            waiting += [getattr(value, "__func__", value) for value in vars(item).values()]
        else:
            names = set(_names(item.__code__))
            found.setdefault(id(item.__globals__), (_Globals(item.__globals__), set()))[1].update(names)
            waiting += map(item.__globals__.get, names)
    return list(found.values())


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _is_data(name: str, value: Any) -> bool:
    is_code = isinstance(value, type | ModuleType) or hasattr(type(value), "__get__")
    return not is_code and not name.startswith("__")


def _contents(holder: object, names: set[str] | None) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if names is None or name in names}
