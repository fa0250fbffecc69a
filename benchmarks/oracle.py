"""Whether any allowed window, or standard backoff, beats the oracle on random scenarios.

python benchmarks/oracle.py [--scenarios N] [--first N] [--engines A,B] [--rewards A,B] [--tcp]

All rivals play one seed. The two best then meet the oracle on fresh seeds, for as long as they are ahead.
"""

import argparse
import random
from functools import cache

import numpy as np

import dcfsim
from dcfsim.engines import ENGINES
from dcfsim.episode import Episode
from dcfsim.errors import InputError
from dcfsim.experiments.agents import make_agent
from dcfsim_agents import WINDOWS
from harness import finish, verdict

RIVALS = ["standard", *(f"fixed:cw={window}" for window in WINDOWS)]
REWARDS = ("throughput", "proportional-fairness", "delay", "satisfied", "on-time")
SEEDS = (2, 5, 12)  # after which a rival that is not ahead is out
ERRORS = 3  # standard errors: beyond noise
NEGLIGIBLE = 0.005  # of the oracle's reward; of each station's throughput for proportional fairness
RATES = {
    "802.11b": ("rate_mbps", [5.5, 11]),
    "802.11a": ("rate_mbps", [6, 24, 54]),
    "802.11g": ("rate_mbps", [12, 36, 54]),
    "802.11n": ("mcs", [1, 4, 7]),
    "802.11ac": ("mcs", [2, 5, 8]),
    "802.11ax": ("mcs", [1, 4, 7]),
}


@cache
def random_scenario(number):
    """Saturated, or with loads from a third of what standard backoff can carry to half as much again."""
    draw = random.Random(number)
    standard = draw.choice(list(RATES))
    key, rates = RATES[standard]
    groups = []
    for _ in range(draw.choice([1, 1, 2])):
        count = round(2 ** draw.uniform(1, 5))
        churn = {"churn": {"counts": [count // 3, count], "probability": 0.15}}
        group = draw.choice([{"count": count}] * 3 + [churn])
        group |= {key: draw.choice(rates), "payload_bytes": draw.choice([500, 1500, 1500])}
        groups.append(group | {"frame_error_rate": draw.choice([0, 0, 0, 0.1])})
    scenario = {"duration_s": 2, "phy": {"standard": standard}, "mac": {"rts": draw.random() < 0.2}}
    if len(groups) == 2 and draw.random() < 0.2:
        groups[1]["hidden_from"] = ["group1"]
    elif draw.random() < 0.1:
        scenario["area"] = draw.choice([{}, {"movement": "waypoint"}]) | {"radius_m": 10}
    scenario["stations"] = groups
    if draw.random() < 0.8:
        capacity_mbps = dcfsim.run(scenario | {"duration_s": 0.5}).summary["throughput_mbps"]
        each_mbps = max(capacity_mbps, 1) * draw.uniform(0.33, 1.5) / dcfsim.load(scenario).station_count
        down = draw.choice([0, 0, 0.5])
        for group in groups:
            group |= {"load_mbps": each_mbps * (1 - down), "downlink_mbps": each_mbps * down}
            group |= draw.choice([{}] * 6 + [{"queue_packets": 10}, {"traffic": "constant"}])
    return scenario, draw.choice([5, 20, 50])


def on_tcp(table, number):
    """The same stations, of which the first group makes bulk transfers: up, down or both."""
    up, down = [("saturated", 0), (0, "saturated"), ("saturated", "saturated")][number % 3]
    first, *others = table["stations"]
    first = {key: value for key, value in first.items() if key != "traffic"}
    first |= {"transport": "tcp", "load_mbps": up, "downlink_mbps": down}
    return table | {"warmup_s": 2, "duration_s": 6, "stations": [first, *others]}


def largest_lead(scenario, engine):
    """The name of the strongest rival, its mean lead over the oracle as a share, and the standard error."""

    @cache
    def earned(agent, seed):
        rows = Episode(scenario, engine, seed).rows(make_agent(scenario, agent, seed, engine))
        return np.mean([row["reward"] for row in rows])

    leads = []
    for rival in sorted(RIVALS, key=lambda rival: -earned(rival, 0))[:2]:
        for count in SEEDS:
            oracle, other = (
                np.array([earned(each, 1 + n) for n in range(count)]) for each in ("oracle", rival)
            )
            is_log = scenario.agent.reward == "proportional-fairness"
            lead = (other - oracle) / (scenario.station_count if is_log else max(abs(oracle.mean()), 0.1))
            if lead.mean() <= NEGLIGIBLE:
                break
        leads.append((rival, lead.mean(), lead.std(ddof=1) / np.sqrt(count)))
    return max(leads, key=lambda each: each[1] - ERRORS * each[2])


def check(engine, reward, numbers, tcp):
    tried = beaten = 0
    for number in numbers:
        table, deadline_ms = random_scenario(number)
        if tcp:
            table = on_tcp(table, number)
        agent = {"reward": reward} | ({"deadline_ms": deadline_ms} if reward == "on-time" else {})
        try:
            rival, lead, error = largest_lead(dcfsim.load(table | {"agent": agent}), engine)
        except InputError:  # the reward needs a load, or the model does not cover this
            continue
        tried += 1
        if lead > max(ERRORS * error, NEGLIGIBLE):
            beaten += 1
            print(f"      scenario {number}: {rival} leads by {lead:.1%} ± {error:.1%}", flush=True)
    if tried:
        verdict(f"{engine}, {reward}", f"beaten in {beaten} of {tried}", "in none", not beaten)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenarios", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the oracle was tuned on those from 1000 up")
    parser.add_argument("--engines", default=",".join(ENGINES))
    parser.add_argument("--rewards", default=",".join(REWARDS))
    parser.add_argument("--tcp", action="store_true", help="with TCP traffic")
    options = parser.parse_args()
    for engine in options.engines.split(","):
        for reward in options.rewards.split(","):
            check(engine, reward, range(options.first, options.first + options.scenarios), options.tcp)
    finish()
