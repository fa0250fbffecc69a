"""Delimited text to columns of cells. Every line becomes a row, is named in a note, or is refused."""

import csv
import io
import re
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from dcfsim.errors import InputError
from dcfsim.tables.cells import any_match
from dcfsim.tables.layout import Layout


def read_cells(content: bytes, separator: str, layout: Layout) -> tuple[pa.Table, list[str]]:
    """Each cell's text as it stands in `content`, which is UTF-8; and notes on what was left out."""
    places = [str(place) for place in range(len(layout.names))]
    line_starts = islice(re.finditer(rb"\A|\r\n|\r|\n|\Z", content), layout.lines_above, None)
    body = memoryview(content)[next((start.end() for start in line_starts), len(content)) :] or b"\n"
    quoted, misfits, comments = b'"' in content, [], []

    def skip(row: pyarrow.csv.InvalidRow) -> str:
        if re.fullmatch("(#|```)[^\r\n]*", row.text):
            comments.append(row.text)
        elif row.text.replace(separator, "").strip():
            misfits.append(row)
        return "error" if misfits else "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=places, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, invalid_row_handler=skip
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        _check_quotes(content, separator)
        for row in misfits:
            raise InputError(
                f"the table has {len(places)} columns separated by {separator!r}, "
                f"but its row {row.number} has {row.actual_columns}: {row.text[:80]!r}."
            ) from error
        raise
    notes = [f"Comments left out: {len(comments)}, from {text[:60]!r}." for text in comments[:1]]
    if quoted and any(any_match(column, "[\r\n]") for column in [pa.array(layout.names), *table.columns]):
        notes += _check_quotes(content, separator)
    return table.rename_columns(layout.names), layout.notes + notes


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
