"""TCP against the 31 cases measured with ns-3 3.44, each run with six seeds for as long as ns-3's was.

An argument picks the cases whose name has it.
"""

import json
import sys
from itertools import combinations

import numpy as np
import pandas as pd

import dcfsim
from engine_accuracy import worst
from harness import ROOT, finish, verdict
from radio_accuracy import rms

CASES = {case["name"]: case for case in json.loads((ROOT / "benchmarks/ns3/tcp_cases.json").read_text())}
SEEDS = range(1, 7)
SAME_BUT_FOR_THE_WINDOW = ("a-", "b-", "c-", "d-", "j-")


def measures(result):
    flows, stations, mbps = result.flows, result.stations, []
    for flow in flows[flows["offered_mbps"].isna()].itertuples():  # by connection
        own = stations[stations["group"] == flow.group]
        mbps += own.get(f"{flow.direction}_mbps", own["throughput_mbps"]).tolist()
    mbps = np.array(mbps)
    return {
        "throughput_mbps": result.summary["throughput_mbps"],
        "downlink_mbps": result.summary.get("downlink_mbps", 0),
        "jain_index": mbps.sum() ** 2 / (len(mbps) * (mbps**2).sum()),
        "constant_mean_delay_ms": result.summary["mean_delay_ms"],
    }


def compare(name, case):
    """The error of the throughput, and of each measure as a share of its tolerance."""
    scenario, theirs = dcfsim.load(case["scenario"], {"step_s": 1}), case["ns3"]
    ours = pd.DataFrame([measures(dcfsim.run(scenario, seed=seed)) for seed in SEEDS]).mean()
    error = ours["throughput_mbps"] / theirs["throughput_mbps"] - 1
    is_noisy = name[0] in "bd" or name in ("g-02", "h-02")
    row = {
        "mbps": ours["throughput_mbps"],
        "error": error,
        "throughput": error / (0.3 if name == "g-02" else 0.08),
    }
    row["Jain's index"] = (ours["jain_index"] - theirs["jain_index"]) / (0.2 if is_noisy else 0.03)
    if name[0] == "d":
        row["downlink"] = (ours["downlink_mbps"] - theirs["downlink_mbps"]) / (
            0.15 * theirs["throughput_mbps"]
        )
    if name[0] == "h":
        delay = ours["constant_mean_delay_ms"] / theirs["constant_mean_delay_ms"] - 1
        row["a constant flow's delay"] = delay / (0.35 if name == "h-01" else 0.2)
    return row


def misordered(ours_mbps):
    """The pairs of windows that differ by over 5% in ns-3, and that we rank the other way."""
    for first, second in combinations(ours_mbps.index, 2):
        if first[:2] == second[:2] and first.startswith(SAME_BUT_FOR_THE_WINDOW):
            gain = CASES[first]["ns3"]["throughput_mbps"] / CASES[second]["ns3"]["throughput_mbps"] - 1
            if abs(gain) > 0.05 and gain * (ours_mbps[first] - ours_mbps[second]) < 0:
                yield first, second


if __name__ == "__main__":
    part = sys.argv[1] if len(sys.argv) > 1 else ""
    rows = pd.DataFrame({name: compare(name, case) for name, case in CASES.items() if part in name}).T
    print(rows.round(3).to_string(na_rep=""))
    rms("throughput", rows["error"], 0.03)
    for measure in rows.columns[2:]:
        worst(f"{measure}, as a share of its tolerance", rows[measure].dropna(), 1, ".0%")
    wrong = list(misordered(rows["mbps"]))
    verdict("windows in another order than ns-3's", str(wrong or "none"), "none", not wrong)
    finish()
