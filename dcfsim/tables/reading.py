"""Files to tables."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dcfsim.errors import InputError
from dcfsim.tables.delimited import read_delimited
from dcfsim.tables.formats import ATTRS_KEY, FORMAT, sidecar

MAX_BYTES = 4 * 2**30


def read_table(path: str | Path) -> pd.DataFrame:
    """Read Parquet (.parquet, .pq) or delimited text (.csv, .tsv, .txt), with the attrs stored with it."""
    path = Path(path)
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_BYTES // 2**30} GiB.")
        if suffix in (".parquet", ".pq"):
            with pq.ParquetFile(path) as file:
                attrs = _attrs((file.schema_arrow.metadata or {}).get(ATTRS_KEY, b"{}"), "its metadata")
                table = file.read()
        elif suffix in (".csv", ".tsv", ".txt"):
            beside = sidecar(path)
            attrs = _attrs(beside.read_bytes(), beside.name) if beside.exists() else {}
            table = read_delimited(path.read_bytes())
        else:
            raise InputError("a table is a .csv, .tsv, .txt or .parquet file. Save it as one of those.")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (InputError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    frame: pd.DataFrame = table.to_pandas()
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame.attrs = attrs
    return frame


def _attrs(stored: bytes, where: str) -> dict[Any, Any]:
    try:
        attrs = dict(json.loads(stored))
        version = int(attrs.get("dcfsim", {}).get("format", FORMAT))
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{where} is not a description of a table ({error}).") from error
    if version > FORMAT:
        raise InputError(f"it has format {version}, and this dcfsim reads up to {FORMAT}. Upgrade dcfsim.")
    return attrs
