"""Rows that spreadsheets put among the data and that are no observations: units, and totals."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from dcfsim.tables.cells import MISSING, SAMPLE_ROWS, is_number, marks_of

_TOTAL = re.compile(r"((grand )?totals?|sum|average):?", re.IGNORECASE)
_UNIT = re.compile(
    r"[\[(].*[\])]|\D+/\D+|%|°.?|[kmgµun]?(s|m|bits?|bytes?|bps|hz|w)|dbm?|slots|packets", re.I
)


def starts_with_units(columns: list[pa.ChunkedArray]) -> bool:
    """Whether the first row has no number, but words above columns of numbers."""
    if len(columns[0]) < 2:
        return False
    cells = [column[0].as_py() or "-" for column in columns]
    if any(map(is_number, cells)):
        return False
    if set(cells) <= set("-–—"):  # columns without a unit
        return True
    words = [
        cell
        for cell, column in zip(cells, columns, strict=True)
        if cell.lower() not in MISSING and column[1].is_valid and marks_of(column[1:SAMPLE_ROWS])
    ]
    # One word alone may be a category, as Lab is above the rooms 01 and 02.
    return len(words) > 1 or any(map(_UNIT.fullmatch, words))


def ends_with_label(columns: list[pa.ChunkedArray]) -> bool:
    """Whether the last row, and no other, is headed Total or the like."""
    for column in columns:
        if len(column) and (last := column[-1].as_py()) is not None:
            return bool(_TOTAL.fullmatch(last)) and pc.sum(pc.equal(column, last)).as_py() == 1
    return False
