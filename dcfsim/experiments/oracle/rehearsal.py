"""The oracle where a window's effect outlasts its step: under TCP, or where rates depend on the past.

There the best window moves as connections and links age, which no short trial can show. So each action is
held through the whole run, with its stations and other random draws, and the plan is made of the best parts.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product

import numpy as np

from dcfsim.core import Floats, Ints
from dcfsim.engines import make_engine
from dcfsim.episode import Episode
from dcfsim.experiments.oracle.race import ERRORS, standard_error
from dcfsim.experiments.oracle.trials import WINDOW_SEED
from dcfsim.scenario.schema import Scenario
from dcfsim_agents.actions import Setting
from dcfsim_agents.baselines import STANDARD
from dcfsim_agents.scales import middle, octaves

PHASE_S = 4.0  # each such stretch of a situation may have an action of its own
MOST_REPEATS = 8
CLEAR_ERRORS = 2  # standard errors that make a lead clear

Plan = tuple[Setting, ...]  # an action for each step


def rehearse(scenario: Scenario, engine: str, seed: int, windows: Sequence[int], attempts: int) -> Plan:
    """The plan for the run with this seed. Close rivals are rehearsed for about so many attempts each."""

    @cache
    def play(plan: Plan, repeat: int) -> Floats:
        episode = Episode(scenario, make_engine(scenario, engine, WINDOW_SEED + repeat), seed)
        names = "reward", "attempts", "stations", "time_s"
        return np.array([[row[name] for name in names] for row in map(episode.play, plan)]).T

    def held(action: Setting) -> Plan:
        return (action,) * scenario.step_count

    def rewards(plan: Plan, repeats: int) -> Floats:
        return np.asarray(np.mean([play(plan, repeat)[0] for repeat in range(repeats)], axis=0))

    _, made, stations, times_s = play(held(STANDARD), 0)
    most = min(math.ceil(attempts / max(made.sum(), 1)), MOST_REPEATS)
    situations = np.array([stations, np.searchsorted(scenario.load_changes_s, times_s, "right")])
    parts = _alike(situations) + _alike(np.vstack([situations, times_s // PHASE_S]))
    repeats: dict[Setting, int] = {}
    wanted: dict[Setting, int] = {STANDARD: 1, middle(windows): 1}
    while wanted:
        repeats |= wanted
        earned = {action: rewards(held(action), count) for action, count in repeats.items()}
        best, plan = _combine(earned, parts)
        # Climb until every peak has its neighbours on both sides. Then repeat only what may still win.
        peaks = [cw for cw in windows if cw in plan or _may_be_peak(cw, windows, earned)]
        wanted = {near: 1 for cw in peaks for near in _near(cw, windows) if near not in earned}
        if not wanted and len(hopeful := _hopeful(earned, parts)) > 1:
            wanted = {action: min(2 * repeats[action], most) for action in hopeful if repeats[action] < most}
    # An action may owe its lead in some part to what it had built up before.
    return held(best) if _is_clear(earned[best] - rewards(plan, repeats[best])) else plan


def _alike(keys: Floats) -> list[Ints]:
    """The steps that share a column of `keys`, for each different one."""
    distinct, number = np.unique(keys, axis=1, return_inverse=True)
    return [np.flatnonzero(number == each) for each in range(distinct.shape[1])]


def _combine(earned: Mapping[Setting, Floats], parts: Sequence[Ints]) -> tuple[Setting, Plan]:
    """The best action over the whole run, and a plan that leaves it only where another is clearly better."""
    actions, rewards = list(earned), np.array(list(earned.values()))
    best = rewards.sum(axis=1).argmax()
    chosen = np.full(rewards.shape[1], best)
    for steps in parts:
        rival = rewards[:, steps].sum(axis=1).argmax()
        if _is_clear(rewards[rival, steps] - rewards[chosen[steps], steps]):
            chosen[steps] = rival
    return actions[best], tuple(actions[index] for index in chosen)


def _hopeful(earned: Mapping[Setting, Floats], parts: Sequence[Ints]) -> set[Setting]:
    """The actions that in some part are not far behind any other."""
    return {
        action
        for (action, own), steps in product(earned.items(), parts)
        if not any(_is_clear(other[steps] - own[steps], ERRORS) for other in earned.values())
    }


def _may_be_peak(window: int, windows: Sequence[int], earned: Mapping[Setting, Floats]) -> bool:
    rivals = [earned[near] for near in _near(window, windows) if near in earned]
    return window in earned and not any(_is_clear(rival - earned[window]) for rival in rivals)


def _near(window: int, windows: Sequence[int]) -> list[int]:
    """The next on either side, and all within an octave."""
    narrower = max((each for each in windows if each < window), default=window)
    wider = min((each for each in windows if each > window), default=window)
    return [narrower, wider, *(each for each in windows if abs(octaves(each) - octaves(window)) <= 1)]


def _is_clear(lead: Floats, errors: float = CLEAR_ERRORS) -> bool:
    return len(lead) > 1 and bool(lead.mean() > errors * standard_error(lead))
