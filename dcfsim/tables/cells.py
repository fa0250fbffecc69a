"""Columns of text to numbers and truth values, where that takes no guess.

A column that stays text is no error here, since it may never be used. A tree that is given one
refuses it and names the cell.
"""

import pyarrow as pa
import pyarrow.compute as pc

from dcfsim.tables.formats import FORMULA_START

MISSING = pa.array(["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "–", "—", "?"])
SAMPLE_ROWS = 5000
# Spaces and apostrophes only ever group digits.
_GROUPING = "[ '’\u00a0\u202f\u2009]"


def _number(decimal: str) -> str:
    """A pattern for the numbers that are written with this decimal mark."""
    other = "," if decimal == "." else "[.]"
    whole = rf"(\d+|[1-9]\d{{0,2}}(({other}|{_GROUPING})\d{{3}})+)"
    return rf"^[-+−]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$|^[-+]?(?i:inf|infinity)$"


def typed_columns(columns: list[pa.ChunkedArray], separator: str) -> list[pa.ChunkedArray]:
    """1,234 and 1.234 can each be read in two ways. The file's other numbers say which is meant."""
    marks = [_marks(_without_missing(column[:SAMPLE_ROWS])) for column in columns]
    proven = {mark for possible in marks if len(possible) == 1 for mark in possible}
    typed = []
    for column, possible in zip(columns, marks, strict=True):
        if len(possible) == 2 and len(proven) == 1:
            possible = [*proven, *(set(possible) - proven)]
        elif len(possible) == 2 and _ambiguous(column, separator if not proven else ";"):
            possible = _marks(_without_missing(column))
            possible = possible if len(possible) == 1 else []
        typed.append(_typed(column, possible))
    return typed


def _marks(column: pa.ChunkedArray) -> list[str]:
    """The decimal marks with which every cell is a number."""
    return [mark for mark in ".," if _all(pc.match_substring_regex(column, _number(mark)))]


def _ambiguous(column: pa.ChunkedArray, separator: str) -> bool:
    # Where commas are decimal marks, semicolons separate cells. Elsewhere a point is a point.
    return any(
        pc.any(pc.match_substring(column, mark)).as_py() for mark in (".," if separator == ";" else ",")
    )


def _typed(column: pa.ChunkedArray, marks: list[str]) -> pa.ChunkedArray:
    for mark in marks:
        if (numbers := _numbers(column, mark)) is not None:
            return numbers
    if _all(pc.is_in(pc.utf8_lower(pc.unique(column).drop_null()), pa.array(["true", "false"]))):
        return pc.equal(pc.utf8_lower(column), "true")
    return pc.replace_substring_regex(column, f"^'({FORMULA_START})", r"\1")


def _numbers(column: pa.ChunkedArray, mark: str) -> pa.ChunkedArray | None:
    if mark == "." and (plain := _cast(column)) is not None:
        return plain
    if (whole := _cast(column, (pa.int64(),))) is not None:
        return whole
    column = _without_missing(column)
    if not _all(pc.match_substring_regex(column, _number(mark))):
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
    return pc.if_else(pc.is_in(pc.utf8_lower(column), MISSING), None, column)


def _all(truths: pa.ChunkedArray) -> bool:
    return bool(pc.all(truths, min_count=0).as_py())
