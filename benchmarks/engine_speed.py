"""The packet engine's speed through `dcfsim.run`, in CPU time, beside a bare SimPy loop and ns-3.

Steps are the default 100 ms, and the step and station logs are made; the attempt log is off.
"""

import sys
import tracemalloc
from functools import partial

import simpy

import dcfsim
import spectrum_accuracy
import tcp_accuracy
from edca_accuracy import CASES
from harness import cpu_s, finish, medians, ns3, verdict

REPEATS = 9
DURATION_S = 20
LOOP_EVENTS = 200_000


def loop_event_s():
    def ticks(env):
        timeout = env.timeout
        for _ in range(LOOP_EVENTS):
            yield timeout(1)

    env = simpy.Environment()
    env.process(ticks(env))
    return cpu_s(env.run) / LOOP_EVENTS


def network(count, cw=None, duration_s=DURATION_S, **group):
    stations, mac = [{"count": count, **group}], {} if cw is None else {"cw": cw}
    return dcfsim.load({"duration_s": duration_s, "warmup_s": 0, "mac": mac, "stations": stations})


def cost_s(scenario, *per):
    """CPU seconds per count in the summary, or per simulated second."""
    summary = {}
    spent_s = cpu_s(lambda: summary.update(dcfsim.run(scenario).summary))
    return spent_s / (sum(summary[name] for name in per) if per else scenario.duration_s)


def round_s(scenario):
    return partial(cost_s, scenario, "successes", "collisions")


def ns3_cost_s(count, cw):
    flags = {"stations": count, "warmup_s": 0, "duration_s": 40 / count}
    flags |= {} if cw is None else {"cw_min": cw, "cw_max": cw}
    # Starting the program is not held against it.
    return (ns3(**flags)["cpu_s"] - ns3(**flags | {"duration_s": 1e-6})["cpu_s"]) / flags["duration_s"]


def one_domain():
    saturated = {(count, cw): round_s(network(count, cw)) for count in (5, 15, 50) for cw in (63, None)}
    others = {
        "loop": loop_event_s,
        "50": round_s(network(50, 511)),
        "500": round_s(network(500, 4095)),
        "saturated": round_s(network(10)),
        **{load: round_s(network(10, load_mbps=load / 10)) for load in (5, 15, 22, 26, 40)},
        "idle": partial(cost_s, network(10, load_mbps=0)),
        "busy": partial(cost_s, network(10)),
    }
    cost = medians(saturated | others, REPEATS)
    print(f"A bare SimPy timeout takes {cost['loop'] * 1e9:.0f} ns.")
    for count, cw in saturated:
        share, floor = cost["loop"] / cost[count, cw], {5: 0.23, 15: 0.22, 50: 0.19}[count]
        figure = f"{share:.1%} of the loop, {1e-3 / cost[count, cw]:.0f},000 rounds/s"
        verdict(f"{count} stations, CW {cw or '15..1023'}", figure, f"{floor:.0%}", share >= floor)
    ratio = cost["500"] / cost["50"]
    verdict("a round of 500 at CW 4095 over 50 at CW 511", f"{ratio:.2f}", "at most 1.5", ratio <= 1.5)
    for load in (5, 15, 22, 26, 40):
        ratio = cost[load] / cost["saturated"]
        verdict(
            f"a round at {load} Mb/s of Poisson load over saturated", f"{ratio:.2f}", "at most 3", ratio <= 3
        )
    ratio = cost["idle"] / cost["busy"]
    figure = f"{ratio:.1%}, {cost['idle'] * 1e5:.0f} µs a step"
    verdict("an idle network over a saturated one", figure, "next to nothing: under 10%", ratio < 0.1)


def beside_ns3(what, theirs, scenario, floor):
    cost = medians({"ns-3": theirs, "dcfsim": partial(cost_s, scenario)}, 3)
    ratio = cost["ns-3"] / cost["dcfsim"]
    figure = f"{ratio:.0f} times ns-3 ({cost['dcfsim'] * 1e3:.1f} and {cost['ns-3'] * 1e3:.0f} ms a second)"
    verdict(what, figure, str(floor), ratio >= floor)


