"""A logged scenario as WMM stations would run it under hostapd, held still at one of its steps."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from dcfsim.core import Category
from dcfsim.errors import InputError
from dcfsim.scenario.channel import AccessTable
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.loading import load
from dcfsim.scenario.saving import to_dict
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.traffic import LOAD_KEYS, Traffic
from dcfsim.world.deployment import deployed
from dcfsim.world.world import World
from dcfsim_trees.export.hostapd import ACCESS_POINT_DEFAULT

WARMUP_S, DURATION_S = 1.0, 2.0
TCP_WARMUP_S, NOISY_DURATION_S = 2.0, 6.0
LONGEST_TRACE_S = 20.0
TXOPS_US = {Category.VOICE: 1504, Category.VIDEO: 3008}  # hostapd's, which are shorter than the standard's
SEGMENT_BYTES = 536, 1448  # TCP's default payload, and that of a full IP packet
_WINDOW_KEYS = ("cw", "cw_min", "cw_max")


def held_at(logged: Scenario, steps: Collection[int]) -> dict[int, Scenario]:
    """For each step, its stations and loads for good. The stations' window is left at the default."""
    logged = deployed(logged)
    if len(logged.network_tables) > 1:
        raise InputError("among several networks, what a window earns depends on the neighbours' windows")
    world, held = World(logged, logged.seed), {}
    varies = any(group.churn or group.schedule for group in logged.stations)
    topology = world.advance()
    for step in range(max(steps, default=0) + 1):
        if step and varies:
            topology = world.advance()
        if step in steps:
            counts = np.bincount(topology.group[topology.present], minlength=len(logged.stations))
            held[step] = _as_wmm(logged, counts.tolist(), step * logged.step_s)
    return held


def _as_wmm(logged: Scenario, counts: list[int], time_s: float) -> Scenario:
    data = _without(to_dict(logged), "sweep", "description", "seed")
    if logged.has_trace:  # it has no steady state to measure, so it is played from its start
        data |= {"warmup_s": logged.warmup_s, "duration_s": min(logged.duration_s, LONGEST_TRACE_S)}
    else:
        data |= _times_s(logged, logged.has_tcp, settles=logged.has_tcp)
    data["mac"] = _without(data["mac"], *_WINDOW_KEYS, "after_collision") | {"qos": True}
    data["agent"] = {key: value for key, value in data["agent"].items() if key in ("reward", "deadline_ms")}
    if "networks" in data:
        data["networks"] = [_without(network, "agent") for network in data["networks"]]
    data["stations"] = [
        _held(group, count, time_s) for group, count in zip(data["stations"], counts, strict=True)
    ]
    return _under_hostapd(data)


def _times_s(scenario: Scenario, has_tcp: bool, settles: bool = False) -> dict[str, float]:
    """The scenario's own warm-up counts if rates must be learned, or if TCP is to settle."""
    warmup_s = TCP_WARMUP_S if has_tcp else WARMUP_S
    if settles or any(scenario.adapts):
        warmup_s = max(warmup_s, scenario.warmup_s)
    is_noisy = has_tcp and scenario.aggregates  # few frames, and timeouts
    return {"warmup_s": warmup_s, "duration_s": NOISY_DURATION_S if is_noisy else DURATION_S}


def _under_hostapd(data: dict[str, Any]) -> Scenario:
    """With hostapd's EDCA parameters, of which a scenario takes only those that some flow uses."""
    edca = {name: _without(table, *AccessTable.model_fields) for name, table in data.get("edca", {}).items()}
    bare = load(data | {"edca": edca, "access_point": {}})
    access_point: dict[str, Any] = {"edca": "own"}
    if bare.has_downlink and "scheduler" in data["access_point"]:
        access_point["scheduler"] = data["access_point"]["scheduler"]
    for kind in bare.flow_kinds:
        if kind.category in TXOPS_US:
            edca[kind.category.key] = edca.get(kind.category.key, {}) | {"txop_us": TXOPS_US[kind.category]}
        elif kind.category is Category.BEST_EFFORT and (kind.downlink or kind.is_tcp):
            access_point["cw_min"], access_point["cw_max"] = ACCESS_POINT_DEFAULT
    return load(data | {"edca": edca, "access_point": access_point})


