"""The analytical model's error by region: against ns-3's results, and against the packet engine elsewhere."""

from itertools import cycle, product

import numpy as np

import dcfsim
from dcfsim.analytic.batch import estimates
from dcfsim.analytic.engine import AnalyticEngine
from dcfsim.core import Tally
from dcfsim.experiments.validations.reference import ns3_results, references, scenario_of
from dcfsim.packet.engine import PacketEngine
from dcfsim.world.world import World
from harness import finish, verdict
from model_scenarios import simulate, throughput_and_delay

SUCCESSES = 50_000  # in each simulation, which leaves about 0.3% of noise on its throughput
STEP_NS = 10**8


def network(*groups, standard="802.11a", **mac):
    tables = {"phy": {"standard": standard}, "mac": mac, "stations": groups}
    return dcfsim.load({"warmup_s": 2, **tables})


def report(what, errors, most=None):
    worst = np.abs(errors).max()
    figure = f"{len(errors)} points, RMS {np.sqrt(np.mean(np.square(errors))):.2%}, worst {worst:.2%}"
    if most:
        verdict(what, figure, f"{most:.1%}", worst <= most)
    else:
        print(f"      {what}: {figure}", flush=True)


def against_ns3():
    theirs = ns3_results().query("hidden == 0")
    ours = [dcfsim.predict(scenario_of(row)).iloc[0] for row in theirs.to_dict("records")]

    def column(name):
        return np.array([row[name] for row in ours])

    error, letter = column("throughput_mbps") / theirs.throughput_mbps - 1, theirs.point.str[0]
    for key, what, most in (
        ("a", "fixed window", 0.02),
        ("b", "exponential backoff", 0.015),
        ("c", "RTS/CTS", 0.015),
        ("d", "Poisson load", 0.02),
        ("e", "mixed rates and frame errors", 0.03),
    ):
        report(f"ns-3, {what}", error[letter == key], most)
    rms = np.sqrt(np.mean(error[letter == "a"] ** 2))
    verdict("ns-3, fixed window, RMS", f"{rms:.2%}", "0.7%", rms < 0.007)
    worst = (column("collision_probability") - theirs.collision_probability)[letter == "a"].abs().max()
    verdict("ns-3, fixed window, collision probability", f"worst {worst:.4f}", "0.01", worst <= 0.01)
    light = (letter == "d") & (theirs.throughput_mbps <= 0.8 * column("capacity_mbps"))
    report(
        "ns-3, delay to 80% of capacity", (column("mean_delay_ms") / theirs.mean_delay_ms - 1)[light], 0.15
    )


def estimate(scenario):
    return estimates([(scenario, World(scenario, scenario.seed).advance())])[0]


def against_ns3_under_edca():
    cases = {point[5:]: (s, theirs) for point, s, theirs in references() if s.qos and point != "edca-a-11"}
    ours = {point: throughput_and_delay(s, estimate(s)) for point, (s, _) in cases.items()}
    errors = {point: ours[point][0] / theirs["throughput_mbps"] - 1 for point, (_, theirs) in cases.items()}
    plain = [point for point in cases if point[0] not in "fh" and point != "i-03"]
    report("ns-3, EDCA, saturated and without errors", [errors[point] for point in plain], 0.02)
    report("ns-3, EDCA, with errors or a load", [errors[point] for point in cases.keys() - plain], 0.05)
    loaded = [(ours[point][1], theirs.get("mean_delay_ms")) for point, (_, theirs) in cases.items()]
    report("ns-3, EDCA, mean delay", [model / theirs - 1 for model, theirs in loaded if theirs], 0.3)


def relative_errors(scenarios, delay=False):
    """Of throughput, or of the mean delays that the model gives."""
    errors = []
    for scenario in scenarios:
        duration_s = min(
            scenario.duration_s * SUCCESSES / estimate(scenario).flows[Tally.SUCCEEDED].sum(), 1000
        )
        scenario = dcfsim.load(scenario, {"duration_s": duration_s})
        model, packet = (
            throughput_and_delay(scenario, m)[delay] for m in (estimate(scenario), simulate(scenario))
        )
        errors += [] if np.isnan(model) else [model / packet - 1]
    return errors


