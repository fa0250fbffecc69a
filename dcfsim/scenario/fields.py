"""The kinds of value that a scenario holds, and the base of its tables."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from dcfsim.scenario.limits import MAX_CW, MAX_DISTANCE_M, MAX_STATIONS, MAX_TIME_S


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="after")
    def _checked(self) -> Self:
        self.check_keys()
        return self

    def check_keys(self) -> None:
        """Raises ValueError for keys that do not go together. Each is right by itself."""

    def given(self, *keys: str) -> list[str]:
        return [key for key in keys if getattr(self, key) is not None]

    def allow_one_of(self, *keys: str) -> None:
        if len(given := self.given(*keys)) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")

    def refuse(self, *keys: str, without: str) -> None:
        """A key that would have no effect is an error."""
        if given := self.given(*keys):
            raise ValueError(f"{given[0]} has no effect without {without}")


def _number(value: Any) -> Any:
    # pydantic alone would take true for 1 and "63" for 63.
    if isinstance(value, str | bytes | bool | np.bool_):
        raise ValueError(f"must be a number, without quotes, not {value!r}")
    return value


def _flag(value: Any) -> Any:
    if value not in (True, False):
        raise ValueError(f"must be true or false, without quotes, not {value!r}")
    return bool(value)


def _keyword(value: Any) -> Any:
    return value.strip().lower().replace("_", "-").replace(" ", "-") if isinstance(value, str) else value


def _place(place: tuple[float, ...]) -> tuple[float, ...]:
    if len(place) not in (2, 3):
        raise ValueError(f"must be a list of 2 or 3, [x, y] or [x, y, z], not {list(place)!r:.60}")
    return place


Keyword = BeforeValidator(_keyword)
Flag = Annotated[bool, BeforeValidator(_flag)]
Whole = Annotated[int, BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number)]
Positive = Annotated[Real, Field(gt=0)]
Probability = Annotated[Real, Field(ge=0, le=1)]
Cw = Annotated[Whole, Field(ge=0, le=MAX_CW)]
Count = Annotated[Whole, Field(ge=0, le=MAX_STATIONS)]
Seconds = Annotated[Real, Field(ge=0, le=MAX_TIME_S)]
Span = Annotated[Real, Field(ge=1e-6, le=MAX_TIME_S)]
Length = Annotated[Real, Field(gt=0, le=MAX_DISTANCE_M)]
Coordinate = Annotated[Real, Field(ge=-MAX_DISTANCE_M, le=MAX_DISTANCE_M)]
Place = Annotated[tuple[Coordinate, ...], AfterValidator(_place)]
ObssPdLevel = Annotated[Real, Field(ge=-82, le=-62)]  # the lowest is no reuse
Decibels = Annotated[Real, Field(ge=-200, le=200)]
Name = Annotated[str, Field(min_length=1, max_length=200)]


def to_ns(seconds: float) -> int:
    return round(seconds * 1e9)
