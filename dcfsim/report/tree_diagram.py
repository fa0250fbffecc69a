"""A tree as a picture, from the root down. A node's "yes" side is to its left."""

import textwrap

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import NDArray

from dcfsim.report.style import BLUE, COLOURS, GREY, INK, WIDTH_IN, abridged, figure
from dcfsim_trees import Tree
from dcfsim_trees.text import counted, leaves, prediction, question

MOST_LABELLED_SPLITS = 15
LETTER_IN, LINE_IN, GAP_IN, EDGE_IN = 0.072, 0.15, 0.2, 0.52
LINE_LETTERS, MOST_LETTERS = 24, 72
# Branches that fall on the same one of so many columns are drawn once.
COLUMNS = 500
MOST_DOTS = 3000


def labelled(tree: Tree, whole: Tree) -> Figure:
    """Each question and each answer. `tree` is the beginning of `whole`, or all of it."""
    split_of, in_whole = tree.splits.by_node().tolist(), whole.splits.by_node()
    labels = [_label(tree, node, split) for node, split in enumerate(split_of)]
    details = [f"node {node}" for node in range(len(split_of))]
    for leaf in leaves(tree):
        details[leaf] += f"\n{counted(tree.nodes.rows[leaf], 'row')}"
    widths = [
        GAP_IN + LETTER_IN * max(*map(len, label.split("\n")), *(0.8 * len(d) for d in detail.split("\n")))
        for label, detail in zip(labels, details, strict=True)
    ]
    rows = _placed(0, split_of, widths)
    left = min(x - widths[node] / 2 for row in rows for node, x in row)
    right = max(x + widths[node] / 2 for row in rows for node, x in row)
    at: dict[int, tuple[float, float]] = {}
    y = 0.15
    for row in rows:
        at |= {node: (x, y) for node, x in row}
        y += EDGE_IN + LINE_IN * max(labels[node].count("\n") + 1 for node, _ in row)
    width_in = max(right - left + 0.1, 0.85 * WIDTH_IN)

    fig, (axes,) = figure(width_in=width_in, height_in=y)
    fig.set_layout_engine("none")
    middle = (left + right) / 2
    axes.set(position=(0, 0, 1, 1), xlim=(middle - width_in / 2, middle + width_in / 2), ylim=(y, 0))
    axes.set_axis_off()
    fills = _fills(tree, np.arange(len(split_of)), 0.45)
    for node, (x, y) in at.items():
        is_leaf, bottom = split_of[node] < 0, y + LINE_IN * (labels[node].count("\n") + 1)
        box = {"boxstyle": "round,pad=0.35", "facecolor": fills[node] if is_leaf else "white", "ec": GREY}
        box["linestyle"] = "--" if is_leaf and in_whole[node] >= 0 else "-"
        axes.text(x, y, labels[node], ha="center", va="top", size=9, color=INK, bbox=box)
        backing = {"facecolor": "white", "ec": "none", "pad": 0.5}
        axes.text(x, bottom + 0.08, details[node], ha="center", va="top", size=7.5, color=GREY, bbox=backing)
        for side, word in enumerate(() if is_leaf else ("yes", "no")):
            child_x, child_y = at[2 * split_of[node] + 1 + side]
            fork = child_y - 0.18
            axes.plot([x, x, child_x, child_x], [bottom, fork, fork, child_y], "-", color=GREY, linewidth=1)
            outwards = {"ha": "left" if side else "right", "va": "center", "size": 7.5, "color": GREY}
            axes.text(child_x + (0.04 if side else -0.04), fork + 0.02, word, outwards)
    return fig


