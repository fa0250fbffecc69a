"""Learns from step logs which window to pick. Splits are chosen for the reward that they bring."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dcfsim_trees.data.columns import Feature, column, encode, is_text, match, numbers, plain
from dcfsim_trees.data.derived import Floats
from dcfsim_trees.data.features import names_in
from dcfsim_trees.data.holdout import follows_previous
from dcfsim_trees.data.targets import finite
from dcfsim_trees.errors import TreeError
from dcfsim_trees.fitting.training import check_whole
from dcfsim_trees.policy.credit import credit
from dcfsim_trees.policy.estimation import summarise
from dcfsim_trees.policy.growth import grow
from dcfsim_trees.text import counted, rounded
from dcfsim_trees.tree import NodeValues, Tree

MAX_LEAVES = 64
MAX_WINDOWS = 64
PREVIOUS = "last_"
TIE_SHARE = 0.0025  # of the offered load


@dataclass(frozen=True, eq=False, repr=False)
class PolicyTraining:
    """What `learn_policy` returns."""

    tree: Tree
    rewards: pd.DataFrame  # estimated mean reward, node by window; NaN where a window was never played
    logged_reward: float
    ranges: dict[str, tuple[float, float]]  # the least and greatest value of each feature in the logs
    notes: list[str]

    def __repr__(self) -> str:
        return repr(self.tree)

    @property
    def summary(self) -> dict[str, Any]:
        """Rewards are means per step, estimated from the logs that the policy learned from."""
        tree, nodes = self.tree, self.tree.nodes
        leaves = tree.splits.by_node() < 0
        return {
            "features": [feature.name for feature in tree.features],
            "steps": int(nodes.rows[0]),
            "leaves": tree.size + 1,
            "windows": sorted(set(map(int, nodes.value[leaves]))),
            "estimated_reward": float(np.average(nodes.measure[leaves], weights=nodes.rows[leaves])),
            "best_fixed_cw": int(nodes.value[0]),
            "best_fixed_reward": float(nodes.measure[0]),
            "logged_reward": self.logged_reward,
            "notes": self.notes,
        }

    def answer(self) -> str:
        found = self.summary
        return (
            f"A policy of {counted(found['leaves'], 'leaf', 'leaves')} earns about "
            f"{rounded(found['estimated_reward'])} a step, against {rounded(found['best_fixed_reward'])} for "
            f"the best fixed window ({found['best_fixed_cw']}), by its {found['steps']:,} logged steps."
        )


def learn_policy(
    logs: pd.DataFrame,
    features: Sequence[str] = ("stations",),
    *,
    max_leaves: int = 8,
    action: str = "cw",
    reward: str = "reward",
) -> PolicyTraining:
    """Grow a tree whose leaves each pick the window that earned most there.

    Args:
        logs: A row for each step, best of an agent that plays at random.
        features: Numbers known before a step. `last_NAME` is the previous step's value of column NAME.
        max_leaves: The most rules, up to 64.
        action, reward: The columns of the window played, and of what to make greatest.
    """
    check_whole("The number of leaves", max_leaves, 1, MAX_LEAVES)
    logs = with_previous(logs, names_in(features))
    actions, earned = column(logs, action), column(logs, reward)
    chosen = _features(logs, names_in(features), {actions.name, earned.name})
    cw, rewards = finite(actions), finite(earned)
    usable = ~np.isnan(cw) & ~np.isnan(rewards)
    if plain(action) == "cw" and match(logs.columns, "cw_max") is not None:
        usable &= ~(numbers(column(logs, "cw_max")) > cw)
    notes: list[str] = []
    if not usable.all():
        notes.append(f"Steps left out for want of a reward or of one fixed window: {(~usable).sum()}.")
    logged_reward = float(rewards[usable].mean()) if usable.any() else np.nan
    rewards, offered = credit(logs, str(earned.name), rewards, cw, notes)
    usable &= ~np.isnan(rewards)
    values, cw, rewards = encode(logs, chosen)[:, usable], cw[usable], rewards[usable]
    windows = np.unique(cw)
    _check_windows(windows, str(actions.name), notes)
    bins, cells = summarise(values, windows.searchsorted(cw), rewards)
    splits, nodes = grow(bins, cells, max_leaves)
    means = np.array([node.means for node in nodes])
    steps = np.array([node.steps for node in nodes], np.intp)
    load = np.zeros(len(nodes))
    if (offered := offered[usable]).any():
        for rows, reached in splits.walk(values):
            load += np.bincount(reached, offered[rows], len(nodes)) / steps
    means += load[:, None]
    picks = [_pick(row, TIE_SHARE * mbps) for row, mbps in zip(means, load, strict=True)]
    described = NodeValues(steps, windows[picks], means[np.arange(len(nodes)), picks])
    chosen = [f._replace(has_missing=bool(np.isnan(b.least[-1]))) for f, b in zip(chosen, bins, strict=True)]
    tree = Tree("policy", "cw", tuple(chosen), splits, described)
    table = pd.DataFrame(means, columns=pd.Index(windows.astype(int), name="cw")).replace(-np.inf, np.nan)
    ranges = {f.name: (b.least[0], np.fmax.reduce(b.greatest)) for f, b in zip(chosen, bins, strict=True)}
    return PolicyTraining(tree, table.rename_axis("node"), logged_reward, ranges, notes)


def _pick(means: Floats, tolerance: float) -> int:
    """Where several windows carry the whole load, the middle one is the furthest from failing to."""
    tied = np.flatnonzero(means > means.max() - tolerance)
    return int(tied[len(tied) // 2] if len(tied) else means.argmax())


def with_previous(logs: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Adds those of the `last_NAME` columns that the logs lack. A run's first step has no previous one."""
    added = {}
    for name in names:
        if plain(name).startswith(PREVIOUS) and match(logs.columns, name) is None:
            values = pd.Series(numbers(column(logs, plain(name).removeprefix(PREVIOUS))))
            added[name] = values.shift().where(follows_previous(logs)).to_numpy()
    return logs.assign(**added) if added else logs


def _features(logs: pd.DataFrame, names: list[str], results: set[Any]) -> list[Feature]:
    if not names:
        raise TreeError("A policy needs at least one feature.")
    found = [column(logs, name) for name in names]
    outcomes = logs.attrs.get("dcfsim", {}).get("outcomes", [])
    for series in found:
        if series.name in results or series.name in outcomes:
            raise TreeError(
                f"{series.name!r} is not known until the window has been picked. "
                f"The previous step's value is {PREVIOUS}{series.name}."
            )
        if is_text(series):
            raise TreeError(f"A policy's features are numbers, and column {series.name!r} holds text.")
    return [Feature(name) for name in dict.fromkeys(str(series.name) for series in found)]


def _check_windows(windows: Floats, name: str, notes: list[str]) -> None:
    if len(windows) < 2:
        fault = f"The logs have {'only one' if len(windows) else 'no'} value of {name}"
        raise TreeError(" ".join([f"{fault}, so there is no choice to learn. Log the random agent.", *notes]))
    if len(odd := windows[(windows < 0) | (windows >= 2**31) | (windows % 1 != 0)]):
        raise TreeError(f"Column {name!r} has {odd[0]:g}, which is no window.")
    if len(windows) > MAX_WINDOWS:
        raise TreeError(f"Column {name!r} has {len(windows)} windows, more than the limit of {MAX_WINDOWS}.")
