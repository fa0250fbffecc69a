"""A [[stations]] table: how many stations, their frames and their traffic."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from dcfsim.scenario.fields import (
    Coordinate,
    Count,
    Keyword,
    Positive,
    Probability,
    Real,
    Seconds,
    Span,
    Table,
    Whole,
)
from dcfsim.scenario.limits import MAX_QUEUE_PACKETS

SATURATED = float("inf")  # a load; files spell it "saturated"


def _load(value: Any, check_number: ValidatorFunctionWrapHandler) -> Any:
    if not isinstance(value, str):
        return check_number(value)
    if value.strip().lower() != "saturated":
        raise ValueError(f'must be a number of Mb/s, or "saturated", not {value!r:.60}')
    return SATURATED


def _spell(load_mbps: float) -> float | str:
    return "saturated" if load_mbps == SATURATED else load_mbps


Load = Annotated[Real, Field(ge=0), WrapValidator(_load), PlainSerializer(_spell)]


class Change(Table):
    at_s: Seconds  # from the end of the warm-up
    count: Count


class Churn(Table):
    """A count that is drawn uniformly, and drawn again from time to time."""

    counts: Annotated[tuple[Count, ...], Field(min_length=1)] | None = None
    min_count: Count | None = None
    max_count: Count | None = None
    probability: Probability = 0.1  # of a new draw before a step
    hold_steps: Annotated[Whole, Field(ge=1)] = 1  # this many steps keep the first draw

    @property
    def choices(self) -> tuple[int, ...]:
        return self.counts or tuple(range(self.min_count or 0, (self.max_count or 0) + 1))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.given("counts", "min_count", "max_count") not in (["counts"], ["min_count", "max_count"]):
            raise ValueError("give counts, or min_count and max_count")
        if not self.choices:
            raise ValueError(f"min_count ({self.min_count}) must not be above max_count ({self.max_count})")
        return self


class Group(Table):
    name: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    count: Count | None = None
    schedule: Annotated[tuple[Change, ...], Field(min_length=1)] | None = None
    churn: Churn | None = None
    positions_m: tuple[tuple[Coordinate, Coordinate], ...] | None = None
    hidden_from: tuple[str, ...] = ()
    rate_mbps: Positive | None = None
    mcs: Whole | None = None
    payload_bytes: Annotated[Whole, Field(ge=1)] = 1500
    frame_error_rate: Probability = 0.0
    load_mbps: Load = SATURATED
    downlink_mbps: Load = 0.0
    traffic: Annotated[Literal["poisson", "constant", "on-off", "saturated"], Keyword] | None = None
    on_s: Span | None = None
    off_s: Span | None = None
    queue_packets: Annotated[Whole, Field(ge=1, le=MAX_QUEUE_PACKETS)] = 100

    @property
    def max_count(self) -> int:
        """The most stations ever present: the count itself, unless a schedule or churn moves it."""
        if self.schedule:
            return max(change.count for change in self.schedule)
        if self.churn:
            return max(self.churn.choices)
        if self.count is not None:
            return self.count
        return 1 if self.positions_m is None else len(self.positions_m)

    @property
    def on_share(self) -> float:
        """The share of time in which packets come. A load is the mean over on and off periods."""
        return self.on_s / (self.on_s + self.off_s) if self.on_s and self.off_s else 1.0

    def packets_per_s(self, load_mbps: float) -> float:
        return load_mbps * 1e6 / (8 * self.payload_bytes)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.allow_one_of("count", "schedule", "churn")
        self.allow_one_of("rate_mbps", "mcs")
        if self.schedule and (
            self.schedule[0].at_s != 0 or any(a.at_s >= b.at_s for a, b in pairwise(self.schedule))
        ):
            raise ValueError("schedule must begin with at_s = 0, and at_s must rise")
        if self.positions_m is not None and len(self.positions_m) != self.max_count:
            raise ValueError(
                f"positions_m lists {len(self.positions_m)} places for {self.max_count} stations"
            )
        self._check_traffic()
        return self

    def _check_traffic(self) -> None:
        if self.traffic == "saturated":
            if self.load_mbps != SATURATED or 0 < self.downlink_mbps < SATURATED:
                raise ValueError('traffic = "saturated" takes no load_mbps or downlink_mbps in Mb/s')
        elif self.load_mbps == SATURATED and self.downlink_mbps in (0, SATURATED):
            self.refuse("traffic", without="load_mbps")
        if self.traffic != "on-off":
            self.refuse("on_s", "off_s", without='traffic = "on-off"')
        elif self.on_s is None or self.off_s is None:
            raise ValueError('traffic = "on-off" needs on_s and off_s, the mean lengths of its periods')
