import sys
import tomllib
from pathlib import Path
from typing import Annotated

import typer

from dcfsim.cli import options
from dcfsim.cli.terminal import print_json, say
from dcfsim.errors import InputError, suggest
from dcfsim.files import output_file, write_text
from dcfsim.scenario.catalogue import built_in


def scenarios(
    name: Annotated[str | None, typer.Argument(help="Print this one, or with --out copy it to edit.")] = None,
    out: Annotated[Path | None, typer.Option("--out", help="The file, or the folder, to copy it to.")] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """List the built-in scenarios, or copy one to edit."""
    texts = {key: path.read_text(encoding="utf-8") for key, path in built_in().items()}
    if name is None:
        if out is not None:
            raise InputError(f"Name the scenario to copy. Allowed: {', '.join(texts)}.")
        _list({key: tomllib.loads(text)["description"] for key, text in texts.items()}, as_json)
    elif name not in texts:
        raise InputError(f"There is no built-in scenario {name!r}. {suggest(name, texts)}")
    elif out is not None:
        path = output_file(out if out.suffix and not out.is_dir() else out / f"{name}.toml", force)
        write_text(path, texts[name])
        if as_json:
            print_json({"file": str(path)})
        else:
            say(f"Copied to {path}. Edit it, then: dcfsim run {path}")
    elif as_json:
        print_json(tomllib.loads(texts[name]))
    else:
        sys.stdout.buffer.write(texts[name].encode())  # TOML is UTF-8, whatever the terminal is


def _list(descriptions: dict[str, str], as_json: bool) -> None:
    if as_json:
        print_json(descriptions)
        return
    width = max(map(len, descriptions))
    for name, description in descriptions.items():
        say(f"{name:{width}}  {description}")
    say("\nCopy one to edit: dcfsim scenarios NAME --out mine.toml")
