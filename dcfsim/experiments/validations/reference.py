"""The results measured with ns-3 that ship with dcfsim: 3.37's for plain DCF, and 3.44's for EDCA."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dcfsim.scenario.limits import MAX_RETRY_LIMIT
from dcfsim.scenario.loading import load
from dcfsim.scenario.schema import Scenario


class Reference(NamedTuple):
    point: str
    scenario: Scenario
    results: Mapping[Any, Any]


def references() -> list[Reference]:
    """Of EDCA, only the cases of best effort without TXOPs."""
    edca = json.loads(Path(__file__).with_name("ns3_edca_results.json").read_text(encoding="utf-8"))
    plain = [Reference(row["point"], scenario_of(row), row) for row in ns3_results().to_dict("records")]
    return plain + [Reference(case["point"], load(case["scenario"]), case) for case in edca]


def ns3_results() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("ns3_results.csv"))


def scenario_of(row: Mapping[Any, Any]) -> Scenario:
    shared = {key: row[key] for key in ("payload_bytes", "queue_packets", "frame_error_rate")}
    shared["load_mbps"] = row["load_per_station_mbps"] or "saturated"
    second = row["group2_stations"]
    groups = [{"count": row["stations"] - second, "rate_mbps": row["data_rate_mbps"], **shared}]
    if second:
        shared["hidden_from"] = ["group1"] if row["hidden"] else []
        groups.append({"count": second, "rate_mbps": row["group2_rate_mbps"], **shared})
    # ns-3 3.37 never drops a packet for failed RTS attempts, though the standard does.
    retry_limit = MAX_RETRY_LIMIT if row["rts"] else row["retry_limit"]
    mac = {"cw_min": row["cw_min"], "cw_max": row["cw_max"], "rts": row["rts"], "retry_limit": retry_limit}
    times = {key: row[key] for key in ("duration_s", "warmup_s")}
    return load({"format": 2, **times, "mac": mac, "stations": groups})
