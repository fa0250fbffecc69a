"""Fresh timelines: runs ns-3 on random settings, and feeds its draws to the packet engine."""

import sys
import tempfile
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

import dcfsim
from dcfsim.experiments.validations.reference import scenario_of
from harness import finish, ns3, verdict

DURATION_S = 0.4
UNTIL_NS = 380_000_000  # later attempts may not have ended
CONTROL_RATES_MBPS = {6: 6, 9: 6, 12: 12, 18: 12, 24: 24, 36: 24, 48: 24, 54: 24}


def random_flags(rng):
    stations, cw_min = rng.choice([2, 3, 5, 10, 20]), rng.choice([0, 1, 3, 7, 15, 63])
    rate_mbps, rts = rng.choice(list(CONTROL_RATES_MBPS)), rng.choice([0, 0, 1])
    load_mbps = rng.choice([0, 0.2, 0.5, 1]) * rate_mbps / stations
    return {
        "stations": stations,
        "cw_min": cw_min,
        "cw_max": rng.choice([cw_min, 1023]),
        "data_rate_mbps": rate_mbps,
        "control_rate_mbps": CONTROL_RATES_MBPS[rate_mbps],
        "payload_bytes": rng.choice([40, 200, 1000, 1500]),
        "rts": rts,
        "retry_limit": 255 if rts else rng.choice([1, 2, 7]),
        "load_per_station_mbps": load_mbps,
        "queue_packets": rng.choice([1, 2, 100]) if load_mbps else 100,
        # ns-3's program sends every RTS at one rate.
        "group2_stations": 0 if rts else rng.integers(stations),
        "group2_rate_mbps": rng.choice(list(CONTROL_RATES_MBPS)),
        "frame_error_rate": rng.choice([0, 0, 0.3]),
        "hidden": 0,
        "duration_s": DURATION_S,
        "warmup_s": 0,
    }


def timeline_of(trace, flags):
    """The script, and the start of each attempt."""
    script = {
        key: [[] for _ in range(flags["stations"])] for key in ("backoffs", "arrivals_ns", "frame_errors")
    }
    starts, data = [], []
    for line in trace.splitlines():
        time_ns, node, event, *details = line.split()
        time_ns, station = int(time_ns), int(node) - 1
        if event == "BACKOFF" and station >= 0:
            script["backoffs"][station].append(int(details[0]))
        elif event == "ENQUEUE" and flags["load_per_station_mbps"]:
            script["arrivals_ns"][station].append(time_ns)
        elif event == "TX":
            if details[0] == ("CTL_RTS" if flags["rts"] else "DATA"):
                starts.append([time_ns, station])
            if details[0] == "DATA":
                data.append({"start_ns": time_ns, "station": station, "lost": 1})
            elif details[0] == "CTL_ACK":
                data[-1]["lost"] = 0
    gaps_ns = np.diff([-1e9, *(frame["start_ns"] for frame in data), np.inf])
    for frame, before_ns, after_ns in zip(data, gaps_ns, gaps_ns[1:], strict=False):
        if min(before_ns, after_ns) > 4_000:
            script["frame_errors"][frame["station"]].append(frame["lost"])
    for arrivals_ns in script["arrivals_ns"]:
        if flags["load_per_station_mbps"]:
            arrivals_ns.append(10**10)  # so that the seeded stream adds none
    return script, sorted(starts)


def known_differences_ns(script, expected, attempts):
    """ns-3 leaves the rules in three places. A timeline is compared up to the first of them."""
    yield UNTIL_NS
    # Bystanders lock on to a frame that is overlapped exactly 4 µs in, and then wait EIFS.
    yield from (later[0] for earlier, later in pairwise(expected) if later[0] - earlier[0] == 4_000)
    # A packet that comes in the very nanosecond in which a preamble ends finds the medium idle.
    yield from {start_ns + 20_000 for start_ns, _ in expected}.intersection(chain(*script["arrivals_ns"]))
    # It never gives up on an RTS.
    yield from attempts.loc[attempts["attempt"] == 255, "start_ns"]


def replays(seed):
    flags = random_flags(np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as folder:
        ns3(**flags, seed=seed + 1, trace=Path(folder, "trace"))
        script, expected = timeline_of(Path(folder, "trace").read_text(), flags)
    attempts = dcfsim.run(scenario_of(flags), attempts=True, script=script).attempts
    until_ns = min(known_differences_ns(script, expected, attempts))
    expected = [start for start in expected if start[0] <= until_ns]
    starts = attempts.loc[attempts["start_ns"] <= until_ns, ["start_ns", "station"]].to_numpy().tolist()
    if starts != expected:
        first = next((pair for pair in zip(starts, expected, strict=False) if pair[0] != pair[1]), "the end")
        print(f"seed {seed}: differs at {first} with", *(f"--{key}={value}" for key, value in flags.items()))
    return starts == expected, until_ns == UNTIL_NS


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 600
    exact, whole = np.sum([replays(seed) for seed in range(count)], axis=0)
    print(f"{whole} are compared to the end, the others up to a known difference.")
    verdict("timelines that replay to the nanosecond", f"{exact} of {count}", "all", exact == count)
    finish()
