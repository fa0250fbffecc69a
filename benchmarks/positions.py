"""Standards and positions: accuracy and cost.

    python benchmarks/positions.py [--bianchi FILE.csv] [--seeds N] [--only PART]

FILE.csv holds the tables of ns-3's src/wifi/examples/wifi-bianchi.cc, one row per point. They are under
the GPL, and so not part of this project.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd

import dcfsim
from dcfsim.scenario.schema import Scenario
from harness import cpu_s, finish, verdict

WINDOWS = (63, 127, 255, 511, 1023)  # the model refuses narrower ones here, where capture decides
CROWD = {"duration_s": 20, "phy": {"standard": "802.11ax"}, "mac": {"cw": 255}, "stations": [{"count": 50}]}
BIANCHI_ROUNDS = 100_000  # a point; leaves a sampling error of about 0.15%


def bianchi(path: Path) -> None:
    rows = pd.read_csv(path).query(
        "collision_wait == 'difs' and n <= 20 and standard in ['11b', '11a', '11g']"
    )
    for standard, points in rows.groupby("standard", sort=False):
        errors = [_bianchi_error(point) for point in points.to_dict("records")]
        worst = max(errors, key=abs)
        what = f"{standard} against ns-3's Bianchi tables, worst of {len(errors)}"
        verdict(what, f"{worst:+.2%}", "within 2%", abs(worst) <= 0.02)


def _bianchi_error(point: dict) -> float:
    phy = {key: point[key] for key in ("standard", "slot_us", "sifs_us", "difs_us", "overhead_bytes")}
    scenario = {
        "format": 2,
        "duration_s": BIANCHI_ROUNDS * (point["t_data_us"] + point["t_ack_us"] + point["difs_us"]) / 1e6,
        "warmup_s": 5,
        "step_s": 5,
        "phy": phy | {"control_rate_mbps": point["ack_rate_mbps"]},
        "mac": {key: point[key] for key in ("cw_min", "cw_max")}
        | {"retry_limit": 255, "after_collision": "difs"},
        "stations": [{"count": point["n"]} | {key: point[key] for key in ("rate_mbps", "payload_bytes")}],
    }
    return dcfsim.run(scenario).summary["throughput_mbps"] / point["throughput_mbps"] - 1


def model(seeds: int) -> None:
    """For each station count, at its best window and the two next to it."""
    steps = pd.concat(
        dcfsim.run(dcfsim.load("moving-stations", {"mac.cw": cw}), engine=engine, seed=seed).steps.assign(
            engine=engine
        )
        for cw in WINDOWS
        for engine in ("packet", "analytic")
        for seed in range(1, seeds + 1)
    )
    steps["present"] = steps.stations + steps.out_of_range
    means = steps.pivot_table("throughput_mbps", ["present", "cw"], "engine")
    for stations in means.index.unique("present"):
        by_window = means.loc[stations]
        best = by_window.packet.argmax()
        around = by_window.iloc[max(best - 1, 0) : best + 2]
        worst = max(around.analytic / around.packet - 1, key=abs)
        what = f"model against packets, {stations} moving stations, worst of CW {around.index.tolist()}"
        verdict(what, f"{worst:+.2%}", "within 3%", abs(worst) <= 0.03)


def cost() -> None:
    """Aggregation leaves a step few rounds, and under SINR a move renews the power between all pairs."""
    channels = {
        "plain DCF on the textbook channel": {"mac.qos": False, "radio.hidden_by_position": False},
        "aggregation and SINR": {},
    }
    movements = {
        "random waypoint": {"movement": "waypoint", "speed_m_s": 3, "pause_s": 1},
        "redrawn at every step": {"movement": "redraw", "redraw_probability": 1},
    }
    for (channel, settings), (name, movement) in product(channels.items(), movements.items()):
        scenarios = [
            dcfsim.load(CROWD | {"area": {"radius_m": 12} | each}, settings) for each in (movement, {})
        ]
        pairs = [list(map(_cpu_s_per_round, scenarios)) for _ in range(3)]
        moving_s, still_s = map(min, zip(*pairs, strict=True))
        ratio = moving_s / still_s
        what = f"cost per round with {channel}, {name} over still"
        figure = f"{ratio:.2f} ({1e6 * moving_s:.1f} and {1e6 * still_s:.1f} µs)"
        verdict(what, figure, "at most 1.5", ratio <= 1.5)


def _cpu_s_per_round(scenario: Scenario) -> float:
    summary: dict[str, float] = {}
    spent_s = cpu_s(lambda: summary.update(dcfsim.run(scenario).summary))
    return spent_s / (summary["successes"] + summary["collisions"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--bianchi", type=Path, metavar="FILE.csv")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=["bianchi", "model", "cost"])
    options = parser.parse_args()
    parts = {"model": lambda: model(options.seeds), "cost": cost}
    if options.bianchi:
        parts["bianchi"] = lambda: bianchi(options.bianchi)
    elif options.only == "bianchi":
        parser.error("--only bianchi needs --bianchi FILE.csv")
    for name in [options.only] if options.only else parts:
        parts[name]()
    finish()


if __name__ == "__main__":
    main()
