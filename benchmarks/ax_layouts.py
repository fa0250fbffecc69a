"""EDCA, aggregation and SINR together, against ns-3 3.44.

    python benchmarks/ax_layouts.py [--measure] [NAME ...]

The results of ns3/radio_reference.cc, and above 20 MHz of ns3/spectrum_reference.cc, are stored in
ns3/ax_layouts.csv. --measure makes them anew, which takes some minutes and needs ns-3.
"""

import argparse
import io
import subprocess
import tempfile
from math import cos, pi, sin, sqrt
from pathlib import Path

import pandas as pd

import dcfsim
from harness import finish, ns3_program, verdict

STORED = Path(__file__).parent / "ns3/ax_layouts.csv"
SEEDS = (1, 2, 3)
ERROR_MODELS = ("nist", "nist-shifted")  # ns-3 runs the second with its default tables
CATEGORIES = {"best_effort": "BE", "background": "BK", "video": "VI", "voice": "VO"}
DOWN = {"load_mbps": 0, "downlink_mbps": "saturated"}


def spiral(count: int, radius_m: float, x_m: float = 0, y_m: float = 0) -> list[list[float]]:
    """Places spread evenly over a disc, as a sunflower's seeds are."""
    polar = [(radius_m * sqrt((n + 0.5) / count), n * pi * (3 - sqrt(5))) for n in range(count)]
    return [[round(x_m + r * cos(angle), 1), round(y_m + r * sin(angle), 1)] for r, angle in polar]


def layout(*groups: dict, access_points=((0, 0),), width_mhz=20, duration_s=10, sense_dbm=-82, **mac) -> dict:
    return {
        "format": 2,
        "duration_s": duration_s,
        "warmup_s": 0.5,
        "step_s": duration_s,
        "phy": {"standard": "802.11ax", "width_mhz": width_mhz},
        "mac": {"cw_min": 15, "cw_max": 1023, "rts": False, "max_ampdu_bytes": 65_535} | mac,
        "access_point": {"scheduler": "oldest-first"} if any("downlink_mbps" in g for g in groups) else {},
        "radio": {"path_loss": "log-distance", "carrier_sense_dbm": sense_dbm},
        "networks": [
            {"name": str(number), "position_m": list(place), "channel": 36}
            for number, place in enumerate(access_points)
        ],
        "stations": [{"network": "0"} | group for group in groups],
    }


def group(mcs: int, places: list[list[float]], network: int = 0, **keys: object) -> dict:
    return {"network": str(network), "mcs": mcs, "positions_m": places, **keys}


def cells(access_points: list[tuple[float, float]], stations: int, mcs: int, traffic: dict, **keys) -> dict:
    groups = [group(mcs, spiral(stations, 8, *place), n, **traffic) for n, place in enumerate(access_points)]
    return layout(*groups, access_points=access_points, **keys)


PAIR = [[-45, 0], [45, 0]]
SQUARE = [(0, 0), (40, 0), (0, 40), (40, 40)]
LAYOUTS = {
    "near-far": layout(group(7, spiral(5, 3)), group(7, spiral(5, 16))),
    "near-far-80mhz": layout(group(9, spiral(4, 2)), group(5, spiral(6, 12)), width_mhz=80, duration_s=3),
    "hidden-pair": layout(group(2, PAIR), duration_s=30),
    "hidden-pair-rts": layout(group(2, PAIR), rts=True),
    "hidden-pair-unaggregated": layout(group(2, PAIR), max_ampdu_bytes=0),
    "disc": layout(group(3, spiral(12, 48)), duration_s=20),
    "disc-rts": layout(group(3, spiral(12, 48)), rts=True),
    "disc-poisson": layout(group(3, spiral(8, 48), load_mbps=1, downlink_mbps=1)),
    "voice-and-video": layout(
        group(5, spiral(4, 20)),
        group(3, spiral(3, 45), access_category="voice", payload_bytes=200, load_mbps=0.1),
        group(4, spiral(2, 32), access_category="video", load_mbps=6),
    ),
    "two-networks": cells([(0, 0), (65, 0)], 3, 7, {}),
    "row-of-three": cells([(0, 0), (50, 0), (100, 0)], 1, 7, {}),
    "square-down": cells(SQUARE, 2, 7, DOWN),
    "square-down-deaf": cells(SQUARE, 2, 4, DOWN, sense_dbm=-68, duration_s=5),
    "video-next-door-40mhz": layout(
        group(8, spiral(3, 6)),
        group(8, spiral(2, 6, 30), 1, access_category="video", load_mbps=0, downlink_mbps=25),
        access_points=[(0, 0), (30, 0)],
        width_mhz=40,
        duration_s=5,
    ),
}


