"""`gp` with its default settings against the oracle and standard backoff, under any load, reward and layout.

python benchmarks/gp.py [SCENARIO ...] [--seeds N] [--jobs N]
"""

import argparse

import dcfsim
from harness import finish, verdict

FIRST_SEED = 1  # the agent's priors were chosen on seeds from 1000 up
CHURN = {"counts": [5, 15, 30, 50], "hold_steps": 21}
TCP_UP = {"transport": "tcp"}
TCP_DOWN = TCP_UP | {"load_mbps": 0, "downlink_mbps": "saturated"}
AX = {"standard": "802.11ax", "width_mhz": 80}


def network(*groups, **tables):
    return {"duration_s": 20, "stations": [{"churn": CHURN} | group for group in groups], **tables}


SUITE = {
    "dynamic-wifi": "dynamic-wifi",
    "light": network({"load_mbps": 0.2}),
    "near-capacity": network({"load_mbps": 0.55}),
    "overloaded": network({"load_mbps": 0.8}),
    "two-way": network({"load_mbps": 0.2, "downlink_mbps": 0.4}),
    "two-groups": network(
        {"churn": CHURN | {"counts": [2, 10, 25]}}, {"churn": CHURN | {"counts": [0, 3, 15]}, "rate_mbps": 6}
    ),
    "hidden": dcfsim.load("hidden-stations", {"duration_s": 20}),
    "hidden-rts": dcfsim.load("hidden-stations-rts", {"duration_s": 20}),
    "moving": "moving-stations",
    "moving-hidden": network(
        {}, phy={"standard": "802.11ax"}, area={"radius_m": 20, "movement": "waypoint", "speed_m_s": 3}
    ),
    "ax": network({"mcs": 11}, phy=AX),
    "ax-loaded": network({"mcs": 7, "load_mbps": 1.5}, phy={"standard": "802.11ax"}),
    "minstrel": dcfsim.load("moving-stations", {"mac.rate_control": "minstrel"}),
    "minstrel-hidden": network({}, phy=AX, mac={"rate_control": "minstrel"}, area={"radius_m": 12}),
    "delay": network({"load_mbps": 0.45}, agent={"reward": "delay"}),
    "on-time": network({"load_mbps": 0.45}, agent={"reward": "on-time", "deadline_ms": 10}),
}
for standard, rate, duration_s in (("a", {}, 10), ("ax", {"mcs": 7}, 20)):
    for way, tcp in (("up", TCP_UP), ("down", TCP_DOWN)):
        tables = {"phy": {"standard": standard}, "duration_s": duration_s}
        SUITE[f"tcp-{standard}-{way}"] = tables | {"stations": [tcp | rate | {"count": 20}]}
        # The warm-up is short, so that young connections are played too.
        SUITE[f"tcp-{standard}-{way}-churn"] = network(tcp | rate, warmup_s=1, **tables)


def measure(name, seeds, jobs):
    table = dcfsim.compare(SUITE[name], ["gp", "standard", "oracle"], seeds, jobs=jobs)
    earned = table.runs.pivot(index="seed", columns="agent", values="accumulated_reward")
    total = earned.sum()
    if total["oracle"] > 0:
        share, worst = total["gp"] / total["oracle"], (earned["gp"] / earned["oracle"]).min()
        least = 0.97 if name.startswith("tcp") else 0.995 if name == "dynamic-wifi" else 0.985
        verdict(f"{name}, share of the oracle", f"{share:.2%}", f"at least {least:.1%}", share >= least)
        verdict(f"{name}, on the worst seed", f"{worst:.2%}", "at least 95%", worst >= 0.95)
    gain = (total["gp"] - total["standard"]) / abs(total["standard"])
    verdict(f"{name}, gain over standard", f"{gain:+.2%}", "at least -1%", gain >= -0.01)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help=f"some of: {', '.join(SUITE)}")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    for name in options.names or SUITE:
        measure(name, range(FIRST_SEED, FIRST_SEED + options.seeds), options.jobs)
    finish()
