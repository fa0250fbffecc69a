"""Finds the table in a CSV file as people save it: its separator, its header and its rows."""

import csv
import io
import re
from collections import Counter
from functools import reduce
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dcfsim.errors import InputError
from dcfsim.tables.cells import typed_columns
from dcfsim.tables.formats import FORMULA_START

# On a tie the first wins: commas also turn up inside numbers, and the others do not.
SEPARATORS = "\t;|,"
SAMPLE_CHARACTERS = 2**18
SAMPLE_ROWS = 200


class Row(NamedTuple):
    cells: list[str]
    last_line: int


def read_delimited(content: bytes) -> pa.Table:
    try:
        head = content.decode("utf-8-sig")[:SAMPLE_CHARACTERS]
    except UnicodeDecodeError as error:
        raise InputError(f"it is not UTF-8 text (byte {error.start}). Save it as CSV UTF-8.") from error
    samples = {separator: _first_rows(head, separator) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda separator: _usual_width(samples[separator])[1])
    header = _header(samples[separator])
    columns = _without_totals(_cells(content, separator, header))

    names = [re.sub(f"^'({FORMULA_START})", r"\1", name) for name in header.cells]
    kept = [i for i, name in enumerate(names) if name or columns[i].null_count < len(columns[i])]
    names = [names[i] or f"Unnamed: {i}" for i in kept]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two columns are named {repeated[0]!r}. Rename one.")
    return pa.table(typed_columns([columns[i] for i in kept], separator), names=names)


def _first_rows(head: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]) and not stripped[0].startswith("# "):
                rows.append(Row(stripped, reader.line_num))
            if len(rows) == SAMPLE_ROWS:
                break
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}.") from error
    return rows


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _header(rows: list[Row]) -> Row:
    """The first row that names the columns in use. A title above it fills fewer cells."""
    if not rows:
        raise InputError("it is empty.")
    width, _ = _usual_width(rows)
    full = [row for row in rows if len(row.cells) == width]
    used = {i for row in full for i, cell in enumerate(row.cells) if cell}

    def names_columns(row: Row) -> bool:
        named = {i for i, cell in enumerate(row.cells) if cell}
        # pandas and R leave the first column, their row numbers, without a name.
        return named >= used - {0}

    header = next(filter(names_columns, rows), rows[0])
    if any(map(_is_number, header.cells)) and rows[0] is not header:
        header = max(rows[: rows.index(header)], key=lambda row: sum(map(bool, row.cells)))
    if all(_is_number(cell) for cell in header.cells if cell):
        raise InputError(f"line {header.last_line} holds numbers. Add a row of column names above it.")
    if max(used, default=0) >= len(header.cells):
        raise InputError(
            f"the header on line {header.last_line} has {len(header.cells)} cells, but the rows have "
            f"{width}. If numbers have decimal commas, separate the cells with semicolons."
        )
    cells = header.cells + [""] * (width - len(header.cells))
    return Row(cells if any(cells[width:]) else cells[:width], header.last_line)


def _without_totals(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """A spreadsheet's last row may sum up the others, and is then no observation."""
    for column in columns:
        if len(column) and (last := column[-1].as_py()) is not None:
            is_totals = re.fullmatch(r"(grand )?totals?:?|sum:?", last, re.IGNORECASE)
            if is_totals and pc.sum(pc.equal(column, last)).as_py() == 1:
                return [column[:-1] for column in columns]
            break
    return columns


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?", cell) is not None


def _cells(content: bytes, separator: str, header: Row) -> list[pa.ChunkedArray]:
    """The columns as trimmed text, empty cells being null, without the empty rows."""
    names = [str(i) for i in range(len(header.cells))]
    line_ends = islice(re.finditer(rb"\r\n|\r|\n|\Z", content), header.last_line - 1, None)
    body = memoryview(content)[next(line_ends).end() :] or b"\n"
    misfits = []

    def skip_if_empty(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip() or row.text.startswith(("#", "```")):
            return "skip"
        misfits.append(row)
        return "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=b'"' in content, invalid_row_handler=skip_if_empty
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not misfits:
            raise
        raise InputError(
            f"the header on line {header.last_line} has {len(names)} cells separated by {separator!r}, "
            f"but row {misfits[0].number} below it has {misfits[0].actual_columns}: {misfits[0].text[:80]!r}."
        ) from error
    padded = any(space.encode() in content for space in " \t\u00a0" if space != separator)
    trimmed = [pc.utf8_trim_whitespace(column) if padded else column for column in table.columns]
    filled = [pc.not_equal(column, "") for column in trimmed]
    keep = reduce(pc.or_, filled)
    columns = [
        column if pc.all(has_text).as_py() else pc.if_else(has_text, column, None)
        for column, has_text in zip(trimmed, filled, strict=True)
    ]
    return columns if pc.all(keep).as_py() else [column.filter(keep) for column in columns]
