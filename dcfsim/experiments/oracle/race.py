"""Finding the best action in one situation by trying them all, the hopeless ones only briefly.

All actions meet the same stations and arrivals, so their rewards are compared step by step. The most
promising one runs twice as far as it has, until one has run the whole distance and no other can beat it.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from itertools import count, cycle, islice, repeat
from typing import NamedTuple

import numpy as np

from dcfsim.core import Floats, Tally, Topology, Window
from dcfsim.experiments.oracle.trials import WINDOW_SEED, TrialRunner, with_only
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.limits import MAX_CW
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.warmup import LONGEST_FILLING_S
from dcfsim_agents.actions import Setting

ATTEMPTS = 20_000  # in the whole distance, which measures throughput to about 0.3%
MOST_STEPS, USUAL_STEP_S = 600, 0.1  # in which to gather them; more steps if they are shorter
LEAST_SHARE = 1 / 8  # of that distance, for a situation that is met only briefly
FIRST_STEPS, FIRST_SHARE = 4, 1 / 32  # every action runs that many steps, and that share of the distance
LONGEST_STEP_S, LONGEST_LAP_S = 1.0, 20.0
SATURATED_WARMUP_S = 0.05  # without queues there is little to settle
BACKLOG_S = 0.3  # for which nobody sends, before a trial that is to start from long queues
FILLING, AS_LONG = 1.2, 1.1  # ratios of mean queues: the later to the early, and a rival's to the champion's
FEW_PACKETS = 5  # a queue that is longer by so few may be chance
ERRORS = 3  # standard errors: the benefit of the doubt
TIE = 1e-3  # a smaller share of the reward is no gain


class Course(NamedTuple):
    """One situation of a run."""

    key: Hashable  # equal for courses that give the same winner
    topologies: list[Topology]  # several if stations move
    start_s: float  # when it begins, if the load depends on the time
    lap_s: float  # how long it lasts, if there are queues
    share: float  # of the usual effort
    is_shared: bool  # whether it is the same under every seed


class Winner(NamedTuple):
    action: Setting
    most_queued: float  # packets, during the winner's trial


class _Rival:
    def __init__(self, action: Setting, steps: Iterator[tuple[float, float, float]]) -> None:
        self.action, self._steps = action, steps
        self._played: list[tuple[float, float, float]] = []
        self.extend(FIRST_STEPS)

    def extend(self, length: int) -> None:
        self._played += islice(self._steps, max(length - len(self._played), 0))
        self.rewards, self.attempts, self.queued = np.array(self._played).T

    def may_beat(self, champion: "_Rival") -> bool:
        """`champion` has run the whole distance."""
        length = len(self.rewards)
        mean, so_far = champion.rewards.mean(), champion.rewards[:length]
        lead = self.rewards - so_far
        if length == len(champion.rewards):
            return bool(lead.mean() > TIE * abs(mean))
        # While queues are still filling, early rewards do not show whose will settle first.
        queued = champion.queued[:length].mean()
        if champion.queued.mean() > FILLING * queued + FEW_PACKETS and self.queued.mean() < AS_LONG * queued:
            return True
        # The champion may have begun well and then jammed, or filled its queues.
        decline = max(so_far.mean() - ERRORS * standard_error(so_far) - mean, 0)
        return bool(lead.mean() + decline + ERRORS * standard_error(lead) > TIE * abs(mean))


def race(
    scenario: Scenario, engine: str, seed: int, course: Course, actions: Sequence[Setting], backlog: bool
) -> Winner:
    """The best of `actions`; the first unless another is clearly better, if there is a load.

    `seed` is the run's. With `backlog` the trials start from long queues, and else from empty ones.
    """
    step_s, runner = min(scenario.step_s, LONGEST_STEP_S), TrialRunner(scenario, engine)
    loaded = course.lap_s < math.inf
    lap = math.ceil(round(min(course.lap_s, LONGEST_LAP_S) / step_s, 6)) if loaded else None
    topologies = course.topologies
    if not loaded:  # any few steps should be a fair sample, and without queues their order does not matter
        topologies = [topologies[at] for at in np.random.default_rng(0).permutation(len(topologies))]
    first, nobody = topologies[0], with_only(topologies[0], False)
    silent = scenario.configs(Window(MAX_CW, MAX_CW))
    warmup_s = min(scenario.warmup_s, LONGEST_FILLING_S if loaded else SATURATED_WARMUP_S)
    warmup_ns = to_ns(BACKLOG_S if backlog else warmup_s)
    skipped_ns = to_ns(course.start_s) + to_ns(scenario.warmup_s) - warmup_ns if course.start_s else 0

    def play(action: Setting) -> Iterator[tuple[float, float, float]]:
        configs = scenario.configs(Window(action, action) if isinstance(action, int) else Window(*action))
        warmup = (nobody, configs, skipped_ns), (first, silent if backlog else configs, warmup_ns)
        steps = ((topology, configs, to_ns(step_s)) for topology in cycle(topologies))
        # The model's means take no draws, and the run's own seed lets it solve its topologies at once.
        for lap_seed in repeat(seed) if engine == "analytic" else count(WINDOW_SEED):
            for (reward,), measurement in runner.play(lap_seed, warmup, islice(steps, lap), [None]):
                totals = measurement.flows.sum(axis=1)
                yield reward, totals[Tally.SUCCEEDED] + totals[Tally.FAILED], totals[Tally.QUEUED]

    rivals = [_Rival(action, play(action)) for action in actions]
    wanted = min(ATTEMPTS / max(rivals[0].attempts.mean(), 1), MOST_STEPS * max(USUAL_STEP_S / step_s, 1))
    wanted *= max(course.share, LEAST_SHARE)
    if engine == "analytic":  # nothing to average out but the stations' moves
        wanted = len(topologies)
    distance = max(math.ceil(wanted), 2 * FIRST_STEPS)
    if lap:
        distance = lap * math.ceil(distance / lap)
    for trial in rivals:
        trial.extend(int(FIRST_SHARE * distance))
    champion = rivals[0] if loaded else max(rivals, key=lambda trial: trial.rewards.mean())
    champion.extend(distance)
    while hopeful := [trial for trial in rivals if trial is not champion and trial.may_beat(champion)]:
        best = max(hopeful, key=lambda trial: np.mean(trial.rewards - champion.rewards[: len(trial.rewards)]))
        if len(best.rewards) == distance:
            champion = best
        best.extend(min(2 * len(best.rewards), distance))
    return Winner(champion.action, champion.queued.max())


def standard_error(values: Floats) -> float:
    return float(values.std(ddof=1)) / math.sqrt(len(values))
