"""The oracle of several networks, or of more than a window: the best fixed action for each network.

Channels do not leak into each other, so a channel plan's worth is a sum over its channels. Where the agents
pick only channels, every set of networks is simulated once, and that scores every plan. Elsewhere the plan
is the best that a search finds.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np

from dcfsim.actions import allowed_configs, allowed_windows, radio_lists, steered
from dcfsim.core import Floats, Ints, Topology
from dcfsim.engines import make_engine
from dcfsim.episode import Episode
from dcfsim.experiments.oracle.trials import PLAN_SEED, TrialRunner, shared_results, with_only
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.schema import Scenario
from dcfsim.world.world import World
from dcfsim_agents import Agent, Config, Controller, Coordinator, Observation, Team

MAX_ENUMERATED = 10  # networks: 1,023 sets
WARMUP_S = 0.01
FIRST_TRIAL_S, LAST_TRIAL_S = 0.04, 1.2  # a set is simulated for twice as long each time that it may be best
DOUBT = 0.22  # of the log reward of a network that shares a channel, after the first trial
LEAST_MBPS = 1e-3
STEPS_PER_KIND, STEPS_PER_NETWORK = 120, 4  # of the search, for each kind of setting and each network
SEARCH_STEP_S = 0.05
HEATS = ((None, 0.2), (4, 0.6), (2, 1.6))  # how many plans go on, and for how many seconds
MAX_UNIFORM = 16  # plans in which all networks do the same

Plan = dict[str, Any]


class BestPlan(Controller):
    """Unlike any agent it tries plans beforehand, on its own random draws. `exact` says if it tried all."""

    exact = False
    plan: Plan

    def watch(
        self, scenario: Scenario, seed: int, engine: str, neighbours: Mapping[str, Agent | None]
    ) -> None:
        """`neighbours` has the networks' own agents."""
        topology = World(scenario, seed).advance()
        steady = _is_steady(scenario)
        self.exact = (
            engine == "packet" and steady and _is_enumerable(scenario) and not any(neighbours.values())
        )
        # Seeds that give the same stations share a plan.
        world = topology.position_m.tobytes() + topology.rx_power_dbm.tobytes() if steady else seed
        plans = shared_results(scenario, engine)
        if world not in plans:
            if self.exact:
                plans[world] = _enumerated(scenario, topology)
            else:
                plans[world] = _found(scenario, seed, engine, neighbours)
        self.plan = plans[world]

    def act(self, observation: Observation) -> Plan:
        return self.plan


def _is_steady(scenario: Scenario) -> bool:
    staying = not scenario.moves and not any(group.churn or group.schedule for group in scenario.stations)
    return staying and not any(kind.schedule or kind.trace for kind in scenario.flow_kinds)


def _is_enumerable(scenario: Scenario) -> bool:
    """Under a finite load or TCP a brief trial says too little: queues take seconds to fill."""
    channels_only = list(radio_lists(scenario)) == ["channel"] and not scenario.agent.windows
    saturated = all(kind.saturated and not kind.is_tcp for kind in scenario.flow_kinds)
    return channels_only and saturated and len(steered(scenario)) <= MAX_ENUMERATED


def _enumerated(scenario: Scenario, topology: Topology) -> Plan:
    players, channels = steered(scenario), scenario.agent.channels or ()
    fixed = [(n, config.channel) for n, config in enumerate(scenario.configs()) if n not in players]
    neighbours = [tuple(n for n, own in fixed if own == channel) for channel in channels]
    subsets: list[tuple[int, ...]] = [()]  # by bit mask, in which bit i stands for players[i]
    for player in players:
        subsets += [(*subset, player) for subset in subsets]
    runner = TrialRunner(scenario, "packet")
    trials = {key: _CoChannelSet(runner, topology, *key) for key in product(subsets, set(neighbours))}
    while True:
        bounds = np.array([[trials[subset, others].bound for subset in subsets] for others in neighbours])
        masks = best_partition(bounds)
        chosen = [trials[subsets[mask], others] for mask, others in zip(masks, neighbours, strict=True)]
        if not (short := [trial for trial in chosen if trial.duration_s < LAST_TRIAL_S]):
            break
        for trial in short:
            trial.extend(trial.duration_s)
    names = scenario.network_names
    return {
        names[n]: Config(channel=c) for c, mask in zip(channels, masks, strict=True) for n in subsets[mask]
    }


