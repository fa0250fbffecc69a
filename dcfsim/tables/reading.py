"""Files to tables."""

import bz2
import gzip
import json
import lzma
import warnings
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from io import FileIO
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dcfsim.errors import InputError
from dcfsim.tables.layout import SHEET_SEPARATOR, read_cells, separated
from dcfsim.tables.table_file import TableFile, tidied
from dcfsim.tables.writing import ATTRS_KEY, FORMAT, sidecar

MAX_BYTES = 4 * 2**30
PARQUET = (".parquet", ".pq")
TEXT = (".csv", ".tsv", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_table(
    path: str | Path, columns: Sequence[str] | None = None, encoding: str = "utf-8"
) -> pd.DataFrame:
    """The table with the attrs stored with it. A warning names any line that is left out."""
    table = open_table(path, columns, encoding)
    for note in table.notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return table.frame()


def open_table(
    path: str | Path, columns: Sequence[str] | None = None, encoding: str = "utf-8", by_place: bool = False
) -> TableFile:
    """Opens Parquet, a workbook, or text in `encoding`. `columns` are the names for a table without a header.

    A caller that picks its columns `by_place` gets them all, even if their names repeat or are missing.
    """
    path = Path(path)
    try:
        _check_size(path.stat().st_size)
        if path.suffix.lower() in PARQUET:
            return _parquet(path, columns)
        return _delimited(path, columns, encoding, by_place)
    except UnicodeError as error:
        raise InputError(
            f"Cannot read {path}: it is not {encoding.upper()} text ({error}). Name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16, or save it as CSV UTF-8."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (InputError, pa.ArrowException, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _parquet(path: Path, columns: Sequence[str] | None) -> TableFile:
    with pq.ParquetFile(path) as file:
        attrs = _attrs((file.schema_arrow.metadata or {}).get(ATTRS_KEY, b"{}"), "its metadata")
        notes = [] if columns is None else ["It names its own columns, so --columns does not apply to it."]
        return TableFile(file.read(), notes=notes, attrs=attrs)


def _delimited(path: Path, columns: Sequence[str] | None, encoding: str, by_place: bool) -> TableFile:
    suffix, attrs = path.suffix.lower(), {}
    if suffix in WORKBOOKS:
        from dcfsim.tables.workbook import read_sheet

        content, pointed, sheet_notes = read_sheet(path)
        separator = SHEET_SEPARATOR
    elif suffix in TEXT or suffix in _UNPACKERS or by_place:
        beside = sidecar(path.with_suffix("") if suffix in _UNPACKERS else path)
        attrs = _attrs(beside.read_bytes(), beside.name) if beside.exists() else {}
        content, separator = separated(_utf8(path, encoding), len(columns or ()))
        pointed, sheet_notes = set(), []
    else:
        kinds, packed = ", ".join([".parquet", ".xlsx", *TEXT]), ", ".join(_UNPACKERS)
        raise InputError(f"a table is {kinds}, or text packed as {packed}. Save it as one of those.")
    raw, notes = read_cells(content, separator, columns, by_place)
    table = tidied(raw, separator, pointed, by_place)
    return replace(table, notes=notes + table.notes + sheet_notes, attrs=attrs)


def _utf8(path: Path, encoding: str) -> bytes:
    content = bytearray()
    with _UNPACKERS.get(path.suffix.lower(), FileIO)(path) as file:
        while block := file.read(2**24):
            content += block
            _check_size(len(content))
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(f"--encoding {encoding} is no encoding that Python knows.") from None


def _only_member(path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    # macOS adds a folder of its own to every archive.
    files = [file for file in archive.infolist() if not file.is_dir() and "__MACOSX" not in file.filename]
    if len(files) != 1 or files[0].flag_bits & 1:
        raise InputError("an archive must hold one table, without a password. Unpack it.")
    return archive.open(files[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": pa.input_stream,
    ".zip": _only_member,
}


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES // 2**30} GiB.")


def _attrs(stored: bytes, where: str) -> dict[Any, Any]:
    try:
        attrs = dict(json.loads(stored))
        version = int(attrs.get("dcfsim", {}).get("format", FORMAT))
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{where} is not a description of a table ({error}).") from error
    if version > FORMAT:
        raise InputError(f"it has format {version}, and this dcfsim reads up to {FORMAT}. Upgrade dcfsim.")
    return attrs
