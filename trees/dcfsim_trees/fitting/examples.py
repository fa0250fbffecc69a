"""Training or test rows in the form that trees work on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dcfsim_trees.data.columns import Feature, Ints
from dcfsim_trees.data.derived import Floats
from dcfsim_trees.data.targets import Target
from dcfsim_trees.tree import Tree, scales

# Relative errors of floating point: of one number, and of a sum over many rows.
LAST_BITS, SUM_ROUNDING = 1e-15, 1e-12


@dataclass(frozen=True, eq=False)
class Examples:
    target: Target
    features: tuple[Feature, ...]
    values: Floats  # feature by row
    truth: Floats  # the target's numbers, or the places of its classes
    scale: str | None = None

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: NDArray[Any]) -> "Examples":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, values=self.values.take(rows, axis=1), truth=self.truth[rows])

    @cached_property
    def scales(self) -> Floats:
        return scales(self.features, self.scale, self.values)

    def sums(self, rows: Ints, bins: Ints, count: int) -> Floats:
        """For each bin of rows, the sums that `impurity` and `best_values` need. Joined bins add up."""
        truth = self.truth[rows]
        if classes := len(self.target.classes):
            counts = np.bincount(bins * classes + truth.astype(np.intp), minlength=count * classes)
            return counts.reshape(count, classes).astype(np.float64)
        # With weights scale², the best share of the scale has the least squared error in the target's unit.
        scale = self.scales[rows]
        centred = truth - self.centre * scale
        terms = (scale * scale, scale * centred, centred * centred)
        return np.stack([np.bincount(bins, term, count) for term in terms], axis=1)

    @cached_property
    def centre(self) -> float:
        """A typical value, taken off before squaring so that a large mean does not drown the variance."""
        some = np.flatnonzero(self.scales)[:1001]
        return float(np.median(self.truth[some] / self.scales[some]).round()) if len(some) else 0.0

    def best_values(self, sums: Floats) -> Floats:
        if self.target.classes:
            return np.asarray(sums.argmax(axis=-1), dtype=np.float64)
        return self.centre + _ratio(sums[..., 1], sums[..., 0])

    def impurity(self, sums: Floats, rows: NDArray[Any]) -> Floats:
        """The entropy in bits, or the variance."""
        if self.target.classes:
            shares = _ratio(sums, rows[..., None])
            return np.asarray((shares * np.log2(1 / np.where(shares > 0, shares, 1))).sum(axis=-1))
        squares = sums[..., 2] - _ratio(sums[..., 1] ** 2, sums[..., 0])
        return _ratio(np.where(squares > SUM_ROUNDING * sums[..., 2], squares, 0), rows)

    def misses(self, predicted: Floats | float, rows: Ints | slice = slice(None)) -> Floats:
        """Predicted minus true. What is only the rounding of a mean is 0."""
        truth = self.truth[rows]
        centred = truth - self.centre * self.scales[rows]
        rounding = LAST_BITS * np.abs(truth) + SUM_ROUNDING * np.abs(centred)
        return np.where(np.abs(predicted - truth) <= rounding, 0, predicted - truth)

    def losses(self, tree: Tree) -> Floats:
        """The summed squared error, or the number of wrong labels, after 0, 1, 2, ... splits."""
        per_node = np.zeros(2 * tree.size + 1)
        for rows, nodes in tree.splits.walk(self.values):
            predicted = tree.nodes.value[nodes]
            if self.scale:
                predicted *= self.scales[rows]
            miss = self.misses(predicted, rows)
            per_node += np.bincount(nodes, miss != 0 if tree.classes else miss**2, len(per_node))
        # Summed from the whole tree back to the root, so that the smallest errors are the most exact.
        whole = per_node[tree.splits.by_node() < 0].sum()
        return np.cumsum(np.r_[whole, -tree.splits.change(per_node)[::-1]])[::-1].clip(0)


def _ratio(top: NDArray[Any], bottom: NDArray[Any]) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def with_ordered_categories(examples: Examples, training: NDArray[np.bool_]) -> Examples:
    """Orders each feature's categories by their mean target over the training rows.

    The best way to part them in two is then a threshold, for numbers and for two classes. More classes
    are ordered along the direction in which the categories' class shares differ most.
    """
    features = list(examples.features)
    for place, (feature, codes) in enumerate(zip(examples.features, examples.values, strict=True)):
        known = ~np.isnan(codes)
        features[place] = feature._replace(has_missing=not known[training].all())
        if not feature.categories or not len(rows := np.flatnonzero(known & training)):
            continue
        bins = codes[rows].astype(np.intp)
        sums = examples.sums(rows, bins, len(feature.categories))
        sums[~sums.any(axis=1)] = sums.mean(axis=0)  # a category of the test rows alone is average
        if examples.target.classes:
            totals = sums.sum(axis=1, keepdims=True)
            spread = sums / totals - sums.sum(axis=0) / totals.sum()
            direction = np.linalg.svd(spread * np.sqrt(totals), full_matrices=False)[2][0]
            means = spread @ direction * (1 if direction[-1] >= 0 else -1)
        else:
            means = examples.best_values(sums)
        order = np.argsort(means, kind="stable")
        codes[known] = np.argsort(order)[codes[known].astype(np.intp)]
        features[place] = features[place]._replace(categories=tuple(feature.categories[i] for i in order))
    return replace(examples, features=tuple(features))
