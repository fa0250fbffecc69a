"""Fresh timelines with positions: runs ns-3 3.44 on random layouts, and feeds its draws to the packet engine.

A script has no draws for reception, so a timeline is compared for as long as several seeds agree on it.
A few part sooner: ns-3 has had a rare draw, or has skipped a measurement (see docs/ns3.md).
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import dcfsim
from harness import finish, ns3_program, verdict

DURATION_S = 0.06
UNTIL_NS = 50_000_000
SEEDS = 6


def random_scenario(rng):
    networks, stations = [], []
    spacing_m = rng.choice([20, 45, 70])
    for number in range(rng.integers(1, 4)):
        place_m = [float(number * spacing_m), 0.0]
        levels = {"tx_power_dbm": rng.choice([14, 20]), "carrier_sense_dbm": rng.choice([-82, -82, -72])}
        networks.append({"name": f"n{number}", "position_m": place_m} | levels)
        for _ in range(rng.integers(1, 4)):
            group = {
                "network": f"n{number}",
                "positions_m": [(place_m + rng.uniform(-1, 1, 2) * rng.choice([5, 20])).round(1).tolist()],
                "rate_mbps": rng.choice([6, 12, 24, 54]),
                "payload_bytes": rng.choice([100, 400, 1000]),
                "load_mbps": [2, "saturated"][rng.integers(2)],
                "downlink_mbps": 0 if stations else 1,
            }
            stations.append(group)
    return {
        "format": 2,
        "duration_s": DURATION_S,
        "warmup_s": 0,
        "mac": {"cw_min": 7, "cw_max": 63, "rts": bool(rng.integers(2))},
        "radio": {"path_loss": "log-distance", "error_model": "nist"},
        "networks": networks,
        "stations": stations,
    }


def layout_of(scenario):
    """For radio_reference.cc, whose access points come first. Also each flow's station and direction."""
    networks, flows = scenario["networks"], []
    lines = [f"set duration_s {DURATION_S}", "set warmup_s 0", f"set rts {int(scenario['mac']['rts'])}"]
    homes = [(network["position_m"], number) for number, network in enumerate(networks)]
    homes += [(group["positions_m"][0], int(group["network"][1:])) for group in scenario["stations"]]
    for (x_m, y_m), number in homes:
        levels = f"{networks[number]['tx_power_dbm']} {networks[number]['carrier_sense_dbm']}"
        lines.append(f"node {x_m} {y_m} {number} 36 {levels} 7 63")
    for station, group in enumerate(scenario["stations"]):
        for way, load in ("up", group["load_mbps"]), ("down", group["downlink_mbps"]):
            if load:
                frames = f"{group['rate_mbps']} {group['payload_bytes']}"
                lines.append(
                    f"flow {len(networks) + station} {way} {frames} {0 if load == 'saturated' else load}"
                )
                flows.append((station, way))
    return "\n".join(lines), flows


def timeline_of(scenario, seed):
    """The script, and the start of each attempt."""
    layout, flows = layout_of(scenario)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "layout").write_text(layout)
        flags = f"--layout={folder}/layout", f"--trace={folder}/trace", f"--seed={seed}"
        subprocess.run([ns3_program("radio_reference"), *flags], check=True, capture_output=True)
        trace = Path(folder, "trace").read_text()
    stations, networks = len(scenario["stations"]), len(scenario["networks"])
    script = {
        "backoffs": [[] for _ in range(stations + networks)],
        "arrivals_ns": [{} for _ in range(stations)],
    }
    starts = []
    for line in trace.splitlines():
        time_ns, theirs, event, *details = line.split()
        node = (int(theirs) - networks) % (stations + networks)
        if event == "BACKOFF":
            script["backoffs"][node].append(int(details[0]))
        elif event == "ARRIVAL":
            station, way = flows[int(details[0])]
            script["arrivals_ns"][station].setdefault(way, []).append(int(time_ns))
        elif event == "TX" and details[0] == ("CTL_RTS" if scenario["mac"]["rts"] else "DATA"):
            starts.append([int(time_ns), node])
    return script, sorted(start for start in starts if start[0] < UNTIL_NS)


def alike(first, second):
    """How many attempts they have in common before they part."""
    return next(
        (n for n, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]), len(first)
    )


def replays(seed):
    """How many attempts are certain, and whether they start as ns-3 does."""
    scenario = random_scenario(np.random.default_rng(seed))
    script, expected = timeline_of(scenario, seed + 1)
    logs = [dcfsim.run(scenario, seed=each, attempts=True, script=script).attempts for each in range(SEEDS)]
    runs = [log[["start_ns", "sender"]].to_numpy().tolist()[: len(expected)] for log in logs]
    certain, same = min(alike(runs[0], run) for run in runs), alike(runs[0], expected)
    if same < certain:
        print(f"seed {seed}: attempt {same} is {runs[0][same]}, and in ns-3 {expected[same]}")
    return min(same, certain), same >= certain


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 80
    attempts, exact = np.sum([replays(seed) for seed in range(count)], axis=0)
    print(f"{attempts:,} attempts start in the same nanosecond.")
    verdict("timelines that replay", f"{exact} of {count}", "nine in ten", exact >= 0.9 * count)
    finish()
