"""Sums step logs up into what each window earned in each kind of situation.

Logs of an agent that learns are lopsided: it played small windows only among few stations, where they do
well. Plain means would then praise small windows everywhere. So, among steps that are alike, each window's
steps are weighted up to stand for them all, and a window never tried there is taken to do badly.
"""

from typing import NamedTuple

import numpy as np

from dcfsim_trees.data.columns import Ints
from dcfsim_trees.data.derived import Floats

# The values of a feature that has more are grouped, so that a million steps cost little more than reading.
MAX_BINS = 1024
# Random play leaves a given window out of so many steps per window about once in 3,000 times.
ALIKE_STEPS_PER_WINDOW = 8
MAX_NEIGHBOURHOODS = 256


class Bins(NamedTuple):
    """One feature's bins in order, missing values being the last."""

    least: Floats
    greatest: Floats


class Cells(NamedTuple):
    """A cell is the steps that share a window and a bin of every feature."""

    bins: Ints  # feature by cell
    window: Ints  # its place among the windows
    steps: Floats
    weight: Floats  # how many steps the cell stands for
    earned: Floats  # what those would have earned

    def take(self, cells: Ints) -> "Cells":
        return Cells._make(array.take(cells, axis=-1) for array in self)

    def rewards_along(self, feature: int, windows: int) -> Floats:
        """The mean reward, bin by window. Where a window was not played, the lower of its two neighbours'.

        That errs on the safe side, since a window's reward rises and falls but once along a feature.
        """
        places = self.bins[feature]
        count = int(places.max()) + 1
        slots = places * windows + self.window
        weight = np.bincount(slots, self.weight, count * windows).reshape(count, windows)
        earned = np.bincount(slots, self.earned, count * windows).reshape(count, windows)
        means = np.full((count, windows), -np.inf)
        for window, mean in enumerate(means.T):
            known = np.flatnonzero(weight[:, window])
            if not len(known):
                continue
            found = earned[known, window] / weight[known, window]
            below = (known.searchsorted(np.arange(count), "right") - 1).clip(0)
            above = known.searchsorted(np.arange(count)).clip(max=len(known) - 1)
            mean[:] = np.minimum(found[below], found[above])
        return means


def summarise(values: Floats, played: Ints, rewards: Floats) -> tuple[list[Bins], Cells]:
    """`played` is each step's window, as its place among the windows."""
    binned = [_binned(feature) for feature in values]
    cell = played
    for bins, places in binned:
        cell = _renumbered(cell * len(bins.least) + places)
    steps = np.bincount(cell).astype(np.float64)
    one_step = np.empty(len(steps), np.intp)
    one_step[cell] = np.arange(len(cell))
    cell_bins = np.stack([places[one_step] for _, places in binned])
    cells = Cells(cell_bins, played[one_step], steps, steps, np.bincount(cell, rewards).astype(np.float64))

    windows = int(played.max()) + 1
    badly = rewards.min() - np.ptp(rewards) / 100
    least_steps = max(ALIKE_STEPS_PER_WINDOW * windows, len(played) // MAX_NEIGHBOURHOODS)
    parts = [part for near in _neighbourhoods(cells, least_steps) for part in _evened(near, windows, badly)]
    joined = Cells._make(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
    return [bins for bins, _ in binned], joined


def _evened(near: Cells, windows: int, badly: float) -> list[Cells]:
    times = np.bincount(near.window, near.steps, windows)
    factor = near.steps.sum() / times[near.window]
    untried = (
        Cells(near.bins, np.full_like(near.window, window), 0 * near.steps, near.steps, badly * near.steps)
        for window in np.flatnonzero(times == 0)
    )
    return [near._replace(weight=near.steps * factor, earned=near.earned * factor), *untried]


def _binned(feature: Floats) -> tuple[Bins, Ints]:
    distinct, places = np.unique(feature, return_inverse=True)
    known = len(distinct) - int(np.isnan(distinct[-1]))
    starts = np.unique(np.r_[np.arange(MAX_BINS) * known // MAX_BINS, known : len(distinct)])
    ends = np.r_[starts[1:], len(distinct)]
    return Bins(distinct[starts], distinct[ends - 1]), np.arange(len(starts)).repeat(ends - starts)[places]


def _renumbered(keys: Ints) -> Ints:
    if keys.max() < 4 * len(keys):
        return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
    return np.unique(keys, return_inverse=True)[1]


def _neighbourhoods(cells: Cells, least_steps: int, turn: int = 0) -> list[Cells]:
    """Halves the cells along each feature in turn, for as long as both halves keep enough steps."""
    for feature in np.roll(np.arange(len(cells.bins)), -turn).tolist():
        below = np.bincount(cells.bins[feature], cells.steps).cumsum()
        smaller = np.minimum(below, below[-1] - below)
        if smaller.max() >= least_steps:
            low = cells.bins[feature] <= smaller.argmax()
            halves = (cells.take(np.flatnonzero(half)) for half in (low, ~low))
            return [near for half in halves for near in _neighbourhoods(half, least_steps, feature + 1)]
    return [cells]
