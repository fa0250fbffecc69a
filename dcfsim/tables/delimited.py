"""Delimited text to columns of cells. Every line becomes a row, is named in a note, or is refused."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dcfsim.errors import InputError
from dcfsim.tables.layout import BLANKS, Layout, find_layout, find_separator, single_spaced


class Grid(NamedTuple):
    names: list[str]
    columns: list[pa.ChunkedArray]  # each cell's text, as it stands in the file
    separator: str
    notes: list[str]


def read_delimited(
    content: bytes, names: Sequence[str] | None, by_place: bool, separator: str | None = None
) -> Grid:
    """`content` is UTF-8. `names` are for a table without a header."""
    separator = separator or find_separator(content, len(names or ()))
    if separator == BLANKS:
        content, separator = single_spaced(content), " "
    quoted = b'"' in content
    try:
        layout = find_layout(content, separator, names, by_place)
        columns, notes = _parse(content, separator, layout, quoted)
    except (InputError, pa.ArrowInvalid):
        if quoted:
            _check_quotes(content, separator)
        raise
    if quoted and any(map(_has_line_end, [pa.array(layout.names), *columns])):
        notes += _check_quotes(content, separator)
    return Grid(layout.names, columns, separator, layout.notes + notes)


def _parse(
    content: bytes, separator: str, layout: Layout, quoted: bool
) -> tuple[list[pa.ChunkedArray], list[str]]:
    places = [str(place) for place in range(len(layout.names))]
    line_starts = islice(re.finditer(rb"\A|\r\n|\r|\n|\Z", content), layout.lines_above, None)
    body = memoryview(content)[next((start.end() for start in line_starts), len(content)) :] or b"\n"
    misfits, comments = [], []

    def skip_if_no_data(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.startswith(("#", "```")) and not re.search("[\r\n]", row.text):
            comments.append(row.text)
        elif row.text.replace(separator, "").strip():
            misfits.append(row)
        return "error" if misfits else "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=places, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, invalid_row_handler=skip_if_no_data
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not misfits:
            raise
        raise InputError(
            f"the table has {len(places)} columns separated by {separator!r}, "
            f"but its row {misfits[0].number} has {misfits[0].actual_columns}: {misfits[0].text[:80]!r}."
        ) from error
    notes = [f"Comments left out: {len(comments)}, from {text[:60]!r}." for text in comments[:1]]
    return table.columns, notes


def _has_line_end(column: pa.ChunkedArray) -> bool:
    return any(pc.any(pc.match_substring(column, end)).as_py() for end in "\n\r")


def _check_quotes(content: bytes, separator: str) -> list[str]:
    """Arrow lets a stray quote take in the lines below it. Python's strict reader does not."""
    reader = csv.reader(io.StringIO(content.decode(), newline=""), delimiter=separator, strict=True)
    line, long_rows = 1, []
    try:
        for _ in reader:
            if reader.line_num > line:
                long_rows.append(f"lines {line} to {reader.line_num}")
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f'line {line} opens a quote (") that is not closed at the end of a cell.') from error
    return [f"Rows whose quoted text spans lines: {len(long_rows)}, from {span}." for span in long_rows[:1]]
