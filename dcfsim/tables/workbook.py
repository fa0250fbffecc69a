"""A spreadsheet as delimited text, so that one reader finds the table in both."""

import csv
import io
import re
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from dcfsim.errors import InputError
from dcfsim.tables.cells import SAMPLE_ROWS, is_number
from dcfsim.tables.layout import SHEET_SEPARATOR
from dcfsim.tables.writing import FORMULA_START


def read_sheet(path: Path) -> tuple[bytes, set[int], list[str]]:
    """The first visible sheet that holds numbers, the places of its columns of true decimals, and notes."""
    merges = path.suffix.lower() != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
    except CalamineError as error:
        raise InputError(f"it is not a workbook that can be opened ({error}).") from error
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise InputError("it is empty.")
    sheet = next((sheet for sheet in sheets if _has_numbers(sheet.to_python(nrows=SAMPLE_ROWS))), sheets[0])
    rows = sheet.to_python(skip_empty_area=False)
    # Cells merged down a column show one value, but only the first holds it.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    text = io.StringIO()
    csv.writer(text, delimiter=SHEET_SEPARATOR).writerows(map(_text, row) for row in rows)
    columns = enumerate(zip(*rows, strict=True))
    fractions = {place for place, cells in columns if any(type(c) is float and c % 1 for c in cells)}
    others = ", ".join(repr(other.name) for other in sheets if other is not sheet)
    notes = [f"Sheet {sheet.name!r} was read, and not {others}."] if others else []
    return text.getvalue().encode(), fractions, notes


def _has_numbers(rows: list[list[Any]]) -> bool:
    return sum(any(isinstance(cell, float | int) for cell in row) for row in rows) > 1


def _text(cell: object) -> str:
    if isinstance(cell, str):
        # Text that the workbook kept as text must not turn into a formula in a CSV file.
        return f"'{cell}" if re.match(f"(?s){FORMULA_START}.", cell) and not is_number(cell) else cell
    return str(cell).removesuffix(".0")
