"""Grows a policy tree: always the split whose sides, each with its own best window, earn the most."""

from typing import NamedTuple

import numpy as np

from dcfsim_trees.data.columns import Ints
from dcfsim_trees.data.derived import Floats
from dcfsim_trees.policy.estimation import Bins, Cells
from dcfsim_trees.tree import Splits, between


class Region(NamedTuple):
    """A node: a range of bins for each feature, and what each window is expected to earn there."""

    first: Ints
    last: Ints
    steps: float
    means: Floats


class Cut(NamedTuple):
    gain: float  # in summed reward
    feature: int
    sides: tuple[Region, Region]


def grow(bins: list[Bins], cells: Cells, max_leaves: int) -> tuple[Splits, list[Region]]:
    steps = np.bincount(cells.bins[0], cells.steps)
    last = cells.bins.max(axis=1)
    rewards = cells.rewards_along(0, int(cells.window.max()) + 1)
    root = Region(np.zeros_like(last), last, steps.sum(), steps @ rewards / steps.sum())
    allowed = None
    if len(bins) == 1:
        # An early split often falls amid the counts that one window suits, and wastes a leaf. So a finer
        # tree first finds where the best window really changes.
        window = np.empty(len(steps))
        for region in _greedy(cells, root, 2 * max_leaves, None)[1]:
            window[region.first[0] : region.last[0] + 1] = region.means.argmax()
        allowed = np.flatnonzero(np.diff(window))
    made, regions = _greedy(cells, root, max_leaves, allowed)
    cuts = list(made.values())
    low = np.array([bins[f].greatest[left.last[f]] for _, f, (left, _) in cuts])
    high = np.array([bins[f].least[right.first[f]] for _, f, (_, right) in cuts])
    splits = Splits(
        node=np.array(list(made), np.intp),
        feature=np.array([cut.feature for cut in cuts], np.intp),
        threshold=between(low, high),
        missing_left=np.zeros(len(cuts), bool),
        gain=np.array([cut.gain for cut in cuts]) / root.steps,
    )
    return splits, regions


def _greedy(
    cells: Cells, root: Region, max_leaves: int, allowed: Ints | None
) -> tuple[dict[int, Cut], list[Region]]:
    """The cuts by node in the order made, and all nodes. `allowed` are the bins that a cut may follow."""
    regions, made = [root], dict[int, Cut]()
    offers: dict[int, Cut] = {}
    while len(made) + 1 < max_leaves:
        for node in range(max(len(regions) - 2, 0), len(regions)):
            if cuts := _cuts(cells, regions[node], allowed):
                offers[node] = max(cuts, key=lambda cut: cut.gain)
        if not offers:
            break
        parent = max(offers, key=lambda node: offers[node].gain)
        made[parent] = offers.pop(parent)
        regions += made[parent].sides
    return made, regions


def _cuts(cells: Cells, region: Region, allowed: Ints | None) -> list[Cut]:
    """Each feature's best cut, if it gains anything."""
    outside = (cells.bins < region.first[:, None]) | (cells.bins > region.last[:, None])
    ways_outside = outside.sum(axis=0, dtype=np.int16)
    cuts = []
    for feature, beyond in enumerate(outside):
        # Steps beyond the region along this feature alone still tell what lies between them and it.
        line = cells.take(np.flatnonzero(ways_outside == beyond))
        steps = np.bincount(line.bins[feature], line.steps)
        present = np.flatnonzero(steps)
        present = present[(region.first[feature] <= present) & (present <= region.last[feature])]
        if len(present) < 2:
            continue
        earned = steps[present, None] * line.rewards_along(feature, len(region.means))[present]
        left, right = earned.cumsum(axis=0)[:-1], earned[::-1].cumsum(axis=0)[-2::-1]
        gain = left.max(axis=1) + right.max(axis=1) - (left + right).max(axis=1)
        if allowed is not None:
            gain[~np.isin(present[:-1], allowed)] = 0
        if gain[best := int(gain.argmax())] <= 0:
            continue
        last, first = region.last.copy(), region.first.copy()
        last[feature], first[feature] = present[best : best + 2]
        below, above = (steps[side].sum() for side in np.split(present, [best + 1]))
        lower = Region(region.first, last, below, left[best] / below)
        upper = Region(first, region.last, above, right[best] / above)
        cuts.append(Cut(float(gain[best]), feature, (lower, upper)))
    return cuts
