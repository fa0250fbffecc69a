"""The packet engine's speed through `dcfsim.run`, in CPU time, beside a bare SimPy loop and ns-3.

Steps are the default 100 ms, and the step and station logs are made; the attempt log is off.
"""

import sys
from functools import partial

import simpy

import dcfsim
from dcfsim.world.world import World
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


def network(count, cw=None, rts=False, hidden=False, duration_s=DURATION_S, **group):
    stations = [{"count": count, **group}]
    if hidden:
        stations = [{"count": count // 2}, {"count": count // 2, "hidden_from": ["group1"]}]
    mac = {"rts": rts} | ({} if cw is None else {"cw": cw})
    return dcfsim.load({"duration_s": duration_s, "warmup_s": 0, "mac": mac, "stations": stations})


def cost_s(scenario, *per):
    """CPU seconds per count in the summary, or per simulated second."""
    summary = {}
    spent_s = cpu_s(lambda: summary.update(dcfsim.run(scenario).summary))
    return spent_s / (sum(summary[name] for name in per) if per else scenario.duration_s)


def round_s(scenario):
    return partial(cost_s, scenario, "successes", "collisions")


def ns3_cost_s(count, cw=None, rts=False, hidden=False):
    flags = {"stations": count, "rts": int(rts), "warmup_s": 0, "duration_s": 40 / count}
    flags |= {} if cw is None else {"cw_min": cw, "cw_max": cw}
    flags |= {"hidden": 1, "group2_stations": count // 2} if hidden else {}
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
        share, floor = cost["loop"] / cost[count, cw], 0.15 if count == 50 else 0.20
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


def against_ns3():
    cases = [({"count": 50, "cw": 63}, 100), ({"count": 50}, 100)]
    cases += [({"count": n, "hidden": True, "rts": rts}, 10) for n in (2, 10, 50) for rts in (False, True)]
    for case, floor in cases:
        cost = medians(
            {"ns-3": partial(ns3_cost_s, **case), "dcfsim": partial(cost_s, network(**case, duration_s=10))},
            3,
        )
        ratio = cost["ns-3"] / cost["dcfsim"]
        figure = (
            f"{ratio:.1f} times ns-3 ({cost['dcfsim'] * 1e3:.1f} and {cost['ns-3'] * 1e3:.0f} ms a second)"
        )
        verdict(str(case), figure, str(floor), ratio >= floor)


def hidden_by_position():
    per_clock_s = {}
    for count in (12, 25, 50):
        area = {"area": {"radius_m": 22}, "radio": {"hidden_by_position": True}, "stations.count": count}
        scenario = dcfsim.load(network(count, 255, duration_s=3), area)
        heard = World(scenario, scenario.seed).advance()
        clocks = 1 + len({row.tobytes() for row in heard.hears[heard.active][:, heard.active]})
        per_clock_s[count] = medians({count: partial(cost_s, scenario, "attempts")}, 5)[count] / clocks
        print(f"{count} stations, {clocks} clocks: {per_clock_s[count] * 1e9:.0f} ns per attempt and clock")
    ratio = per_clock_s[50] / per_clock_s[12]
    verdict("cost per attempt and clock, 50 stations over 12", f"{ratio:.2f}", "at most 1", ratio <= 1)


if __name__ == "__main__":
    dcfsim.run(network(1, duration_s=0.1))  # pays for the imports
    parts = {part.__name__: part for part in (one_domain, hidden_by_position, against_ns3)}
    for name in sys.argv[1:] or parts:
        parts[name]()
    finish()
