"""What the reader and the writer agree on."""

from pathlib import Path

from dcfsim.errors import InputError

FORMAT = 1
# The key under which pandas itself keeps attrs, so that `pandas.read_parquet` finds them too.
ATTRS_KEY = b"PANDAS_ATTRS"
# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
FORMULA_START = r"'*[=+\-@\t\r]"
# A workbook is read as text with this separator, since numbers typed as text may have either decimal mark.
SHEET_SEPARATOR = ";"


def is_parquet(path: Path) -> bool:
    """True for Parquet and False for CSV, by the suffix. Any other table cannot be written."""
    suffix = path.suffix.lower()
    if suffix not in (".parquet", ".csv"):
        raise InputError(f"{path}: a table's name must end in .parquet or .csv.")
    return suffix == ".parquet"


def sidecar(path: Path) -> Path:
    """The JSON file that holds a CSV table's attrs."""
    return path.with_name(f"{path.name}.json")
