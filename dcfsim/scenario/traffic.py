"""The keys that say what a station sends and receives: in [[stations]], or in its [[stations.flows]]."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from os import PathLike, fspath
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_serializer,
    model_validator,
)

from dcfsim.scenario.fields import Keyword, Name, Probability, Real, Seconds, Span, Table, Whole
from dcfsim.scenario.limits import MAX_QUEUE_PACKETS, MAX_TCP_BUFFER_BYTES, MAX_TIME_S

SATURATED = float("inf")  # a load; files spell it "saturated"
LOAD_KEYS = ("load_mbps", "downlink_mbps")  # by direction
TRACE_KEYS = ("trace", "downlink_trace")
TIME_KEYS = ("time_s", "time_ms", "gap_s")
SIZE_KEYS = ("size_bytes", "size_bits")
_CATEGORY_CODES = {"bk": "background", "be": "best_effort", "vi": "video", "vo": "voice"}


def _load(value: Any, check_number: ValidatorFunctionWrapHandler) -> Any:
    if not isinstance(value, str):
        return check_number(value)
    if value.strip().lower() != "saturated":
        raise ValueError(f'must be a number of Mb/s, or "saturated", not {value!r:.60}')
    return SATURATED


def _spell(load_mbps: float) -> float | str:
    return "saturated" if load_mbps == SATURATED else load_mbps


def _category(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    name = value.strip().lower().replace("-", "_").replace(" ", "_").removeprefix("ac_")
    return _CATEGORY_CODES.get(name, name)


def _column(value: Any) -> Any:
    if isinstance(value, str) or (type(value) is int and value >= 1):
        return value
    raise ValueError(f"must be a column's name, or its number from 1, not {value!r:.60}")


Mbps = Annotated[Real, Field(ge=0)]
Load = Annotated[Mbps, WrapValidator(_load), PlainSerializer(_spell)]
CategoryName = Annotated[Literal["background", "best_effort", "video", "voice"], BeforeValidator(_category)]
Arrivals = Annotated[Literal["poisson", "constant", "on-off", "saturated"], Keyword]
Payload = Annotated[Whole, Field(ge=1)]
FileName = Annotated[str, BeforeValidator(lambda name: fspath(name) if isinstance(name, PathLike) else name)]
ColumnName = Annotated[str | int, BeforeValidator(_column)]


def check_rising(key: str, times_s: Sequence[float]) -> None:
    if times_s[0] != 0 or any(earlier >= later for earlier, later in pairwise(times_s)):
        raise ValueError(f"{key} must begin with at_s = 0, and at_s must rise")


class LoadChange(Table):
    at_s: Seconds  # from the end of the warm-up
    load_mbps: Mbps | None = None
    downlink_mbps: Mbps | None = None


class TraceTable(Table):
    """A [stations.trace] table. A file's name alone stands for one with just `file`."""

    file: FileName
    time_s: ColumnName | None = None
    time_ms: ColumnName | None = None
    gap_s: ColumnName | None = None
    size_bytes: ColumnName | None = None
    size_bits: ColumnName | None = None
    address: Name | None = None  # the station's

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, table: Any) -> Any:
        if isinstance(table, str | PathLike):
            return {"file": table}
        if not isinstance(table, Mapping | cls):
            raise ValueError(f"must be a file's name in quotes, or a table, not {table!r:.60}")
        return table

    @model_serializer(mode="wrap")
    def _to_name(self, as_table: SerializerFunctionWrapHandler) -> Any:
        return as_table(self) if self.given(*TIME_KEYS, *SIZE_KEYS, "address") else self.file

    def check_keys(self) -> None:
        self.allow_one_of(*TIME_KEYS)
        self.allow_one_of(*SIZE_KEYS)


class Traffic(Table):
    """As a [[stations.flows]] table, in which whatever is left out is the group's."""

    access_category: CategoryName | None = None
    payload_bytes: Payload | None = None
    frame_error_rate: Probability | None = None
    load_mbps: Load | None = None
    downlink_mbps: Load | None = None
    load_schedule: Annotated[tuple[LoadChange, ...], Field(min_length=1)] | None = None
    trace: TraceTable | None = None
    downlink_trace: TraceTable | None = None
    traffic: Arrivals | None = None
    on_s: Span | None = None
    off_s: Span | None = None
    queue_packets: Annotated[Whole, Field(ge=1, le=MAX_QUEUE_PACKETS)] | None = None
    deadline_ms: Annotated[Real, Field(gt=0, le=1000 * MAX_TIME_S)] | None = None
    transport: Annotated[Literal["none", "udp", "tcp"], Keyword] | None = None
    rtt_ms: Annotated[Real, Field(ge=0, le=10_000)] | None = None  # of the wire behind the access point
    tcp_buffer_bytes: Annotated[Whole, Field(ge=1, le=MAX_TCP_BUFFER_BYTES)] | None = None

    def schedule_of(self, downlink: bool) -> tuple[tuple[float, float], ...]:
        """Each (at_s, Mb/s) that `load_schedule` gives for one direction."""
        loads = ((change.at_s, getattr(change, LOAD_KEYS[downlink])) for change in self.load_schedule or ())
        return tuple((at_s, mbps) for at_s, mbps in loads if mbps is not None)

    def sets(self, downlink: bool) -> bool:
        """Whether it says what is offered in this direction."""
        return bool(self.given(LOAD_KEYS[downlink], TRACE_KEYS[downlink]) or self.schedule_of(downlink))

    def check_keys(self) -> None:
        if self.load_schedule:
            check_rising("load_schedule", [change.at_s for change in self.load_schedule])
            if not all(change.given(*LOAD_KEYS) for change in self.load_schedule):
                raise ValueError("each entry of load_schedule needs load_mbps or downlink_mbps")
        for downlink, load_key in enumerate(LOAD_KEYS):
            sources = self.given(TRACE_KEYS[downlink])
            if getattr(self, load_key):
                sources.append(load_key)
            if schedule := self.schedule_of(bool(downlink)):
                sources.append(f"a load_schedule of {load_key}")
                if schedule[0][0]:
                    raise ValueError(f"load_schedule must give {load_key} in its first entry too")
            if len(sources) > 1:
                raise ValueError(f"give only one of {' and '.join(sources)}")
