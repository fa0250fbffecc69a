"""pydantic's findings, as one line that names the key and what is allowed."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dcfsim.errors import suggest

_LISTS_OF_TABLES = ("networks", "stations", "stations.flows")
_SHAPES = {
    "tuple_type": "must be a list",
    "model_type": "must be a table",
    "dict_type": "must be a table",
    "int_from_float": "must be a whole number",
    "int_type": "must be a whole number",
    "float_type": "must be a number",
    "string_type": "must be text in quotes",
}


def table_in(annotation: Any) -> type[BaseModel] | None:
    """The table that a field holds, perhaps optionally or in a list."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(table_in, get_args(annotation))), None)


def dotted_keys(table: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in table.model_fields.items():
        yield prefix + name
        if inner := table_in(field.annotation):
            yield from dotted_keys(inner, f"{prefix}{name}.")


def explain(error: ValidationError, root: type[BaseModel]) -> str:
    # A misspelt key often causes the other findings, so it comes first.
    finding = min(error.errors(), key=lambda finding: finding["type"] != "extra_forbidden")
    key = ".".join(map(str, finding["loc"]))
    cause = _cause(finding, root)
    return f"{key}: {cause}" if key else cause


def _cause(finding: ErrorDetails, root: type[BaseModel]) -> str:
    kind = finding["type"]
    if kind == "extra_forbidden":
        return _unknown_key([part for part in finding["loc"] if isinstance(part, str)], root)
    if kind == "value_error":
        return str(finding["ctx"]["error"])
    if kind == "missing":
        return "is missing"
    if kind in ("too_short", "string_too_short"):
        return "must not be empty"
    if kind == "too_long":
        return f"must be a list of {finding['ctx']['max_length']}, not {finding['input']!r:.60}"
    table = ".".join(part for part in finding["loc"] if isinstance(part, str))
    if kind == "tuple_type" and table in _LISTS_OF_TABLES:
        return f"must be a list of tables: write [[{table}]], with double brackets"
    rule = _SHAPES.get(kind) or finding["msg"].replace("Input should", "must")
    return f"{rule}, not {finding['input']!r:.60}"


def _unknown_key(path: list[str], root: type[BaseModel]) -> str:
    *parents, name = path
    table = root
    for parent in parents:
        table = table_in(table.model_fields[parent].annotation) or table
    # In TOML a key that is typed below the wrong header lands in the wrong table.
    homes = [key.rpartition(".")[0] for key in dotted_keys(root) if key.rpartition(".")[2] == name]
    if not homes:
        return f"unknown key. {suggest(name, table.model_fields)}"
    here = ".".join(parents)
    homes = [home for home in homes if home.startswith(f"{here}.")] or homes
    homes = [home for home in homes if home.rpartition(".")[0] not in homes or "." not in home]
    if "" in homes:
        elsewhere = "".join(f", or under [{home}]" for home in homes if home and home not in _LISTS_OF_TABLES)
        return f"unknown key here; it belongs at the top of the file, above every [table]{elsewhere}"
    *others, last = (f"[[{home}]]" if home in _LISTS_OF_TABLES else f"[{home}]" for home in homes)
    places = f"{', '.join(others)} or {last}" if others else last
    return f"unknown key here; it belongs under {places}. Allowed here: {', '.join(table.model_fields)}."
