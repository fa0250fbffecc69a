"""The logarithmic scales on which windows and rewards are compared."""

import math
from collections.abc import Sequence

MOST_KNEES = 1e30  # after a first reward of almost 0, the ratio could overflow


def octaves(window: float) -> float:
    return math.log2(window + 1)


def nearest(windows: Sequence[int], position: float) -> int:
    """The window that is closest to a position in octaves."""
    return min(windows, key=lambda window: abs(octaves(window) - position))


def middle(windows: Sequence[int]) -> int:
    return nearest(windows, (octaves(min(windows)) + octaves(max(windows))) / 2)


class LogScale:
    """The logarithm of a reward in any unit, bent so that it passes through zero to negative rewards."""

    def __init__(self) -> None:
        self._knee = 0.0

    def __call__(self, reward: float) -> float:
        self._knee = self._knee or abs(reward) / 4
        knees = reward / self._knee if self._knee else 0.0
        return math.asinh(max(-MOST_KNEES, min(knees, MOST_KNEES)))
