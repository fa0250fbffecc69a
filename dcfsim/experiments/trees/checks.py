"""Plays each leaf of a policy against hostapd's defaults, before it is exported.

A leaf is played with the fewest and with the most stations that the logs have in it. Both settings get the
same fresh seeds, so the interval is that of their difference.
"""

import math
import tomllib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcfsim.core import Floats
from dcfsim.errors import InputError
from dcfsim.experiments.comparisons.statistics import mean_and_margin
from dcfsim.experiments.runs.run import run
from dcfsim.experiments.trees.wmm import held_at, on_tcp, saturated
from dcfsim.scenario.loading import load
from dcfsim.scenario.saving import to_toml
from dcfsim.scenario.schema import Scenario
from dcfsim_trees import Tree, TreeError
from dcfsim_trees.data.columns import column, encode, match
from dcfsim_trees.export.hostapd import STATION_DEFAULT, Verdict, rejected
from dcfsim_trees.policy.learning import with_previous
from dcfsim_trees.text import leaves, rounded

SEEDS = 5
# Under a light load every window carries it all, and one leaf in forty would win by chance.
LEAST_GAIN = 0.005
# A window must also keep this share of the defaults' throughput under traffic that the logs may not have.
LEAST_SHARE = 0.98
OTHER_TRAFFIC: dict[str, Callable[[Scenario], Scenario]] = {
    "When saturated": saturated,
    "With TCP uplinks": partial(on_tcp, downlink=False),
    "With TCP downlinks": partial(on_tcp, downlink=True),
}
FEWEST_SEEDS, MOST_SEEDS = 2, 8  # for that share: seeds are added until it is clearly above or below

Play = Callable[[Scenario, tuple[int, int], str, int], Floats]  # a column's mean on each of so many seeds


class Logged(NamedTuple):
    steps: pd.DataFrame
    scenario: Scenario


def check_leaves(
    tree: Tree,
    carried: Sequence[tuple[pd.DataFrame, str]],
    reward: str,
    progress: Callable[[float], None] | None,
) -> dict[int, Verdict]:
    """By node. `carried` is each step log with its scenario as TOML, and `reward` the column to win on."""
    try:
        logs = [log for steps, text in carried for log in _runs(steps, load(tomllib.loads(text)))]
        cases = _cases(tree, logs)
    except (InputError, TreeError, tomllib.TOMLDecodeError) as error:
        return dict.fromkeys(leaves(tree), _unplayable(error))
    first_seed = (max(log.scenario.seed for log in logs) + 1_000_003) % 2**62
    played: dict[tuple[str, int], pd.DataFrame] = {}  # step logs, by scenario and seed

    def play(case: Scenario, window: tuple[int, int], measure: str, seeds: int) -> Floats:
        scenario = load(case, {"mac.cw_min": window[0], "mac.cw_max": window[1]})
        text, means = to_toml(scenario), []
        for seed in range(first_seed, first_seed + seeds):
            if (text, seed) not in played:
                played[text, seed] = run(scenario, seed=seed).steps
            means.append(column(played[text, seed], measure).mean())
        return np.array(means, float)

    verdicts = {}
    for done, leaf in enumerate(leaves(tree), 1):
        cw = int(tree.nodes.value[leaf])
        try:
            verdicts[leaf] = rejected(cw) or _judge((cw, cw), cases[leaf], reward, play)
        except (InputError, TreeError) as error:
            verdicts[leaf] = _unplayable(error)
        if progress:
            progress(done / (tree.size + 1))
    return verdicts


def _runs(steps: pd.DataFrame, scenario: Scenario) -> list[Logged]:
    """A log of several seeds has other stations at the same step of each."""
    if "seed" not in steps:
        return [Logged(steps, scenario)]
    return [
        Logged(part, load(scenario, {"seed": int(part["seed"].iloc[0])})) for _, part in steps.groupby("seed")
    ]


def _unplayable(error: Exception) -> Verdict:
    cause = str(error).removeprefix("scenario: ").partition(" Columns: ")[0].rstrip(".")
    return Verdict(False, f"It could not be played: {cause}.")


