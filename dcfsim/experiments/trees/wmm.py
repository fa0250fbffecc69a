"""A logged scenario as WMM stations would run it under hostapd, held still at one of its steps."""

from collections.abc import Collection
from typing import Any

import numpy as np

from dcfsim.core import Category
from dcfsim.errors import InputError
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.loading import load
from dcfsim.scenario.saving import to_dict
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.traffic import LOAD_KEYS, Traffic
from dcfsim.world.deployment import deployed
from dcfsim.world.world import World
from dcfsim_trees.export.hostapd import ACCESS_POINT_DEFAULT

WARMUP_S, DURATION_S = 1.0, 2.0
LONGEST_TRACE_S = 20.0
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
    data = _without(to_dict(logged), "edca", "sweep", "description", "seed")
    warmup_s = max(WARMUP_S, logged.warmup_s) if any(logged.adapts) else WARMUP_S  # to learn the rates
    # A trace has no steady state to measure, so it is played from its start.
    duration_s = min(logged.duration_s, LONGEST_TRACE_S) if logged.has_trace else DURATION_S
    data |= {"warmup_s": logged.warmup_s if logged.has_trace else warmup_s, "duration_s": duration_s}
    data["mac"] = _without(data["mac"], *_WINDOW_KEYS, "after_collision") | {"qos": True}
    data["agent"] = {key: value for key, value in data["agent"].items() if key in ("reward", "deadline_ms")}
    if "networks" in data:
        data["networks"] = [_without(network, "agent") for network in data["networks"]]
    data["stations"] = [
        _held(group, count, time_s) for group, count in zip(data["stations"], counts, strict=True)
    ]
    scheduler = _without(data.pop("access_point"), *_WINDOW_KEYS)
    scenario = load(data)
    if not any(kind.downlink and kind.category is Category.BEST_EFFORT for kind in scenario.flow_kinds):
        return scenario
    cw_min, cw_max = ACCESS_POINT_DEFAULT
    return load(data | {"access_point": scheduler | {"cw_min": cw_min, "cw_max": cw_max}})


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
    kinds = scenario.flow_kinds
    if all(kind.saturated for kind in kinds) and not scenario.has_downlink:
        return scenario
    data: dict[str, Any] = to_dict(scenario) | {"agent": {}, "duration_s": DURATION_S}
    data["warmup_s"] = max(WARMUP_S, scenario.warmup_s)
    data["stations"] = groups = list(data["stations"])
    for number, group in enumerate(groups):
        own = [kind for kind in kinds if kind.group == number]
        best_effort = [kind for kind in own if kind.category is Category.BEST_EFFORT]
        if len(best_effort) == 1 and best_effort[0].downlink:
            own.append(best_effort[0]._replace(downlink=False))
        if own:
            groups[number] = _without(group, *Traffic.model_fields) | {"flows": list(map(_saturated, own))}
    return load(data)


def _saturated(kind: Flow) -> dict[str, Any]:
    mbps = "saturated" if kind.saturated or kind.category is Category.BEST_EFFORT else kind.load_mbps
    table = {"access_category": kind.category.key, "frame_error_rate": kind.frame_error_rate}
    return table | {
        "payload_bytes": kind.payload_bytes,
        **dict.fromkeys(LOAD_KEYS, 0),
        LOAD_KEYS[kind.downlink]: mbps,
    }


def _without(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}
