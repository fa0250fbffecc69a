"""Sums step logs up into what each window earned in each kind of situation.

Logs of an agent that learns are lopsided: it played small windows only among few stations, where they do
well. Plain means would then praise small windows everywhere. So, among steps that are alike, each window's
steps are weighted up to stand for them all, and a window never tried there is taken to do badly.
"""

from typing import NamedTuple

import numpy as np

from dcfsim_trees.columns import Ints
from dcfsim_trees.derived import Floats

# The values of a feature that has more are grouped, so that a million steps cost little more than reading.
MAX_BINS = 1024
# Random play leaves a window out of so many steps per window about once in 3,000 times.
ALIKE_STEPS_PER_WINDOW = 8
MAX_NEIGHBOURHOODS = 1024


class Bins(NamedTuple):
    """One feature's bins in order, missing values being the last."""

    least: Floats
    greatest: Floats


class Cells(NamedTuple):
    """A cell is the steps that share a bin of every feature."""

    bins: Ints  # feature by cell
    # Cell by window, then two sums that add up when cells are joined: see `mean_rewards`.
    sums: Floats
    steps: Floats

    def take(self, cells: Ints) -> "Cells":
        return Cells(self.bins[:, cells], self.sums[cells], self.steps[cells])


def mean_rewards(sums: Floats) -> Floats:
    """For each window, from sums of weights and of weighted rewards. -inf where nothing is known."""
    weight, earned = sums[..., 0], sums[..., 1]
    means = np.full(weight.shape, -np.inf)
    np.divide(earned, weight, out=means, where=weight > 1e-6)
    return means


def summarise(values: Floats, played: Ints, rewards: Floats) -> tuple[list[Bins], Cells]:
    """`played` is each step's window, as its place among the windows."""
    binned = [_binned(feature) for feature in values]
    cell = np.zeros(len(played), np.intp)
    for bins, places in binned:
        cell = _renumbered(cell * len(bins.least) + places)
    count, windows = int(cell.max()) + 1, int(played.max()) + 1
    cell_bins = np.empty((len(values), count), np.intp)
    for row, (_, places) in zip(cell_bins, binned, strict=True):
        row[cell] = places
    tried, earned = (
        np.bincount(cell * windows + played, weights, count * windows).reshape(count, windows)
        for weights in (np.ones(len(played)), rewards)
    )
    steps = tried.sum(axis=1)
    badly = rewards.min() - np.ptp(rewards) / 100
    sums = np.empty((count, windows, 2))
    least_steps = max(ALIKE_STEPS_PER_WINDOW * windows, len(played) // MAX_NEIGHBOURHOODS)
    for near in _neighbourhoods(cell_bins, steps, least_steps):
        times = tried[near].sum(axis=0)
        weight = steps[near].sum() / np.maximum(times, 1)
        sums[near, :, 0] = np.where(times, tried[near] * weight, steps[near, None])
        sums[near, :, 1] = np.where(times, earned[near] * weight, steps[near, None] * badly)
    return [bins for bins, _ in binned], Cells(cell_bins, sums, steps)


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


def _neighbourhoods(bins: Ints, steps: Floats, least_steps: int) -> list[Ints]:
    """Halves the cells along each feature in turn, for as long as both halves keep enough steps."""
    found, waiting = [], [(np.arange(len(steps)), 0)]
    while waiting:
        cells, turn = waiting.pop()
        for feature in np.roll(np.arange(len(bins)), -turn).tolist():
            places = bins[feature, cells]
            below = np.bincount(places, steps[cells]).cumsum()
            smaller = np.minimum(below, below[-1] - below)
            if smaller.max() >= least_steps:
                low = places <= smaller.argmax()
                waiting += [(cells[low], feature + 1), (cells[~low], feature + 1)]
                break
        else:
            found.append(cells)
    return found
