"""Agents as people write them: NAME:KEY=VALUE, or FILE.py:Class."""

import json
import re
import runpy
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dcfsim.errors import InputError, suggest
from dcfsim_agents import AGENTS, Agent, Controller

# "gp", "epsilon-greedy:epsilon=0.2", "mine.py:Mine", {"name": "gp", ...}, an Agent, its class,
# or a dict of these by network.
AgentLike = str | Mapping[str, Any] | Agent | type[Agent]
# In a saved scenario, the mark of an agent that was a user's code.
EXTERNAL = "external:"


def parse_agent(text: str) -> tuple[str, dict[str, Any]]:
    """A built-in agent's own spelling of its name, or FILE.py:Class; and the parameters after it."""
    # Only a colon before "key=" separates: paths hold colons too.
    name, *settings = (part.strip() for part in re.split(r":(?=\s*[\w-]+\s*=)", text))
    parameters: dict[str, Any] = {}
    for setting in settings:
        typed, _, value = setting.partition("=")
        if (key := typed.strip().replace("-", "_")) in parameters:
            raise InputError(f"{text!r} sets {key} twice.")
        parameters[key] = _value(value.strip())
    return name if is_file(name) else _canonical(name), parameters


def agent_text(agent: AgentLike) -> str | None:
    """The agent as --agent would be given it. None if it is or holds an object, which only Python gives."""
    if isinstance(agent, str):
        return agent
    if not isinstance(agent, Mapping) or "name" not in agent:
        return None
    name, parameters = parse_agent(agent["name"])
    parameters |= {key: value for key, value in agent.items() if key != "name"}
    try:
        spelt = {k: v if isinstance(v, str | Path) else json.dumps(v) for k, v in parameters.items()}
    except TypeError:
        return None
    return ":".join([name, *(f"{key}={value}" for key, value in spelt.items())])


def label(agent: AgentLike) -> str:
    """What tables and figures call it."""
    if isinstance(agent, str):
        return _canonical(agent) if _canonical(agent) in (*AGENTS, "oracle") else agent.strip()
    if isinstance(agent, Mapping) and "name" not in agent:
        return " ".join(f"{name}={'none' if each is None else label(each)}" for name, each in agent.items())
    if isinstance(agent, Mapping):
        settings = (f"{key}={_short(value)}" for key, value in agent.items() if key != "name")
        return ":".join([str(agent.get("name")), *settings])
    if isinstance(own := getattr(agent, "label", None), str) and isinstance(agent, Controller):
        return own
    return agent.__name__ if isinstance(agent, type) else type(agent).__name__


def _short(value: object) -> object:
    return value if isinstance(value, str | int | float | Path) else type(value).__name__


def _canonical(name: str) -> str:
    return re.sub(r"[\s_]+", "-", name.strip().lower())


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else re.sub(r"^\.(?=\d+$)", "0.", text))
    except ValueError:
        return text


def is_file(name: str) -> bool:
    return re.search(r"\.py(:|$)", name.strip()) is not None


def load_class(reference: str) -> type[Agent]:
    """`reference` is FILE.py:Class; the class may be left out if the file defines only one agent."""
    if not is_file(reference):
        raise InputError(f"An agent's file is given as FILE.py or FILE.py:Class, not {reference!r}.")
    stem, _, rest = reference.rpartition(".py")
    path, name = Path(f"{stem}.py").expanduser(), rest.removeprefix(":").strip()
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}, for the agent {reference!r}.")
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # for the modules beside it; last, so that it hides no library
    try:
        # Under a name that no process can import, the class is sent to workers whole.
        names = runpy.run_path(str(path), run_name="<agent>")
    except SyntaxError as error:
        raise InputError(f"{error.filename or path}, line {error.lineno}: {error.msg}") from None
    classes = {key: kind for key, kind in names.items() if isinstance(kind, type) and issubclass(kind, Agent)}
    own = [key for key, kind in classes.items() if kind.__module__ == "<agent>"]
    if not name and len(own) == 1:
        return classes[own[0]]
    if name in classes:
        return classes[name]
    if name in names:
        raise InputError(f"{name} in {path} must be a subclass of dcfsim_agents.Agent.")
    raise InputError(f"Name an agent class of {path} as {path}:Class. {suggest(name, own)}")
