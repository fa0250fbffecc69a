"""Grows a policy tree: always the split whose sides, each with its own best window, earn the most."""

from typing import NamedTuple

import numpy as np

from dcfsim_trees.rewards import Bins, Cells, mean_rewards
from dcfsim_trees.thresholds import between
from dcfsim_trees.tree import Splits


class Cut(NamedTuple):
    gain: float  # in summed reward
    feature: int
    last_left: int  # bins
    first_right: int


def grow(bins: list[Bins], cells: Cells, windows: int, max_leaves: int) -> tuple[Splits, list[Cells]]:
    nodes = [cells]
    open_cuts = {0: _best_cut(cells, windows)}
    made: list[tuple[int, Cut]] = []
    while len(made) + 1 < max_leaves:
        parent = max(open_cuts, key=lambda node: open_cuts[node].gain)
        if (cut := open_cuts.pop(parent)).gain <= 0:
            break
        made.append((parent, cut))
        left = nodes[parent].bins[cut.feature] <= cut.last_left
        for side in (left, ~left):
            nodes.append(nodes[parent].take(np.flatnonzero(side)))
            open_cuts[len(nodes) - 1] = _best_cut(nodes[-1], windows)
    low = np.array([bins[cut.feature].greatest[cut.last_left] for _, cut in made])
    high = np.array([bins[cut.feature].least[cut.first_right] for _, cut in made])
    splits = Splits(
        node=np.array([parent for parent, _ in made], np.intp),
        feature=np.array([cut.feature for _, cut in made], np.intp),
        threshold=between(low, high),
        missing_left=np.zeros(len(made), bool),
        gain=np.array([cut.gain for _, cut in made]) / cells.steps.sum(),
    )
    return splits, nodes


def _best_cut(cells: Cells, windows: int) -> Cut:
    best = Cut(0, 0, 0, 0)
    for feature, places in enumerate(cells.bins):
        steps = np.bincount(places, cells.steps)
        if len(present := np.flatnonzero(steps)) < 2:
            continue
        sums = cells.sums(places, windows)[present].cumsum(axis=0)
        steps = steps[present].cumsum()
        left, right = mean_rewards(sums[:-1]), mean_rewards(sums[-1] - sums[:-1])
        gain = steps[:-1] * left.max(axis=1) + (steps[-1] - steps[:-1]) * right.max(axis=1)
        gain -= steps[-1] * mean_rewards(sums[-1]).max()
        gain[left.argmax(axis=1) == right.argmax(axis=1)] = 0  # any gain there is noise
        cut = int(gain.argmax())
        if gain[cut] > best.gain:
            best = Cut(float(gain[cut]), feature, int(present[cut]), int(present[cut + 1]))
    return best
