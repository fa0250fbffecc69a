"""Finds the table in the first lines of a text file: its separator, its header and its first row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from dcfsim.errors import InputError
from dcfsim.tables.cells import MISSING, is_number

# On a tie the first wins: commas also turn up inside numbers, and the others do not.
SEPARATORS = "\t;|,"
BLANKS = "blanks"  # any run of spaces and tabs
SAMPLE_CHARACTERS = 2**18
SAMPLE_ROWS = 200


class Row(NamedTuple):
    cells: list[str]
    first_line: int
    last_line: int

    @property
    def filled(self) -> set[int]:
        return {place for place, cell in enumerate(self.cells) if cell}


class Layout(NamedTuple):
    names: list[str]  # one for each cell of a row; empty where the header has none
    lines_above: int  # above the first row of data
    notes: list[str]


def place_name(place: int) -> str:
    """What a column is called in a table without a header."""
    return f"column {place + 1}"


def single_spaced(content: bytes) -> bytes:
    """Columns that are aligned with blanks, with one space between them."""
    if b'"' in content:
        return b"\n".join(b" ".join(re.findall(rb'(?:"[^"]*"|\S)+', line)) for line in content.splitlines())
    # The same in half the time: of each run of blanks, only the first stays, and only after a cell.
    codes = np.frombuffer(content.replace(b"\t", b" "), np.uint8)
    kept = codes != ord(" ")
    kept[1:] |= codes[:-1] > ord(" ")
    spaced: bytes = codes[kept].tobytes().replace(b" \n", b"\n").removesuffix(b" ")
    return spaced.replace(b" \r", b"\r") if b"\r" in spaced else spaced


def find_separator(content: bytes, least_width: int) -> str:
    """One of `SEPARATORS`, a single space, or `BLANKS`: that which gives most rows of one length."""
    head = b"".join(content[:SAMPLE_CHARACTERS].splitlines(keepends=True)[:SAMPLE_ROWS])
    samples = {separator: _first_rows(head, separator) for separator in SEPARATORS + " "}
    samples[BLANKS] = spaced = _first_rows(single_spaced(head), " ")
    usual = {separator: _usual_width(rows) for separator, rows in samples.items()}
    fitting = any(width >= least_width for width, _ in usual.values())
    agreeing = {name: rows * (width >= least_width * fitting) for name, (width, rows) in usual.items()}
    best = max(SEPARATORS, key=agreeing.__getitem__)
    # Where two spaces stand for an empty cell, only single spaces give rows of one length.
    blank = max((BLANKS, " "), key=agreeing.__getitem__)
    if agreeing[blank] <= max(agreeing[best], len(spaced) / 2):
        return best
    numbers = [is_number(cell) and not cell.startswith(",") for cell in spaced[-1].cells]
    if 2 * agreeing[best] > len(samples[best]):
        has_decimal_commas = best == "," and len(numbers) > 1 and all(numbers)
        return blank if has_decimal_commas else best
    # A single column of text has spaces too.
    regular = len(samples[blank][0].cells) == usual[blank][0]
    return blank if regular or least_width > 1 or 2 * sum(numbers) > len(numbers) else best


def find_layout(content: bytes, separator: str, given: Sequence[str] | None, by_place: bool) -> Layout:
    """`given` names the columns, in place of a header."""
    if not (rows := _first_rows(content, separator)):
        raise InputError("it is empty.")
    width, _ = _usual_width(rows)
    used = {place for row in rows if len(row.cells) == width for place in row.filled}
    start = _table_start(rows, width, used)
    top, below = rows[start], rows[start + 1 :]
    lines = _head(content).splitlines()[: top.first_line - 1]
    above = [line.strip() for line in lines if line.replace(separator, "").strip()]
    notes = []
    if given is not None:
        names = list(given)
        if not max(used, default=0) < len(names) <= width:
            raise InputError(f"--columns gives {len(names)} names, but its rows have {width} cells.")
        has_header = top.cells[: len(names)] == names
        if not has_header and _heads_numbers(top, below) and not any(map(is_number, top.cells)):
            has_header = True
            notes.append(f"The names of --columns replace the header on line {top.last_line}.")
    elif has_header := not _is_data(top, below):
        names = top.cells
    elif names := _commented_names(above[-1] if above else "", separator, width):
        above.pop()
    elif by_place:
        names = [place_name(place) for place in range(width)]
    elif start and 1 < len((short := rows[start - 1]).cells) < width:
        raise InputError(
            f"the header on line {short.last_line} has {len(short.cells)} cells, but the rows have {width}. "
            "Name them all with --columns. If numbers have decimal commas, separate cells with semicolons."
        )
    else:
        raise InputError(
            f"line {top.first_line} looks like data, not column names. Name its {len(top.cells)} columns "
            "with --columns a,b,c. If that line does hold the names, repeat them there."
        )
    if above:
        notes.append(f"Lines left out above the table: {len(above)}, from {above[0][:60]!r}.")
    names = names + [""] * (width - len(names))
    lines_above = top.last_line if has_header else top.first_line - 1
    return Layout(names if any(names[width:]) else names[:width], lines_above, notes)


def _head(content: bytes) -> str:
    return content[:SAMPLE_CHARACTERS].decode(errors="ignore")


def _first_rows(content: bytes, separator: str) -> list[Row]:
    """Without empty rows and comments."""
    head = io.StringIO(_head(content), newline="")
    reader = csv.reader(head, delimiter=separator, skipinitialspace=separator != " ")
    rows: list[Row] = []
    line = 0
    with suppress(csv.Error):  # a quote that never closes is reported when the whole file is read
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells) and not (separator.join(cells).startswith("# ") or cells == ["#"]):
                rows.append(Row(cells, line + 1, reader.line_num))
            line = reader.line_num
            if len(rows) == SAMPLE_ROWS:
                break
    return rows


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _table_start(rows: list[Row], width: int, used: set[int]) -> int:
    """The header, or else the first row of data. A title above it fills fewer cells."""
    # pandas and R leave the first column, their row numbers, without a name.
    full = next((i for i, row in enumerate(rows) if row.filled >= used - {0}), len(rows) - 1)
    if _heads_numbers(rows[full], rows[full + 1 :]):
        return full
    # That row may be data, below a header that leaves a column without a name.
    for place, row in enumerate(rows[:full]):
        if len(row.cells) == width and (len(row.filled) > 1 or any(map(is_number, row.cells))):
            return place
    return full


def _column(rows: list[Row], place: int) -> list[str]:
    cells = (row.cells[place] for row in rows if place < len(row.cells))
    return [cell for cell in cells if cell and cell.lower() not in MISSING]


def _holds_numbers(rows: list[Row], place: int) -> bool:
    cells = _column(rows, place)
    return 2 * sum(map(is_number, cells)) > len(cells)


def _heads_numbers(row: Row, below: list[Row]) -> bool:
    """Whether the row has names above columns of numbers."""
    if all(is_number(row.cells[place]) for place in row.filled):
        return False
    heads = [cell for place in row.filled if _holds_numbers(below, place) for cell in _column([row], place)]
    return not all(map(is_number, heads)) and (not any(map(is_number, heads)) or _names_stand_out(row, below))


def _names_stand_out(row: Row, below: list[Row]) -> bool:
    """In `site,2024,load` the word is the only one in its column. In `Lab,9` above rooms 1 and Hall, not."""
    words = (place for place in row.filled if _column([row], place) and not is_number(row.cells[place]))
    return any(len(cells := _column(below, place)) and all(map(is_number, cells)) for place in words)


def _is_data(row: Row, below: list[Row]) -> bool:
    if _heads_numbers(row, below):
        return False
    numbers = [place for place in row.filled if is_number(row.cells[place])]
    return any(_holds_numbers(below, place) or not _column(below, place) for place in numbers) or all(
        place in numbers or row.cells[place] in _column(below, place) for place in row.filled
    )


def _commented_names(line: str, separator: str, width: int) -> list[str]:
    """NumPy writes its header as a comment, and not always with the separator of the rows."""
    if line.startswith("#"):
        text = line.lstrip("# ")
        for names in (next(csv.reader([text], delimiter=separator), []), re.split(r"[,;\s]+", text)):
            if len(names) == width and not any(name.endswith(",") or is_number(name) for name in names):
                return [name.strip() for name in names]
    return []
