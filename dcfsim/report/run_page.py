"""The tables and figures of a run's page: first who got what, then how it went, then the details."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dcfsim.actions import RADIO_KEYS
from dcfsim.report import compare_plans, curves, learning, map, over_time, service
from dcfsim.report.page import Block, Chart, Listing, Sheet
from dcfsim.report.summary import is_by_network, summary_table, who_table
from dcfsim.scenario.schema import Scenario
from dcfsim_trees.data.satisfaction import THRESHOLD

MOST_OPEN_ROWS = 12
STEADY_RATE_SHARE = 0.05  # a station whose mean rate is this close to its last has kept it
STATION_COLUMNS = (
    *("station", "group", "network", "rate_mbps", "mean_rate_mbps", "rx_power_dbm"),
    *("throughput_mbps", "uplink_mbps", "downlink_mbps", "airtime_share"),
    *("served_share", "drop_rate", "collision_probability", "mean_delay_ms", "p95_delay_ms"),
    *("mean_access_delay_ms", "mean_rtt_ms", "tcp_timeouts"),
)
_LOADED_NOTE = (
    f"A station is satisfied if {THRESHOLD:.1%} of its load is delivered, within any deadline. "
    "Delay runs from a packet's arrival to its ACK. "
)


def blocks(
    scenario: Scenario,
    summary: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    scenario_toml: str,
    explores: bool,
) -> list[Block]:
    """`tables` has the run's steps, stations, groups, flows and networks.

    `explores` says that the windows were tried at random, so that throughput can be drawn against them.
    """
    steps, stations, flows, networks = (tables[name] for name in ("steps", "stations", "flows", "networks"))
    senders = stations[stations["mean_rate_mbps"] > 0]
    rates_vary = not np.allclose(senders["rate_mbps"], senders["mean_rate_mbps"], rtol=STEADY_RATE_SHARE)
    shown: list[Block] = list(_who_got_what(tables["groups"], flows, networks))
    shown.append(over_time.chart(steps, rates_vary))
    shown += _choices(steps, list(networks["network"]))
    shown += learning.charts(steps, scenario)
    shown += service.charts(flows, networks)
    if explores and curves.fixed_windows(steps)["cw"].nunique() > 1:
        shown.append(Chart("Throughput against window", curves.draw(steps), name="curves"))
    if "x_m" in stations and stations["x_m"].notna().any():
        note = "Places, rates and channels are those at the end; throughput, in Mb/s, is over the whole run."
        shown.append(Chart("Map", map.draw(stations, networks, scenario.building), note))
    shown.append(Sheet("Summary", summary_table(summary)))
    if len(stations):
        rates_differ = senders["mean_rate_mbps"].round().nunique() > 1
        two_way = flows["direction"].nunique() > 1
        # Elsewhere these would only repeat another column.
        tells = {
            "network": len(networks) > 1,
            "mean_rate_mbps": rates_vary,
            "uplink_mbps": two_way,
            "downlink_mbps": two_way,
            "airtime_share": rates_differ or scenario.access_point.scheduler == "airtime",
        }
        table = stations.filter([name for name in STATION_COLUMNS if tells.get(name, True)])
        shown.append(Sheet("Stations", table.dropna(axis=1, how="all"), folded=len(table) > MOST_OPEN_ROWS))
    return [*shown, Listing("scenario.toml", scenario_toml, folded=True)]


def _choices(steps: pd.DataFrame, networks: list[str]) -> list[Block]:
    """The networks' radio settings over time."""
    trace = steps.filter(regex=rf"^(time_s|{'|'.join(RADIO_KEYS)})(\[|$)").select_dtypes("number")
    end = trace.tail(1).assign(time_s=steps.attrs["dcfsim"]["duration_s"])
    return compare_plans.blocks({"": pd.concat([trace, end])}, dict.fromkeys(networks), "")


def _who_got_what(groups: pd.DataFrame, flows: pd.DataFrame, networks: pd.DataFrame) -> Iterator[Sheet]:
    """A table that would only repeat the one above it is left out."""
    loaded = flows["served_share"].notna()
    note = _LOADED_NOTE if loaded.any() else ""
    if not loaded.all():
        note += "Access is the mean time from the head of the queue to the ACK."
    tables = {"Networks": networks} if len(networks) > 1 else {}
    if len(groups) and not is_by_network(groups, networks):
        tables["Groups"] = groups
    if len(flows) > len(groups):
        tables["Flows"] = flows
    for place, (title, table) in enumerate(tables.items()):
        marked, folded = list(table["unsatisfied_stations"] > 0), place > 0 and len(table) > MOST_OPEN_ROWS
        yield Sheet(title, who_table(table, brief=False), note, folded, labels=1, marked=marked)
        note = ""
