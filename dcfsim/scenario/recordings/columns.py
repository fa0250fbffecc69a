"""The columns of a trace's table, found by a key or by their names, with their units."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dcfsim.core import Bools, Floats
from dcfsim.errors import InputError
from dcfsim.scenario.traffic import TraceTable
from dcfsim.tables import TableFile, is_number, place_name

NS_PER_UNIT = {"s": 1e9, "sec": 1e9, "seconds": 1e9, "ms": 1e6, "msec": 1e6, "us": 1e3, "μs": 1e3, "ns": 1.0}
BITS_PER_UNIT = {"bytes": 8.0, "byte": 8.0, "b": 8.0, "bits": 1.0, "bit": 1.0}
_SCALES = NS_PER_UNIT | BITS_PER_UNIT


@dataclass
class TraceColumn:
    table: TableFile
    place: int
    name: str
    stem: str  # of its name: `Time [ms]` has the stem "time"
    unit: str  # from its name, a row of units or its key; or empty
    key: str = ""  # that named it

    @property
    def scale(self) -> float | None:
        """The nanoseconds or bits in its unit."""
        return _SCALES.get(self.unit)

    @cached_property
    def values(self) -> "pd.Series[float]":
        return pd.Series(self.table.values[self.place].to_pandas())

    @cached_property
    def text(self) -> "pd.Series[str]":
        return self.table.text(self.place)

    def numbers(self, wanted: str) -> Floats:
        """NaN for an empty cell. `wanted` says what a cell must be."""
        if self.values.dtype.kind in "iuf":
            return np.asarray(self.values, float)
        self.require(((self.text == "") | self.text.map(is_number)).to_numpy(bool), wanted)
        if self.table.verbatim is None:  # Parquet, with numbers as text
            return np.asarray(pd.to_numeric(self.text, errors="coerce"), float)
        doubtful = next(iter(self.text[self.text.str.contains("[.,]")]), "")
        raise InputError(
            f"has {doubtful!r:.60} as {self.name}, and does not show whether its decimal mark is the comma "
            "or the point; save it with commas between cells, and without thousands separators"
        )

    def require(self, is_right: Bools, wanted: str) -> None:
        if not is_right.all():
            row = int(is_right.argmin())
            cell = repr(self.text.iloc[row]) if self.text.iloc[row] else "nothing"
            raise InputError(f"has {cell:.60} as {self.name} of packet {row + 1}, which must be {wanted}")


def columns_of(table: TableFile) -> list[TraceColumn]:
    columns = []
    for place, name in enumerate(table.names):
        stem, _, unit = _spelling(name).rpartition("_")
        if not stem or unit not in _SCALES:
            stem, unit = _spelling(name), _spelling(table.units[place]) if table.units else ""
        columns.append(TraceColumn(table, place, name, stem, unit))
    return columns


def choose(
    columns: list[TraceColumn], table: TraceTable, keys: Sequence[str], stems: Sequence[str], usual_place: int
) -> TraceColumn:
    """The column that one of `keys` names, or else the one with the first of `stems`.

    A table of two columns without a header has it at `usual_place`.
    """
    for key in table.given(*keys):
        return _named(columns, key, getattr(table, key))
    if [column.name for column in columns] == [place_name(0), place_name(1)]:
        return columns[usual_place]
    advice = f"name its column with {' or '.join(keys)}"
    candidates = with_stems(columns, stems)
    if not candidates:
        raise InputError(f"has no column {keys[0]}; {advice}. Its columns are: {_listed(columns)}")
    column, *rivals = [each for each in candidates if each.unit] or candidates
    if rivals and rivals[0].stem == column.stem:
        raise InputError(f"has both {column.name} and {rivals[0].name}; {advice}, by its number")
    if column.unit and not column.scale:
        raise InputError(f"has {column.name} in {column.unit!r}, an unknown unit; convert it, or {advice}")
    return column


def with_stems(columns: list[TraceColumn], stems: Collection[str]) -> list[TraceColumn]:
    """In the order of `stems`."""
    return [column for stem in stems for column in columns if column.stem == stem]


def _named(columns: list[TraceColumn], key: str, given: str | int) -> TraceColumn:
    if isinstance(given, int):
        found = columns[given - 1 : given]
    else:
        found = [column for column in columns if _spelling(column.name) == _spelling(given)]
    if not found:
        raise InputError(f"has no column {given!r} for {key}. Its columns are: {_listed(columns)}")
    if len(found) > 1:
        raise InputError(f"has {len(found)} columns named {given!r}; give {key} the number of one")
    column = replace(found[0], unit=key.rpartition("_")[2], key=key)
    if found[0].scale not in (None, column.scale):
        raise InputError(f"says that {column.name} is in {found[0].unit}, but {key} names it")
    return column


def _spelling(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def _listed(columns: list[TraceColumn]) -> str:
    return f"{', '.join(column.name for column in columns):.300}"