class _CoChannelSet:
    """Some networks alone on a channel. `bound` is their summed utility, and as much as it may yet gain."""

    def __init__(
        self, runner: TrialRunner, topology: Topology, players: tuple[int, ...], others: tuple[int, ...]
    ) -> None:
        networks = np.array(runner.scenario.group_networks, int)[topology.group]
        self._runner, self._stations = runner, [networks == player for player in players]
        self._topology = with_only(topology, np.isin(networks, players + others))
        self._doubt = DOUBT * math.sqrt(max(len(players + others) - 1, 0))
        self._earned = np.zeros(len(players))
        self.duration_s, self.bound = 0.0 if players else math.inf, 0.0
        if players:
            self.extend(FIRST_TRIAL_S)

    def extend(self, duration_s: float) -> None:
        scenario, seed = self._runner.scenario, PLAN_SEED + to_ns(self.duration_s)
        own = scenario.configs()
        configs = tuple(config._replace(channel=own[0].channel) for config in own)
        warmup, step = ((self._topology, configs, to_ns(each_s)) for each_s in (WARMUP_S, duration_s))
        rewards, _ = next(self._runner.play(seed, [warmup], [step], self._stations))
        self._earned += duration_s * np.array(rewards)
        self.duration_s += duration_s
        means = self._earned / self.duration_s
        doubt = (
            self._doubt * math.sqrt(FIRST_TRIAL_S / self.duration_s) if self.duration_s < LAST_TRIAL_S else 0
        )
        if scenario.agent.reward == "throughput":
            self.bound = float(np.log(np.maximum(means, LEAST_MBPS)).sum()) + doubt
        else:
            self.bound = float(means.sum() + doubt * np.abs(means).mean())


def best_partition(worth: Floats) -> list[int]:
    """The networks on each channel, as bit masks, given the worth of every mask on every channel."""
    masks, parts = _splits(worth.shape[1])
    totals = [worth[0]]
    for own in worth[1:]:
        totals.append(np.full(len(own), -np.inf))
        np.maximum.at(totals[-1], masks, totals[-2][masks - parts] + own[parts])
    left, chosen = worth.shape[1] - 1, []
    for own, earlier in zip(worth[:0:-1], totals[-2::-1], strict=True):
        options = parts[masks == left]
        chosen.append(int(options[(earlier[left - options] + own[options]).argmax()]))
        left -= chosen[-1]
    return [left, *chosen[::-1]]


@lru_cache(maxsize=1)
def _splits(count: int) -> tuple[Ints, ...]:
    """Every mask below `count`, paired with each of its subsets. Subtracting a subset leaves the others."""
    masks = np.arange(count)
    is_subset = (masks[:, None] & masks) == masks
    return np.nonzero(is_subset)


def _found(scenario: Scenario, seed: int, engine: str, neighbours: Mapping[str, Agent | None]) -> Plan:
    """The coordinator's choice after practice races against plans in which all networks do the same."""
    names = [scenario.network_names[number] for number in steered(scenario)]
    windows, configs = allowed_windows(scenario), allowed_configs(scenario)
    step_s = min(scenario.step_s, SEARCH_STEP_S) if _is_steady(scenario) else scenario.step_s

    def practise(agent: Controller, steps: int) -> float:
        practice = scenario.model_copy(update={"duration_s": steps * step_s, "step_s": step_s})
        team = Team({**copy.deepcopy(neighbours), **dict.fromkeys(names, agent)})
        episode = Episode(practice, make_engine(practice, engine, PLAN_SEED), seed)
        return fmean(row["reward"] for row in episode.rows(team.reset(PLAN_SEED, windows, configs)))

    def worth(plan: Plan, duration_s: float) -> float:
        fixed = BestPlan()
        fixed.plan = plan
        return practise(fixed, math.ceil(duration_s / step_s))

    kinds = sum(value is not None for value in configs[0]) if configs else 1
    coordinator = Coordinator()
    practise(coordinator, STEPS_PER_KIND * kinds + STEPS_PER_NETWORK * len(names))
    actions = configs or windows
    uniform: Sequence[Any] = (
        [] if scenario.agent.channels else actions[:: math.ceil(len(actions) / MAX_UNIFORM)]
    )
    plans = [coordinator.best_plan(), *(dict.fromkeys(names, action) for action in [*uniform, None])]
    for places, duration_s in HEATS:
        plans = sorted(plans[:places], key=lambda plan: -worth(plan, duration_s))
    return plans[0]
