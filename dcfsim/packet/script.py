"""Draws given in advance, to replay a timeline from ns-3 or one drawn by hand."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, ValidationError

from dcfsim.errors import InputError
from dcfsim.scenario.fields import Cw, Flag, Table, Whole
from dcfsim.scenario.group import SATURATED
from dcfsim.scenario.messages import explain
from dcfsim.scenario.schema import Scenario


class Script(Table):
    """One list per station. Where a list runs out, the seeded stream goes on."""

    backoffs: tuple[tuple[Cw, ...], ...] = ()  # one more list is the access point's
    arrivals_ns: tuple[tuple[Annotated[Whole, Field(ge=0, lt=2**53)], ...], ...] = ()
    frame_errors: tuple[tuple[Flag, ...], ...] = ()


def check_script(script: Mapping[str, Any], scenario: Scenario) -> Script:
    try:
        checked = Script.model_validate(script)
    except ValidationError as error:
        raise InputError(f"script: {explain(error, Script)}") from None
    for key, lists in checked:
        most = scenario.station_count + (key == "backoffs" and scenario.has_downlink)
        if len(lists) > most:
            raise InputError(f"script: {key} has {len(lists)} lists for {most} stations")
    groups = [group for group in scenario.stations for _ in range(group.max_count)]
    for station, times_ns in enumerate(checked.arrivals_ns):
        if times_ns and groups[station].load_mbps in (0, SATURATED):
            raise InputError(f"script: arrivals_ns.{station} needs a station with a load_mbps above 0")
    return checked
