"""Draws given in advance, to replay a timeline from ns-3 or one drawn by hand."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BeforeValidator, Field, ValidationError

from dcfsim.core import Category
from dcfsim.errors import InputError, suggest
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.scenario.fields import Cw, Flag, Table, Whole
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.messages import explain
from dcfsim.scenario.schema import Scenario

T = TypeVar("T")
_PLAIN = ""  # the key of an entry that is a bare list
_Entry = Annotated[
    dict[str, tuple[T, ...]],
    BeforeValidator(lambda entry: entry if isinstance(entry, Mapping) else {_PLAIN: entry}),
]


class _Given(Table):
    backoffs: tuple[_Entry[Cw], ...] = ()
    arrivals_ns: tuple[_Entry[Annotated[Whole, Field(ge=0, lt=2**53)]], ...] = ()
    frame_errors: tuple[_Entry[Flag], ...] = ()


class Script(NamedTuple):
    """Where a list runs out, the seeded stream goes on. But a dict has all of a station's arrivals."""

    backoffs: dict[tuple[int, Category], tuple[int, ...]]  # by node and category
    arrivals_ns: dict[int, tuple[int, ...]]  # by flow; NEVER_NS ends them for good
    frame_errors: dict[int, tuple[bool, ...]]


def read_script(script: Mapping[str, Any] | None, scenario: Scenario) -> Script:
    """An entry is a list for best effort or for the uplink, or a dict by category or by flow."""
    if script is None:
        return Script({}, {}, {})
    try:
        given = _Given.model_validate(script)
    except ValidationError as error:
        raise InputError(f"script: {explain(error, _Given).replace('..', '.').replace('.:', ':')}") from None
    stations, flows = scenario.station_count, scenario.flows
    for key, entries in given:
        most = stations
        if key == "backoffs" and scenario.has_downlink:  # the access points contend too
            most += len(scenario.network_tables)
        if len(entries) > most:
            raise InputError(f"script: {key} has {len(entries)} lists for {most} stations")

    # Under the plain key, a node's first category and a station's first uplink.
    categories: list[dict[str, Category]] = [{_PLAIN: Category.BEST_EFFORT} for _ in given.backoffs]
    numbers: list[dict[str, int]] = [{} for _ in range(stations)]
    for number, (kind, station) in enumerate(zip(flows.kind.tolist(), flows.station.tolist(), strict=True)):
        flow = flows.kinds[kind]
        way = "down" if flow.downlink else "up"
        numbers[station][f"{flow.category.key}_{way}" if scenario.qos else way] = number
        if not flow.downlink and _PLAIN not in numbers[station]:
            numbers[station][_PLAIN] = number
            if station < len(categories):
                categories[station][_PLAIN] = flow.category
    for names in categories:
        names |= {category.key: category for category in Category}

    backoffs = {
        (node, category): counters
        for node, entry in enumerate(given.backoffs)
        for category, counters in _named(f"backoffs.{node}", entry, categories[node]).items()
    }
    arrivals_ns: dict[int, tuple[int, ...]] = {}
    frame_errors: dict[int, tuple[bool, ...]] = {}
    for station, times_ns in enumerate(given.arrivals_ns):
        loaded = {name: n for name, n in numbers[station].items() if _is_drawn(flows.kinds[flows.kind[n]])}
        if times_ns.get(_PLAIN) and _PLAIN not in loaded:
            raise InputError(f"script: arrivals_ns.{station} needs a station with a load_mbps above 0")
        named = _named(f"arrivals_ns.{station}", times_ns, loaded)
        if _PLAIN not in times_ns:
            named = {flow: (*named.get(flow, ()), NEVER_NS) for flow in loaded.values()}
        arrivals_ns |= named
    for station, errors in enumerate(given.frame_errors):
        frame_errors |= _named(f"frame_errors.{station}", errors, numbers[station])
    return Script(backoffs, arrivals_ns, frame_errors)


def _is_drawn(flow: Flow) -> bool:
    return not (flow.saturated or flow.trace or flow.schedule)


def _named(
    key: str, entry: Mapping[str, tuple[Any, ...]], names: Mapping[str, T]
) -> dict[T, tuple[Any, ...]]:
    for name, values in entry.items():
        if name not in names and name != _PLAIN and values:
            raise InputError(
                f"script: {key} has nothing named {name!r}. {suggest(name, filter(None, names))}"
            )
    return {names[name]: values for name, values in entry.items() if values and name in names}