def saturated():
    def alike(counts, windows, **keys):
        return [
            network({"count": n}, cw_min=lo, cw_max=hi, **keys) for n, (lo, hi) in product(counts, windows)
        ]

    def mixed(windows, counts=(1, 4, 10)):
        rates = [(54, 6), (54, 48), (54, 48, 24, 12)]
        return [
            network(*({"count": n, "rate_mbps": rate} for rate in mix), cw_min=lo, cw_max=hi)
            for (lo, hi), mix, n in product(windows, rates, counts)
        ]

    def uneven(cws):
        pairs = [
            ({"payload_bytes": 200}, 10),
            ({"rate_mbps": 6}, 1),
            ({"rate_mbps": 36, "payload_bytes": 900}, 25),
        ]
        return [
            network({"count": 25}, {"count": n, **other}, cw=cw) for cw, (other, n) in product(cws, pairs)
        ]

    fixed = [(cw, cw) for cw in (3, 10, 31, 200)]
    lossy = [
        network({"count": n, "frame_error_rate": 0.3, "payload_bytes": size}, **mac)
        for n, size, mac in product((1, 8, 30), (200, 1500), ({}, {"cw": 31}))
    ]
    downlink = [
        network(
            {"count": 4, "downlink_mbps": down}, {"count": 4, "rate_mbps": 24, "downlink_mbps": 0.3}, **mac
        )
        for down, mac in product((0.3, 2, "saturated"), ({}, {"cw": 63}))
    ]
    textbook = [s for rule in ("difs", "eifs") for s in alike((2, 40), fixed[::3], after_collision=rule)]
    others = [s for name in ("b", "g", "ax") for s in alike((4, 25), [(7, 7), (31, 1023)], standard=name)]
    for what, scenarios, most in (
        ("fixed window", alike((3, 8, 40), fixed), 0.02),
        ("difs and eifs, which is noise alone", textbook, 0.01),
        ("802.11b, g and ax", others, 0.02),
        ("exponential from 7 or more", alike((2, 8, 40), [(7, 15), (7, 1023), (31, 1023)]), 0.015),
        ("exponential from 3, 4 to 100 stations", alike((4, 8, 40, 100), [(3, 7), (3, 1023)]), 0.03),
        ("mixed rates, CW 15 or more", mixed([(15, 15), (63, 63), (15, 1023)]), 0.03),
        ("mixed rates, CW 3 and 7", mixed([(3, 3), (7, 7)]), 0.03),
        ("mixed rates, 50 to 240 stations", mixed([(3, 3), (7, 7), (15, 15), (15, 63)], (25, 60)), 0.03),
        ("mixed payloads or one slow station, CW 3 to 15", uneven([3, 7, 15]), 0.03),
        ("marked: mixed rates, CW 1 and 2", mixed([(1, 1), (2, 2)], (1, 10)), None),
        ("marked: exponential from 1 or 2", alike((2, 8, 40), [(1, 1023), (2, 1023)]), None),
        ("marked: mixed rates, exponential from 3", mixed([(3, 1023)], (1, 10)), None),
        ("frame errors", lossy, 0.03),
        ("downlink", downlink, 0.03),
    ):
        report(f"packet engine, {what}", relative_errors(scenarios), most)


def loaded():
    def at(share, groups, **mac):
        """With the same load on every station, in all this share of what they carry when saturated."""
        each_mbps = (
            share
            * dcfsim.predict(stations=groups, **mac).throughput_mbps[0]
            / sum(g["count"] for g in groups)
        )
        return network(*(group | {"load_mbps": each_mbps} for group in groups), **mac)

    macs = ({}, {"cw": 15}, {"cw": 255}, {"rts": True})
    plain = [([{"count": n}], mac) for n, mac in product((1, 3, 20), macs)]
    uneven = [
        ([{"count": 5}, {"count": 5, "rate_mbps": 6}], {}),
        ([{"count": 9}, {"count": 1, "rate_mbps": 6}], {"cw": 63}),
        ([{"count": 10, "frame_error_rate": 0.1}], {}),
        ([{"count": 5, "frame_error_rate": 0.3}], {}),
    ]
    for what, share, cases, most in (
        ("75% of capacity", 0.75, plain, 0.15),
        ("75%, mixed rates or frame errors", 0.75, uneven, 0.15),
        ("90% of capacity", 0.9, plain, None),
    ):
        scenarios = [at(share, groups, **mac) for groups, mac in cases]
        report(f"packet engine, delay at {what}", relative_errors(scenarios, delay=True), most)
    near = [at(share, [{"count": n}]) for share, n in product((0.95, 1.05, 1.5), (3, 10, 40))]
    report("packet engine, throughput around capacity", relative_errors(near), 0.02)
    short = [
        at(share, [{"count": 10, "queue_packets": size}]) for share, size in product((0.7, 1.15), (1, 2, 5))
    ]
    report("packet engine, throughput with queues of 1 to 5", relative_errors(short), 0.03)


