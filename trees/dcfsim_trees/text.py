"""A tree in words."""

import math
from typing import NamedTuple

from dcfsim_trees.data.columns import Feature
from dcfsim_trees.tree import Tree


class Range(NamedTuple):
    """The values of one feature that reach a node: above `low`, up to `high`, and perhaps missing."""

    low: float = -math.inf
    high: float = math.inf
    missing: bool = True


def rules(tree: Tree, most_splits: int | None = None) -> str:
    """One line for each leaf of `tree`, from left to right, as it was after `most_splits` if given."""
    shown = tree if most_splits is None else tree.first(most_splits)
    lines = [
        f"if {condition(tree, leaf)} then {tree.target} = {prediction(tree, leaf)}"
        f"  (node {leaf}, {counted(tree.nodes.rows[leaf], 'row')})"
        for leaf in leaves(shown)
    ]
    if shown.size < tree.size:
        lines.append(f"These are the first {shown.size} of {tree.size} splits.")
    return "\n".join(map(printable, lines))


def leaves(tree: Tree) -> list[int]:
    split_of = tree.splits.by_node().tolist()
    found, waiting = [], [0]
    while waiting:
        if (split := split_of[node := waiting.pop()]) < 0:
            found.append(node)
        else:
            waiting += [2 * split + 2, 2 * split + 1]
    return found


def prediction(tree: Tree, node: int) -> str:
    value = float(tree.nodes.value[node])
    if tree.kind == "classification":
        return str(tree.classes[int(value)])
    return f"{rounded(value)} * {tree.scale}" if tree.scale else rounded(value)


def rounded(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {many or one + 's'}"


def question(feature: Feature, threshold: float, missing_left: bool) -> str:
    """What the rows that go left have in common."""
    return _range_text(feature, Range(high=threshold, missing=missing_left))


def condition(tree: Tree, node: int) -> str:
    """The splits on the way to a node, those on one feature being joined into one range."""
    path = []
    while node:
        split, right = divmod(node - 1, 2)
        path.append((split, right))
        node = int(tree.splits.node[split])
    ranges: dict[int, Range] = {}
    for split, right in reversed(path):
        place, threshold = int(tree.splits.feature[split]), float(tree.splits.threshold[split])
        low, high, missing = ranges.get(place, Range())
        low, high = (max(low, threshold), high) if right else (low, min(high, threshold))
        ranges[place] = Range(low, high, missing and tree.splits.missing_left[split] != right)
    return " and ".join(_range_text(tree.features[i], span) for i, span in ranges.items()) or "always"


def _range_text(feature: Feature, span: Range) -> str:
    name, (low, high, missing) = feature.name, span
    if low == math.inf:
        return f"{name} is missing"
    if (low, high) == (-math.inf, math.inf):
        return f"{name} is not missing"
    if feature.categories is not None:
        inside = [category for place, category in enumerate(feature.categories) if low < place <= high]
        text = f"{name} is {inside[0]}" if len(inside) == 1 else f"{name} in {{{', '.join(inside)}}}"
    elif high == math.inf:
        text = f"{name} > {_exact(low)}"
    elif low == -math.inf:
        text = f"{name} <= {_exact(high)}"
    else:
        text = f"{_exact(low)} < {name} <= {_exact(high)}"
    return f"({text} or missing)" if missing and feature.has_missing else text


def _exact(number: float) -> str:
    return repr(number).removesuffix(".0")


def printable(text: str) -> str:
    """On one line, and without codes that a terminal would act on."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
