"""Where results go, and writing them so that a file is either whole or absent."""

import glob
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dcfsim.errors import InputError

RESULTS = Path("results")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a temporary path beside `path`, which takes its place if the block ends normally.

    The temporary name ends in ".partial", so a writer that goes by suffix must be told the format.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        yield temporary
        # Without this, a power cut could keep the new name and lose the contents.
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def discard_partials(path: Path) -> None:
    """Removes what killed writers of `path` left. The caller must know that none is still alive."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.????????.partial"):
        partial.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def output_folder(out: Path | None, default_name: str, force: bool) -> Path:
    """The folder for a command's files: `out`, or a fresh one under results/. Creates nothing."""
    if out is None:
        # The random part keeps apart commands that start in the same second.
        out = RESULTS / f"{slug(default_name)}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    _check_writable(out)
    if not force and out.exists() and any(out.iterdir()):
        raise InputError(f"The folder {out} is not empty. Choose another --out, or add --force to overwrite.")
    return out


def output_file(path: Path, force: bool) -> Path:
    """Checks that `path` can be written, before the work that fills it. Creates nothing."""
    _check_writable(path.parent)
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a file was to be written.")
    if not force and path.exists():
        raise InputError(f"{path} exists. Choose another --out, or add --force to overwrite it.")
    return path


def slug(name: str) -> str:
    return re.sub(r"\W+", "-", name).strip("-")[:50] or "result"


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where a folder is needed.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"There is no permission to write in {nearest}.")
