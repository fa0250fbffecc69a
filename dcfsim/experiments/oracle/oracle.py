"""The oracle reads the run's world ahead, and plays in each situation the action that wins a race."""

import math
from bisect import bisect_right
from collections.abc import Hashable, Iterator
from itertools import groupby

from dcfsim.core import Topology
from dcfsim.experiments.oracle.race import ATTEMPTS, FEW_PACKETS, Course, Winner, race
from dcfsim.experiments.oracle.rehearsal import Plan, rehearse
from dcfsim.experiments.oracle.trials import shared_results
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.schema import Scenario
from dcfsim.world.world import World
from dcfsim_agents import Agent, Observation
from dcfsim_agents.actions import Setting
from dcfsim_agents.baselines import STANDARD

AHEAD_S, LEAST_AHEAD, MOST_AHEAD = 20.0, 200, 20_000  # how much of the world is read at once, and in steps
TRACE_PHASE_S = 2.0  # a trace may change at any time, so each such stretch is a situation of its own
MAX_WINNERS = 4096
LEARNING_CONTROLS = {"minstrel", "thompson", "arf"}  # like TCP, they carry a step's losses into later ones
UNSHARED_ATTEMPTS = ATTEMPTS // 4  # in a rehearsal that serves one seed only
JAM_RATIO = 2  # queues this many times as long as a trial's, and a few packets more, are a jam


class Oracle(Agent):
    """The yardstick: the allowed window, or standard backoff, with the best expected reward.

    A situation is who is present and what load they offer. Unlike any agent the oracle knows the coming ones,
    and tries the actions there beforehand, on the run's engine but with other random draws. Under
    TCP, or where rates depend on the past, it rehearses the whole run.
    """

    def watch(self, scenario: Scenario, seed: int, engine: str) -> None:
        """Prepare for the run with this scenario, seed and engine."""
        self._scenario, self._seed, self._engine = scenario, seed, engine
        self._has_queues = any(not kind.saturated for kind in scenario.flow_kinds)
        self._courses = _courses(scenario, seed, self._has_queues)
        self._shared: dict[Hashable, Winner] = shared_results(scenario, engine)
        self._unshared: dict[Hashable, Winner] = {}
        learns = not LEARNING_CONTROLS.isdisjoint(scenario.rate_controls)
        # A race jumps between places, where the packet engine's Ideal would keep the rate of the last.
        lags = scenario.moves and any(scenario.adapts) and engine == "packet"
        self._has_memory = scenario.has_tcp or learns or lags
        self._plan: Plan = ()

    def act(self, observation: Observation) -> Setting:
        if self._has_memory:
            self._plan = self._plan or self._rehearsed()
            return self._plan[observation.step]
        course = next(self._courses)
        winner = self._winner(course, backlog=False)
        # Trials start from empty queues. Far longer ones than they saw are a jam, or an earlier situation's.
        queued = observation.last.get("queued_packets", 0)
        if self._has_queues and queued > JAM_RATIO * winner.most_queued + FEW_PACKETS:
            winner = self._winner(course, backlog=True)
        return winner.action

    def _rehearsed(self) -> Plan:
        scenario, engine = self._scenario, self._engine
        if _is_drawn(scenario) or any(group.churn for group in scenario.stations):
            return rehearse(scenario, engine, self._seed, self.windows, UNSHARED_ATTEMPTS)
        plans: dict[Hashable, Plan] = shared_results(scenario, engine)
        if self.windows not in plans:
            plans[self.windows] = rehearse(scenario, engine, self._seed, self.windows, ATTEMPTS)
        return plans[self.windows]

    def _winner(self, course: Course, backlog: bool) -> Winner:
        winners = self._shared if course.is_shared else self._unshared
        key = course.key, self.windows, backlog
        if key not in winners:
            if len(winners) >= MAX_WINNERS:
                winners.clear()
            actions: tuple[Setting, ...] = (STANDARD, *self.windows)
            winners[key] = race(self._scenario, self._engine, self._seed, course, actions, backlog)
        return winners[key]


def _is_drawn(scenario: Scenario) -> bool:
    """Whether the same stations may have other links under another seed, or at another time."""
    is_shadowed = scenario.has_positions and bool(scenario.radio.shadowing_db)
    return scenario.area is not None or scenario.moves or is_shadowed


def _courses(scenario: Scenario, seed: int, has_queues: bool) -> Iterator[Course]:
    """For each step of the run, where its situation is raced."""
    world, step_ns, total = World(scenario, seed), to_ns(scenario.step_s), scenario.step_count
    changes_ns = [to_ns(at_s) for at_s in scenario.load_changes_s]
    if scenario.has_trace:
        changes_ns = sorted({*changes_ns, *range(0, total * step_ns, to_ns(TRACE_PHASE_S))})
    drawn = _is_drawn(scenario)
    ahead = min(max(round(AHEAD_S / scenario.step_s), LEAST_AHEAD), MOST_AHEAD, total)

    def course(situation: Hashable, stretches: list[list[int]], topologies: dict[int, Topology]) -> Course:
        longest = max(stretches, key=len)
        met = [topologies[step] for stretch in stretches for step in stretch] if drawn else []
        if changes_ns:
            start, lap, share = longest[0], len(longest), len(longest) / ahead
        else:  # queues need time to fill or to jam, and rounding that lets seeds share their winners
            start, lap, share = 0, min(4 ** math.ceil(math.log2(len(longest)) / 2), ahead), 1
        return Course(
            key=(situation, start, lap if has_queues else None, min(topologies) if drawn else None),
            topologies=met or [topologies[longest[0]]],
            start_s=start * scenario.step_s,
            lap_s=lap * scenario.step_s if has_queues else math.inf,
            share=len(met) / ahead if drawn else share,
            is_shared=not drawn,
        )

    for first in range(0, total, ahead):
        topologies = {step: world.advance() for step in range(first, min(first + ahead, total))}
        situations = {
            step: (topology.present.tobytes(), bisect_right(changes_ns, step * step_ns))
            for step, topology in topologies.items()
        }
        found: dict[Hashable, list[list[int]]] = {}
        for situation, steps in groupby(situations, situations.__getitem__):
            found.setdefault(situation, []).append(list(steps))
        courses = {each: course(each, stretches, topologies) for each, stretches in found.items()}
        yield from (courses[situation] for situation in situations.values())
