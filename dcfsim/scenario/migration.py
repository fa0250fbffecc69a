"""Scenarios of earlier formats, rewritten so that they mean what they meant."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dcfsim.errors import InputError
from dcfsim.phy.pathloss import LOG_DISTANCE, TMB
from dcfsim.phy.standards import canonical_standard

FORMAT = 3
# The defaults that format 3 changed, as they were. A key of a table goes into a dict under the table's name.
FORMAT_2_DEFAULTS: dict[str, Any] = {
    "warmup_s": 0.1,
    "mac": {"rate_control": "sensitivity", "block_ack_request": False, "lifetime_ms": 0, "nav": "txop"},
    "access_point": {"edca": "stations"},
}


def migrate(data: Mapping[str, Any]) -> dict[str, Any]:
    """A scenario that names no format is of today's.

    An older one comes out as format 2 and stays so, since that also spares it the checks of `effects`.
    """
    stored = data.get("format", FORMAT)
    if stored not in (1, 2, FORMAT):
        raise InputError(f"format: this version of dcfsim reads formats 1 to {FORMAT}, not {stored!r:.60}")
    if stored == FORMAT:
        return dict(data)
    return with_defaults(_from_format_1(data) if stored == 1 else _from_format_2(data), FORMAT_2_DEFAULTS)


def with_defaults(table: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A copy that has the defaults of whatever it leaves out, in its inner tables too."""
    filled = dict(table)
    for key, default in defaults.items():
        given = table.get(key)
        if given is None:
            filled[key] = default
        elif isinstance(given, Mapping) and isinstance(default, Mapping):
            filled[key] = with_defaults(given, default)
    return filled


def _from_format_2(data: Mapping[str, Any]) -> dict[str, Any]:
    """At 40 MHz, it took channels 1 to 3 for the lower half of the 2.4 GHz band, 11 to 13 for the upper."""
    migrated, phy = dict(data), data.get("phy")
    if isinstance(phy, Mapping) and phy.get("width_mhz") == 40:
        with suppress(AttributeError, TypeError, KeyError):  # the schema names the fault
            migrated["networks"] = [
                each | {"channel": _primary(each.get("channel"))} for each in data["networks"]
            ]
        with suppress(TypeError, KeyError):
            migrated["agent"] = data["agent"] | {"channels": list(map(_primary, data["agent"]["channels"]))}
    return migrated


def _primary(channel: Any) -> Any:
    return 1 if channel in (2, 3) else 13 if channel in (11, 12) else channel


def _from_format_1(data: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 had plain DCF, the textbook channel, and the path loss of 5 GHz in every band."""
    radio: dict[str, Any] = {"hidden_by_position": False}
    with suppress(AttributeError, TypeError):  # the schema names the fault
        placed = "area" in data or any("positions_m" in group for group in data.get("stations", ()))
        if placed and canonical_standard(data.get("phy", {}).get("standard", "a")) in ("802.11b", "802.11g"):
            is_tmb = data.get("radio", {}).get("path_loss", "tmb").strip().lower() == "tmb"
            radio["reference_loss_db"] = (TMB if is_tmb else LOG_DISTANCE).at_1m_db
    return with_defaults(data, {"mac": {"qos": False}, "radio": radio}) | {"format": 2}
