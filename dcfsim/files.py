"""Where results go, and writing them whole or not at all.

A command claims its folder or file before it starts work, and writes into a hidden draft folder. When it
ends normally the draft's files take the place of the old result. That takes renames only, so a full disk
cannot stop it halfway; if a kill does, the next claim completes or undoes it.
"""

import os
import re
import secrets
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from dcfsim.errors import InputError

RESULTS = Path("results")
FOLDER_CLAIM = ".dcfsim.partial"
# Users have a figures/ of their own too, so a result lists the files that it put in a subfolder.
LISTING = ".dcfsim-files"
TABLE_FORMATS = ("parquet", "csv")
MAX_STEM = 50  # characters of a name that go into a longer one, which file systems limit to 255 bytes

Out = str | os.PathLike[str]


class Claim(NamedTuple):
    path: Path  # where the result will be
    draft: Path  # where to write it meanwhile


@contextmanager
def result_folder(
    out: Out | None, default_name: str, force: bool, replaces: Collection[str] = ()
) -> Iterator[Claim]:
    """Claims `out`, or a fresh folder under results/, for a result of several files.

    `replaces` names the files that a result of this kind may have. They go with the old result even if the
    new one lacks them. Any other file in the folder is left alone.
    """
    folder = fresh_folder(default_name) if out is None else Path(out)
    # Our CSV tables have a description beside them. A flows.csv without one is the user's.
    outgoing = [name for name in replaces if not name.endswith(".csv") or (folder / f"{name}.json").exists()]
    with _draft(folder / FOLDER_CLAIM, folder, outgoing) as draft:
        if not force and any(path.name != FOLDER_CLAIM for path in folder.iterdir()):
            raise InputError(
                f"The folder {folder} is not empty. Choose another --out, or add --force to overwrite."
            )
        yield Claim(folder, draft)
        for inner in filter(Path.is_dir, list(draft.iterdir())):
            listing = folder / inner.name / LISTING
            ours = listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []
            outgoing += [f"{inner.name}/{Path(name).name}" for name in ours]
            names = [path.name for path in inner.iterdir()]
            names = [name for name in names if name in ours or not listing.with_name(name).exists()]
            write_text(inner / LISTING, "\n".join(names))


@contextmanager
def result_file(out: Out, force: bool, replaces: Collection[str] = ()) -> Iterator[Claim]:
    """Claims one file. Files that are written beside its draft arrive with it; `replaces` is as above."""
    path = output_file(Path(out), force=True)
    with _draft(path.with_name(f".{path.name[:MAX_STEM]}.partial"), path, replaces) as draft:
        yield Claim(output_file(path, force), draft / path.name)


def check_table_format(name: str) -> str:
    if name not in TABLE_FORMATS:
        raise InputError(f"Unknown format {name!r}. Allowed: {', '.join(TABLE_FORMATS)}.")
    return name


def table_files(*stems: str) -> list[str]:
    """The names that these tables have in either format, for `replaces`."""
    return [f"{stem}.{suffix}" for stem in stems for suffix in ("parquet", "csv", "csv.json")]


def fresh_folder(name: str) -> Path:
    # The random part keeps apart commands that start in the same second.
    return RESULTS / f"{slug(name)}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


@contextmanager
def _draft(work: Path, claimed: Path, replaces: Collection[str]) -> Iterator[Path]:
    folder = work.parent
    with _locked(work, claimed):
        _settle(work)
        try:
            (draft := work / "draft").mkdir()
            yield draft
            for name in {*map(Path, replaces), *_files_in(draft)}:
                if output_file(folder / name, force=True).exists():
                    _move(name, folder, work / "old")
            draft.replace(work / "new")  # from here on, the new result is the one that counts
        finally:
            _settle(work)


def _settle(work: Path) -> None:
    """Moves in the new result if there is one, and else puts back what was moved out of the old."""
    source = work / "new" if (work / "new").exists() else work / "old"
    for name in _files_in(source):
        _move(name, source, work.parent)
    for stage in filter(Path.exists, (work / "draft", work / "old", work / "new")):
        shutil.rmtree(stage)


def _files_in(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]


def _move(name: Path, source: Path, target: Path) -> None:
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).replace(target / name)


@contextmanager
def _locked(work: Path, claimed: Path) -> Iterator[None]:
    """The lock dies with its owner. Folders that were made for the claim go with it, if they are empty."""
    from filelock import FileLock, Timeout

    _check_writable(work.parent)
    made = list(takewhile(lambda path: not path.exists(), work.parents))
    work.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another command is writing {claimed}. Choose another --out.") from None
    try:
        with held:
            yield
    finally:
        with suppress(OSError):
            (work / "lock").unlink(missing_ok=True)
            for path in (work, *made):
                path.rmdir()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a temporary path beside `path`, which takes its place if the block ends normally.

    The temporary name ends in ".partial", so a writer that goes by suffix must be told the format.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:MAX_STEM]}.{secrets.token_hex(4)}.partial")
    try:
        yield temporary
        # Without this, a power cut could keep the new name and lose the contents.
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def output_file(path: Path, force: bool) -> Path:
    """Checks that `path` can be written, before the work that fills it. Creates nothing."""
    _check_writable(path.parent)
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a file was to be written.")
    if not force and path.exists():
        raise InputError(f"{path} exists. Choose another --out, or add --force to overwrite it.")
    return path


def slug(name: str) -> str:
    return re.sub(r"\W+", "-", name).strip("-")[:MAX_STEM] or "result"


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where a folder is needed.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"There is no permission to write in {nearest}.")
