"""Fresh EDCA timelines: runs ns-3 3.44 on random settings, and feeds its draws to the packet engine."""

import sys
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from subprocess import CalledProcessError

import numpy as np

import dcfsim
from harness import finish, ns3, picker, verdict

DURATION_S = 0.15
UNTIL_NS = 135_000_000  # later attempts may not have ended
CATEGORIES = {"BE": "best_effort", "BK": "background", "VI": "video", "VO": "voice"}


def random_case(rng):
    """ns-3's flags, and the same as a scenario. 802.11ac is left out, as ns-3 omits VHT-SIG-B."""
    pick = picker(rng)
    standard = pick("a", "n", "ax")
    rate_key, rates = ("rate_mbps", (12, 24, 54)) if standard == "a" else ("mcs", (1, 4, 7))
    flags = {"standard": standard, "width_mhz": 20 if standard == "a" else pick(20, 40), "rts": pick(0, 0, 1)}
    flags |= {"retry_limit": pick(2, 3, 7), "payload_bytes": pick(200, 1001, 1500)}
    flags |= {"mpdu_error_rate": pick(0, 0.1, 0.4), "queue_packets": pick(65, 100)}
    mac = {"qos": True, "rts": bool(flags["rts"]), "retry_limit": flags["retry_limit"]}
    if standard != "a":
        flags |= {"max_ampdu_bytes": pick(0, 8191, 65535), "ba_window": pick(4, 16, 64)}
        mac |= {"max_ampdu_bytes": flags["max_ampdu_bytes"], "block_ack_window": flags["ba_window"]}
    edca = {}
    for code, name in CATEGORIES.items():
        window = {"cw_min": (cw_min := pick(3, 7, 15)), "cw_max": pick(cw_min, 63, 1023)}
        edca[name] = {"aifsn": pick(2, 3, 5), "txop_us": pick(0, 0, 992, 2080, 4096)}
        flags |= {f"{code}_{key}": value for key, value in (edca[name] | window).items()}
        (mac if code == "BE" else edca[name]).update(window)

    groups, texts = [], []
    for _ in range(pick(1, 2)):
        group = {"count": pick(1, 2, 3), rate_key: pick(*rates)}
        words, flows = [f"{key}={value}" for key, value in group.items()], []
        for code in rng.choice(list(CATEGORIES), pick(1, 1, 2, 3), replace=False):
            # A station whose NAV is running does not answer ns-3's RTS, so the downlink has none.
            # And ns-3's program sends the downlink at the first group's rate.
            up, down = pick("sat", 0.5, 2, 6), 0 if flags["rts"] or groups else pick(0, 0, 0.5, 3)
            words += [f"{code}_up={up}"] + [f"{code}_down={down}"] * bool(down)
            load = "saturated" if up == "sat" else up
            flows.append({"access_category": CATEGORIES[code], "load_mbps": load, "downlink_mbps": down})
        shared = {key: flags[key] for key in ("payload_bytes", "queue_packets")}
        groups.append(group | shared | {"frame_error_rate": flags["mpdu_error_rate"], "flows": flows})
        texts.append(" ".join(words))
    timing = {"duration_s": DURATION_S, "warmup_s": 0}
    scenario = timing | {"format": 2, "mac": mac, "edca": edca, "stations": groups}
    scenario["phy"] = {"standard": standard, "width_mhz": flags["width_mhz"]}
    if "_down" in "".join(texts):
        scenario["access_point"] = {"scheduler": "oldest-first"}
    return flags | timing | {"groups": " | ".join(texts)}, scenario


def timeline_of(trace, scenario):
    """The script, each attempt, and each DATA frame's start, size and airtime."""
    sizes = {"backoffs": scenario.station_count + scenario.has_downlink}
    keys = ("backoffs", "arrivals_ns", "frame_errors")
    script = {key: [defaultdict(list) for _ in range(sizes.get(key, scenario.station_count))] for key in keys}
    starts, frames = [], []
    for line in trace.splitlines():
        time_ns, node, event, *details = line.split()
        time_ns, node = int(time_ns), int(node)
        if event == "BACKOFF":
            script["backoffs"][node][CATEGORIES[details[0]]].append(int(details[1]))
        elif event == "ARRIVAL":
            script["arrivals_ns"][node][CATEGORIES[details[0][:2]] + details[0][2:]].append(time_ns)
        elif event == "MPDU_ERROR":
            script["frame_errors"][node][CATEGORIES[details[0][:2]] + details[0][2:]].append(int(details[1]))
        elif event == "ATTEMPT":
            starts.append([time_ns, node, CATEGORIES[details[0]], int(details[1])])
        elif event == "TX" and details[0] == "QOSDATA" and details[3].startswith("HeMcs"):
            frames.append((time_ns, int(details[2]), int(details[3].removeprefix("HeMcs")), int(details[4])))
    return script, sorted(starts), frames


def known_differences_ns(scenario, expected, attempts, frames):
    """docs/ns3.md lists them. A timeline is compared up to the first."""
    yield UNTIL_NS
    for starts_ns in ([start[0] for start in expected], attempts["start_ns"]):
        yield from (earlier for earlier, later in pairwise(starts_ns) if later - earlier == 4_000)
    for time_ns, size_bytes, mcs, airtime_ns in frames:
        if airtime_ns != dcfsim.airtime_ns("ax", size_bytes, mcs=mcs, width_mhz=scenario.phy.width_mhz):
            yield time_ns


def replays(seed):
    flags, source = random_case(np.random.default_rng(seed))
    scenario = dcfsim.load(source)
    with tempfile.TemporaryDirectory() as folder:
        try:
            ns3("qos_reference", **flags, seed=seed + 1, trace=Path(folder, "trace"))
        except CalledProcessError as error:
            print(f"seed {seed}: ns-3 aborts, so it does not count: {error.stderr[:120]}")
            return 0, 0, 0
        script, expected, frames = timeline_of(Path(folder, "trace").read_text(), scenario)
    attempts = dcfsim.run(scenario, attempts=True, script=script).attempts
    until_ns = min(known_differences_ns(scenario, expected, attempts, frames))
    expected = [start for start in expected if start[0] <= until_ns]
    columns = ["start_ns", "sender", "access_category", "packets"]
    starts = attempts.loc[attempts["start_ns"] <= until_ns, columns].to_numpy().tolist()
    if starts != expected:
        first = next((pair for pair in zip(starts, expected, strict=False) if pair[0] != pair[1]), "the end")
        print(
            f"seed {seed}: differs at {first} with", *(f"--{key}={value!r}" for key, value in flags.items())
        )
    return 1, starts == expected, until_ns == UNTIL_NS


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
    count, exact, whole = np.sum([replays(seed) for seed in seeds], axis=0)
    print(f"{whole} are compared to the end, the others up to a known difference.")
    verdict("timelines that replay to the nanosecond", f"{exact} of {count}", "all", exact == count)
    finish()
