"""`defaults = "ns-3"` against stock ns-3 3.44, run afresh on random networks under Ideal.

The arguments are the range of the networks' seeds.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import dcfsim
from harness import ns3, ns3_program, picker

SEEDS = 1, 2, 3
TIMES = {"warmup_s": 1.5, "duration_s": 2}
TOS = {"best_effort": 0, "video": 0xB8, "voice": 0xC0}
CAPACITY_MBPS = {"a": 28, "g": 25, "n": 55, "ac": 70, "ax": 70}  # roughly, in 20 MHz with full packets
FAR_OFF = 0.1


def random_network(seed):
    pick = picker(np.random.default_rng(seed))
    standard = pick("a", "a", "g", "n", "ac", "ax", "ax")
    qos = standard not in ("a", "g") or pick(False, True)
    return {
        "seed": seed,
        "standard": standard,
        "width_mhz": pick(20, 20, 40, 80) if standard in ("ac", "ax") else 20,
        "qos": qos,
        "category": pick("best_effort", "best_effort", *TOS) if qos else "best_effort",
        "rts": pick(False, False, False, True),
        "stations": pick(1, 2, 4, 8, 12),
        "radius_m": pick(5, 15, 25, 35),
        "direction": pick("up", "up", "down", "both"),
        "payload_bytes": pick(1472, 1472, 500),
        "overloaded": pick(False, True, True),
    }


def places_m(network):
    rng, count = np.random.default_rng([network["seed"], 1]), network["stations"]
    places = (
        network["radius_m"] * np.sqrt(rng.uniform(0.05, 1, count)) * np.exp(2j * np.pi * rng.random(count))
    )
    return np.column_stack([places.real, places.imag]).round(1)


def loads_mbps(network):
    """Of each station, up and down."""
    total_mbps = CAPACITY_MBPS[network["standard"]] * network["width_mhz"] / 20
    total_mbps *= 1.5 if network["overloaded"] else 0.3
    shares = {"up": (1, 0), "down": (0, 1), "both": (0.5, 0.5)}[network["direction"]]
    return [share * total_mbps / network["stations"] for share in shares]


def theirs_mbps(network):
    up_mbps, down_mbps = loads_mbps(network)
    flags = TIMES | {key: network[key] for key in ("standard", "payload_bytes")}
    flags |= {"up_mbps": up_mbps, "down_mbps": down_mbps, "tos": TOS[network["category"]]}
    flags |= {"places_m": ",".join(map(str, places_m(network).flat))}
    flags |= {"qos": int(network["qos"]), "rts": int(network["rts"])}
    if network["standard"] in ("ac", "ax"):
        flags["width_mhz"] = network["width_mhz"]
    return np.mean([ns3("stock_reference", **flags, RngRun=seed)["throughput_mbps"] for seed in SEEDS])


def ours_mbps(network):
    up_mbps, down_mbps = loads_mbps(network)
    group = {
        "positions_m": places_m(network).tolist(),
        "transport": "udp",
        "traffic": "constant",
        "payload_bytes": network["payload_bytes"],
        "access_category": network["category"],
        "load_mbps": up_mbps,
        "downlink_mbps": down_mbps,
    }
    source = TIMES | {
        "defaults": "ns-3",
        "phy": {key: network[key] for key in ("standard", "width_mhz")},
        "mac": {key: network[key] for key in ("qos", "rts")},
        "stations": [group],
    }
    return np.mean([dcfsim.run(source, seed=seed).summary["throughput_mbps"] for seed in SEEDS])


def compare(seed):
    network = random_network(seed)
    return network | {"ns3_mbps": theirs_mbps(network), "ours_mbps": ours_mbps(network)}


if __name__ == "__main__":
    seeds = range(*map(int, sys.argv[1:])) if len(sys.argv) > 1 else range(150)
    ns3_program("stock_reference")  # once, before the workers need it
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame(pool.map(compare, seeds))
    errors = (table["ours_mbps"] / table["ns3_mbps"] - 1).abs()
    print(table[errors > FAR_OFF].round(1).to_string(index=False))
    for overloaded, own in errors.groupby(table["overloaded"]):
        print(
            f"{len(own)} {'overloaded' if overloaded else 'lightly loaded'} networks: the median error is "
            f"{own.median():.1%}, and {(own > FAR_OFF).sum()} are over {FAR_OFF:.0%} off."
        )
