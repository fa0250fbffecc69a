"""A table's values, and the text that they were read from, without empty rows, units and totals."""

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
from dcfsim.tables import cells
from dcfsim.tables.writing import TableWriter, is_parquet

_SCIENTIFIC = r"^-?\d(\.\d+)?e[-+]\d+$|^-?(?i:inf|nan)$"  # as MATLAB and NumPy write, and no name is written
_PLAIN = r"^-?(0|[1-9]\d{0,14})(\.(0|\d*[1-9]))?$|" + _SCIENTIFIC  # unlike 007, 1.10 and +34
_TOTAL = re.compile(r"((grand )?totals?|sum|average):?", re.I)
_UNIT = re.compile(r"(?i)[\[(].*[\])]|\D+/\D+|%|°.?|[kmgµun]?([smw]|bits?|bytes?|bps|hz)|dbm?|slots|packets")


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
                if not cells.all_match(column, _SCIENTIFIC):
                    table = table.set_column(place, name, column)
        return self._to_pandas(table)

    def is_plain(self, name: str) -> bool:
        """Whether a column's values, where it has any, say all that their text does."""
        values = self.values[name]
        if self.verbatim is None or values.type in (pa.string(), pa.bool_()):
            return True
        text = cells.trimmed(self.verbatim[self.names.index(name)]).filter(values.is_valid())
        return cells.all_match(text, r"^(0|-?[1-9]\d*)$" if pa.types.is_integer(values.type) else _PLAIN)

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
        table, verbatim_columns = self.verbatim, len(self.names)
        if table is None or is_parquet(path):
            table, verbatim_columns = self._unchanged(numbers), 0
        with TableWriter(path, self.attrs, verbatim_columns) as writer:
            writer.append(table.append_column(name, pa.array(added, from_pandas=True)))

    def _unchanged(self, numbers: Collection[str]) -> pa.Table:
        table = self.values
        for place, (name, values) in enumerate(zip(self.names, table.columns, strict=True)):
            if self.verbatim is not None and name not in numbers:
                raw = self.verbatim[place]
                has_markers = cells.trimmed(raw).null_count < values.null_count  # such as NA
                if has_markers or values.type == pa.string() or not self.is_plain(name):
                    text = cells.as_text(cells.null_where(pc.equal(raw, ""), raw))
                    table = table.set_column(place, name, text)
        return table

    def _to_pandas(self, table: pa.Table) -> pd.DataFrame:
        frame: pd.DataFrame = table.to_pandas()
        if any(frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        frame.attrs = self.attrs
        return frame


def tidied(raw: pa.Table, separator: str, pointed: Collection[int], by_place: bool) -> TableFile:
    """`separator` and `pointed` are for `typed_columns`. With `by_place` every column stays."""
    text = pa.table(list(map(cells.trimmed, raw.columns)), names=raw.column_names)
    notes, units = [], []
    is_filled = reduce(pc.or_, (column.is_valid() for column in text.columns))
    if empty := len(text) - pc.sum(is_filled, min_count=0).as_py():
        raw, text = raw.filter(is_filled), text.filter(is_filled)
        notes.append(f"Empty rows left out: {empty}.")
    if len(text) > 1 and _are_units(first := _row(text, 0), text[1 : cells.SAMPLE_ROWS]):
        raw, text, units = raw[1:], text[1:], first
        notes.append(f"The first row holds units, and was left out: {', '.join(first)[:60]!r}.")
    if len(text) and _are_totals(last := _row(text, -1), text):
        raw, text = raw[:-1], text[:-1]
        notes.append(f"The last row holds totals, and was left out: {', '.join(last)[:60]!r}.")

    headings = cells.as_text(pa.array(raw.column_names)).to_pylist()
    kept = [i for i, name in enumerate(headings) if by_place or name or text[i].null_count < len(text)]
    names = [headings[place] or f"Unnamed: {place}" for place in kept]
    for name, count in Counter(names).items():
        if count > 1 and not by_place:
            raise InputError(f"two columns are named {name!r}. Rename one.")
    values = pa.table(cells.typed_columns(text.columns, separator, pointed), names=headings).select(kept)
    return TableFile(values.rename_columns(names), raw.select(kept), notes, units=units)


def _row(text: pa.Table, row: int) -> list[str]:
    return [column[row].as_py() or "" for column in text.columns]


def _are_units(row: list[str], below: pa.Table) -> bool:
    """Whether the row has no number, but words above columns of numbers, or only dashes."""
    if any(map(cells.is_number, row)):
        return False
    words = [
        cell
        for cell, column in zip(row, below.columns, strict=True)
        if cell.lower() not in ("", *cells.MISSING) and column[0].is_valid and cells.marks_of(column)
    ]
    # One word alone may be a category, as Lab is above the rooms 01 and 02.
    return len(words) > 1 or any(map(_UNIT.fullmatch, words)) or not "".join(row).strip("-–—")


def _are_totals(row: list[str], text: pa.Table) -> bool:
    """Whether this row, and no other, is headed Total or the like."""
    place, label = next((place, cell) for place, cell in enumerate(row) if cell)
    return bool(_TOTAL.fullmatch(label)) and pc.sum(pc.equal(text[place], label)).as_py() == 1
