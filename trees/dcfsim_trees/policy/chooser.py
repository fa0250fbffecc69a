"""Lets a tree act: from what is known before a step to a window."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from dcfsim_trees.data.columns import listed, plain
from dcfsim_trees.errors import TreeError
from dcfsim_trees.tree import Tree

_BETTER_LOW = re.compile("delay|latency|collision|drop|loss|error")
_MOST_REMEMBERED = 100_000


class Chooser:
    """Follows a policy `tree`, or picks the one of `windows` for which a regression tree predicts most."""

    def __init__(self, tree: Tree, windows: Sequence[int]) -> None:
        self._tree = tree
        self._windows = sorted(map(int, windows))
        self.inputs = tuple(name for name in map(plain, tree.inputs) if name != "cw")
        self._remembered: dict[tuple[float, ...], int] = {}
        if tree.kind == "classification":
            raise TreeError("A classification tree cannot pick a window: use a policy or a regression tree.")
        if tree.kind == "regression" and "cw" not in map(plain, tree.inputs):
            raise TreeError("This regression tree never splits on cw, so it cannot tell windows apart.")
        if tree.kind == "regression" and _BETTER_LOW.search(plain(tree.target)):
            raise TreeError(f"This tree predicts {tree.target}, and an agent would make that greatest.")
        if tree.kind == "policy":
            picked = set(map(int, tree.nodes.value[tree.splits.by_node() < 0]))
            if outside := sorted(picked - set(self._windows)):
                allowed = listed(list(map(str, self._windows)))
                raise TreeError(f"The policy picks window {outside[0]}, which is not among {allowed}.")
        self._splits = list(zip(*(array.tolist() for array in tree.splits), strict=True))
        self._split_of = tree.splits.by_node().tolist()
        self._names = [plain(feature.name) for feature in tree.features]

    def __call__(self, features: Mapping[str, float]) -> int:
        if self._tree.kind == "policy":
            return self._follow(features)
        key = tuple(features[name] for name in self.inputs)
        if key not in self._remembered:
            if len(self._remembered) == _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[key] = self._argmax(dict(zip(self.inputs, key, strict=True)))
        return self._remembered[key]

    def _follow(self, features: Mapping[str, float]) -> int:
        node = 0
        while (split := self._split_of[node]) >= 0:
            _, feature, threshold, missing_left, _ = self._splits[split]
            value = features[self._names[feature]]
            goes_left = value <= threshold or (missing_left and math.isnan(value))
            node = 2 * split + (1 if goes_left else 2)
        return int(self._tree.nodes.value[node])

    def _argmax(self, features: dict[str, float]) -> int:
        predicted = self._tree.predict(pd.DataFrame({**features, "cw": self._windows}))
        # A leaf often spans several windows, and the peak is likelier in its middle than at its edge.
        tied = np.flatnonzero(predicted == predicted.max())
        if not len(tied):
            raise TreeError(f"The tree cannot predict {self._tree.target} from {features}.")
        return self._windows[int(tied[len(tied) // 2])]