def ns3_statements(scenario: dict, error_model: str) -> list[str]:
    """The layout in the words of its reference program. The access points come first."""
    mac, networks, width_mhz = scenario["mac"], scenario["networks"], scenario["phy"]["width_mhz"]
    settings = {
        "queue_packets": 500,
        "table_error_model": error_model != "nist",
        **{key: scenario[key] for key in ("duration_s", "warmup_s")},
        **{key: mac[key] for key in ("rts", "max_ampdu_bytes")},
    }
    sense_dbm = scenario["radio"]["carrier_sense_dbm"]
    rest = f"20 {sense_dbm} {mac['cw_min']} {mac['cw_max']}"
    if width_mhz == 20:
        rest, opening = f"36 {rest}", ["set ax 1", "set width_mhz 20"]
    else:
        opening = [f"network 36 {width_mhz} dynamic 0" for _ in networks]
    nodes = ["node {} {} {} {}".format(*each["position_m"], each["name"], rest) for each in networks]
    flows = []
    for each in scenario["stations"]:
        loads = {"up": each.get("load_mbps", "saturated"), "down": each.get("downlink_mbps", 0)}
        category = CATEGORIES[each.get("access_category", "best_effort")]
        for x_m, y_m in each["positions_m"]:
            flows += [
                f"flow {len(nodes)} {way} {each['mcs']} {each.get('payload_bytes', 1500)} "
                f"{0 if load == 'saturated' else load} {category}"
                for way, load in loads.items()
                if load
            ]
            nodes.append(f"node {x_m} {y_m} {each['network']} {rest}")
    return [f"set {key} {float(value)}" for key, value in settings.items()] + opening + nodes + flows


def ns3_network_mbps(scenario: dict, error_model: str, seed: int) -> list[float]:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(ns3_statements(scenario, error_model)))
        file.flush()
        program = "radio_reference" if scenario["phy"]["width_mhz"] == 20 else "spectrum_reference"
        command = [ns3_program(program), f"--layout={file.name}", f"--seed={seed}"]
        rows = pd.read_csv(io.BytesIO(subprocess.check_output(command)))
    networks = rows[["from", "to"]].min(axis=1) if "from" in rows else rows.index  # by flow, or by network
    return rows.groupby(networks).throughput_mbps.sum().round(3).tolist()


def measure(names: list[str]) -> None:
    rows = [
        {"layout": name, "error_model": model, "seed": seed, "network": network, "throughput_mbps": mbps}
        for name in names
        for model in ERROR_MODELS
        for seed in SEEDS
        for network, mbps in enumerate(ns3_network_mbps(LAYOUTS[name], model, seed))
    ]
    others = [pd.read_csv(STORED).query("layout not in @names")] if STORED.exists() else []
    pd.concat([*others, pd.DataFrame(rows)]).to_csv(STORED, index=False)


def compare(name: str, error_model: str) -> None:
    stored = pd.read_csv(STORED).query("layout == @name and error_model == @error_model")
    theirs = stored.pivot_table("throughput_mbps", "seed", "network")
    scenario = dcfsim.load(LAYOUTS[name], {"radio.error_model": error_model})
    ours = pd.DataFrame([dcfsim.run(scenario, seed=seed).networks.throughput_mbps.tolist() for seed in SEEDS])
    ours_mbps, theirs_mbps = ours.sum(axis=1), theirs.sum(axis=1)
    error = ours_mbps.mean() / theirs_mbps.mean() - 1
    worst = (ours.mean() - theirs.mean()).abs().max() / theirs.mean().mean()
    verdict(
        f"{name}, {error_model}",
        f"{ours_mbps.mean():.2f} ± {ours_mbps.sem():.2f} against {theirs_mbps.mean():.2f} ± "
        f"{theirs_mbps.sem():.2f} Mb/s, {error:+.1%}; worst network {worst:.1%} of the mean one",
        "total within 5%",
        abs(error) <= 0.05,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(LAYOUTS))
    parser.add_argument("--measure", action="store_true")
    options = parser.parse_args()
    if options.measure:
        measure(options.names)
    for error_model in ERROR_MODELS:
        for name in options.names:
            compare(name, error_model)
    finish()


if __name__ == "__main__":
    main()
