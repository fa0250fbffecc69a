"""Hidden groups at settings that are not among the shipped results, against a fresh run of ns-3."""

import numpy as np
import pandas as pd

import dcfsim
from dcfsim.experiments.validations.reference import scenario_of
from engine_replay import CONTROL_RATES_MBPS
from harness import ns3

POINTS = 24


def random_flags(rng, rate_mbps):
    stations, cw_min, rts = rng.choice([2, 3, 4, 8, 14]), rng.choice([15, 31, 127, 511]), rng.integers(2)
    return {
        "stations": stations,
        "group2_stations": rng.integers(1, stations // 2 + 1),
        "cw_min": cw_min,
        "cw_max": rng.choice([cw_min, 1023]),
        "data_rate_mbps": rate_mbps,
        "group2_rate_mbps": rate_mbps,
        "control_rate_mbps": CONTROL_RATES_MBPS[rate_mbps],
        "payload_bytes": rng.choice([300, 1000, 1500]),
        "rts": rts,
        "retry_limit": 255 if rts else 7,
        "load_per_station_mbps": rng.choice([0, 0, 0.2]) * rate_mbps / stations,
        "queue_packets": 100,
        "frame_error_rate": 0,
        "hidden": 1,
        "duration_s": 1_000 // rate_mbps,
        "warmup_s": 1,
    }


def compare(seed):
    flags = random_flags(np.random.default_rng(seed), (54, 36, 24, 12)[seed % 4])
    theirs = ns3(**flags)
    longer = dcfsim.load(scenario_of(flags), {"duration_s": 4 * flags["duration_s"], "step_s": 5})
    ours = dcfsim.run(longer).summary
    shown = (
        "stations",
        "group2_stations",
        "cw_min",
        "cw_max",
        "data_rate_mbps",
        "rts",
        "load_per_station_mbps",
    )
    return {key: flags[key] for key in shown} | {
        "ns3_mbps": theirs["throughput_mbps"],
        "dcfsim_mbps": ours["throughput_mbps"],
        "collision_error": ours["collision_probability"] - theirs["collision_probability"],
    }


if __name__ == "__main__":
    table = pd.DataFrame(map(compare, range(POINTS))).sort_values("data_rate_mbps")
    table["error_percent"] = 100 * (table["dcfsim_mbps"] / table["ns3_mbps"] - 1)
    print(table.round(3).to_string(index=False))
