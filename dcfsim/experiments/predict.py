"""`dcfsim.predict`: the model's steady state for any number of networks, one row each."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcfsim.analytic.arrays import ROUNDING, total
from dcfsim.analytic.prediction.grid import Block, KeyGrid
from dcfsim.analytic.prediction.states import best_windows, steady_states
from dcfsim.analytic.queueing.fluid import empty_unsure_expiry
from dcfsim.analytic.rates import Rates
from dcfsim.analytic.solver import Model, model_named
from dcfsim.core import Measurement, Tally
from dcfsim.errors import InputError, suggest
from dcfsim.metrics.measures import OF_FLOWS, Breakdown, Measures, Queues, ratio, throughput_among
from dcfsim.scenario.channel import Mac, PhyTable
from dcfsim.scenario.loading import Source, load
from dcfsim.scenario.saving import to_dict
from dcfsim.scenario.schema import Scenario

FORMAT = 1
SECOND_NS = 10**9
MEASURES = ("offered_mbps", "collision_probability", "drop_rate", "mean_access_delay_ms", "mean_delay_ms")
_RIVALS = (("cw", "cw_min"), ("cw", "cw_max"), ("rate_mbps", "mcs"))


class Keys(TypedDict, total=False):
    """A scenario's keys. Each is a value or an array of them; None is as if it were left out."""

    stations: ArrayLike | Sequence[Mapping[str, Any]] | None
    # Of [[stations]]:
    rate_mbps: ArrayLike | None
    mcs: ArrayLike | None
    payload_bytes: ArrayLike | None
    load_mbps: ArrayLike | None
    downlink_mbps: ArrayLike | None
    queue_packets: ArrayLike | None
    frame_error_rate: ArrayLike | None
    # Of [mac]:
    cw: ArrayLike | None
    cw_min: ArrayLike | None
    cw_max: ArrayLike | None
    retry_limit: ArrayLike | None
    rts: ArrayLike | None
    after_collision: ArrayLike | None
    qos: ArrayLike | None
    max_ampdu_bytes: ArrayLike | None
    block_ack_window: ArrayLike | None
    block_ack_request: ArrayLike | None
    lifetime_ms: ArrayLike | None
    rate_control: ArrayLike | None
    # Of [phy]:
    standard: ArrayLike | None
    width_mhz: ArrayLike | None
    guard_ns: ArrayLike | None
    streams: ArrayLike | None
    slot_us: ArrayLike | None
    sifs_us: ArrayLike | None
    difs_us: ArrayLike | None
    preamble_us: ArrayLike | None
    overhead_bytes: ArrayLike | None
    control_rate_mbps: ArrayLike | None


def predict(scenario: Source | None = None, *, model: Model = "dcfsim", **keys: Unpack[Keys]) -> pd.DataFrame:
    """The analytical model's steady state, with a row for each network that the keys broadcast to.

        predict(stations=[5, 10, 20], cw=63, payload_bytes=1000)
        predict(stations=[{"count": 9, "rate_mbps": 54}, {"name": "far", "count": 1, "rate_mbps": 6}])
        predict("rate-anomaly", cw=[15, 63])

    docs/model.md derives the model and explains the columns.

    Args:
        scenario: a network to start from, in which nothing changes with time.
        model: "bianchi" solves the equations of G. Bianchi, "Performance analysis of the IEEE 802.11
            distributed coordination function" (2000).
        keys: values or arrays. `stations` is a count, or a list of [[stations]] tables. `rate_mbps`, `mcs`,
            `payload_bytes`, `load_mbps`, `downlink_mbps`, `queue_packets` and `frame_error_rate` hold for
            each group that lacks its own. The others are those of [mac] and [phy].
    """
    model = model_named(model)
    given = {key: value for key, value in keys.items() if value is not None}
    if model == "bianchi" and "retry_limit" in given:
        raise InputError("retry_limit: Bianchi's model has none")
    grid = KeyGrid(*_settings(None if scenario is None else load(scenario), given))
    rows, parts = zip(*((block.rows, _outcomes(grid, block, model)) for block in grid.blocks()), strict=True)
    order = np.concatenate(rows).argsort()
    inputs = _inputs(grid)
    outcomes = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
    table = pd.DataFrame(inputs | outcomes, copy=False)
    about = {"inputs": list(inputs), "derived": [], "outcomes": list(outcomes), "groups": None}
    table.attrs["dcfsim"] = {"format": FORMAT, "kind": "dataset", **about}
    return table