def _cases(tree: Tree, logs: Sequence[Logged]) -> dict[int, list[Scenario]]:
    """By leaf, the scenarios to play: two at most for each scenario that was logged."""
    ends: dict[tuple[int, str], list[tuple[tuple[float, ...], Scenario]]] = {}
    for log in logs:
        found = list(_lightest_and_heaviest(tree, log.steps))
        held = held_at(log.scenario, {step for _, _, step in found})
        kind = to_toml(log.scenario.model_copy(update={"seed": 0}))
        for leaf, weight, step in found:
            ends.setdefault((leaf, kind), []).append((weight, held[step]))
    cases: dict[int, list[Scenario]] = {leaf: [] for leaf in leaves(tree)}
    for (leaf, _), options in ends.items():
        for _, scenario in (pick(options, key=lambda option: option[0]) for pick in (min, max)):
            if scenario not in cases[leaf]:
                cases[leaf].append(scenario)
    return cases


def _lightest_and_heaviest(tree: Tree, steps: pd.DataFrame) -> Iterator[tuple[int, tuple[float, ...], int]]:
    """Two steps of each leaf: the leaf, the step's stations and offered load, and its number."""
    known = with_previous(steps, [feature.name for feature in tree.features])
    reached = tree.splits.leaves(encode(known, tree.features))
    loads = [
        name for name in ("stations", "offered_mbps") if name == "stations" or match(steps.columns, name)
    ]
    weights = np.nan_to_num([column(steps, name).to_numpy(float) for name in loads])
    order, numbers = np.lexsort(weights[::-1]), column(steps, "step").to_numpy(int)
    order = order[weights[0, order] > 0]  # without stations there is nothing to play
    for leaf in np.unique(reached[order]).tolist():
        for row in order[reached[order] == leaf][[0, -1]]:
            yield leaf, tuple(weights[:, row]), int(numbers[row])


def _judge(window: tuple[int, int], cases: list[Scenario], reward: str, play: Play) -> Verdict:
    if not cases:
        return Verdict(False, "The logs have no stations here.")
    ours, theirs = (
        np.array([play(case, w, reward, SEEDS) for case in cases]) for w in (window, STATION_DEFAULT)
    )
    gain, margin = mean_and_margin((ours - theirs).mean(axis=0))
    counts = " and ".join(map(str, sorted({case.station_count for case in cases})))
    found = (
        f"With {counts} {'station' if counts == '1' else 'stations'} at the logged load, its {reward} is "
        f"{rounded(ours.mean())} against {rounded(theirs.mean())} ({gain:+.3g} +/- {margin:.2g})"
    )
    if not gain > max(margin, LEAST_GAIN * abs(theirs.mean())):
        return Verdict(False, f"{found}: no clear gain.")
    for case, differences in zip(cases, ours - theirs, strict=True):
        if sum(mean_and_margin(differences)) < 0:
            return Verdict(False, f"{found}, but with {case.station_count} it is behind.")
    for traffic, turn in OTHER_TRAFFIC.items():
        least = math.inf
        for case in cases:
            least = min(least, _share_kept(turn(case), window, play))
            if least < LEAST_SHARE:
                loss = f"it falls to {least:.1%} of the defaults' throughput"
                return Verdict(False, f"{found}. {traffic}, {loss}.")
        found += f". {traffic}, it has {least:.1%} of the defaults' throughput"
    return Verdict(True, f"{found}.")


def _share_kept(case: Scenario, window: tuple[int, int], play: Play) -> float:
    for seeds in range(FEWEST_SEEDS, MOST_SEEDS + 1):
        ours, theirs = (play(case, each, "throughput_mbps", seeds) for each in (window, STATION_DEFAULT))
        excess, margin = mean_and_margin(ours - LEAST_SHARE * theirs)
        if abs(excess) >= margin:
            break
    return float(ours.mean() / theirs.mean()) if theirs.any() else 1.0
