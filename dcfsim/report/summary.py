"""A run in words and units, for the terminal and the page: its summary, and who got what."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from dcfsim.core import Category
from dcfsim.report.page import with_interval
from dcfsim_trees.text import counted, rounded

MOST_NAMED = 3  # in the verdict
MOST_BRIEF_ROWS = 20

_LINES = {
    "Throughput": "{throughput_mbps:.2f} Mb/s",
    "Uplink, downlink": "{uplink_mbps:.2f}, {downlink_mbps:.2f} Mb/s",
    **{
        each.key.replace("_", " ").capitalize(): f"{{{each.key}_mbps:.2f}} Mb/s"
        for each in reversed(Category)
    },
    "Offered load": "{offered_mbps:.2f} Mb/s",
    "Load served": "{served_share:.1%}",
    "Within the deadline": "{on_time_share:.1%}",
    "Fairness of load served": "{demand_fairness:.3f}",
    "Jain fairness": "{jain_fairness:.3f}",
    "Collision probability": "{collision_probability:.3f}, the share of attempts that failed for any cause",
    "Packets per frame": "{packets_per_frame:.1f}",
    "Mean delay": "{mean_delay_ms:.3f} ms, of which {mean_queueing_delay_ms:.3f} in the queue",
    "Delay percentiles": "{p50_delay_ms:.3f} (50th), {p95_delay_ms:.3f} (95th), {p99_delay_ms:.3f} (99th) ms",
    "Mean access delay": "{mean_access_delay_ms:.3f} ms",
    "TCP": "{mean_rtt_ms:,.1f} ms a round trip, {tcp_timeouts:,.0f} timeouts",
    "Airtime": "{success_share:.1%} successes, {collision_share:.1%} collisions, "
    "{error_share:.1%} errors, {unused}",
    "Rounds": "{successes:,.0f} successes, {collisions:,.0f} collisions, {frame_errors:,.0f} frame errors",
    "Lost to hidden stations": "{hidden_losses:,.0f} attempts",
    "Dropped packets": "{retry_drops:,.0f} at the retry limit, {queue_drops:,.0f} by a full queue, "
    "{departure_drops:,.0f} on leaving",
    "Expired packets": "{lifetime_drops:,.0f} at the end of their lifetime",
    "Offered out of range": "{no_link_drops:,.0f} packets",
}
# A line or column is left out where it has only its usual value.
_USUAL = {"hidden_losses": 0, "lifetime_drops": 0, "no_link_drops": 0, "packets_per_frame": 1, "stations": 1}
_HEADINGS = {
    "channel": ("channel", "g"),
    "width_mhz": ("MHz", "g"),
    "mean_width_mhz": ("mean MHz", ".0f"),
    "obss_pd_dbm": ("OBSS-PD dBm", "g"),
    "unsatisfied_stations": ("not satisfied", "g"),
    "throughput_mbps": ("Mb/s", ".2f"),
    "offered_mbps": ("offered", ".2f"),
    "mean_delay_ms": ("delay ms", ".2f"),
    "p95_delay_ms": ("p95 ms", ".2f"),
    "p99_delay_ms": ("p99 ms", ".2f"),
    "mean_access_delay_ms": ("access ms", ".2f"),
    "mean_rtt_ms": ("RTT ms", ".0f"),
    "on_time_share": ("on time", ".1%"),
    "drop_rate": ("lost", ".1%"),
    "collision_probability": ("attempts failed", ".1%"),
    "mean_rate_mbps": ("mean rate", ".1f"),
    "packets_per_frame": ("packets a frame", ".1f"),
    "stations": ("stations", "g"),
}
_ONLY_WHERE_ROWS_DIFFER = ("width_mhz", "mean_width_mhz", "mean_rate_mbps")
_BRIEF = ("MHz", "mean MHz", "not satisfied", "Mb/s", "offered", "p95 ms", "RTT ms", "on time", "lost")


class _Estimate:
    """A row's value of `name`, which formats with its interval if the row has one."""

    def __init__(self, row: Mapping[Any, Any], name: str) -> None:
        self.value, self.error = row[name], row.get(f"{name}_ci95", math.nan)

    def __format__(self, form: str) -> str:
        return with_interval(self.value, self.error, ".1f" if form == "g" and self.error > 0 else form)


def summary_table(summary: Mapping[str, Any]) -> pd.DataFrame:
    """Lines that do not apply to the run are left out."""
    known = {name: _Estimate(summary, name) for name, value in summary.items() if _tells(name, value)}
    # Among neighbours, `idle_share` is all the time that the network itself did not use.
    unused = "{neighbour_share:.1%} other networks, {free_share:.1%} idle"
    if "free_share" not in known:
        unused = "{idle_share:.1%} idle"
    rows = []
    for measure, template in _LINES.items():
        try:
            rows.append((measure, template.replace("{unused}", unused).format_map(known)))
        except KeyError:
            continue
    return pd.DataFrame(rows, columns=["measure", "value"])


