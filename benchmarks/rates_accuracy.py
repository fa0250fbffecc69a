"""Rate control, fading, BlockAckReq and the lifetime against the cases measured with ns-3 3.44.

Each is run with three seeds, for as long as ns-3's was. An argument picks the cases whose name has it.
"""

import json
import sys

import numpy as np
import pandas as pd

import dcfsim
from engine_accuracy import worst
from harness import ROOT, finish, verdict
from radio_accuracy import rms

CASES = {case["name"]: case for case in json.loads((ROOT / "benchmarks/ns3/rates_cases.json").read_text())}
STARVING = ["bar-two-down", "ideal-ax-four-down"]  # their networks starve each other for seconds
STOCK_MBPS = {10: 337, 50: 210}  # stock ns-3's, for saturated 802.11ax stations at 80 MHz


def results(source, seeds=(1, 2, 3)):
    scenario = dcfsim.load(source, {"step_s": source["duration_s"]})
    return [dcfsim.run(scenario, seed=seed) for seed in seeds]


def mean(runs, measure):
    return np.mean([run.summary[measure] for run in runs])


def compare(case):
    theirs, runs = case["ns3"], results(case["scenario"])
    networks_mbps = np.mean([run.networks["throughput_mbps"] for run in runs], axis=0)
    errors = {
        "total": mean(runs, "throughput_mbps") / theirs["throughput_mbps"] - 1,
        "tolerance": case["tolerance"],
        "network": max((networks_mbps - theirs["network_mbps"]) / np.mean(theirs["network_mbps"]), key=abs),
    }
    if "mean_rate_mbps" in theirs:
        errors["rate"] = mean(runs, "mean_rate_mbps") / theirs["mean_rate_mbps"] - 1
    if "mean_delay_ms" in theirs:
        beyond_ms = (
            abs(mean(runs, "mean_delay_ms") - theirs["mean_delay_ms"]) - 3 * theirs["mean_delay_ms_se"]
        )
        errors["delay"] = max(beyond_ms, 0) / theirs["mean_delay_ms"]
    return errors


def with_no_key_set(case):
    """The layouts that ns-3 played with its own defaults."""
    source = {key: value for key, value in case["scenario"].items() if key not in ("format", "mac", "radio")}
    return mean(results(source), "throughput_mbps") / case["ns3"]["throughput_mbps"] - 1


def is_stock(case):
    mac, radio = case["scenario"]["mac"], case["scenario"]["radio"]
    return mac.get("rate_control") == "ideal" and radio["error_model"] == "nist-shifted"


if __name__ == "__main__":
    part = sys.argv[1] if len(sys.argv) > 1 else ""
    cases = {name: case for name, case in CASES.items() if part in name}
    errors = pd.DataFrame({name: compare(case) for name, case in cases.items()}).T
    print((100 * errors).round(1).to_string(na_rep=""))
    rms("throughput", errors["total"], 0.015)
    worst("throughput, as a share of the case's tolerance", errors["total"] / errors["tolerance"], 1, ".0%")
    worst(
        "a network's, as a share of the mean's", errors["network"].drop(STARVING, errors="ignore"), 0.1, ".1%"
    )
    if not part:
        worst("mean rate", errors["rate"].dropna(), 0.06, ".1%")
        worst("mean delay, beyond three standard errors", errors["delay"].dropna(), 0.05, ".1%")
        stock = pd.Series({name: with_no_key_set(case) for name, case in cases.items() if is_stock(case)})
        worst(f"with no key set, {len(stock)} layouts against ns-3's defaults", stock, 0.05, ".1%")
        for count, theirs_mbps in STOCK_MBPS.items():
            source = {
                "duration_s": 20,
                "phy": {"standard": "ax", "width_mhz": 80},
                "stations": [{"count": count}],
            }
            error = mean(results(source), "throughput_mbps") / theirs_mbps - 1
            verdict(
                f"{count} stations at 80 MHz against stock ns-3", f"{error:+.1%}", "3%", abs(error) <= 0.03
            )
    finish()
