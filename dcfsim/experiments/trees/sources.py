"""Opens the tables that a tree learns from, and joins several into one."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcfsim.errors import InputError
from dcfsim.tables import TableFile, open_table
from dcfsim_trees import TreeError
from dcfsim_trees.data.columns import column, match, plain
from dcfsim_trees.data.features import description
from dcfsim_trees.data.holdout import group_column, row_groups

Source = str | Path | pd.DataFrame


class Opened(NamedTuple):
    name: str  # for messages
    table: TableFile | pd.DataFrame

    @property
    def notes(self) -> list[str]:
        notes = self.table.notes if isinstance(self.table, TableFile) else []
        return [f"{self.name}: {note}" for note in notes]

    def frame(self, text: Collection[str] = ()) -> pd.DataFrame:
        """A file's columns that `text` names, in any spelling, keep their text."""
        if isinstance(self.table, pd.DataFrame):
            return self.table
        return self.table.frame(named(self.table, text))


def named(table: TableFile, wanted: Collection[str]) -> list[str]:
    """The file's own spellings of those of these names that it has."""
    keys = set(map(plain, wanted))
    return [name for name in table.names if plain(name) in keys]


def open_all(
    sources: Source | Sequence[Source], columns: Sequence[str] | None, encoding: str
) -> list[Opened]:
    """The folder of a run stands for its step log."""
    listed = [sources] if isinstance(sources, str | Path | pd.DataFrame) else list(sources)
    if not listed:
        raise InputError("There is no table to read.")
    opened = []
    for number, source in enumerate(listed, 1):
        if isinstance(source, pd.DataFrame):
            opened.append(Opened(f"Table {number}", source))
        else:
            logs = Path(source, "steps.parquet"), Path(source, "steps.csv")
            path = next(filter(Path.is_file, logs), Path(source))
            opened.append(Opened(str(path), open_table(path, columns, encoding)))
    return opened


@contextmanager
def explained_by(notes: Sequence[str]) -> Iterator[None]:
    """A column or row that cannot be found may be in what reading left out."""
    try:
        yield
    except TreeError as error:
        raise TreeError(" ".join([str(error), *notes])) from None


def join(frames: Sequence[pd.DataFrame], names: Sequence[str]) -> pd.DataFrame:
    """Several tables as one, with the first one's columns. Each step log stays a run, or runs, of its own."""
    first, *others = frames
    if not others:
        return first
    aligned = [first]
    for source, frame in zip(names[1:], others, strict=True):
        names_found = (name for name in first.columns if match(frame.columns, name) is not None)
        shared = {name: column(frame, name) for name in names_found}
        if lacking := [name for name in first if name not in shared and not description(first)]:
            raise InputError(f"{source} has no column {lacking[0]!r}, which the first table has.")
        aligned.append(pd.DataFrame(shared))
    joined = pd.concat(aligned, ignore_index=True, join="inner")
    described = description(first)
    if described.get("kind") == "steps":
        runs = [row_groups(frame, group_column(frame, None)) for frame in frames]
        starts = np.cumsum([0, *(run.max(initial=0) + 1 for run in runs[:-1])])
        joined["run"] = np.concatenate([run + start for run, start in zip(runs, starts, strict=True)])
        described["groups"] = "run"
    joined.attrs = {"dcfsim": described} if described else {}
    return joined
