"""Columns of text to numbers and truth values, where that takes no guess.

A column that stays text is no error here, since it may never be used. Whoever uses it names the cell.
"""

import re
from collections.abc import Collection
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from dcfsim.tables.writing import FORMULA_START

MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "–", "—", "?")
SAMPLE_ROWS = 5000
_GROUPING = "[ '’\u00a0\u202f\u2009]"  # spaces and apostrophes only ever group digits
_NUMBER = re.compile(rf"[-+−]?(([.,]?\d|{_GROUPING}\d{{3}})+\.?(e[-+]?\d+)?|inf|infinity)", re.I | re.ASCII)


def is_number(cell: str) -> bool:
    """In any of the ways in which numbers are written."""
    return _NUMBER.fullmatch(cell) is not None


def all_match(column: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(column, pattern), min_count=0).as_py())


def any_match(column: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def null_where(mask: pa.ChunkedArray, column: pa.ChunkedArray) -> pa.ChunkedArray:
    # Given a plain None and a slice of text, pyarrow 17 to 23 garble the other cells.
    return pc.if_else(mask, pa.nulls(len(column), column.type), column) if pc.any(mask).as_py() else column


def trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without spaces around the cells, an empty cell being null."""
    column = pc.utf8_trim_whitespace(column)
    return null_where(pc.equal(column, ""), column)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the apostrophe that keeps a spreadsheet from running a cell."""
    return pc.replace_substring_regex(column, f"^'({FORMULA_START})", r"\1")


def marks_of(column: pa.ChunkedArray) -> list[str]:
    """The decimal marks with which every cell is a number, or missing."""
    column = _without_missing(column)
    return [mark for mark in ".," if all_match(column, _number(mark))]


def typed_columns(columns: list[pa.ChunkedArray], separator: str, pointed: Collection[int]) -> list[pa.Array]:
    """1,234 and 1.234 can each be read in two ways. The file's other numbers say which is meant.

    At the places `pointed` are a workbook's true numbers, which have a point whatever its text has.
    """
    marks = {i: marks_of(column[:SAMPLE_ROWS]) for i, column in enumerate(columns) if i not in pointed}
    proven = {possible[0] for possible in marks.values() if len(possible) == 1}
    # Where commas are decimal marks, semicolons separate cells. Elsewhere a point is a point.
    doubtful = "[.,]" if separator == ";" or "," in proven else ","
    typed = []
    for place, column in enumerate(columns):
        possible = marks.get(place, ["."])
        if len(possible) == 2 and any_match(column, doubtful) and len(possible := marks_of(column)) == 2:
            # Between commas, a quoted "1,6" may as well be a list: it does not turn 1.234 into a thousand.
            is_settled = len(proven) == 1 and not (separator in proven and any_match(column, "[.]"))
            possible = list(proven) if is_settled else []
        typed.append(_numbers(column, possible[0]) if possible else _words(column))
    return typed


def _number(mark: str) -> str:
    """A pattern for the numbers that are written with this decimal mark."""
    whole = rf"(\d+|[1-9]\d{{0,2}}(({_thousands(mark)})\d{{3}})+)"
    return rf"^[-+−]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$|^[-+]?(?i:inf|infinity)$"


def _thousands(mark: str) -> str:
    return _GROUPING + ("|," if mark == "." else "|[.]")


def _numbers(column: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Or words, if a cell below the sample is no number."""
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return _cast(column)
    if not all_match(numbers := _without_missing(column), _number(mark)):
        return _words(column)
    digits = pc.replace_substring_regex(numbers, rf"^\+|{_thousands(mark)}", "")
    return _cast(pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-"))


def _cast(column: pa.ChunkedArray) -> pa.ChunkedArray:
    with suppress(pa.ArrowInvalid):
        column[:SAMPLE_ROWS].cast(pa.int64())  # failing on all rows is slow
        return column.cast(pa.int64())
    return column.cast(pa.float64())


def _words(column: pa.ChunkedArray) -> pa.ChunkedArray:
    words = pc.utf8_lower(_without_missing(pc.unique(column)))
    if all_match(words, "^(true|false)$"):
        return pc.equal(pc.utf8_lower(_without_missing(column)), "true")
    return _without_missing(column) if all_match(words, "^(yes|no)$") else as_text(column)


def _without_missing(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return null_where(pc.is_in(pc.utf8_lower(column), pa.array(MISSING)), column)