def who_table(table: pd.DataFrame, brief: bool = True) -> pd.DataFrame:
    """The main columns of a run's groups, flows or networks, as text. A `brief` one fits a terminal."""
    loaded = table["served_share"].notna()
    table = table.assign(unsatisfied_stations=table["unsatisfied_stations"].where(loaded))
    if loaded.all():
        table = table.drop(columns="mean_access_delay_ms")
    rows = table.to_dict("records")
    columns = {"flow" if "direction" in table else str(table.columns[0]): names(table)}
    for name, (heading, form) in _HEADINGS.items():
        if name not in table or not any(_tells(name, value) for value in table[name]):
            continue
        is_alike = name in _ONLY_WHERE_ROWS_DIFFER and table[name].round().nunique() < 2
        has_room = heading in _BRIEF or not (brief and loaded.any())
        if has_room and not is_alike:
            columns[heading] = [format(_Estimate(row, name), form) for row in rows]
    if "offered" in columns:
        columns["offered"] = [text.replace("–", "saturated") for text in columns["offered"]]
    return pd.DataFrame(columns)


def in_brief(summary: Mapping[str, Any], flows: pd.DataFrame, networks: pd.DataFrame) -> list[Any]:
    """The tables that a terminal shows of a run, with a remark after any that is cut short."""
    parts: list[Any] = []
    for table in rivals(flows, networks).values():
        parts.append(who_table(table.head(MOST_BRIEF_ROWS)))
        if len(table) > MOST_BRIEF_ROWS:
            parts.append(f"The report has {len(table) - MOST_BRIEF_ROWS:,} more.")
    return [*parts, summary_table(summary)]


def rivals(flows: pd.DataFrame, networks: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Those of the two tables that have rows to set against each other, by what a row is."""
    tables = {"network": networks} if is_by_network(flows, networks) else {"network": networks, "flow": flows}
    return {what: table for what, table in tables.items() if len(table) > 1}


def is_by_network(table: pd.DataFrame, networks: pd.DataFrame) -> bool:
    """Whether it has one row for each of several networks, and so only repeats their table."""
    return len(networks) > 1 and sorted(table.get("network", [])) == sorted(networks["network"])


def names(table: pd.DataFrame) -> list[str]:
    """A row's name. A category or direction that all rows share is left out."""
    if "group" not in table:
        return list(table["network"])
    named = table["group"].astype(str)
    if "network" in table and len(table) > 1 and table["network"].is_unique:
        named += " in " + table["network"]
    for key in ("access_category", "direction"):
        if key in table and table[key].nunique() > 1:
            named += ", " + table[key].str.replace("_", " ")
    return list(named)


def learner(steps: pd.DataFrame) -> str | None:
    """The network that alone has an agent among its neighbours, if there is one. It leads the report."""
    names = steps.attrs["dcfsim"].get("agent_networks", [])
    return names[0] if len(names) == 1 and f"channel[{names[0]}]" in steps else None


def shortfalls(flows: pd.DataFrame) -> list[tuple[str, str]]:
    """The name of each kind of flow that is not satisfied, and by how much; the worst first."""
    flows = flows.assign(name=names(flows), worst=flows.filter(["served_share", "on_time_share"]).min(axis=1))
    short = flows[flows["worst"].notna() & (flows["unsatisfied_stations"] > 0)]
    found = []
    for row in short.sort_values("worst", kind="stable").to_dict("records"):
        stations = counted(int(row["stations"]), "station")
        share = f"{row['served_share']:.0%} of the load served"
        if row["worst"] < row["served_share"]:
            share = f"{row['worst']:.0%} of the packets on time"
        if row["unsatisfied_stations"] < row["stations"]:
            share += " in all"
        found.append((row["name"], f"{round(row['unsatisfied_stations'], 1):g} of {stations}, {share}"))
    return found


def verdict(flows: pd.DataFrame, stations: pd.DataFrame) -> str:
    """Who is not satisfied, and who waits longest. Without a load there is nothing to say."""
    loaded = flows.assign(name=names(flows))[flows["served_share"].notna()]
    if loaded.empty:
        return ""
    if not (short := shortfalls(flows)):
        who = "Every station" if len(loaded) == len(flows) else "Every station with a load"
        return f"{who} is satisfied. {_worst_delay(loaded, stations)}"
    named = [f"{name} ({details})" for name, details in short[:MOST_NAMED]]
    if len(short) > MOST_NAMED:
        named.append(f"and {len(short) - MOST_NAMED} more")
    return f"Not satisfied: {'; '.join(named)}. {_worst_delay(loaded, stations)}"


def _worst_delay(flows: pd.DataFrame, stations: pd.DataFrame) -> str:
    """Of a flow or of one station: a flow can hide its slow station, and a station its slow direction."""
    column, kind = "p95_delay_ms", "at the 95th percentile"
    if flows[column].isna().all():
        column, kind = "mean_delay_ms", "on average"  # the model has no percentiles
    if flows[column].isna().all():
        return "No delay is known."
    by_station = stations.groupby(["station", "group"])[column].mean().reset_index()  # over the seeds
    by_station["name"] = "station " + by_station["station"].astype(str) + " of " + by_station["group"]
    both = pd.concat([flows[["name", column]], by_station[["name", column]]], ignore_index=True)
    worst = both.iloc[int(both[column].round(3).argmax())]
    is_partial = (flows[column].isna() & (flows["throughput_mbps"] > 0)).any()
    which = "worst known" if is_partial else "worst"
    return f"The {which} delay is {rounded(worst[column])} ms {kind}, for {worst['name']}."


def _tells(name: str, value: float) -> bool:
    return not math.isnan(value) and not math.isclose(value, _USUAL.get(name, math.nan))
