"""Delimited text to columns of cells. Every line becomes a row, is named in a note, or is refused."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import pyarrow as pa
from pyarrow import csv as arrow_csv

from dcfsim.errors import InputError
from dcfsim.tables.cells import MISSING, any_match, is_number

SEPARATORS = "\t;|,"  # on a tie the first wins: commas also turn up inside numbers, and the others do not
BLANKS = "blanks"  # any run of spaces and tabs
# A workbook is read as text with this separator, since numbers typed as text may have either decimal mark.
SHEET_SEPARATOR = ";"
SAMPLE_BYTES = 2**18
SAMPLE_LINES = 200

Sample = dict[int, list[str]]  # the cells of the first rows, by the line on which each row ends


def place_name(place: int) -> str:
    """What a column is called in a table without a header."""
    return f"column {place + 1}"


def _single_spaced(content: bytes) -> bytes:
    split = re.compile(rb'(?:"[^"]*"|\S)+').findall if b'"' in content else bytes.split
    return b"\n".join(map(b" ".join, map(split, content.splitlines())))


def separated(content: bytes, least_width: int) -> tuple[bytes, str]:
    """The text with one character between its cells, and that character: it gives most rows of one length."""
    samples = {separator: _sample(content, separator) for separator in SEPARATORS + " "}
    samples[BLANKS] = _sample(_single_spaced(content[:SAMPLE_BYTES]), " ")

    def agreement(separator: str) -> tuple[bool, float]:
        width, rows = _usual_width(samples[separator])
        return width >= least_width, rows / max(len(samples[separator]), 1)

    # Where two spaces stand for an empty cell, only single spaces give rows of one length.
    best, blank = max(SEPARATORS, key=agreement), max((BLANKS, " "), key=agreement)
    if agreement(blank)[1] <= 0.5 or agreement(blank) <= agreement(best):
        return content, best
    rows = list(samples[blank].values())
    has_only_numbers = all(is_number(cell) and not cell.startswith(",") for cell in rows[-1] if cell)
    if agreement(best) > (True, 0.5):
        is_by_blanks = best == "," and has_only_numbers  # then the commas are decimal marks
    else:  # one column of text has spaces too
        is_by_blanks = len(rows[0]) > 1 or least_width > 1 or has_only_numbers
    if not is_by_blanks:
        return content, best
    return _single_spaced(content) if blank == BLANKS else content, " "


def _find_header(
    content: bytes, separator: str, given: Sequence[str] | None, by_place: bool
) -> tuple[list[str], int, list[str]]:
    """A name for each cell of a row, which may be empty; the number of lines above the data; and notes."""
    if not (sample := _sample(content, separator)):
        raise InputError("it is empty.")
    rows, (width, _) = list(sample.values()), _usual_width(sample)
    used = {place for row in rows if len(row) == width for place in _filled(row)}
    start = _table_start(rows, width, used)
    top, below, last_line = rows[start], rows[start + 1 :], list(sample)[start]
    first_line = last_line - len("|".join(top).splitlines()) + 1
    lines = content[:SAMPLE_BYTES].decode(errors="ignore").splitlines()[: first_line - 1]
    above = [line.strip() for line in lines if line.replace(separator, "").strip()]
    notes = []
    if given is not None:
        names = list(given)
        if not max(used, default=0) < len(names) <= width:
            raise InputError(f"--columns gives {len(names)} names, but its rows have {width} cells.")
        has_header = top[: len(names)] == names
        if not has_header and _heads_numbers(top, below):
            has_header = True
            notes.append(f"The names of --columns replace the header on line {last_line}.")
    elif has_header := not _may_be_data(top, below):
        names = top
    elif above and (names := _commented_names(above[-1], separator, width)):
        above.pop()
    elif by_place:
        names = [place_name(place) for place in range(width)]
    else:
        raise InputError(
            f"line {first_line} looks like data, not column names. Name its {len(top)} columns with "
            "--columns a,b,c. If that line does hold the names, repeat them there. If numbers have "
            "decimal commas, separate cells with semicolons."
        )
    if above:
        notes.append(f"Lines left out above the table: {len(above)}, from {above[0][:60]!r}.")
    names = names + [""] * (width - len(names))
    lines_above = last_line if has_header else first_line - 1
    return names if any(names[width:]) else names[:width], lines_above, notes


def _sample(content: bytes, separator: str) -> Sample:
    """Without empty rows and comments."""
    head = io.StringIO(content[:SAMPLE_BYTES].decode(errors="ignore"), newline="")
    reader = csv.reader(head, delimiter=separator, skipinitialspace=separator != " ")
    rows = ((reader.line_num, [cell.strip(" \t") for cell in cells]) for cells in reader)
    kept = (row for row in rows if any(row[1]) and not re.match(r"#(\s|$)", separator.join(row[1])))
    sample: Sample = {}
    with suppress(csv.Error):  # a quote that never closes is reported when the whole file is read
        sample.update(islice(kept, SAMPLE_LINES))
    return sample


def _usual_width(sample: Sample) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row) for row in sample.values() if len(row) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _filled(row: list[str]) -> set[int]:
    return {place for place, cell in enumerate(row) if cell}


def _table_start(rows: list[list[str]], width: int, used: set[int]) -> int:
    """The header, or else the first row of data. A title above it fills fewer cells."""
    # pandas and R leave the first column, their row numbers, without a name.
    full = next((i for i, row in enumerate(rows) if _filled(row) >= used - {0}), len(rows) - 1)
    if not _heads_numbers(rows[full], rows[full + 1 :]):
        # That row may be data, below a header that leaves a column without a name.
        for place, row in enumerate(rows[:full]):
            if len(row) == width and (len(_filled(row)) > 1 or any(map(is_number, row))):
                return place
    return full


def _column(rows: list[list[str]], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and row[place].lower() not in ("", *MISSING)]


def _heads_numbers(row: list[str], below: list[list[str]]) -> bool:
    """Whether the row has no number, but a word above a column that is mostly numbers."""
    columns = [_column(below, place) for place in _filled(row) if _column([row], place)]
    is_above_numbers = any(sum(map(is_number, cells)) > len(cells) / 2 for cells in columns)
    return is_above_numbers and not any(map(is_number, row))


def _may_be_data(row: list[str], below: list[list[str]]) -> bool:
    return any(map(is_number, row)) or all(row[place] in _column(below, place) for place in _filled(row))


def _commented_names(line: str, separator: str, width: int) -> list[str]:
    """NumPy writes its header as a comment, and not always with the separator of the rows."""
    text = line.lstrip("# ") if line.startswith("#") else ""
    for names in (next(csv.reader([text], delimiter=separator), []), re.findall(r"[^,;\s]+", text)):
        if len(names) == width and not any(name.endswith(",") or is_number(name) for name in names):
            return [name.strip() for name in names]
    return []


def read_cells(
    content: bytes, separator: str, given: Sequence[str] | None, by_place: bool
) -> tuple[pa.Table, list[str]]:
    """Each cell's text as it stands in `content`, which is UTF-8; and notes on what was left out.

    `given` names the columns, in place of a header. With `by_place` they need no names.
    """
    names, lines_above, notes = _find_header(content, separator, given, by_place)
    places = [str(place) for place in range(len(names))]
    line_starts = islice(re.finditer(rb"\A|\r\n|\r|\n|\Z", content), lines_above, None)
    body = memoryview(content)[next((start.end() for start in line_starts), len(content)) :] or b"\n"
    quoted, misfits, comments = b'"' in content, [], []

    def skip(row: arrow_csv.InvalidRow) -> str:
        if re.fullmatch("(#|```)[^\r\n]*", row.text):
            comments.append(row.text)
        elif row.text.replace(separator, "").strip():
            misfits.append(row)
        return "error" if misfits else "skip"

    reading = arrow_csv.ReadOptions(column_names=places, use_threads=False)
    parsing = arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, invalid_row_handler=skip)
    as_text = arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string()), check_utf8=False)

    try:
        table = arrow_csv.read_csv(pa.BufferReader(body), reading, parsing, as_text)
    except pa.ArrowInvalid as error:
        _check_quotes(content, separator)
        for row in misfits:
            raise InputError(
                f"the table has {len(places)} columns separated by {separator!r}, "
                f"but its row {row.number} has {row.actual_columns}: {row.text[:80]!r}."
            ) from error
        raise
    notes += [f"Comments left out: {len(comments)}, from {text[:60]!r}." for text in comments[:1]]
    if quoted and any(any_match(column, "[\r\n]") for column in [pa.array(names), *table.columns]):
        notes += _check_quotes(content, separator)
    return table.rename_columns(names), notes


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
