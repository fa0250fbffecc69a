"""Columns of text to numbers and truth values, where that takes no guess.

A column that stays text is no error here, since it may never be used. A tree that is given one
refuses it and names the cell.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

from dcfsim.tables.formats import FORMULA_START

MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "–", "—", "?")
SAMPLE_ROWS = 5000
# Spaces and apostrophes only ever group digits.
_GROUPING = "[ '’\u00a0\u202f\u2009]"
_ANY_NUMBER = re.compile(rf"[-+−]?(([.,]?\d|{_GROUPING}\d{{3}})+\.?(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
# As MATLAB and NumPy write numbers, and nobody writes a name.
SCIENTIFIC = r"^-?\d(\.\d+)?e[-+]\d+$|^-?(?i:inf|nan)$"
# Written so, a number says all that its text does. 007, 1.10 and +34 do not.
_PLAIN = r"^-?(0|[1-9]\d{0,14})(\.(0|\d*[1-9]))?$|" + SCIENTIFIC


def is_number(cell: str) -> bool:
    """In any of the ways in which numbers are written."""
    return _ANY_NUMBER.fullmatch(cell) is not None


def trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without spaces around the cells, an empty cell being null."""
    column = pc.utf8_trim_whitespace(column)
    filled = pc.not_equal(column, "")
    return column if _all(filled) else null_where(pc.invert(filled), column)


def null_where(mask: pa.ChunkedArray, column: pa.ChunkedArray) -> pa.ChunkedArray:
    # Given a plain None and a slice of text, pyarrow 17 to 23 garble the other cells.
    return pc.if_else(mask, pa.nulls(len(column), column.type), column)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the apostrophe that keeps a spreadsheet from running a cell."""
    return pc.replace_substring_regex(column, f"^'({FORMULA_START})", r"\1")


def all_match(column: pa.ChunkedArray, pattern: str) -> bool:
    return _all(pc.match_substring_regex(column, pattern))


def is_plain(text: pa.ChunkedArray, values: pa.ChunkedArray) -> bool:
    """Whether the values, where there are any, say all that their text does."""
    text = text.filter(values.is_valid())
    if pa.types.is_integer(values.type) and all_match(text, r"^(0|-?[1-9]\d*)$"):
        return True
    return values.type in (pa.string(), pa.bool_()) or all_match(text, _PLAIN)


def _number(decimal: str) -> str:
    """A pattern for the numbers that are written with this decimal mark."""
    other = "," if decimal == "." else "[.]"
    whole = rf"(\d+|[1-9]\d{{0,2}}(({other}|{_GROUPING})\d{{3}})+)"
    return rf"^[-+−]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$|^[-+]?(?i:inf|infinity)$"


def typed_columns(
    columns: list[pa.ChunkedArray], separator: str, pointed: list[bool]
) -> list[pa.ChunkedArray]:
    """1,234 and 1.234 can each be read in two ways. The file's other numbers say which is meant.

    `pointed` columns are a workbook's true numbers, which have a point whatever its text has.
    """
    marks = [[] if sure else marks_of(c[:SAMPLE_ROWS]) for c, sure in zip(columns, pointed, strict=True)]
    proven = {mark for possible in marks if len(possible) == 1 for mark in possible}
    typed = []
    for column, possible, sure in zip(columns, marks, pointed, strict=True):
        # Between commas, a quoted "1,6" may as well be a list: it does not turn 1.234 into a thousand.
        doubted = separator == "," == "".join(proven) and pc.any(pc.match_substring(column, ".")).as_py()
        if sure:
            possible = [] if _ambiguous(column, ",") else ["."]
        elif len(possible) == 2 and len(proven) == 1 and not doubted:
            possible = [*proven, *(set(possible) - proven)]
        elif len(possible) == 2 and _ambiguous(column, separator if not proven else ";"):
            possible = marks_of(column)
            possible = possible if len(possible) == 1 else []
        typed.append(_typed(column, possible))
    return typed


def marks_of(column: pa.ChunkedArray) -> list[str]:
    """The decimal marks with which every cell is a number, or missing."""
    column = _without_missing(column)
    return [mark for mark in ".," if all_match(column, _number(mark))]


def _ambiguous(column: pa.ChunkedArray, separator: str) -> bool:
    # Where commas are decimal marks, semicolons separate cells. Elsewhere a point is a point.
    return any(
        pc.any(pc.match_substring(column, mark)).as_py() for mark in (".," if separator == ";" else ",")
    )


def _typed(column: pa.ChunkedArray, marks: list[str]) -> pa.ChunkedArray:
    for mark in marks:
        if (numbers := _numbers(column, mark)) is not None:
            return numbers
    words = pc.unique(pc.utf8_lower(_without_missing(pc.unique(column)))).drop_null()
    if len(words) <= 2 and set(words.to_pylist()) <= {"true", "false"}:
        return pc.equal(pc.utf8_lower(_without_missing(column)), "true")
    is_answer = len(words) <= 2 and set(words.to_pylist()) <= {"yes", "no"}
    return _without_missing(column) if is_answer else as_text(column)


def _numbers(column: pa.ChunkedArray, mark: str) -> pa.ChunkedArray | None:
    if mark == "." and (plain := _cast(column)) is not None:
        return plain
    if (whole := _cast(column, (pa.int64(),))) is not None:
        return whole
    column = _without_missing(column)
    if not all_match(column, _number(mark)):
        return None
    column = pc.replace_substring_regex(column, rf"^\+|{_GROUPING}|[{',' if mark == '.' else '.'}]", "")
    return _cast(pc.replace_substring(pc.replace_substring(column, ",", "."), "−", "-"))


def _cast(
    column: pa.ChunkedArray, kinds: tuple[pa.DataType, ...] = (pa.int64(), pa.float64())
) -> pa.ChunkedArray | None:
    for kind in kinds:
        try:
            column[:SAMPLE_ROWS].cast(kind)  # failing on all rows is slow
            return column.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def _without_missing(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return null_where(pc.is_in(pc.utf8_lower(column), pa.array(MISSING)), column)


def _all(truths: pa.ChunkedArray) -> bool:
    return bool(pc.all(truths, min_count=0).as_py())
