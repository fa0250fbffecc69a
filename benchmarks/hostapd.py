"""What `dcfsim policy` exports for hostapd, played under EDCA against the defaults on seeds of its own.

python benchmarks/hostapd.py [--offices N] [--seeds N] [--seed N] [--tcp]

Only the text of hostapd.conf is taken from the export: these runs share no code with its own check.
"""

import argparse
import re

import numpy as np
from scipy import stats

import dcfsim
from harness import finish, verdict

DEFAULTS = (15, 1023)


def office(rng):
    """Two or three groups at different rates, offered from a third to twice what they could carry."""
    standard = rng.choice(["802.11a", "802.11g", "802.11n"])
    counts = rng.integers(2, 16, rng.integers(2, 4))
    each_mbps = rng.uniform(0.3, 2) * (40 if standard == "802.11n" else 18) / counts.sum()
    groups = []
    for count in counts.tolist():
        down = rng.choice([0, 0, 0.3, 0.8])
        rate = (
            {"mcs": int(rng.integers(3, 8))}
            if standard == "802.11n"
            else {"rate_mbps": int(rng.choice([24, 36, 54]))}
        )
        load = {"load_mbps": float(each_mbps * (1 - down)), "downlink_mbps": float(each_mbps * down)}
        groups.append({"count": count, "payload_bytes": int(rng.choice([500, 1000, 1500])), **rate, **load})
    reward = rng.choice(["throughput", "throughput", "delay"])
    return {"phy": {"standard": str(standard)}, "stations": groups, "agent": {"reward": str(reward)}}


def with_tcp(scenario, rng):
    """The same office, in which the first group and about two in three of the others make bulk transfers."""
    groups = []
    for group in scenario["stations"]:
        if not groups or rng.random() < 2 / 3:
            up, down = [("saturated", 0), (0, "saturated"), ("saturated", "saturated")][rng.choice(3)]
            wire = {"transport": "tcp", "rtt_ms": int(rng.choice([5, 20, 60]))}
            group = group | wire | {"load_mbps": up, "downlink_mbps": down}
        groups.append(group)
    return scenario | {"stations": groups}


def exported(scenario, seed):
    """The stations' and the access point's windows in the file, for a log with one count of stations."""
    steps = dcfsim.run(scenario | {"duration_s": 20}, "random", seed=seed).steps
    policy = dcfsim.train_policy(steps)
    found = {
        key: int(value) for key, value in re.findall(r"^(\w+)=(\d+)$", policy.exports["hostapd.conf"], re.M)
    }
    stations = tuple(2 ** found[f"wmm_ac_be_{end}"] - 1 for end in ("cwmin", "cwmax"))
    return (
        policy.summary["windows"][0],
        stations,
        (found["tx_queue_data2_cwmin"], found["tx_queue_data2_cwmax"]),
    )


def rewards(scenario, stations, access_point, seeds):
    mac = {"qos": True, "cw_min": stations[0], "cw_max": stations[1]}
    loaded = dcfsim.load(scenario)
    scenario = scenario | {"mac": mac, "warmup_s": loaded.warmup_s if loaded.has_tcp else 2, "duration_s": 4}
    if loaded.has_downlink:
        scenario["access_point"] = {"cw_min": access_point[0], "cw_max": access_point[1]}
    return np.array([dcfsim.run(scenario, seed=seed).summary["mean_reward"] for seed in seeds])


def against_defaults(scenario, options):
    """The gain and its 95% half-width, as shares of the defaults' reward, and what was played."""
    learned, stations, access_point = exported(scenario, options.seed)
    if (stations, access_point) == (DEFAULTS, (15, 63)):
        return 0, 0, f"learned CW {learned}, kept the defaults"
    seeds = range(500, 500 + options.seeds)
    ours, theirs = (
        rewards(scenario, stations, access_point, seeds),
        rewards(scenario, DEFAULTS, (15, 63), seeds),
    )
    gains = (ours - theirs) / abs(theirs.mean())
    margin = stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains)
    return gains.mean(), margin, f"exported CW {learned}, {gains.mean():+.1%} ± {margin:.1%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--offices", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=8, help="runs of each setting")
    parser.add_argument("--seed", type=int, default=1, help="of the offices and their logs")
    parser.add_argument("--tcp", action="store_true", help="offices with TCP traffic")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    for number in range(1, options.offices + 1):
        scenario = with_tcp(office(rng), rng) if options.tcp else office(rng)
        gain, margin, figure = against_defaults(scenario, options)
        count = sum(group["count"] for group in scenario["stations"])
        what = (
            f"office {number}: {scenario['phy']['standard']}, {count} stations, {scenario['agent']['reward']}"
        )
        verdict(what, figure, "not behind the defaults", gain + margin >= 0)
    for standard in () if options.tcp else ("802.11a", "802.11ax"):
        gain, _, figure = against_defaults(
            {"phy": {"standard": standard}, "stations": [{"count": 30}]}, options
        )
        verdict(f"30 saturated stations, {standard}", figure, "10% more", gain >= 0.1)
    finish()
