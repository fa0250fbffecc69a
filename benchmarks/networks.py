"""Agents on several networks: `apartments`, and random layouts like it.

    python benchmarks/networks.py [channels] [radio] [spectrum] [cost] [--seeds N] [--layouts N] [--step-s S]

With the defaults, `channels`, `radio` and `spectrum` take about 15 minutes of CPU each, and `cost` one.
"""

import argparse
import time
from typing import Any

import numpy as np
import pandas as pd

import dcfsim
from dcfsim.engines import make_engine
from dcfsim.episode import Episode
from dcfsim.experiments.agents import make_agent
from dcfsim.scenario.saving import to_dict
from harness import cpu_s, finish, verdict

AGENTS = ["least-busy", "epsilon-greedy", "channel-bandit", "coordinator"]
RADIO = {"agent.tx_powers_dbm": [8, 14, 20], "agent.carrier_senses_dbm": [-82, -72, -62]}
SPECTRUM = {"agent.widths_mhz": [20, 40, 80, 160], "agent.obss_pds_dbm": [-82, -72, -62]}


def layout(seed: int, side: int = 3) -> dcfsim.Scenario:
    """Access points up to 10 m off a 30 m grid, each with two stations 3 to 11 m away. 0 is apartments."""
    scenario = to_dict(dcfsim.load("apartments"))
    if not seed:
        return dcfsim.load(scenario)
    rng, group = np.random.default_rng(seed), scenario["stations"][0]
    del group["rate_mbps"]  # rate control finds it
    networks, stations = [], []
    for number in range(side**2):
        place_m = 30 * np.array(divmod(number, side)) + rng.uniform(-10, 10, 2)
        around_m = rng.uniform(3, 11, 2) * np.exp(2j * np.pi * rng.random(2))
        positions_m = place_m + np.column_stack([around_m.real, around_m.imag])
        networks.append({"name": f"net{number}", "position_m": place_m.tolist(), "channel": 36})
        stations.append(group | {"network": f"net{number}", "positions_m": positions_m.tolist()})
    return dcfsim.load(scenario | {"networks": networks, "stations": stations})


def late_mbps(
    scenario: dcfsim.Scenario, agent: str, overrides: dict, arguments: argparse.Namespace, steps: int = 500
) -> float:
    """The geometric mean of the networks, averaged over the last 100 steps and the seeds."""
    step_s = arguments.step_s
    timed = dcfsim.load(scenario, overrides | {"duration_s": steps * step_s, "step_s": step_s})
    runs = (dcfsim.run(timed, agent, seed=1 + number) for number in range(arguments.seeds))
    return np.mean([run.steps["geometric_mean_mbps"].tail(100).mean() for run in runs])


def channels(arguments: argparse.Namespace) -> None:
    whole, late = {}, {}
    for number in range(arguments.layouts):
        timed = dcfsim.load(
            layout(number), {"duration_s": 200 * arguments.step_s, "step_s": arguments.step_s}
        )
        table = dcfsim.compare(timed, AGENTS, arguments.seeds, jobs=arguments.jobs)
        name = f"layout {number}" if number else "apartments"
        whole[name] = 100 * table.set_index("agent")["share_of_oracle"]
        regret = table.trace.pivot_table("mean_cumulative_regret", "step", "agent")
        best = table.runs.query("agent == 'oracle'")["accumulated_reward"].mean() / 2
        late[name] = 100 * (1 - (regret.loc[199] - regret.loc[99])[AGENTS] / best)
        print(name, whole[name].round(1).to_dict(), late[name].round(1).to_dict(), flush=True)
    shares, last = pd.DataFrame(whole).T, pd.DataFrame(late).T
    for title, frame in (("all 200 steps", shares), ("the last 100", last)):
        print(f"\nShare of the best plan (%), {title}\n{pd.concat([frame, frame.agg(['mean'])]).round(1)}\n")
    for what, column, target in (
        ("channel-bandit", shares["channel-bandit"], 95),
        ("coordinator", shares["coordinator"], 97),
        ("coordinator, last 100 steps", last["coordinator"], 99),
    ):
        verdict(f"{what}, mean", f"{column.mean():.1f}%", f"{target}%", column.mean() >= target)
        verdict(f"{what}, worst layout", f"{column.min():.1f}%", f"{target}%", column.min() >= target)
    lead = shares.mean()[AGENTS[2:]].min() - shares.mean()[AGENTS[:2]].max()
    verdict("both ahead of least-busy and epsilon-greedy", f"{lead:+.1f} points", "above 0", lead > 0)


