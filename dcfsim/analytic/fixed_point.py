"""Fixed points of many networks at once, each with its own step length and its own end.

A state is an array of (variable, class, network). Long secant steps settle nearly all networks. The few
that spiral or crawl are taken up one by one, with steps that are surer and dearer.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.core import Bools, Floats

Update = Callable[[BssTable, Floats], Floats]

LOG_SCALE = 8  # brings a variable that is a logarithm to the size of the probabilities
IMPLICIT_STEPS = 50
MOST_IMPLICIT_CLASSES = 24  # the Jacobian grows with the cube of this
DAMPED_STEPS = 200
DAMPINGS = (0.1, 0.05, 0.02)
NUDGE = 1e-7
SHORTEST_STRIDE, LONGEST_STRIDE = 0.05, 3  # of a secant step, in plain ones
SPEED_UP, SLOW_DOWN = 2, 0.4  # factors on an implicit step that keeps its direction, and that turns back
FEW_NETWORKS = 8  # among so few it does not pay to drop those that have settled


class Solution(NamedTuple):
    state: Floats
    settled: Bools  # by network; where not, the state is no answer


class Problem(NamedTuple):
    update: Update
    highest: Floats  # by variable, with room for the other two axes; the lowest is 0
    tolerance: float = 5e-5
    steps: int = 17  # secant steps, before a network is taken up by itself

    def change(self, bss: BssTable, state: Floats) -> Floats:
        return np.where(bss.count > 0, self.update(bss, state) - state, 0)

    def moved(self, state: Floats, step: Floats) -> Floats:
        return np.minimum(np.maximum(state + step, 0), self.highest)


def fixed_point(problem: Problem, bss: BssTable, start: Floats) -> Solution:
    states, settled = _secant(problem, bss, start, problem.steps)
    for at in np.flatnonzero(~settled):
        _, alone = next(bss.take(np.array([at])).chunks())
        part = np.s_[:, : len(alone.count), at : at + 1]
        states[part], settled[at : at + 1] = _with_damping(problem, alone, states[part])
    return Solution(states, settled)


def _secant(problem: Problem, bss: BssTable, state: Floats, steps: int) -> Solution:
    """Shorter steps where the plain iteration swings, longer where it creeps."""
    result = Solution(np.empty_like(state), np.ones(state.shape[-1], bool))
    networks = np.arange(state.shape[-1])
    last, stride, moving = np.zeros_like(state), np.ones(len(networks)), np.ones(len(networks), bool)
    for step in range(steps):
        change = np.where(moving, problem.change(bss, state), 0)
        moving = ~(np.abs(change).max(axis=(0, 1)) <= problem.tolerance)
        if step > 1:
            turn = last - change
            secant = stride * ratio(_dot(last, turn), _dot(turn, turn))
            stride = np.where(secant > 0, secant, 1).clip(SHORTEST_STRIDE, LONGEST_STRIDE)
        state, last = problem.moved(state, stride * change), change
        if not moving.any():
            break
        if len(networks) > max(2 * moving.sum(), FEW_NETWORKS):
            result.state[..., networks] = state
            keep = np.flatnonzero(moving)
            bss, networks, moving = bss.take(keep), networks[keep], moving[keep]
            state, last, stride = (array.take(keep, axis=-1) for array in (state, last, stride))
    result.state[..., networks], result.settled[networks] = state, ~moving
    return result


def _with_damping(problem: Problem, bss: BssTable, state: Floats) -> Solution:
    """Where long steps keep missing, short ones bring the state nearer for another try."""
    long_steps = _implicit if len(bss.count) <= MOST_IMPLICIT_CLASSES else _secant
    state, settled = long_steps(problem, bss, state, IMPLICIT_STEPS)
    for damping in DAMPINGS:
        if settled:
            break
        for _ in range(DAMPED_STEPS):
            state = problem.moved(state, damping * problem.change(bss, state))
        state, settled = long_steps(problem, bss, state, IMPLICIT_STEPS)
    return Solution(state, settled)


def _implicit(problem: Problem, bss: BssTable, state: Floats, steps: int) -> Solution:
    """Implicit Euler steps along the iteration of one network.

    Unlike Newton's method these follow it past a near miss, and are not drawn to an unstable solution.
    """
    size = state.size
    copies = bss.take(np.zeros(size + 1, np.int64))
    nudges = np.eye(size, size + 1, 1).reshape(*state.shape[:2], -1)
    best, least, last, pace = state, np.inf, np.zeros(size), 1.0
    for _ in range(steps):
        nudge = np.where(state > 1 - state, -NUDGE, NUDGE)  # away from the nearer of 0 and 1
        changes = problem.change(copies, state + nudge * nudges).reshape(size, -1)
        if (residual := np.abs(changes[:, 0]).max()) < least:
            best, least = state, residual
        if residual <= problem.tolerance:
            break
        slopes = (changes[:, 1:] - changes[:, :1]) / nudge.ravel()
        growth = np.linalg.eigvals(slopes).real.max()
        step = np.linalg.solve(max(1 / pace, 2 * growth) * np.eye(size) - slopes, changes[:, 0])
        pace *= SPEED_UP if step @ last >= 0 else SLOW_DOWN
        state, last = problem.moved(state, step.reshape(state.shape)), step
    return Solution(best, np.array([least <= problem.tolerance]))


def _dot(left: Floats, right: Floats) -> Floats:
    return total(total(left * right), 0)