def positions():
    discs = [
        dcfsim.load(network({"count": n}, standard=standard, **mac), {"area.radius_m": 11, "seed": n})
        for standard, n, mac in product(("a", "ax"), (5, 15, 40), ({}, {"cw": 63}, {"cw": 255}))
    ]
    report("packet engine, positions within 11 m", relative_errors(discs), 0.05)
    errors = []
    for cw in (63, 255):
        scenario = dcfsim.load("moving-stations", {"mac.cw": cw})
        model, packet = (dcfsim.run(scenario, engine=name).summary for name in ("analytic", "packet"))
        errors.append(model["throughput_mbps"] / packet["throughput_mbps"] - 1)
    report("packet engine, moving-stations at CW 63 and 255", errors, 0.03)


def links():
    """Saturated, with BlockAckReq, the lifetime and Ideal as the defaults have them."""

    def cell(stations, standard, width_mhz, group=None, more=(), radius_m=None, **mac):
        scenario = network({"count": stations, **(group or {})}, *more, standard=standard, **mac)
        return dcfsim.load(
            scenario,
            {
                "phy.width_mhz": width_mhz,
                "seed": stations,
            }
            | ({"area.radius_m": radius_m} if radius_m else {}),
        )

    phys, both_ways = [("n", 20), ("ac", 40), ("ax", 80)], {"downlink_mbps": "saturated"}
    alike = [cell(n, *phy) for n, phy in zip((1, 2, 5, 20, 50, 100), cycle(phys))]
    alike += [
        cell(n, *phy, cw=cw) for (n, cw), phy in zip(((10, 15), (30, 63), (100, 1023)), phys, strict=True)
    ]
    unlike = [cell(30, "ax", 160, rts=True), cell(10, "ax", 20, both_ways), cell(30, "ac", 80, both_ways)]
    unlike += [cell(n, "ax", 80, more=[{"count": n, "mcs": mcs}]) for n, mcs in ((5, 0), (20, 4))]
    placed = [cell(n, *phy, radius_m=9) for n, phy in product((5, 20, 50), phys)]
    placed += [cell(20, "ax", 20, radius_m=11, cw=63), cell(10, "ax", 160, both_ways, radius_m=5)]
    for what, scenarios in (
        ("1 to 100 alike", alike),
        ("RTS/CTS, a downlink or mixed rates", unlike),
        ("positions and Ideal", placed),
        ("CW 7", [cell(n, *phy, cw=7) for n, phy in zip((4, 8, 12), phys, strict=True)]),
    ):
        report(f"packet engine, 802.11n, ac and ax, {what}", relative_errors(scenarios), 0.03)


def noise():
    def spread(engine, scenario, steps):
        step = World(scenario, 1).advance(), scenario.configs(), STEP_NS
        return np.std([engine.step(*step).flows[Tally.DELIVERED].sum() for _ in range(steps)][10:])

    groups = [{"count": 5}, {"count": 50}, {"count": 10, "load_mbps": 1.5}]
    scenarios = [
        network(group, **mac) for group, mac in product(groups, ({"cw": 7}, {"cw": 63}, {"cw": 511}, {}))
    ]
    ratios = [
        spread(AnalyticEngine(s, 1, True), s, 3000) / spread(PacketEngine(s, 1), s, 500) for s in scenarios
    ]
    report("packet engine, standard deviation of a 100 ms step", np.array(ratios) - 1)


if __name__ == "__main__":
    against_ns3()
    against_ns3_under_edca()
    saturated()
    loaded()
    positions()
    links()
    noise()
    finish()
