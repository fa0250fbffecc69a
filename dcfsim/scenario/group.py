"""A [[stations]] table: how many stations, where they are, their radios and their traffic."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from dcfsim.core import Category
from dcfsim.scenario.channel import RateControlName, StandardName, WindowTable
from dcfsim.scenario.fields import (
    Count,
    Keyword,
    Name,
    Place,
    Positive,
    Probability,
    Real,
    Seconds,
    Table,
    Whole,
)
from dcfsim.scenario.traffic import SATURATED, CategoryName, Load, Payload, Traffic, check_rising

Speed = Annotated[Real, Field(ge=-1_000, le=1_000)]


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

    def draws(self, rng: np.random.Generator) -> Iterator[int]:
        """The count of each step."""
        choices = self.choices
        count = choices[rng.integers(len(choices))]
        for _ in range(self.hold_steps):
            yield count
        while True:
            if rng.random() < self.probability:
                count = choices[rng.integers(len(choices))]
            yield count

    def check_keys(self) -> None:
        if self.given("counts", "min_count", "max_count") not in (["counts"], ["min_count", "max_count"]):
            raise ValueError("give counts, or min_count and max_count")
        if not self.choices:
            raise ValueError(f"min_count ({self.min_count}) must not be above max_count ({self.max_count})")


class Group(Traffic, WindowTable):
    name: Name | None = None
    network: str | None = None
    count: Count | None = None
    schedule: Annotated[tuple[Change, ...], Field(min_length=1)] | None = None
    churn: Churn | None = None
    positions_m: tuple[Place, ...] | None = None
    velocity_m_s: tuple[Speed, Speed] | None = None  # along x and y
    moves_in: Annotated[Literal["room", "building"], Keyword] | None = None
    hidden_from: tuple[str, ...] = ()
    standard: StandardName | None = None
    width_mhz: Whole | None = None
    streams: Whole | None = None
    rate_mbps: Positive | None = None
    mcs: Whole | None = None
    rate_control: RateControlName | None = None
    access_category: CategoryName = "best_effort"
    payload_bytes: Payload = 1500
    frame_error_rate: Probability = 0.0
    load_mbps: Load = SATURATED
    downlink_mbps: Load = 0.0
    flows: Annotated[tuple[Traffic, ...], Field(min_length=1)] | None = None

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
    def flow_tables(self) -> tuple[Traffic, ...]:
        return self.flows or (self,)

    @property
    def has_tcp(self) -> bool:
        return any((table.transport or self.transport) == "tcp" for table in self.flow_tables)

    def category_of(self, table: Traffic) -> Category:
        return Category[(table.access_category or self.access_category).upper()]

    @model_validator(mode="before")
    @classmethod
    def _not_saturated_beside_another_source(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        changes = table.get("load_schedule")
        scheduled = isinstance(changes, list | tuple) and any(
            isinstance(change, Mapping) and "load_mbps" in change for change in changes
        )
        return {"load_mbps": 0.0, **table} if scheduled or table.get("trace") is not None else table

    def check_keys(self) -> None:
        Traffic.check_keys(self)
        WindowTable.check_keys(self)
        self.allow_one_of("count", "schedule", "churn")
        self.allow_one_of("rate_mbps", "mcs")
        if self.schedule:
            check_rising("schedule", [change.at_s for change in self.schedule])
        if self.positions_m is None:
            self.refuse("velocity_m_s", without="positions_m")
        elif len(self.positions_m) != self.max_count:
            raise ValueError(
                f"positions_m lists {len(self.positions_m)} places for {self.max_count} stations"
            )
