"""Bonding and spatial reuse against the 43 cases measured with ns-3 3.44, and Komondor's published figures.

Each is run with three seeds, for as long as ns-3's was. An argument picks the cases whose name has it.
"""

import json
import sys

import numpy as np
import pandas as pd

import dcfsim
from engine_accuracy import worst
from harness import ROOT, finish
from radio_accuracy import rms

CASES = {case["name"]: case for case in json.loads((ROOT / "benchmarks/ns3/spectrum_cases.json").read_text())}
SEEDS = 1, 2, 3
SIFS_NS, TIMEOUT_AND_PIFS_NS = 16_000, 70_000  # between the attempts of one TXOP
# Komondor's results for two networks, by Barrachina-Muñoz, Wilhelmi and Bellalta, from the repository
# sergiobarra/SFCTMN (commit da2b24d5): each one's width and primary channel, the bonding, and their Mb/s.
KOMONDOR = [
    ((20, 40), (20, 44), "dynamic", (113.2, 113.2)),
    ((80, 40), (40, 44), "static", (130.3, 149.5)),
    ((80, 40), (40, 44), "dynamic", (217.6, 214.8)),
    ((40, 36), (40, 40), "dynamic", (108.7, 108.6)),
]


def by_network(result):
    scenario, attempts = result.scenario, result.attempts
    gap_ns = attempts["start_ns"] - attempts.groupby("sender")["end_ns"].shift()
    last_failed = attempts.groupby("sender")["outcome"].shift() != "success"
    goes_on = gap_ns == np.where(last_failed, TIMEOUT_AND_PIFS_NS, SIFS_NS)
    attempts = attempts.assign(
        opens=~goes_on, network=result.stations["network"].to_numpy()[attempts["station"]]
    )
    attempts = attempts[attempts["start_ns"] >= 1e9 * scenario.warmup_s]
    for row in result.networks.itertuples():
        own = attempts[attempts["network"] == row.network]
        widths_mhz = own[own["opens"]]["width_mhz"]
        yield {
            "network": row.Index,
            "mbps": row.throughput_mbps,
            "collision_probability": row.collision_probability,
            "limited_share": (own["tx_power_dbm"] < row.tx_power_dbm).mean(),
            **{str(width_mhz): (widths_mhz == width_mhz).mean() for width_mhz in (20, 40, 80, 160)},
        }


def compare(name, case):
    scenario, theirs = dcfsim.load(case["scenario"], {"step_s": 1}), case["ns3"]
    rows = [row for seed in SEEDS for row in by_network(dcfsim.run(scenario, seed=seed, attempts=True))]
    ours, mbps = pd.DataFrame(rows).groupby("network").mean(), np.array(theirs["network_mbps"])
    shares = [
        ours[width][n] - share for n, each in enumerate(theirs["txop_share"]) for width, share in each.items()
    ]
    differences = {
        "total": [ours["mbps"].sum() / theirs["throughput_mbps"] - 1],
        "network": (ours["mbps"] - mbps) / np.maximum(mbps, mbps.mean()),
        "width": np.array(shares)
        / (3 if name == "c-nine-mixed" else 1),  # whose tolerance is three times as much
        "collisions": ours["collision_probability"] - theirs["collision_probability"],
        "limited": ours["limited_share"] - theirs.get("limited_share", 0),
    }
    return {key: max(np.nan_to_num(values), key=abs) for key, values in differences.items()}


def komondor_errors():
    for *bands, bonding, theirs_mbps in KOMONDOR:
        down = {"mcs": 11, "load_mbps": 0, "downlink_mbps": "saturated"}
        source = {
            "format": 2,
            "phy": {"standard": "802.11ax", "guard_ns": 3200},
            "mac": {"rts": True, "cw_max": 511, "max_ampdu_bytes": 200_000},
            "edca": {"best_effort": {"aifsn": 2}},
            # With the default error model, two RTS frames 10 dB apart both arrive, and the DATA collides.
            "radio": {"path_loss": "log-distance", "tx_power_dbm": 15, "error_model": "nist"},
            "networks": [
                {
                    "name": f"n{n}",
                    "position_m": [2 * n, 0],
                    "width_mhz": mhz,
                    "channel": channel,
                    "bonding": bonding,
                }
                for n, (mhz, channel) in enumerate(bands)
            ],
            "stations": [down | {"network": f"n{n}", "positions_m": [[2 * n, 1]]} for n in range(2)],
        }
        ours_mbps = np.mean(
            [dcfsim.run(source, seed=seed).networks["throughput_mbps"] for seed in SEEDS], axis=0
        )
        yield f"{bands} {bonding}", max(ours_mbps / theirs_mbps - 1, key=abs)


if __name__ == "__main__":
    part = sys.argv[1] if len(sys.argv) > 1 else ""
    errors = pd.DataFrame({name: compare(name, case) for name, case in CASES.items() if part in name}).T
    print((100 * errors).round(1).to_string())
    rms("throughput", errors["total"], 0.01)
    worst("throughput", errors["total"], 0.035, ".1%")
    worst("a network's throughput", errors["network"], 0.08, ".1%")
    worst("a width's share of the TXOPs", errors["width"], 0.05, ".3f")
    worst("collision probability", errors["collisions"], 0.06, ".3f")
    worst("the share of attempts at limited power", errors["limited"], 0.06, ".3f")
    if not part:
        worst("Komondor's published figures", pd.Series(dict(komondor_errors())), 0.04, ".1%")
    finish()
