"""A table as it was read: its values, and the text that they were read from."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dcfsim.errors import InputError
from dcfsim.tables import cells, remarks
from dcfsim.tables.delimited import Grid
from dcfsim.tables.formats import FORMULA_START, is_parquet
from dcfsim.tables.writing import TableWriter


@dataclass(eq=False)
class TableFile:
    values: pa.Table
    verbatim: pa.Table | None = None  # the same rows and columns as they stand in the file; Parquet has none
    notes: list[str] = field(default_factory=list)  # on what was left out
    attrs: dict[Any, Any] = field(default_factory=dict)
    units: list[str] = field(default_factory=list)  # by column, if a row of units was left out

    @property
    def names(self) -> list[str]:
        return list(self.values.column_names)

    @property
    def text_names(self) -> list[str]:
        return [field.name for field in self.values.schema if field.type in (pa.string(), pa.large_string())]

    def text(self, place: int) -> "pd.Series[str]":
        """A column's cells as they stand, but for the spaces around them. A missing one is empty."""
        if self.verbatim is not None:
            return pd.Series(pc.utf8_trim_whitespace(self.verbatim[place]).to_pandas())
        values = pd.Series(self.values[place].to_pandas())
        return values.astype(str).where(values.notna(), "")

    def filter(self, is_kept: Any) -> "TableFile":
        verbatim = None if self.verbatim is None else self.verbatim.filter(is_kept)
        return replace(self, values=self.values.filter(is_kept), verbatim=verbatim)

    def frame(self, text: Collection[str] = ()) -> pd.DataFrame:
        """The columns named in `text` are categories, so 01 stays 01 and 1.10 is not 1.1."""
        table = self.values
        for place, name in enumerate(self.names):
            if self.verbatim is not None and name in text and table[place].type != pa.string():
                column = cells.as_text(cells.trimmed(self.verbatim[place]))
                if not cells.all_match(column, cells.SCIENTIFIC):
                    table = table.set_column(place, name, column)
        return self._to_pandas(table)

    def is_plain(self, name: str) -> bool:
        """Whether a column's values, where it has any, say all that their text does."""
        place = self.names.index(name)
        if self.verbatim is None:
            return True
        return cells.is_plain(cells.trimmed(self.verbatim[place]), self.values[place])

    def unchanged(self, numbers: Collection[str]) -> pd.DataFrame:
        """Numbers only where nothing is lost by that, or in the columns named. All else keeps its text."""
        table = self._unchanged(numbers)
        frame = self._to_pandas(table)
        for name, column in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_integer(column.type) and column.null_count and name in frame:
                frame[name] = pd.array(column.to_pylist())  # floats would round a long one
        return frame

    def write_with(self, name: str, added: Any, path: Path, numbers: Collection[str]) -> None:
        """Writes the table with one more column. In CSV each cell has its old text; else as `unchanged`."""
        as_read = self.verbatim is not None and not is_parquet(path)
        table: pa.Table = self.verbatim if as_read else self._unchanged(numbers)
        with TableWriter(path, self.attrs, verbatim=table.num_columns * as_read) as writer:
            writer.append(table.append_column(name, pa.array(added, from_pandas=True)))

    def _unchanged(self, numbers: Collection[str]) -> pa.Table:
        table = self.values
        for place, (name, values) in enumerate(zip(self.names, table.columns, strict=True)):
            if self.verbatim is not None and name not in numbers:
                raw = self.verbatim[place]
                text = cells.trimmed(raw)
                lost = text.null_count < values.null_count or not cells.is_plain(text, values)
                if lost or values.type == pa.string():
                    table = table.set_column(
                        place, name, cells.as_text(cells.null_where(pc.equal(raw, ""), raw))
                    )
        return table

    def _to_pandas(self, table: pa.Table) -> pd.DataFrame:
        frame: pd.DataFrame = table.to_pandas()
        if any(frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        frame.attrs = self.attrs
        return frame


def from_grid(grid: Grid, by_place: bool, with_point: Collection[int] = ()) -> TableFile:
    """Leaves out empty rows and columns, and rows of units or totals. Types the rest.

    `with_point` are the places of columns whose decimal mark is known to be the point.
    """
    raw = pa.table(grid.columns, names=grid.names)
    text = pa.table(list(map(cells.trimmed, grid.columns)), names=grid.names)
    notes = list(grid.notes)
    if all(column.null_count for column in text.columns):
        filled = reduce(pc.or_, (column.is_valid() for column in text.columns))
        raw, text = raw.filter(filled), text.filter(filled)
        if empty := len(filled) - len(text):
            notes.append(f"Empty rows left out: {empty}.")
    kept = [
        place
        for place, name in enumerate(grid.names)
        if by_place or name or text[place].null_count < len(text)
    ]
    names = [re.sub(f"^'({FORMULA_START})", r"\1", grid.names[i]) or f"Unnamed: {i}" for i in kept]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated and not by_place:
        raise InputError(f"two columns are named {repeated[0]!r}. Rename one.")
    raw, text = raw.select(kept), text.select(kept)

    def leave_out(row: int, what: str) -> None:
        shown = ", ".join(column[row].as_py() or "" for column in text.columns)
        notes.append(f"The {'last' if row else 'first'} row holds {what}, and was left out: {shown[:60]!r}.")

    units = []
    if remarks.starts_with_units(text.columns):
        units = [column[0].as_py() or "" for column in text.columns]
        leave_out(0, "units")
        raw, text = raw[1:], text[1:]
    if remarks.ends_with_label(text.columns):
        leave_out(-1, "totals")
        raw, text = raw[:-1], text[:-1]
    pointed = [place in with_point for place in kept]
    values = pa.table(cells.typed_columns(text.columns, grid.separator, pointed), names=names)
    return TableFile(values, raw, notes, units=units)