def against_ns3():
    for cw in (63, None):
        beside_ns3(f"50 stations, CW {cw or '15..1023'}", partial(ns3_cost_s, 50, cw), network(50, cw), 100)


def steps():
    """What a step costs beyond its rounds, with 10 saturated stations. The agent has only one window."""
    for agent in (None, "epsilon-greedy"):
        base = dcfsim.load(network(10, 63, duration_s=5), {"agent.windows": [63]})
        lengths = {step_s: dcfsim.load(base, {"step_s": step_s}) for step_s in (0.001, 1)}
        runs = {key: partial(cpu_s, partial(dcfsim.run, each, agent)) for key, each in lengths.items()}
        cost = medians(runs, REPEATS)
        print(f"A step with {agent or 'no agent'}: {(cost[0.001] - cost[1]) / 4995 * 1e6:.0f} µs")


def edca():
    for name, floor in (("e-11", 100), ("e-12", 300), ("h-02", 25)):
        (case,) = (case for case in CASES if case["name"] == name)
        flags = dict(flag.removeprefix("--").split("=", 1) for flag in case["ns3_flags"]) | {"warmup_s": 0}

        def theirs(flags=flags):
            start_up_s = ns3("qos_reference", **flags | {"duration_s": 1e-6})["cpu_s"]
            return (ns3("qos_reference", **flags | {"duration_s": 2})["cpu_s"] - start_up_s) / 2

        beside_ns3(name, theirs, dcfsim.load(case["scenario"] | {"warmup_s": 0}), floor)

    def ampdus(packets):
        mac = {"max_ampdu_bytes": 10**6, "block_ack_window": packets, "cw": 63}
        phy = {"standard": "ax", "width_mhz": 160, "streams": 4}
        return round_s(
            dcfsim.load({"duration_s": 50, "step_s": 5, "phy": phy, "mac": mac, "stations": [{"count": 10}]})
        )

    cost = medians({packets: ampdus(packets) for packets in (4, 256)}, 3)
    ratio = cost[256] / cost[4]
    verdict("a saturated A-MPDU of 256 packets over one of 4", f"{ratio:.2f}", "about 1", ratio < 1.25)


def tcp():
    for name in ("a-01", "b-01"):
        case = tcp_accuracy.CASES[name]
        flags = dict(flag.removeprefix("--").split("=", 1) for flag in case["ns3_flags"]) | {"warmup_s": 0}

        def theirs(flags=flags):
            start_up_s = ns3("tcp_reference", **flags | {"duration_s": 1e-6})["cpu_s"]
            return (ns3("tcp_reference", **flags | {"duration_s": 4})["cpu_s"] - start_up_s) / 4

        beside_ns3(
            f"TCP, {name}", theirs, dcfsim.load(case["scenario"] | {"warmup_s": 0, "duration_s": 4}), 30
        )


def memory():
    """The shorter run is long enough to fill what has a fixed size: the first 50,000 delays, and caches."""
    (case,) = (case for case in CASES if case["name"] == "h-02")
    peak_memory("h-02", case["scenario"], 50, 500)
    peak_memory("TCP's i-01", tcp_accuracy.CASES["i-01"]["scenario"], 50, 500)
    peak_memory("c-nine-mixed", spectrum_accuracy.CASES["c-nine-mixed"]["scenario"], 30, 120)


def peak_memory(name, source, short_s, long_s):
    peaks_mb = []
    for duration_s in (short_s, long_s):
        tracemalloc.start()
        dcfsim.run(source | {"duration_s": duration_s, "step_s": 10})
        peaks_mb.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    figure, what = "{:.0f} and {:.0f} MB".format(*peaks_mb), f"{name} over {short_s} and {long_s} s"
    verdict(f"peak memory of {what}", figure, "the same", peaks_mb[1] < 1.2 * peaks_mb[0])


if __name__ == "__main__":
    dcfsim.run(network(1, duration_s=0.1))  # pays for the imports
    parts = {part.__name__: part for part in (one_domain, steps, against_ns3, edca, tcp, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
    finish()
