"""Fixed points of many networks at once, each with its own step length and its own end.

A state is an array of (variable, kind, network), with entries from 0 to about 1.
"""

from collections.abc import Callable

import numpy as np

from dcfsim.analytic.crowd import Crowd, ratio, total
from dcfsim.scenario.engine import Floats

Update = Callable[[Crowd, Floats], Floats]

SECANT_STEPS = 16
IMPLICIT_STEPS = 50
MOST_IMPLICIT_KINDS = 24  # the Jacobian grows with the cube of this
NUDGE = 1e-7


def fixed_point(update: Update, crowd: Crowd, start: Floats, tolerance: float = 5e-5) -> Floats:
    result = np.empty_like(start)
    state, networks = start, np.arange(start.shape[-1])
    last, stride, moving = np.zeros_like(start), np.ones(len(networks)), np.ones(len(networks), bool)
    for step in range(SECANT_STEPS + IMPLICIT_STEPS):
        target = update(crowd, state)
        change = (target - state) * (crowd.count * moving > 0)
        moving = np.abs(change).max(axis=(0, 1)) > tolerance
        if step > 1:
            # The secant rule: shorter steps where the plain iteration swings, longer where it creeps.
            turn = last - change
            secant = stride * ratio(_dot(last, turn), _dot(turn, turn))
            stride = np.where(secant > 0, secant, 1).clip(0.05, 3)
        state, last = _within(state + stride * change, target), change
        if step == SECANT_STEPS:
            for at in np.flatnonzero(moving & ((crowd.count > 0).sum(axis=0) <= MOST_IMPLICIT_KINDS)):
                _, alone = next(crowd.take(np.array([at])).chunks())
                part = np.s_[:, : len(alone.count), at : at + 1]
                state[part], moving[at] = _implicit(update, alone, state[part], tolerance), False
        if not moving.any():
            break
        if 2 * moving.sum() < len(networks) > 8:
            result[..., networks] = state
            keep = np.flatnonzero(moving)
            crowd, networks, moving = crowd.take(keep), networks[keep], moving[keep]
            state, last, stride = (array.take(keep, axis=-1) for array in (state, last, stride))
    result[..., networks] = state
    return result


def _implicit(update: Update, crowd: Crowd, state: Floats, tolerance: float) -> Floats:
    """For one network that spirals or crawls: implicit Euler steps along the iteration.

    Unlike Newton's method these follow it past a near miss, and are not drawn to an unstable solution.
    """
    size = state.size
    copies = crowd.take(np.zeros(size + 1, np.int64))
    nudges = NUDGE * np.eye(size, size + 1, 1).reshape(*state.shape[:2], -1)
    best, least, last, pace = state, np.inf, np.zeros(size), 1.0
    for _ in range(IMPLICIT_STEPS):
        nudged = state + np.where(state > 0.5, -nudges, nudges)
        targets = update(copies, nudged)
        changes = ((targets - nudged) * (copies.count > 0)).reshape(size, -1)
        if (residual := np.abs(changes[:, 0]).max()) < least:
            best, least = state, residual
        if residual <= tolerance:
            break
        slopes = (changes[:, 1:] - changes[:, :1]) / np.where(state > 0.5, -NUDGE, NUDGE).ravel()
        growth = np.linalg.eigvals(slopes).real.max()
        step = np.linalg.solve(max(1 / pace, 2 * growth) * np.eye(size) - slopes, changes[:, 0])
        pace *= 2 if step @ last >= 0 else 0.4
        state, last = _within(state + step.reshape(state.shape), targets[..., :1]), step
    return best


def _within(state: Floats, target: Floats) -> Floats:
    return np.minimum(np.maximum(state, 0), np.maximum(target, 1))


def _dot(left: Floats, right: Floats) -> Floats:
    return total(total(left * right), 0)
