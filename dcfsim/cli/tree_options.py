"""What the commands that train and apply trees share."""

import csv
import shlex
from typing import Annotated, Any

import typer

_NOT_REPEATED = ("out", "force", "as_json")

Columns = Annotated[str | None, typer.Option(metavar="A,B", help="Names for a table without a header.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="That of a text file, such as cp1252 or utf-16.")]


def names(listed: str) -> list[str]:
    """a,b or "a, in quotes",b."""
    cells = next(csv.reader([" ".join(listed.splitlines())], skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def command_line(context: typer.Context) -> str:
    words = ["dcfsim", str(context.info_name)]
    for parameter in context.command.params:
        value: Any = context.params[str(parameter.name)]
        if parameter.name in _NOT_REPEATED or value == parameter.default:
            continue
        flag = [parameter.opts[0]] if parameter.param_type_name == "option" else []
        for item in value if isinstance(value, list | tuple) else [value]:
            words += flag if item is True else [*flag, str(item)]
    return shlex.join(words)
