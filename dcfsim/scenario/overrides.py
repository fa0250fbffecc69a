"""Changing a scenario's keys by dotted name, as `--set mac.cw=31` and sweeps do."""

import tomllib
from collections.abc import Iterable, Mapping
from itertools import chain
from os import PathLike
from typing import Any

from dcfsim.errors import InputError, suggest
from dcfsim.scenario.traffic import TRACE_KEYS

# Each line has the ways to say one thing. Setting a key removes those of the other ways.
_WAYS = (
    (["cw"], ["cw_min", "cw_max"]),
    (["count"], ["schedule"], ["churn"]),
    (["counts"], ["min_count", "max_count"]),
    (["load_mbps"], ["trace", "load_schedule"]),
    (["downlink_mbps"], ["downlink_trace"]),
    (["time_s"], ["time_ms"], ["gap_s"]),
    (["size_bytes"], ["size_bits"]),
    (["rate_mbps"], ["mcs"]),
    (["position_m"], ["placement"]),
    (["radius_m"], ["width_m", "height_m"]),
)
_RIVALS = {key: set(chain(*ways)) - set(way) for ways in _WAYS for way in ways for key in way}
_RIVALS["movement"] = {"redraw_probability", "speed_m_s", "pause_s"}


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """`key=value` pairs. A value is read as TOML, or else as bare text."""
    overrides: dict[str, Any] = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {setting}: write KEY=VALUE, such as mac.cw=31")
        try:
            overrides[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key.strip()] = text.strip()
    return overrides


def override(data: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A changed copy. In a list, a number or a group's name picks one table; no pick means all."""
    changed = dict(data)
    for key, value in overrides.items():
        table, dot, _ = key.partition(".")
        if dot and table in ("stations", "networks") and not changed.get(table):
            changed[table] = [{}]
        changed = _set(changed, key.split("."), value, key)
    return changed


def _set(node: Any, path: list[str], value: Any, key: str) -> Any:
    if not path:
        return value
    if isinstance(node, list | tuple):
        return _set_in_list(list(node), path, value, key)
    if not isinstance(node, Mapping):
        raise InputError(f"{key}: {path[0]!r} is set inside something that is not a table")
    head, *rest = path
    for length in range(2, len(path) + 1):  # a key of [sweep] may be written whole, as in "mac.cw"
        if ".".join(path[:length]) in node:
            head, rest = ".".join(path[:length]), path[length:]
    old = node.get(head, {})
    if rest and head in TRACE_KEYS and isinstance(old, str | PathLike):
        old = {"file": old}
    # In [sweep], keys that are rivals stand side by side, so that the clash is refused by name.
    unchanged = key.startswith("sweep.") or (not rest and old == value)
    rivals = () if unchanged else _RIVALS.get(head, ())
    table = dict(node)
    if head in ("cw_min", "cw_max") and "cw" in table:
        table["cw_min"] = table["cw_max"] = table.pop("cw")
    table = {name: item for name, item in table.items() if name not in rivals}
    table[head] = _set(old, rest, value, key)
    return table


def _set_in_list(items: list[Any], path: list[str], value: Any, key: str) -> list[Any]:
    head, *rest = path
    picks: dict[str, list[int]] = {}  # the parts of a group share its name
    for index, item in enumerate(items):
        if rest and isinstance(item, Mapping) and item.get("name"):
            picks.setdefault(str(item["name"]), []).append(index)
    picks |= {str(index): [index] for index in range(len(items))}
    if head in picks:
        for index in picks[head]:
            items[index] = _set(items[index], rest, value, key)
        return items
    if not items or head.isdecimal() or (rest and head not in ("churn", "schedule", "flows", *TRACE_KEYS)):
        raise InputError(f"{key}: there is no entry {head!r}. {suggest(head, picks)}")
    return [_set(item, path, value, key) for item in items]
