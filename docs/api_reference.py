"""Writes api.md from the docstrings: make docs"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
PACKAGES = ("dcfsim", "dcfsim_agents", "dcfsim_trees")
OPAQUE = {"dcfsim.Scenario"}  # its methods serve the engines, and may change
OPENING = """# API reference

`make docs` writes this page from the docstrings. The packages are typed: an editor shows the types.

Some parameters mean the same everywhere. A `scenario` is a path, a built-in name, a dict or a `Scenario`, and
`seed` replaces its own. `jobs` is how many processes to use, by default up to one per core, and `scheduler`
the address of a Dask scheduler to use instead. `progress` is told the share of the work that is done.
"""
SAID_IN_OPENING = re.compile(
    r"^- `(?:(?:jobs|scheduler|progress)`: .*"
    r"|scenario`: A path, a built-in name, a dict or a `Scenario`\."
    r"|seed`: In place of the scenario's\.)\n",
    re.M | re.I,
)


def public_objects() -> Iterator[tuple[str, Any]]:
    """Each package's functions, then its classes."""
    for package in map(import_module, PACKAGES):
        for kind in (inspect.isfunction, inspect.isclass):
            for name in package.__all__:
                if kind(item := getattr(package, name)):
                    yield f"{package.__name__}.{name}", item


def docstring(item: Any) -> str:
    """Its own: neither a parent's, nor the signature that a dataclass or a named tuple makes up."""
    text = inspect.cleandoc(item.__doc__ or "")
    return "" if text.startswith(f"{getattr(item, '__name__', '')}(") else text


def parameters(item: Any) -> dict[str, inspect.Parameter]:
    if inspect.isclass(item) and issubclass(item, Exception):
        return {}
    return {name: each for name, each in inspect.signature(item).parameters.items() if name != "self"}


def _call(name: str, item: Any) -> str:
    plain = [each.replace(annotation=each.empty) for each in parameters(item).values()]
    return f"{name}{inspect.Signature(plain)}"


def _markdown(text: str) -> str:
    """An indented section of `name: meaning` lines becomes a list, and an example a block of code."""

    def section(match: re.Match[str]) -> str:
        body = inspect.cleandoc("\n" + match[2])
        if body.startswith(">>>"):
            return f"{body}\n"
        body = re.sub(r"\n +", " ", body)
        if match[1] not in ("Args", "Attributes"):
            return f"{match[1]}: {body}\n"
        return SAID_IN_OPENING.sub("", re.sub(r"^(\S.*?): ", r"- `\1`: ", body, flags=re.M) + "\n")

    text = re.sub(r"^(\w+):\n((?:    .*\n)+)", section, text + "\n", flags=re.M)
    return re.sub(r"^>>> .*\n(?:.+\n)*", "```pycon\n\\g<0>```\n", text, flags=re.M).strip()


def _members(kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        is_property = isinstance(member, property | cached_property)
        if not name.startswith("_") and (is_property or inspect.isfunction(member)) and docstring(member):
            summary = " ".join(docstring(member).partition("\n\n")[0].split())
            yield f"- `{name if is_property else _call(name, member)}`: {summary}"


def page() -> str:
    parts, package = [OPENING.strip()], ""
    for name, item in public_objects():
        if not name.startswith(f"{package}."):
            package = name.partition(".")[0]
            parts.append(f"## {package}")
        parts.append(f"### {name}")
        if parameters(item) and (inspect.isfunction(item) or "Args:" in docstring(item)):
            parts.append(f"`{_call(name.partition('.')[2], item)}`")
        parts.append(_markdown(docstring(item)))
        if inspect.isclass(item) and name not in OPAQUE and (rows := list(_members(item))):
            parts.append("\n".join(["Members:", "", *rows]))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
