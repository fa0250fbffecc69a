"""Figures of what a tree leans on, how it overfits, and what a policy picks."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from dcfsim.report.page import Chart
from dcfsim.report.style import BLUE, COLOUR_MAP, GREEN, GREY, INK, VERMILION, abridged, figure, legend
from dcfsim_trees import PolicyTraining, Training, Tree

MOST_BARS = 20
MOST_POINTS = 1000
CURVE_NAMES = {"training": "training rows", "test": "test rows", "cross_validation": "cross-validation"}
MANY_SIZES, MOST_NAMED_LEAVES, SHALLOW_DEPTH = 30, 12, 4


def importances(tree: Tree) -> Chart:
    shares = 100 * tree.importances().head(np.clip(len(tree.used), 1, MOST_BARS))
    fig, (axes,) = figure(height_in=0.8 + 0.26 * len(shares))
    bars = axes.barh(range(len(shares)), shares, color=BLUE)
    axes.bar_label(bars, fmt="%.1f", padding=3, size=9)
    axes.set_yticks(range(len(shares)), [abridged(name, 30) for name in shares.index])
    axes.set(xlabel="Share of what the splits gained (%)", xlim=(0, 1.12 * max(shares.max(), 1)))
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    return Chart("Feature importance", fig, "Unused features are left out.", name="importance")


def error_by_size(training: Training) -> Figure:
    tree, curve = training.tree, training.curve
    shown = curve.iloc[np.unique(np.geomspace(1, len(curve), MOST_POINTS).round().astype(int) - 1)]
    fig, (axes,) = figure()
    for name, label in CURVE_NAMES.items():
        if name in shown:
            marker = "o" if len(shown) < MANY_SIZES else ""
            dashes = "--" if name == "cross_validation" else "-"
            axes.plot(shown["splits"], shown[name], marker=marker, markersize=4, ls=dashes, label=label)
    axes.axvline(tree.size, color=GREY, linestyle=":", label="this tree")
    if len(curve) > MANY_SIZES:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    else:
        axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Splits", ylabel="Wrong labels (%)" if tree.classes else _rmse_label(tree))
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    legend(axes)
    return fig


def _rmse_label(tree: Tree) -> str:
    return "RMSE (Mb/s)" if tree.target.endswith("_mbps") else f"RMSE of {abridged(tree.target, 25)}"


def fit_by_depth(training: Training) -> Figure:
    """A tree on one feature: its staircase over the training rows, and those of its first levels."""
    tree, examples = training.tree, training.examples
    every = 1 + len(examples) // MOST_POINTS
    x, y = examples.values[0, ::every], examples.truth[::every]
    fig, (axes,) = figure()
    axes.plot(x, y, "o", markersize=3, color=INK, alpha=0.6, mew=0, zorder=3, label="training rows")
    categories = tree.features[0].categories
    if len(known := x[np.isfinite(x)]):
        reach = 0.4 if categories else 0
        grid = np.linspace(known.min() - reach, known.max() + reach, 2 * MOST_POINTS)
        deepest = len(tree.splits.levels())
        shallow = [depth for depth in ((1, 2) if deepest <= SHALLOW_DEPTH else (2, 4)) if depth < deepest]
        # The shallower fits lie on top, so that a deep tree's noise does not hide them.
        whole = tree.evaluate(grid[None])
        axes.plot(grid, whole, "-", c=VERMILION, lw=1.1, label=f"depth {deepest}: this tree")
        for depth, colour, dashes in zip(shallow[::-1], (GREEN, BLUE), ("-", "--"), strict=False):
            axes.plot(grid, tree.evaluate(grid[None], depth), dashes, c=colour, lw=2, label=f"depth {depth}")
    axes.set(xlabel=abridged(tree.features[0].name, 60), ylabel=abridged(tree.target, 35))
    if categories and len(categories) <= MOST_BARS:
        axes.set_xticks(range(len(categories)), [abridged(name, 12) for name in categories], rotation=45)
    if 0 < len(tree.classes) <= MOST_BARS:
        axes.set_yticks(range(len(tree.classes)), [abridged(str(name), 15) for name in tree.classes])
    legend(axes)
    return fig


def leaf_rewards(policy: PolicyTraining, leaves: list[int]) -> Figure:
    fig, (axes,) = figure()
    rewards = policy.rewards
    places = np.arange(rewards.shape[1])
    shades = colormaps[COLOUR_MAP](np.linspace(0, 0.9, len(leaves)))
    for leaf, shade in zip(leaves, shades, strict=True):
        means = rewards.to_numpy()[leaf]
        label = f"node {leaf}" if len(leaves) <= MOST_NAMED_LEAVES else None
        axes.plot(places, means, "-", color=shade, label=label)
        picked = rewards.columns.searchsorted(policy.tree.nodes.value[leaf])
        axes.plot(picked, means[picked], "o", color=shade)
    every = 1 + len(places) // 13
    axes.set_xticks(places[::every], [str(cw) for cw in rewards.columns[::every]])
    axes.set(xlabel="Contention window (slots)", ylabel="Mean reward per step")
    if len(leaves) <= MOST_NAMED_LEAVES:
        legend(axes)
    return fig
