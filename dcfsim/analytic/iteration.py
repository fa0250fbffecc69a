"""Fixed points of many networks at once, each with its own step length and its own end."""

from collections.abc import Callable

import numpy as np

from dcfsim.analytic.crowd import Crowd, ratio, total
from dcfsim.scenario.engine import Floats

MOST_STEPS = 400


def fixed_point(
    update: Callable[[Crowd, Floats], Floats], crowd: Crowd, start: Floats, tolerance: float = 1e-5
) -> Floats:
    """The state is an array of (variable, kind, network), every entry between 0 and 1."""
    result = np.empty_like(start)
    state, networks = start, np.arange(start.shape[-1])
    last, stride = np.zeros_like(start), np.ones(len(networks))
    for step in range(MOST_STEPS):
        change = (update(crowd, state) - state) * (crowd.count > 0)
        moving = np.abs(change).max(axis=(0, 1)) > tolerance
        if not moving.any():
            break
        if step > 1:
            # The secant rule: shorter steps where the plain iteration swings, longer where it creeps.
            turn = last - change
            secant = stride * ratio(_dot(last, turn), _dot(turn, turn))
            stride = np.where(secant > 0, secant, 1).clip(0.02, 3 / (1 + step / 20))
        state, last = (state + moving * stride * change).clip(0, 1), change
        if 2 * moving.sum() < len(networks) > 16:
            result[..., networks] = state
            keep = np.flatnonzero(moving)
            crowd = crowd.take(keep)
            state, last, stride = (array.take(keep, axis=-1) for array in (state, last, stride))
            networks = networks[keep]
    result[..., networks] = state
    return result


def _dot(left: Floats, right: Floats) -> Floats:
    return total(total(left * right), 0)
