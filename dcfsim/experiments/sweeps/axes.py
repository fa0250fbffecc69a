"""One key of a [sweep] table and the values it takes: a list, a range or a logarithmic range."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, Self, get_args

import numpy as np
from pydantic import Field, ValidationError, model_validator

from dcfsim.core import Floats
from dcfsim.errors import InputError
from dcfsim.scenario.fields import Flag, Positive, Real, Table, Whole
from dcfsim.scenario.messages import explain

MAX_VALUES = 1_000_000
Bound = Annotated[Real, Field(ge=-1e15, le=1e15)]


class SweepRange(Table):
    min: Bound
    max: Bound
    log: Flag = False
    step: Positive | None = None
    points: Annotated[Whole, Field(ge=2, le=MAX_VALUES)] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.allow_one_of("step", "points")
        if self.min > self.max:
            raise ValueError(f"min ({self.min:g}) must not be above max ({self.max:g})")
        if self.log and (self.min <= 0 or self.step):
            raise ValueError("log = true needs a min above 0, and takes points rather than step")
        if self.step and (self.max - self.min) / self.step >= MAX_VALUES:
            raise ValueError(f"step makes more values than the limit of {MAX_VALUES:,}")
        return self

    def between(self, fractions: Floats, top: float) -> Floats:
        if self.log:
            return np.asarray(self.min * (top / self.min) ** fractions)
        return self.min + (top - self.min) * fractions


@dataclass(frozen=True)
class Axis:
    key: str
    listed: tuple[Any, ...] | None  # None: any number in the span
    span: SweepRange | None = None

    @property
    def whole(self) -> bool:
        """The schema decides, not the spelling: 1 and 1.0 are the same load."""
        return self.key.rpartition(".")[2] in _whole_keys()

    def as_toml(self) -> Any:
        return self.span.model_dump(exclude_defaults=True) if self.span else list(self.listed or ())

    def column(self, values: list[Any]) -> Any:
        """These values of the axis, in a type that would hold any others of it."""
        if self._type is not str:
            return np.array([math.inf if v == "saturated" else v for v in values], self._type)
        return [value if isinstance(value, str) else json.dumps(value) for value in values]

    @cached_property
    def _type(self) -> type:
        kinds = {type(value) for value in self.listed or [0] if value != "saturated"}
        if kinds <= {int, float}:
            return np.int64 if self.whole else np.float64
        return bool if kinds == {bool} else str

    def draw(self, uniform: Floats) -> list[Any]:
        """One value for each number in [0, 1)."""
        if self.listed is not None:
            return [self.listed[index] for index in (uniform * len(self.listed)).astype(int).tolist()]
        assert self.span is not None
        low, high = self.span.min, self.span.max
        if self.whole:
            return list(self.span.between(uniform, high + 1).clip(low, high).astype(int).tolist())
        # Six digits can be typed again, and hide the last-bit differences between machines.
        return [min(max(float(f"{x:.6g}"), low), high) for x in self.span.between(uniform, high).tolist()]

    def grid_values(self) -> tuple[Any, ...] | range:
        """The values of a full grid."""
        if self.listed is not None:
            return self.listed
        assert self.span is not None
        if self.whole and not self.span.log:
            return range(int(self.span.min), int(self.span.max) + 1)
        raise InputError(f"sweep.{self.key}: give points for a grid, or a number of rows to sample")


def axes_of(table: Mapping[str, Any], prefix: str = "") -> Iterator[Axis]:
    """TOML reads `mac.cw = ...` as nested tables and `"mac.cw" = ...` as one key: both are the same axis."""
    for name, value in table.items():
        key = f"{prefix}{name}"
        if isinstance(value, np.ndarray):
            value = value.tolist()
        if isinstance(value, list | tuple | range):
            if not 1 <= len(value[: MAX_VALUES + 1]) <= MAX_VALUES:
                raise InputError(f"sweep.{key}: list from 1 to {MAX_VALUES:,} values")
            yield Axis(key, tuple(item.item() if isinstance(item, np.generic) else item for item in value))
        elif not isinstance(value, Mapping) or not value:
            raise InputError(
                f"sweep.{key}: give a list such as [15, 63] or a range such as {{ min = 1, max = 50 }}, "
                f"not {value!r:.40}. Only rows and replications are single numbers."
            )
        elif value.keys().isdisjoint(SweepRange.model_fields):
            yield from axes_of(value, f"{key}.")
        else:
            yield _range_axis(key, value)


def _range_axis(key: str, table: Mapping[str, Any]) -> Axis:
    try:
        span = SweepRange.model_validate(table)
    except ValidationError as error:
        raise InputError(f"sweep.{key}: {explain(error, SweepRange)}") from None
    unlisted = Axis(key, None, span)
    if unlisted.whole and any(number % 1 for number in (span.min, span.max, span.step or 1)):
        raise InputError(f"sweep.{key}: min, max and step must be whole numbers")
    if span.step:
        values = span.min + span.step * np.arange(math.floor((span.max - span.min) / span.step + 1e-9) + 1)
    elif span.points:
        values = span.between(np.linspace(0, 1, span.points), span.max)
    else:
        return unlisted
    rounded = (round(x) if unlisted.whole else float(f"{x:.12g}") for x in values.tolist())
    return Axis(key, tuple(dict.fromkeys(rounded)), span)


@cache
def _whole_keys() -> frozenset[str]:
    def is_whole(annotation: Any) -> bool:
        return annotation is int or any(map(is_whole, get_args(annotation)))

    def keys(table: type[Table]) -> set[str]:
        own = {name for name, field in table.model_fields.items() if is_whole(field.annotation)}
        return own.union(*map(keys, table.__subclasses__()))

    return frozenset(keys(Table))
