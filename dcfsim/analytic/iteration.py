"""Fixed points of many networks at once, each with its own step length and its own end."""

from collections.abc import Callable

import numpy as np

from dcfsim.analytic.crowd import Crowd, ratio, total
from dcfsim.scenario.engine import Floats

SECANT_STEPS = 40
MOST_STEPS = 160


def fixed_point(
    update: Callable[[Crowd, Floats], Floats], crowd: Crowd, start: Floats, tolerance: float = 5e-5
) -> Floats:
    """The state is an array of (variable, kind, network), with entries from 0 to about 1."""
    result = np.empty_like(start)
    state, networks = start, np.arange(start.shape[-1])
    last, stride, moving = np.zeros_like(start), np.ones(len(networks)), np.ones(len(networks), bool)
    for step in range(MOST_STEPS):
        target = update(crowd, state)
        change = (target - state) * (crowd.count * moving > 0)
        moving = np.abs(change).max(axis=(0, 1)) > tolerance
        if step > 1:
            # The secant rule: shorter steps where the plain iteration swings, longer where it creeps.
            turn = last - change
            secant = stride * ratio(_dot(last, turn), _dot(turn, turn))
            stride = np.where(secant > 0, secant, 1).clip(0.05, 3)
        if step > SECANT_STEPS and step % 8 < 6:
            stride[:] = 20 / step  # it is going round in circles: close in on their centre
        state, last = np.minimum(np.maximum(state + stride * change, 0), np.maximum(target, 1)), change
        if not moving.any():
            break
        if 2 * moving.sum() < len(networks) > 8:
            result[..., networks] = state
            keep = np.flatnonzero(moving)
            crowd, networks, moving = crowd.take(keep), networks[keep], moving[keep]
            state, last, stride = (array.take(keep, axis=-1) for array in (state, last, stride))
    result[..., networks] = state
    return result


def _dot(left: Floats, right: Floats) -> Floats:
    return total(total(left * right), 0)