def _held(group: dict[str, Any], count: int, time_s: float) -> dict[str, Any]:
    # Real stations all take their window from the access point.
    group = _loads_at(_without(group, "churn", "schedule", *_WINDOW_KEYS), time_s) | {"count": count}
    if "positions_m" in group:
        walked_m = time_s * np.array(group.pop("velocity_m_s", (0, 0)))
        group["positions_m"] = [(place + walked_m).tolist() for place in group["positions_m"][:count]]
    if "flows" in group:
        group["flows"] = [_loads_at(flow, time_s) for flow in group["flows"]]
    return group


def _loads_at(traffic: dict[str, Any], time_s: float) -> dict[str, Any]:
    for change in traffic.get("load_schedule", ()):
        if change["at_s"] <= time_s:
            traffic = traffic | _without(change, "at_s")
    return _without(traffic, "load_schedule")


def saturated(scenario: Scenario) -> Scenario:
    """The same stations, with all the best-effort traffic that they can send, and receive if they did."""
    if all(kind.saturated for kind in scenario.flow_kinds) and not scenario.has_downlink:
        return scenario

    def flows(kinds: list[Flow]) -> list[Flow]:
        by_direction = {False: kinds[0]._replace(downlink=False)} | {kind.downlink: kind for kind in kinds}
        return [kind._replace(transport="udp") if kind.is_tcp else kind for kind in by_direction.values()]

    return _with_best_effort(scenario, flows, has_tcp=False)


def on_tcp(scenario: Scenario, downlink: bool) -> Scenario:
    """The same stations, with one young bulk connection each in place of their best-effort traffic."""

    def flows(kinds: list[Flow]) -> list[Flow]:
        kind = min(kinds, key=lambda kind: (not kind.is_tcp, kind.downlink != downlink))
        size_bytes = kind.payload_bytes if kind.is_tcp else int(np.clip(kind.payload_bytes, *SEGMENT_BYTES))
        return [kind._replace(transport="tcp", downlink=downlink, payload_bytes=size_bytes)]

    return _with_best_effort(scenario, flows, has_tcp=True)


def _with_best_effort(
    scenario: Scenario, flows: Callable[[list[Flow]], list[Flow]], has_tcp: bool
) -> Scenario:
    """`flows` turns a group's best-effort flows into those that it is to saturate."""
    data: dict[str, Any] = to_dict(scenario) | {"agent": {}} | _times_s(scenario, has_tcp)
    data["stations"] = groups = list(data["stations"])
    for number, group in enumerate(groups):
        own = [kind for kind in scenario.flow_kinds if kind.group == number]
        if best_effort := [kind for kind in own if kind.category is Category.BEST_EFFORT]:
            own = [kind for kind in own if kind not in best_effort] + flows(best_effort)
        if own:
            groups[number] = _without(group, *Traffic.model_fields) | {"flows": list(map(_as_table, own))}
    return _under_hostapd(data)


def _as_table(kind: Flow) -> dict[str, Any]:
    keys = ["payload_bytes", "frame_error_rate", "queue_packets", "transport"]
    if kind.is_tcp:
        keys += ["rtt_ms", "tcp_buffer_bytes"]
    mbps = "saturated" if kind.saturated or kind.category is Category.BEST_EFFORT else kind.load_mbps
    loads = dict.fromkeys(LOAD_KEYS, 0) | {LOAD_KEYS[kind.downlink]: mbps}
    return {"access_category": kind.category.key, **loads} | {key: getattr(kind, key) for key in keys}


def _without(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}
