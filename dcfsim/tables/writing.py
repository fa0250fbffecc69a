"""Tables to files, which appear whole or not at all."""

import csv
import io
import json
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from dcfsim.files import atomic
from dcfsim.tables.formats import ATTRS_KEY, FORMULA_START, is_parquet, sidecar


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the columns and attrs, not the index. An existing file is replaced: check first."""
    with TableWriter(path, frame.attrs) as writer:
        writer.append(frame)


class TableWriter:
    """Writes frames one after another, in constant memory. The first sets the columns and their types."""

    def __init__(self, path: str | Path, attrs: Mapping[Any, Any] | None = None) -> None:
        self._path = Path(path)
        self._parquet = is_parquet(self._path)
        self._attrs = dict(attrs or {})
        self._stack = ExitStack()
        self._schema: pa.Schema = None

    def __enter__(self) -> Self:
        self._temporary = self._stack.enter_context(atomic(self._path))
        return self

    def append(self, frame: pd.DataFrame) -> None:
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        if self._schema is None:
            self._schema = table.schema
            self._sink = self._stack.enter_context(self._open())
        table = table.select(self._schema.names).cast(self._schema)
        if self._parquet:
            self._sink.write_table(table)
        elif table.num_columns:
            inert = pa.table([_inert(column) for column in table.columns], names=table.column_names)
            pyarrow.csv.write_csv(inert, self._sink, pyarrow.csv.WriteOptions(include_header=False))

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is not None:
            self._stack.__exit__(kind, error, trace)
            return
        with self._stack:
            if self._schema is None:
                self.append(pd.DataFrame())
            if not self._parquet:
                self._sink.flush()
                self._write_sidecar()

    def _open(self) -> Any:
        if self._parquet:
            metadata = {**self._schema.metadata, ATTRS_KEY: json.dumps(self._attrs)}
            return pq.ParquetWriter(self._temporary, self._schema.with_metadata(metadata))
        header = io.StringIO()
        names = (re.sub(f"^({FORMULA_START})", r"'\1", name) for name in self._schema.names)
        csv.writer(header, lineterminator="\n").writerow(names)
        file = self._temporary.open("wb")
        file.write(header.getvalue().encode())
        return file

    def _write_sidecar(self) -> None:
        if not self._attrs:
            sidecar(self._path).unlink(missing_ok=True)  # it would describe the table just replaced
            return
        with atomic(sidecar(self._path)) as temporary:
            temporary.write_text(json.dumps(self._attrs, indent=1) + "\n", encoding="utf-8")


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pc.replace_substring_regex(column, f"^({FORMULA_START})", r"'\1")
    return column
