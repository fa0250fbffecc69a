"""A trained tree: its splits in the order they were made, and what each node predicts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dcfsim_trees.data.columns import Feature, Ints, encode
from dcfsim_trees.data.derived import Floats, sources
from dcfsim_trees.data.targets import Kind

MEASURES = {"regression": "variance", "classification": "entropy", "policy": "mean reward"}
MOST_SPLITS_IN_REPR = 31


class Splits(NamedTuple):
    """Split k sends the rows of `node[k]` to node 2k + 1 if feature ≤ threshold, else to node 2k + 2."""

    node: Ints
    feature: Ints
    threshold: Floats
    missing_left: NDArray[np.bool_]
    gain: Floats  # in the tree's measure, times the node's share of the training rows

    def walk(self, values: NDArray[np.floating]) -> Iterator[tuple[Ints, Ints]]:
        """Sends all rows down together. For each depth: the rows that get so far, and their nodes."""
        split_of = self.by_node()
        count = values.shape[1]
        rows, nodes = np.arange(count), np.zeros(count, np.intp)
        flat, start = values.ravel(), self.feature * count
        any_missing = bool(np.isnan(flat).any())
        while len(rows):
            yield rows, nodes
            split = split_of[nodes]
            if not (going_on := split >= 0).all():
                rows, split = rows[going_on], split[going_on]
            value = flat[start[split] + rows]
            left = value <= self.threshold[split]
            if any_missing:
                left |= np.isnan(value) & self.missing_left[split]
            nodes = 2 * split + np.where(left, 1, 2)

    def leaves(self, values: Floats, depth: int | None = None) -> Ints:
        """The node at which each row ends, if it passes no more than `depth` splits."""
        ends = np.zeros(values.shape[1], np.intp)
        for rows, nodes in islice(self.walk(values), None if depth is None else depth + 1):
            ends[rows] = nodes
        return ends

    def levels(self) -> list[Ints]:
        """The splits at each depth."""
        split_of = self.by_node()
        levels = [split_of[:1]]
        while len(level := levels[-1][levels[-1] >= 0]):
            levels[-1:] = [level, split_of[np.r_[2 * level + 1, 2 * level + 2]]]
        return levels[:-1]

    def by_node(self) -> Ints:
        """Each node's split, or -1 for a leaf."""
        split_of = np.full(2 * len(self.node) + 1, -1)
        split_of[self.node] = np.arange(len(self.node))
        return split_of

    def change(self, per_node: Floats) -> Floats:
        """What each split adds to a total over the leaves."""
        return per_node[1::2] + per_node[2::2] - per_node[self.node]


class NodeValues(NamedTuple):
    rows: Ints  # of the training table
    value: Floats  # the mean, the place of the commonest class, or the window
    measure: Floats  # see MEASURES


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """Splits come best first, so the first k of them are the best tree of k splits that was found."""

    kind: Kind
    target: str
    features: tuple[Feature, ...]
    splits: Splits
    nodes: NodeValues
    classes: tuple[Any, ...] = ()
    scale: str | None = None  # a derived input: values are shares of it

    def __repr__(self) -> str:
        from dcfsim_trees.text import rules  # which imports this module

        return rules(self, MOST_SPLITS_IN_REPR)

    @property
    def size(self) -> int:
        """The number of splits. There is one leaf more."""
        return len(self.splits.node)

    @cached_property
    def used(self) -> list[int]:
        """The places of the features that a prediction reads."""
        split_on = set(self.splits.feature.tolist())
        return [i for i, feature in enumerate(self.features) if i in split_on or feature.name == self.scale]

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a table needs for `predict`."""
        used = (self.features[i] for i in self.used)
        needs = (sources(feature.name) if feature.derived else [feature.name] for feature in used)
        return tuple(dict.fromkeys(name for names in needs for name in names))

    def first(self, splits: int) -> "Tree":
        """The tree as it was after so many splits."""
        made = Splits._make(array[:splits] for array in self.splits)
        nodes = NodeValues._make(array[: 2 * splits + 1] for array in self.nodes)
        return replace(self, splits=made, nodes=nodes)

    def predict(self, frame: pd.DataFrame) -> NDArray[Any]:
        """A number, a class or a window for each row. Columns are matched by name."""
        values = np.zeros((len(self.features), len(frame)))
        values[self.used] = encode(frame, [self.features[i] for i in self.used])
        predicted = self.evaluate(values)
        if self.kind == "regression":
            return predicted
        whole = predicted.astype(np.int64)
        return whole if self.kind == "policy" else np.array(self.classes)[whole]

    def evaluate(self, values: Floats, depth: int | None = None) -> Floats:
        """`predict` on encoded features, a class being given by its place. `depth` cuts the tree short."""
        return self.nodes.value[self.splits.leaves(values, depth)] * scales(self.features, self.scale, values)

    def importances(self) -> "pd.Series[float]":
        """Each feature's share of all that the splits gained, the greatest first."""
        gains = np.bincount(self.splits.feature, self.splits.gain.clip(0), len(self.features))
        names = pd.Index([feature.name for feature in self.features], name="feature")
        shares = pd.Series(gains / (gains.sum() or 1), names, name="importance")
        return shares.sort_values(ascending=False, kind="stable")


def scales(features: tuple[Feature, ...], scale: str | None, values: Floats) -> Floats:
    """What each row's node value is multiplied by."""
    if scale is None:
        return np.ones(values.shape[1])
    return np.asarray(values[[feature.name for feature in features].index(scale)])


def between(low: Floats, high: Floats) -> Floats:
    """A threshold halfway, without needless digits, so that a printed rule is the very rule applied.

    Always low ≤ threshold < high. Where only missing values lie above (`high` is NaN) it is infinite.
    """
    with np.errstate(all="ignore"):
        middle = low / 2 + high / 2
        threshold = middle
        for decimals in range(15, 2, -1):
            rounded = middle.round(decimals)
            threshold = np.where(np.abs(rounded - middle) <= (high - low) / 20, rounded, threshold)
        beside = np.where(np.isfinite(low), low, np.nextafter(high, -np.inf))
    threshold = np.where(np.isfinite(threshold) & (low <= threshold) & (threshold < high), threshold, beside)
    return np.where(np.isnan(high), np.inf, threshold)