def radio(arguments: argparse.Namespace) -> None:
    """The geometric mean in Mb/s over the last 100 of 500 steps."""
    shared = RADIO | {"agent.shared_reward": True}
    cases = {
        "coordinator, channels alone": ("coordinator", {}),
        "coordinator": ("coordinator", RADIO),
        "channel-bandit, channels alone": ("channel-bandit", {}),
        "channel-bandit, selfish": ("channel-bandit", RADIO),
        "channel-bandit, shared": ("channel-bandit", shared),
        "epsilon-greedy, channels alone": ("epsilon-greedy", {}),
        "epsilon-greedy, selfish": ("epsilon-greedy", RADIO),
        "epsilon-greedy, shared": ("epsilon-greedy", shared),
    }
    rows: dict[int, dict[str, float]] = {}
    for number in range(min(arguments.layouts, 3)):
        rows[number] = {}
        for case, (agent, overrides) in cases.items():
            rows[number][case] = late_mbps(layout(number), agent, overrides, arguments)
        print(number, {case: round(float(mbps), 1) for case, mbps in rows[number].items()}, flush=True)
    table = pd.DataFrame(rows)
    print(f"\nGeometric mean (Mb/s) in the last 100 of 500 steps, by layout\n{table.round(1)}\n")
    at_least(table.T, "coordinator", "coordinator, channels alone", 1)
    at_least(table.T, "channel-bandit, selfish", "channel-bandit, channels alone", 1)


def spectrum(arguments: argparse.Namespace) -> None:
    """Nine 802.11ax networks in 160 MHz, which all start at 20 MHz on channel 36."""
    rows = {}
    for number in range(101, 101 + arguments.layouts):
        ax = dcfsim.load(layout(number), {"phy.standard": "802.11ax", "agent.channels": [*range(36, 65, 4)]})
        # Its scans are over by step 28, and nothing changes after them.
        rows[number] = {
            f"least-busy, {mhz} MHz": late_mbps(ax, "least-busy", {"phy.width_mhz": mhz}, arguments, 130)
            for mhz in SPECTRUM["agent.widths_mhz"]
        }
        rows[number] |= {
            "best least-busy": max(rows[number].values()),
            "coordinator": late_mbps(ax, "coordinator", SPECTRUM, arguments),
            "channel-bandit, channels alone": late_mbps(ax, "channel-bandit", {}, arguments),
            "channel-bandit": late_mbps(ax, "channel-bandit", SPECTRUM, arguments),
        }
        print(number, {case: round(float(mbps), 1) for case, mbps in rows[number].items()}, flush=True)
    table = pd.DataFrame(rows)
    print(f"\nGeometric mean (Mb/s) in the last 100 of 500 steps, by layout\n{table.round(1)}\n")
    at_least(table.T, "coordinator", "best least-busy", 1.15)
    at_least(table.T, "channel-bandit", "channel-bandit, channels alone", 1)


def at_least(table: pd.DataFrame, case: str, other: str, target: float) -> None:
    ratio = (table[case] / table[other]).min()
    verdict(f"{case} over {other}, worst layout", f"{ratio:.2f}", f"{target}", ratio >= target)


def cost(arguments: argparse.Namespace) -> None:
    """Everything but the engine counts as the agents': their observations, rewards and decisions."""
    scenario = layout(1, side=5)
    for name in ("channel-bandit", "coordinator"):
        engine = _Timed(make_engine(scenario, "packet", 1))
        rows = Episode(scenario, engine, 1).rows(make_agent(scenario, name, 1, "packet"))
        total_s = cpu_s(lambda rows=rows: list(rows))
        share = 1 - engine.spent_s / total_s
        verdict(f"{name} on 25 networks", f"{share:.1%} of {total_s:.1f} s", "under 10%", share < 0.1)


class _Timed:
    def __init__(self, engine: Any) -> None:
        self._engine, self.spent_s = engine, 0.0

    def step(self, *arguments: Any) -> Any:
        began_s = time.process_time()
        measurement = self._engine.step(*arguments)
        self.spent_s += time.process_time() - began_s
        return measurement


if __name__ == "__main__":
    parts = {part.__name__: part for part in (channels, radio, spectrum, cost)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--layouts", type=int, default=6)
    parser.add_argument("--step-s", type=float, default=0.1)
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    for name in given.parts:
        parts[name](given)
    finish()
