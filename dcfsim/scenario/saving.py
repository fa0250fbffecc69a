"""A scenario as a dict to change, and as a file to keep."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

import tomli_w

from dcfsim.core import Category
from dcfsim.errors import InputError
from dcfsim.phy.pathloss import LOG_DISTANCE
from dcfsim.scenario.capabilities import DEFAULT_AGGREGATION
from dcfsim.scenario.flows import RTT_MS, TCP_BUFFER_BYTES
from dcfsim.scenario.schema import QOS_STANDARDS, Scenario

SAVED = "saved"  # the table in which a file lists the keys that were filled in
_HELD = (
    *("warmup_s", "phy.slot_us", "mac.nav", "access_point.edca", "access_point.scheduler"),
    *("radio.tx_power_dbm", "radio.reference_loss_db", "networks"),
)


def to_dict(scenario: Scenario) -> dict[str, Any]:
    """The keys that were given. Defaults are left out, so that they follow a change of other keys."""
    always: dict[str, Any] = {"mac": {}, "access_point": {}, "stations": (), "agent": {}}
    return always | scenario.model_dump(exclude_unset=True, exclude_none=True)


def to_saved(scenario: Scenario) -> dict[str, Any]:
    """With every default, so that it means the same if a default ever changes."""
    data, given, filled = scenario.model_dump(exclude_none=True), to_dict(scenario), []
    if scenario.sweep and "warmup_s" not in given:  # each row has its own
        del data["warmup_s"]
    for key, value in _following_defaults(scenario):
        table, name = _place(data, key)
        if value is not None:
            table.setdefault(name, value)
        if name in table and name not in _place(given, key)[0]:
            filled.append(key)
    # A table that was filled in whole stands for its keys.
    keys = set(filled)
    filled = [key for key in filled if key.rpartition(".")[0] not in keys]
    in_order = {name: data[name] for name in Scenario.model_fields if name in data}
    return in_order | {SAVED: {"filled_in": filled}}


def to_toml(scenario: Scenario) -> str:
    return tomli_w.dumps(to_saved(scenario))


def split_saved(data: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A saved scenario as it is written, and without the keys that were filled in."""
    written = {name: value for name, value in data.items() if name != SAVED}
    keys = data[SAVED].get("filled_in") if isinstance(data[SAVED], Mapping) else None
    if not isinstance(keys, list) or len(data[SAVED]) > 1:
        raise InputError(f"{SAVED}: holds only the list filled_in. Put other keys under their own table")
    bare = deepcopy(written)
    for key in keys:
        table, name = _place(bare, str(key))
        table.pop(name, None)
    return written, bare


def _following_defaults(scenario: Scenario) -> Iterator[tuple[str, Any]]:
    """By dotted key, the defaults that depend on other keys. What a standard itself fixes is not one.

    None stands for the value that the scenario holds already, if any. A key that only repeats another is left
    out, as a category's limit repeats that of [mac], so that an edit of the other still reaches it.
    """
    for key in (*_HELD, *(f"networks.{number}.channel" for number in range(len(scenario.networks or ())))):
        yield key, None
    link, kinds = scenario.phy.link, scenario.flow_kinds
    if link.standard.max_streams > 1:
        for key in ("width_mhz", "guard_ns", "streams"):
            yield f"phy.{key}", getattr(link, key)
    yield "mac.qos", scenario.qos
    yield "mac.rate_control", scenario.rate_control
    yield "mac.lifetime_ms", scenario.lifetime_ms
    if scenario.qos:
        if scenario.phy.standard in QOS_STANDARDS:
            for key in ("max_ampdu_bytes", "block_ack_window"):
                yield f"mac.{key}", DEFAULT_AGGREGATION[key]
        yield "edca", {}
        downlinks = {kind.category for kind in kinds if kind.downlink or kind.is_tcp}
        for category in Category:
            window, aifsn, txop_us = scenario.edca_of(category)
            table = f"edca.{category.key}"
            yield table, {}
            given = getattr(scenario.edca, category.key, None)
            if category is not Category.BEST_EFFORT and not (given and given.given("cw")):
                yield f"{table}.cw_min", window.cw_min
                yield f"{table}.cw_max", window.cw_max
            yield f"{table}.aifsn", aifsn
            yield f"{table}.txop_us", txop_us
            yield f"{table}.max_ampdu_bytes", None
            own_aifsn = scenario.edca_of(category, downlink=True).aifsn
            if own_aifsn != aifsn and category in downlinks:
                yield f"access_point.{category.key}", {}
                yield f"access_point.{category.key}.aifsn", own_aifsn
    yield "radio.path_loss", scenario.path_loss
    if scenario.path_loss == "log-distance":
        yield "radio.exponent", LOG_DISTANCE.exponent
    poisson = {kind.group for kind in kinds if kind.arrivals == "poisson"}
    tcp = {kind.group for kind in kinds if kind.is_tcp}
    for number in range(len(scenario.stations)):
        if number in tcp:
            yield f"stations.{number}.rtt_ms", RTT_MS
            yield f"stations.{number}.tcp_buffer_bytes", TCP_BUFFER_BYTES
        yield f"stations.{number}.queue_packets", scenario.default_queue_packets
        if number in poisson:
            yield f"stations.{number}.traffic", "poisson"


def _place(data: Any, key: str) -> tuple[dict[str, Any], str]:
    """The table that holds a dotted key, and the key's name in it. An empty table if it is gone."""
    *parents, name = key.split(".")
    for part in parents:
        if isinstance(data, list | tuple) and part.isdecimal() and int(part) < len(data):
            data = data[int(part)]
        elif isinstance(data, dict):
            data = data.get(part)
    return (data if isinstance(data, dict) else {}), name
