"""What a result was made from: its scenario, and the files that this and its agents name."""

import ast
import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from dcfsim.errors import InputError
from dcfsim.experiments.agents import is_file, parse_agent
from dcfsim.files import atomic, write_text
from dcfsim.scenario.paths import map_paths
from dcfsim.tables import sidecar

FOLDER = "inputs"


class Inputs:
    """Reads the files at once, so that what is saved is what was used, even if they change later.

    `toml` and `agents` name the copies that `write` makes, as seen from the result's folder.
    `absolute_toml` names the originals, for a table that travels without its folder.
    """

    def __init__(self, scenario: Mapping[str, Any], agents: Sequence[str] = ()) -> None:
        self._names: dict[Path, str] = {}
        self._contents: dict[str, bytes] = {}
        self._stamps: dict[Path, str] = {}
        self.agents = [self._copy_agent(text) for text in agents]
        self.toml = self.absolute_toml = tomli_w.dumps(map_paths(scenario, self._copy))
        if self._names:
            self.absolute_toml = tomli_w.dumps(map_paths(scenario, lambda name: str(Path(name).absolute())))

    def write(self, folder: Path) -> None:
        write_text(folder / "scenario.toml", self.toml)
        for name, content in self._contents.items():
            with atomic(folder / FOLDER / name) as temporary:
                temporary.write_bytes(content)

    def digests(self) -> dict[str, str]:
        """Each file's SHA-256, by its name."""
        return {name: hashlib.sha256(content).hexdigest() for name, content in self._contents.items()}

    def check_unchanged(self) -> None:
        for path, old in self._stamps.items():
            if stamp(path) != old:
                raise InputError(f"{path} changed during the work. Put it back, and repeat the command.")

    def _copy_agent(self, text: str) -> str:
        if is_file(name := parse_agent(text)[0]):
            typed = name.rpartition(".py")[0] + ".py"
            path = Path(typed).expanduser().resolve()
            text = text.replace(typed, self._copy(path), 1)
            self._copy_imports(path)
        return str(map_paths(text, self._copy, "agent"))

    def _copy_imports(self, module: Path) -> None:
        """The modules beside `module` that it imports, and theirs."""
        names: list[str] = []
        with suppress(SyntaxError):  # then the run cannot have imported it either
            for node in ast.walk(ast.parse(module.read_bytes())):
                if isinstance(node, ast.Import):
                    names += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom) and node.module:
                    names.append(node.module)
        for name in names:
            if (beside := module.with_name(f"{name}.py")).is_file() and beside not in self._names:
                self._copy(beside)
                self._copy_imports(beside)

    def _copy(self, named: str | Path) -> str:
        path = Path(named).absolute()
        if path not in self._names:
            name = path.name
            while name.lower() in map(str.lower, self._contents):
                name = f"_{name}"
            self._names[path] = name
            self._read(path, name)
            if sidecar(path).is_file():
                self._read(sidecar(path), sidecar(Path(name)).name)
        return f"{FOLDER}/{self._names[path]}"

    def _read(self, path: Path, name: str) -> None:
        self._stamps[path] = stamp(path)
        try:
            self._contents[name] = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def stamp(path: Path) -> str:
    """Changes whenever the file does."""
    return f"{path.stat().st_size} {path.stat().st_mtime_ns}" if path.exists() else ""
