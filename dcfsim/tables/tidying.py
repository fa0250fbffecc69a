"""Leaves out what spreadsheets put among the data: empty rows and columns, units and totals."""

import re
from collections import Counter
from collections.abc import Collection
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from dcfsim.errors import InputError
from dcfsim.tables import cells
from dcfsim.tables.table_file import TableFile

_TOTAL = re.compile(r"((grand )?totals?|sum|average):?", re.I)
_UNIT = re.compile(r"(?i)[\[(].*[\])]|\D+/\D+|%|°.?|[kmgµun]?([smw]|bits?|bytes?|bps|hz)|dbm?|slots|packets")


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
