"""Means and ratios over seeds, with their 95% intervals, and the one sentence that these support."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dcfsim.core import Floats
from dcfsim.metrics.intervals import ci95
from dcfsim.report.page import cell
from dcfsim_trees.text import counted

MAX_NAMED = 4  # agents in a headline


def summarise(measured: Mapping[str, Floats], names: list[str], shares: bool) -> list[dict[str, Any]]:
    """A row for each agent, from `accumulated_reward` and other measures, each by seed and agent.

    Each `_ci95` is half the width of a 95% interval, paired by seed wherever two agents are compared.
    """
    others = dict(measured)
    rewards = others.pop("accumulated_reward").T
    by_name, absent = dict(zip(names, rewards, strict=True)), np.full(rewards.shape[1], np.nan)
    oracle, standard = by_name.get("oracle", absent), by_name.get("standard", absent)
    ratio = _ratio if shares else lambda above, below: (math.nan, math.nan)
    rows = []
    for number, (name, reward) in enumerate(zip(names, rewards, strict=True)):
        estimates = {key: mean_and_margin(each[:, number]) for key, each in others.items()}
        estimates["share_of_oracle"] = ratio(reward, oracle)
        estimates["regret"] = mean_and_margin(oracle - reward)
        estimates["gain_over_standard"] = ratio(reward - standard, standard)
        if "oracle" not in names:  # deployments differ more than agents do, so some figure must be paired
            estimates["gain_over_first"] = ratio(reward - rewards[0], rewards[0])
        row: dict[str, Any] = {"agent": name}
        for column, estimate in estimates.items():
            row[column], row[f"{column}_ci95"] = estimate
        worst = (reward / oracle).min() if shares and oracle.all() else math.nan
        rows.append(row | {"worst_share_of_oracle": worst, "seeds": len(reward)})
    return rows


def headline(runs: pd.DataFrame, listed: list[str], about: Mapping[str, Any], shares: bool, unit: str) -> str:
    """Calls one agent better than another only if the interval of their difference excludes 0."""
    column = "accumulated_reward" if about["oracle"] else "mean_reward"
    by_seed = runs.pivot_table(column, "seed", "agent", "mean")  # over the sweep
    rewards: dict[str, Floats] = {str(name): by_seed[name].to_numpy() for name in by_seed}
    players = [name for name in listed if name != "oracle"] or listed
    best, *rest = sorted(players, key=lambda name: -rewards[name].mean())
    seeds, absent = len(by_seed), np.full(len(by_seed), np.nan)
    oracle, standard = rewards.get("oracle", absent), rewards.get("standard", absent)
    shares = shares and bool(oracle.sum())
    over = counted(seeds, "seed")
    opening = f"Over {over} and all of the sweep, " if about["swept"] else f"Over {over}, "
    if about.get("learner"):
        opening += f"as the agent of {about['learner']}, "

    def figures(names: list[str]) -> str:
        if not about["oracle"]:
            means = _listed([cell(float(rewards[name].mean())) for name in names])
            return f"a mean reward of {means} ({unit})"
        if shares:
            of = "the oracle's reward" if about["oracle"] == "oracle" else f"the {about['oracle']}"
            return f"{_listed([f'{_ratio(rewards[name], oracle)[0]:.1%}' for name in names])} of {of}"
        regrets = _listed([cell(float((oracle - rewards[name]).mean())) for name in names])
        return f"a regret of {regrets} (summed {unit}) against the {about['oracle']}"

    if seeds == 1:
        advice = " It takes more seeds to rank agents." if rest else ""
        return f"{opening}{best} had {figures([best])}.{advice}"
    if level := [name for name in rest if not _differ(rewards[best], rewards[name])]:
        named, more = [best, *level][:MAX_NAMED], len(level) + 1 - MAX_NAMED
        who = _listed([*named, f"{more} more"] if more > 0 else named)
        which = " at the top" if len(level) < len(rest) else ""
        return f"{opening}{who} cannot be told apart{which}, with {figures(named)}."
    text = f"{opening}{best} {'did best, with' if rest else 'had'} {figures([best])}"
    gain, error = _ratio(rewards[best] - standard, standard)
    if best == "standard" or not shares or math.isnan(gain):
        return f"{text}."
    if not abs(gain) > error:
        return f"{text}, and cannot be told apart from standard backoff."
    side = "more" if gain > 0 else "less"
    return f"{text}: {abs(gain):.1%} ± {100 * error:.1f} {side} than standard backoff."


def _differ(these: Floats, those: Floats) -> bool:
    difference, error = mean_and_margin(these - those)
    return abs(difference) > error


def _listed(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def mean_and_margin(values: Floats) -> tuple[float, float]:
    """The margin is half the width of the mean's 95% interval."""
    if len(values) == 1:
        return float(values[0]), math.nan
    return float(values.mean()), float(ci95(values.std(ddof=1), len(values)))


def _ratio(above: Floats, below: Floats) -> tuple[float, float]:
    """Of the sums, with the delta method's interval."""
    if not below.sum():
        return math.nan, math.nan
    ratio = float(above.sum() / below.sum())
    return ratio, mean_and_margin(above - ratio * below)[1] / float(below.mean())
