"""Tables to files, which appear whole or not at all."""

import json
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dcfsim.errors import InputError
from dcfsim.files import atomic, write_text

BATCH_ROWS = 2**16
FORMAT = 1
# The key under which pandas itself keeps attrs, so that `pandas.read_parquet` finds them too.
ATTRS_KEY = b"PANDAS_ATTRS"
# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
FORMULA_START = r"'*[=+\-@\t\r]"


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the columns and attrs, not the index. An existing file is replaced: check first."""
    with TableWriter(path, frame.attrs) as writer:
        writer.append(frame)


class TableWriter:
    """Writes frames one after another, in constant memory. The first sets the columns and their types.

    The first `verbatim` columns hold the text of another CSV file, and are written back as they are.
    """

    def __init__(self, path: str | Path, attrs: Mapping[Any, Any] | None = None, verbatim: int = 0) -> None:
        self._verbatim = verbatim
        self._path = Path(path)
        self._parquet = is_parquet(self._path)
        self._attrs = dict(attrs or {})
        self._stack = ExitStack()
        self._schema: pa.Schema = None

    def __enter__(self) -> Self:
        self._temporary = self._stack.enter_context(atomic(self._path))
        return self

    def append(self, frame: pd.DataFrame | pa.Table) -> None:
        table = self._from_pandas(frame) if isinstance(frame, pd.DataFrame) else frame
        if self._schema is None:
            self._schema = table.schema
            self._open()
        else:
            table = table.select(self._schema.names).cast(self._schema)
        if self._parquet:
            self._sink.write_table(table)
        else:
            for batch in table.to_batches(BATCH_ROWS):
                self._write_rows(batch.columns)

    def __exit__(self, *failure: Any) -> None:
        if any(failure):
            self._stack.__exit__(*failure)
            return
        with self._stack:
            if self._schema is None:
                self.append(pd.DataFrame())
            if not self._parquet:
                self._sink.flush()
                self._write_sidecar()

    def _from_pandas(self, frame: pd.DataFrame) -> pa.Table:
        """A column of mixed kinds or of records becomes text, and in CSV so does one of lists."""
        frame = frame.copy(deep=False)
        for name in frame.columns[frame.dtypes == "object"]:
            with suppress(pa.ArrowException, OverflowError, TypeError):
                kind = pa.array(frame[name], from_pandas=True).type
                if not pa.types.is_nested(kind) or (self._parquet and "struct" not in str(kind)):
                    continue
            frame[name] = frame[name].map(_spelled, na_action="ignore")
        return pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)

    def _open(self) -> None:
        if self._parquet:
            metadata = {**(self._schema.metadata or {}), ATTRS_KEY: json.dumps(self._attrs)}
            schema = self._schema.with_metadata(metadata)
            self._sink = self._stack.enter_context(pq.ParquetWriter(self._temporary, schema))
        else:
            self._sink = self._stack.enter_context(self._temporary.open("wb"))
            self._write_rows([pa.array([name]) for name in self._schema.names])

    def _write_rows(self, columns: list[pa.Array]) -> None:
        """Arrow's own writer would quote all text, and so every number that `_text` has spelled out."""
        if not columns or not len(columns[0]):
            return
        try:
            texts = [_text(column, guard=place >= self._verbatim) for place, column in enumerate(columns)]
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
            raise InputError(f"CSV cannot hold this table ({error}). Write a .parquet file.") from error
        lines = pc.binary_join_element_wise(*texts, ",")
        self._sink.write("\n".join([*lines.to_pylist(), ""]).encode())

    def _write_sidecar(self) -> None:
        if not self._attrs:
            sidecar(self._path).unlink(missing_ok=True)  # it would describe the table just replaced
            return
        write_text(sidecar(self._path), json.dumps(self._attrs, indent=1) + "\n")


def _spelled(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, default=lambda part: part.tolist() if hasattr(part, "tolist") else str(part))
    except (TypeError, ValueError):  # keys that JSON lacks, or a list that holds itself
        return str(value)


def _text(column: pa.Array, guard: bool) -> pa.Array:
    """A column's cells as they stand in a CSV file. `guard` keeps a spreadsheet from running them."""
    if pa.types.is_dictionary(column.type):
        return _text(column.dictionary, guard).take(column.indices).fill_null("")
    text = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        # Readers that go by the first rows would take 0 and 1 for a column of integers, and fail at 0.5.
        if pc.any(pc.equal(pc.floor(column), column)).as_py():
            whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
            text = pc.binary_join_element_wise(text, pc.if_else(whole, ".0", ""), "")
    elif not pa.types.is_primitive(column.type) and not pa.types.is_decimal(column.type):
        if guard:
            text = pc.replace_substring_regex(text, f"^({FORMULA_START})", r"'\1")
        if pc.any(special := pc.match_substring_regex(text, r'[",;|\t\r\n]|^#')).as_py():
            quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
            text = pc.if_else(special, quoted, text)
    return text.fill_null("")


def is_parquet(path: Path) -> bool:
    """True for Parquet and False for CSV, by the suffix. Any other table cannot be written."""
    suffix = path.suffix.lower()
    if suffix not in (".parquet", ".csv"):
        raise InputError(f"{path}: a table's name must end in .parquet or .csv.")
    return suffix == ".parquet"


def sidecar(path: Path) -> Path:
    """The JSON file that holds a CSV table's attrs."""
    return path.with_name(f"{path.name}.json")