def _placed(node: int, split_of: list[int], widths: list[float]) -> list[list[tuple[int, float]]]:
    """By depth, the nodes below this one and how far to its side they are. Subtrees just touch."""
    if (split := split_of[node]) < 0:
        return [[(node, 0)]]
    yes, no = (_placed(2 * split + side, split_of, widths) for side in (1, 2))
    facing = ((a[-1], b[0]) for a, b in zip(yes, no, strict=False))
    half = max(a_x - b_x + (widths[a] + widths[b]) / 2 for (a, a_x), (b, b_x) in facing) / 2
    rows: list[list[tuple[int, float]]] = [[] for _ in range(max(len(yes), len(no)))]
    for side, shift in ((yes, -half), (no, half)):
        for row, own in zip(rows, side, strict=False):
            row += [(below, x + shift) for below, x in own]
    return [[(node, 0)], *rows]


def outline(tree: Tree) -> Figure:
    """Every branch of a tree of any size, without words. The leaves are evenly spaced from left to right."""
    splits, levels = tree.splits, tree.splits.levels()
    leaves_below = np.ones(2 * tree.size + 1)
    for level in reversed(levels):
        leaves_below[splits.node[level]] = leaves_below[2 * level + 1] + leaves_below[2 * level + 2]
    first_leaf, depth = np.zeros((2, len(leaves_below)))
    for number, level in enumerate(levels, 1):
        first_leaf[2 * level + 1] = first_leaf[splits.node[level]]
        first_leaf[2 * level + 2] = first_leaf[2 * level + 1] + leaves_below[2 * level + 1]
        depth[2 * level + 1] = depth[2 * level + 2] = number
    x = (first_leaf + leaves_below / 2) / leaves_below[0]

    many = tree.size > MOST_DOTS
    columns = COLUMNS if many else 10 * MOST_DOTS
    column = (x * columns).astype(np.int64)
    shape = len(levels) + 1, columns, columns
    branches = depth[1:].astype(np.int64), column[1:], column[splits.node.repeat(2)]
    edges = np.unique(np.ravel_multi_index(branches, shape))
    below, child, parent = np.unravel_index(edges, shape)
    gap = np.full(len(edges), np.nan)
    fig, (axes,) = figure()
    lines = np.c_[parent, child, gap].ravel() / columns, np.c_[below - 1, below, gap].ravel()
    axes.plot(*lines, "-", color=GREY, linewidth=0.4 if many else 0.6, rasterized=many)
    if not many:
        ends = np.flatnonzero(splits.by_node() < 0)
        size = np.clip(3000 / len(ends), 4, 40)
        axes.scatter(x[ends], depth[ends], size, _fills(tree, ends, 1), linewidths=0, zorder=3)
    axes.set(xticks=[], ylabel="Depth", xlabel=f"{tree.size:,} splits, {tree.size + 1:,} leaves")
    axes.locator_params(axis="y", integer=True)
    axes.spines["bottom"].set_visible(False)
    axes.margins(x=0.02)
    axes.invert_yaxis()
    return fig


def _label(tree: Tree, node: int, split: int) -> str:
    if split < 0:
        text = ("CW " if tree.kind == "policy" else "") + prediction(tree, node).replace(" * ", " × ")
        return "\n".join(textwrap.wrap(abridged(text, MOST_LETTERS), 14)) or " "
    feature = tree.features[tree.splits.feature[split]]
    feature = feature._replace(name=abridged(feature.name, LINE_LETTERS))
    asked = question(feature, float(tree.splits.threshold[split]), bool(tree.splits.missing_left[split]))
    lines = abridged(asked, MOST_LETTERS).replace(" <= ", "\n≤ ").split("\n")
    return "\n".join(textwrap.fill(line, LINE_LETTERS) for line in lines)


def _fills(tree: Tree, nodes: NDArray[np.intp], strength: float) -> NDArray[np.float64]:
    """A hue for each class; a deeper shade for a greater number."""
    values = tree.nodes.value[nodes]
    if tree.classes:
        colours = to_rgba_array(COLOURS)[(len(tree.classes) - 1 - values.astype(int)) % len(COLOURS)]
        return np.asarray(1 - strength * (1 - colours))
    rank = np.sort(values).searchsorted(values) / len(values)
    return np.asarray(1 - strength * (0.2 + 0.8 * rank[:, None]) * (1 - to_rgba_array(BLUE)))
