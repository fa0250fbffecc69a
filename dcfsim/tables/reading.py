"""Files to tables."""

import bz2
import gzip
import json
import lzma
import warnings
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dcfsim.errors import InputError
from dcfsim.tables.delimited import read_delimited
from dcfsim.tables.formats import ATTRS_KEY, FORMAT, sidecar
from dcfsim.tables.table_file import TableFile, from_grid

MAX_BYTES = 4 * 2**30
PARQUET = (".parquet", ".pq")
TEXT = (".csv", ".tsv", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


class EncodingError(InputError):
    """A file is not text in the encoding that was named."""


def read_table(
    path: str | Path, columns: Sequence[str] | None = None, encoding: str = "utf-8"
) -> pd.DataFrame:
    """Read a table with the attrs stored with it, and warn of any line that is left out.

    Args:
        path: Parquet, a workbook, or text with any separator, which may be compressed.
        columns: The names for a table without a header.
        encoding: That of a text file, as Python names it.
    """
    table = open_table(path, columns, encoding)
    for note in table.notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return table.frame()


def open_table(
    path: str | Path, columns: Sequence[str] | None = None, encoding: str = "utf-8", by_place: bool = False
) -> TableFile:
    """As `read_table`, for a caller that needs the cells' text or passes the notes on itself.

    One that picks its columns `by_place` gets them all, even if their names repeat or there is no header.
    """
    path = Path(path)
    try:
        _check_size(path.stat().st_size)
        if path.suffix.lower() in PARQUET:
            return _parquet(path, columns)
        if path.suffix.lower() in WORKBOOKS:
            return _workbook(path, columns, by_place)
        return _text(path, columns, encoding, by_place)
    except EncodingError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (InputError, pa.ArrowException, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _parquet(path: Path, columns: Sequence[str] | None) -> TableFile:
    with pq.ParquetFile(path) as file:
        attrs = _attrs((file.schema_arrow.metadata or {}).get(ATTRS_KEY, b"{}"), "its metadata")
        notes = [] if columns is None else ["It names its own columns, so --columns does not apply to it."]
        return TableFile(file.read(), notes=notes, attrs=attrs)


def _workbook(path: Path, columns: Sequence[str] | None, by_place: bool) -> TableFile:
    from dcfsim.tables.workbook import read_sheet

    sheet = read_sheet(path)
    # Numbers that were typed as text may have either decimal mark, as between semicolons.
    table = from_grid(
        read_delimited(sheet.content, columns, by_place, ",")._replace(separator=";"),
        by_place,
        sheet.fractions,
    )
    table.notes += sheet.notes
    return table


def _text(path: Path, columns: Sequence[str] | None, encoding: str, by_place: bool) -> TableFile:
    unpack = _UNPACKERS.get(path.suffix.lower())
    if not unpack and not by_place and path.suffix.lower() not in TEXT:
        raise InputError(
            f"a table is a .parquet, .xlsx, {', '.join(TEXT)} file, and text may be compressed "
            f"({', '.join(_UNPACKERS)}). Save it as one of those."
        )
    beside = sidecar(path.with_suffix("") if unpack else path)
    attrs = _attrs(beside.read_bytes(), beside.name) if beside.exists() else {}
    content = _unpacked(unpack(path)) if unpack else path.read_bytes()
    try:
        content = content.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        raise EncodingError(
            f"Cannot read {path}: it is not {encoding.upper()} text ({error}). Name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16, or save it as CSV UTF-8."
        ) from error
    except LookupError:
        raise InputError(f"--encoding {encoding} is no encoding that Python knows.") from None
    table = from_grid(read_delimited(content, columns, by_place), by_place)
    table.attrs = attrs
    return table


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


def _unpacked(file: IO[bytes]) -> bytes:
    blocks, size = [], 0
    with file:
        while block := file.read(2**24):
            blocks.append(block)
            _check_size(size := size + len(block))
    return b"".join(blocks)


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
