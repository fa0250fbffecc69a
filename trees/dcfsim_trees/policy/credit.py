"""Credits a step only with what its own window did.

Under a load, a step that follows a bad one also sends what that one left queued, and so looks better than any
window can be for long. And a step looks better if by chance it was offered more.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dcfsim_trees.data.columns import column, match, numbers, plain
from dcfsim_trees.data.derived import Floats
from dcfsim_trees.data.features import description
from dcfsim_trees.data.holdout import follows_previous

# A network that carries this share of its load in its better steps is limited by the load alone.
CARRIED_SHARE = 0.95
# A queue of more than this share of a step's arrivals, and more than a packet per station, is a backlog.
BACKLOG_SHARE = 0.1
LEAST_KEPT_SHARE = 0.1
NEARLY_ALL = 0.9  # of the steps


class Credit(NamedTuple):
    """A step's reward is `own` + `offered`. Windows are compared on `own` alone; NaN leaves the step out."""

    own: Floats
    offered: Floats


def credit(logs: pd.DataFrame, name: str, rewards: Floats, cw: Floats, notes: list[str]) -> Credit:
    """`rewards` are the values of the column `name`, and `cw` the windows played."""
    unchanged = Credit(rewards, np.zeros(len(rewards)))
    offered = _optional(logs, "offered_mbps")
    if not (offered > 0).any():
        return unchanged
    about, stations = description(logs), np.nan_to_num(_optional(logs, "stations"))
    is_logged_reward = plain(name) == "reward"
    if is_logged_reward and about.get("reward", "throughput") != "throughput" and "scenario" in about:
        return unchanged  # these logs' rewards count only what happened within the step
    throughput = _optional(logs, "throughput_mbps")
    named = plain(name) == "throughput_mbps" or (is_logged_reward and about.get("reward") == "throughput")
    if not named and np.mean(np.isclose(rewards, throughput) | np.isclose(rewards, offered)) < NEARLY_ALL:
        return unchanged._replace(own=_without_backlogs(logs, rewards, stations, notes))

    # Since the window last changed, no more counts as delivered than was offered.
    changes = (np.diff(cw, prepend=0) != 0) | (np.diff(stations, prepend=0) != 0)
    stretch = np.cumsum(changes | ~follows_previous(logs))
    excess = pd.Series(np.nan_to_num(rewards - offered)).groupby(stretch).cumsum()
    inherited = excess.clip(lower=0).groupby(stretch).cummax()
    earned = rewards - (inherited - inherited.groupby(stretch).shift(fill_value=0)).to_numpy()
    with np.errstate(all="ignore"):
        shares = pd.Series(np.where(offered > 0, earned / offered, np.nan))
    carried = shares.groupby(stations).transform("quantile", NEARLY_ALL).to_numpy() >= CARRIED_SHARE
    offered = np.where(carried & np.isfinite(offered), offered, 0)
    return Credit(earned - offered, offered)


def _without_backlogs(logs: pd.DataFrame, rewards: Floats, stations: Floats, notes: list[str]) -> Floats:
    """No column says how much of such a reward is a backlog's, so steps that began with one are left out."""
    queued = np.roll(_optional(logs, "queued_packets"), 1)
    most = np.maximum(BACKLOG_SHARE * _optional(logs, "offered_packets"), stations)
    behind = follows_previous(logs) & (queued > most)
    if behind.mean() > 1 - LEAST_KEPT_SHARE:
        notes.append("Nearly every step began with a backlog, which its reward includes. Log longer steps.")
        return rewards
    if behind.any():
        notes.append(f"Steps left out because they began with an earlier window's backlog: {behind.sum()}.")
    return np.where(behind, np.nan, rewards)


def _optional(logs: pd.DataFrame, name: str) -> Floats:
    return np.full(len(logs), np.nan) if match(logs.columns, name) is None else numbers(column(logs, name))
