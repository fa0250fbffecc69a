"""A run's summary in words and units, for the terminal and the page."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

_LINES = {
    "Throughput": "{throughput_mbps:.2f} Mb/s",
    "Uplink, downlink": "{uplink_mbps:.2f}, {downlink_mbps:.2f} Mb/s",
    "Offered load": "{offered_mbps:.2f} Mb/s",
    "Collision probability": "{collision_probability:.3f}",
    "Jain fairness": "{jain_fairness:.3f}",
    "Mean delay": "{mean_delay_ms:.3f} ms, of which {mean_queueing_delay_ms:.3f} in the queue",
    "Delay percentiles": "{p50_delay_ms:.3f} (50th), {p95_delay_ms:.3f} (95th), {p99_delay_ms:.3f} (99th) ms",
    "Mean access delay": "{mean_access_delay_ms:.3f} ms",
    "Airtime": "{success_share:.1%} successes, {collision_share:.1%} collisions, "
    "{error_share:.1%} errors, {idle_share:.1%} idle",
    "Rounds": "{successes:,.0f} successes, {collisions:,.0f} collisions, {frame_errors:,.0f} frame errors",
    "Lost to hidden stations": "{hidden_losses:,.0f} attempts",
    "Dropped packets": "{retry_drops:,.0f} at the retry limit, {queue_drops:,.0f} by a full queue, "
    "{departure_drops:,.0f} on leaving",
}


def summary_table(summary: Mapping[str, Any]) -> pd.DataFrame:
    """Lines that do not apply to the run are left out."""
    known = {name: value for name, value in summary.items() if not math.isnan(value)}
    if not known["hidden_losses"]:
        del known["hidden_losses"]
    rows = []
    for measure, template in _LINES.items():
        try:
            rows.append((measure, template.format_map(known)))
        except KeyError:
            continue
    return pd.DataFrame(rows, columns=["measure", "value"])
