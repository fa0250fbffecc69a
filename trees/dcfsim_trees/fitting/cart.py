"""Has scikit-learn grow a tree, best split first, and takes it over."""

from heapq import heappop, heappush
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dcfsim_trees.data.columns import Ints, plain
from dcfsim_trees.data.derived import Floats
from dcfsim_trees.fitting.examples import Examples
from dcfsim_trees.tree import NodeValues, Splits, Tree, between

Ranks = NDArray[np.float32]
# Ranks above this are no longer whole numbers in single precision.
MAX_ROWS = 2**24
# So many splits are put in order of merit. It is as far as cross-validation looks.
ORDERED_SPLITS = 4095


def grow(examples: Examples, max_splits: int | None, max_depth: int | None = None) -> Tree:
    """scikit-learn works in single precision and takes values within 1e-7 as equal, which would merge
    timestamps, or powers in watts. So it is given each value's rank, and the thresholds are put back after.
    """
    if examples.scale:
        examples = examples.take(examples.scales > 0)
    # Growing is mostly sorting, so the rows go in sorted by the feature that costs most to sort.
    varied = max(examples.values, key=lambda feature: len(np.unique(feature[:1000])))
    examples = examples.take(np.argsort(varied))
    distinct, ranks = _ranked(examples.values)
    splits = _best_splits(examples, ranks, max_splits, max_depth)

    count = 2 * len(splits.node) + 1
    # For a left child the greatest rank that it was sent, and for a right child minus the least.
    edge = np.full(count, -np.inf, np.float32)
    feature = np.r_[0, splits.feature.repeat(2)]
    sign = np.resize(np.array([-1, 1], np.float32), count)
    leaves = np.zeros(len(examples), np.intp)
    for reached, nodes in splits.walk(ranks):
        leaves[reached] = nodes
        rank = ranks.ravel()[feature[nodes] * len(examples) + reached] * sign[nodes]
        np.fmax.at(edge, nodes, rank)
    rows = np.bincount(leaves, minlength=count)
    sums = examples.sums(np.arange(len(examples)), leaves, count)
    for level in reversed(splits.levels()):
        for totals in (rows, sums):
            totals[splits.node[level]] = totals[2 * level + 1] + totals[2 * level + 2]

    starts = np.cumsum([0, *map(len, distinct)])[splits.feature]
    table = np.concatenate([*distinct, [np.nan]])
    places = np.where(np.isfinite(edge[1:]), starts.repeat(2) + np.abs(edge[1:]), -1).astype(np.intp)
    low, high = table[places[0::2]], table[places[1::2]]
    impurity = examples.impurity(sums, rows)
    splits = splits._replace(threshold=between(low, high), gain=-splits.change(impurity * rows) / rows[0])
    target = examples.target
    values = NodeValues(rows, examples.best_values(sums), impurity)
    return Tree(target.kind, target.name, examples.features, splits, values, target.classes, examples.scale)


def _ranked(values: Floats) -> tuple[list[Floats], Ranks]:
    ranks = np.empty(values.shape, np.float32)
    distinct = []
    for row, feature in zip(ranks, values, strict=True):
        found, row[:] = np.unique(feature, return_inverse=True)
        row[np.isnan(feature)] = np.nan
        distinct.append(found)
    return distinct, ranks


def _best_splits(examples: Examples, ranks: Ranks, max_splits: int | None, max_depth: int | None) -> Splits:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    # Without a limit on leaves it grows depth first, which is much quicker.
    leaves = None if max_splits is None or max_splits >= len(examples) else max(max_splits + 1, 2)
    settings = {"max_leaf_nodes": leaves, "max_depth": max_depth, "random_state": 0}
    # Ties between features then fall the same way, in whatever order the table has its columns.
    order = np.argsort([plain(feature.name) for feature in examples.features], kind="stable")
    if examples.target.classes:
        model = DecisionTreeClassifier(criterion="entropy", **settings)
        model.fit(ranks[order].T, examples.truth.astype(np.intp))
    else:
        # A variance below 2e-16 counts as none, whatever the unit.
        shares = examples.truth / examples.scales - examples.centre
        model = DecisionTreeRegressor(**settings)
        weights = examples.scales**2 if examples.scale else None
        model.fit(ranks[order].T, shares / (np.abs(shares).max() or 1), sample_weight=weights)
    grown = model.tree_
    inner = _best_first(grown)[:max_splits]
    number = np.zeros(grown.node_count, np.intp)
    number[grown.children_left[inner]] = 2 * np.arange(len(inner)) + 1
    number[grown.children_right[inner]] = 2 * np.arange(len(inner)) + 2
    missing_left = grown.missing_go_to_left[inner].astype(bool)
    gain = np.zeros(len(inner))
    return Splits(number[inner], order[grown.feature[inner]], grown.threshold[inner], missing_left, gain)


def _best_first(grown: Any) -> Ints:
    """scikit-learn's inner nodes: always the one on offer that gains most, and the very last by depth."""
    left, right = grown.children_left.copy(), grown.children_right.copy()
    total = grown.impurity * grown.weighted_n_node_samples
    change = total[left] + total[right] - total
    waiting = left > 0
    first: list[int] = []
    offers = [(0.0, 0)] if waiting[0] else []
    while offers and len(first) < ORDERED_SPLITS:
        first.append(node := heappop(offers)[1])
        for child in (left.item(node), right.item(node)):
            if waiting[child]:
                heappush(offers, (change.item(child), child))
    waiting[first] = False
    rest = np.flatnonzero(waiting)
    by_depth = rest[np.argsort(grown.compute_node_depths()[rest], kind="stable")]
    return np.concatenate([np.array(first, np.intp), by_depth])