def _settings(scenario: Scenario | None, given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The scenario's tables, and the keys by their dotted names. A group's own overrides that for all."""
    for key in given.keys() - Keys.__annotations__:
        raise InputError(f"{key}: the prediction takes no such key. {suggest(key, Keys.__annotations__)}")
    base, stations = to_dict(scenario) if scenario else {"stations": [{}]}, given.pop("stations", None)
    groups: list[Mapping[str, Any]] = [{}] * len(base["stations"])
    if isinstance(stations, list | tuple) and any(isinstance(group, Mapping) for group in stations):
        if not all(isinstance(group, Mapping) for group in stations):
            raise InputError("stations: give only counts or only groups")
        base["stations"] = [{"name": group.get("name")} for group in stations]
        groups = [{k: v for k, v in group.items() if k != "name" and v is not None} for group in stations]
    elif stations is not None:
        if len(groups) > 1:
            raise InputError("stations: the scenario has several groups, so change their counts there")
        base["stations"], groups = base["stations"] or [{}], [{"count": stations}]
    elif not scenario:
        raise InputError("stations: say how many there are, or give a scenario")
    for pair in _RIVALS:
        if any(table.keys() >= set(pair) for table in (given, *groups)):
            raise InputError(f"give only one of {' and '.join(pair)}")
    tables = {"mac": Mac.model_fields, "phy": PhyTable.model_fields}
    settings = {
        f"{name}.{key}": given.pop(key) for name, fields in tables.items() for key in fields if key in given
    }
    for number, group in enumerate(groups):
        withdrawn = {key for pair in _RIVALS if group.keys() & pair for key in pair}
        own = {key: value for key, value in given.items() if key not in withdrawn} | dict(group)
        settings |= {f"stations.{number}.{key}": value for key, value in own.items()}
    return base, settings


def _inputs(grid: KeyGrid) -> dict[str, Any]:
    """`cw` and `cw_max` are as in the logs. In those, `downlink_mbps` is what was delivered."""
    groups, names = grid.first.stations, grid.first.group_names
    counts = (grid.values.get(f"stations.{n}.count", group.max_count) for n, group in enumerate(groups))
    columns = {"stations": np.broadcast_to(sum(counts), grid.size).astype(int)}
    columns["cw"] = grid.column(lambda s: s.window.cw_min, "mac.cw", "mac.cw_min")
    if "mac.cw" not in grid.values:
        columns["cw_min"] = columns["cw"].copy()
    columns["cw_max"] = grid.column(lambda s: s.window.cw_max, "mac.cw", "mac.cw_max")
    if len(groups) == 1:
        columns["payload_bytes"] = grid.column(
            lambda s: s.stations[0].payload_bytes, "stations.0.payload_bytes"
        )
        if not grid.first.has_positions:
            columns["rate_mbps"] = grid.column(_rate_mbps)
    for dotted, values in grid.values.items():
        table, *number, key = dotted.split(".")
        name, at = key.replace("downlink", "downlink_load"), int(*number)
        if number and len(groups) > 1:
            name = f"{names[at]}_{name}" if len(values) > 1 else "count"
        if name not in (*columns, "count"):
            columns[name] = grid.column(partial(_value, table, at, key), dotted)
    return columns


def _value(table: str, group: int, key: str, scenario: Scenario) -> Any:
    return getattr(scenario.stations[group] if table == "stations" else getattr(scenario, table), key)


def _rate_mbps(scenario: Scenario) -> float:
    (group,) = scenario.stations
    return scenario.phy_of(group).mode(group.rate_mbps, group.mcs).rate_mbps


def _outcomes(grid: KeyGrid, block: Block, model: Model) -> dict[str, Any]:
    rates, unreliable, delay_known, capacity_mbps, bistable = steady_states(block.bss, model)
    measures, names = _measures(block, rates), grid.first.group_names
    parts = {
        f"{name}_throughput_mbps": block.group == number
        for number, name in enumerate(names)
        if len(names) > 1
    }
    if any(scenario.has_downlink for scenario in grid.scenarios):
        parts |= {"uplink_mbps": block.bss.downlink == 0, "downlink_mbps": block.bss.downlink > 0}
    state = {"throughput_mbps": measures["throughput_mbps"]}
    state |= {name: throughput_among(among.T)(measures) for name, among in parts.items()}
    state |= {name: measures[name] for name in MEASURES}
    state["mean_delay_ms"][~delay_known] = np.nan
    if any(scenario.aggregates for scenario in grid.scenarios):
        state["packets_per_frame"] = measures["packets_per_frame"]
    if any(any(scenario.adapts) for scenario in grid.scenarios):
        state["mean_rate_mbps"] = measures["mean_rate_mbps"]
    rounds = total(block.bss.count * rates.succeeded) + rates.frame_errors + rates.collisions
    state["idle_slots_per_round"] = ratio(rates.idle_slots, rounds)
    state["retry_drop_rate"] = ratio(
        measures["retry_drops"], measures["retry_drops"] + measures["delivered_packets"], 0.0
    )
    if any(scenario.lifetime_ms for scenario in grid.scenarios):
        state["lifetime_drops"] = measures["lifetime_drops"]
    state["capacity_mbps"] = capacity_mbps
    best_cw, best_capacity_mbps = best_windows(block.bss, model)
    return {name: np.where(rates.settled, values, np.nan) for name, values in state.items()} | {
        "bistable": bistable,
        "time_to_jam_s": np.full(len(bistable), np.nan),  # the model knows it only to a factor
        "best_cw": best_cw,
        "best_capacity_mbps": best_capacity_mbps,
        **({} if model == "bianchi" else {"rough": unreliable | block.doubtful}),
    }


def _measures(block: Block, rates: Rates) -> Measures:
    """Of one second in the steady state, with each class as one flow."""
    bss, bits = block.bss, block.bss.packet_bits
    offered = np.where(bss.loaded, bss.arrivals_per_ns, 0)
    refused = offered - rates.delivered - rates.retry_drops - rates.expired
    each = {
        Tally.OFFERED: offered,
        Tally.OFFERED_BITS: offered * bits,
        Tally.DELIVERED_BITS: rates.delivered * bits,
        Tally.QUEUE_DROPS: np.where(refused > ROUNDING * offered, refused, 0),
        Tally.QUEUEING_NS: np.where(bss.loaded, rates.delivered * (rates.delay_ns - rates.access_ns), 0),
    }
    flows = rates.tallies_per_ns.copy()
    flows[list(each)] = list(each.values())
    flows = np.where(bss.count > 0, flows * (bss.count * SECOND_NS), 0)
    empty_unsure_expiry(flows, ~bss.loaded)
    queues = Queues((bss.loaded | (bss.count == 0)).T, bss.mpdus.T.astype(int))
    breakdown = Breakdown(OF_FLOWS, queues, lambda values: values.sum(axis=-1))
    return Measures(breakdown, Measurement(SECOND_NS, flows.transpose(0, 2, 1), np.zeros(0)))
