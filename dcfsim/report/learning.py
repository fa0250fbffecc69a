"""What an ε-greedy agent learns: its Q-table over time, the steps that explore, and the accumulated reward.

Any agent that logs `q[ACTION]` and `explored` gets this figure.
"""

import re
from itertools import combinations
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dcfsim.actions import RADIO_KEYS, radio_lists
from dcfsim.core import Floats
from dcfsim.report.over_time import thinned
from dcfsim.report.page import Chart
from dcfsim.report.style import BLUE, COLOUR_MAP, INK, VERMILION, figure, legend
from dcfsim.scenario.schema import Scenario

MOST_MARKS = 1_000
MANY_ACTIONS = 12
_WORDS = dict(zip(RADIO_KEYS, ("channel", "power", "threshold", "width", "OBSS-PD"), strict=True))


def charts(steps: pd.DataFrame, scenario: Scenario) -> list[Chart]:
    """Of several networks that learn, the first is shown."""
    numbers = steps.select_dtypes("number")
    for network in steps.attrs["dcfsim"].get("agent_networks", scenario.network_names):
        # An agent's columns end in its network's name only if there are other agents.
        whose = "" if "explored" in steps else f"[{network}]"
        matches = (re.fullmatch(rf"q\[([^][]*)\]{re.escape(whose)}", name) for name in numbers.columns)
        actions = {match[0]: match[1] for match in matches if match}
        if actions and f"explored{whose}" in steps:
            note = "A row is one action's Q after each step, and is blank until that action has earned."
            if len(scenario.network_names) > 1:
                note += f" This is the agent of {network}."
            fig = _draw(steps, actions, whose, network, _settings(numbers, scenario, network))
            return [Chart("What the agent learned", fig, note, name="learning")]
    return []


def _settings(steps: pd.DataFrame, scenario: Scenario, network: str) -> dict[str, pd.Series]:
    """By its word, each setting that an agent may choose for this network, as it was played."""
    settings = {}
    if scenario.agent.windows or not radio_lists(scenario):
        groups = scenario.network_groups[scenario.network_names.index(network)]
        followers = [scenario.group_names[n] for n in groups if not scenario.stations[n].has_window]
        settings["window"] = steps.get(f"cw[{followers[0] if followers else network}]", steps["cw"])
    for key in radio_lists(scenario):
        settings[_WORDS[key]] = steps[key if len(scenario.network_names) == 1 else f"{key}[{network}]"]
    return settings


def _draw(
    steps: pd.DataFrame, actions: dict[str, str], whose: str, network: str, settings: dict[str, pd.Series]
) -> Figure:
    table_in = 1.2 + 0.14 * len(actions)
    fig, panels = figure(2, height_in=2.6 + table_in, sharex=True, height_ratios=(table_in, 1.6))
    table_axes, sum_axes = panels
    points, edges_s, _ = thinned(steps)
    q = points[list(actions)]
    learned = q.where((q != 0).cummax()).T.to_numpy()
    image = table_axes.pcolorfast(edges_s, np.arange(len(actions) + 1) - 0.5, learned, cmap=COLOUR_MAP)
    fig.colorbar(image, ax=table_axes, label="Q", pad=0.02)
    size = 10 if len(actions) < MANY_ACTIONS else 8
    table_axes.set_yticks(range(len(actions)), actions.values(), fontsize=size)
    table_axes.grid(False)

    ends_s = np.append(steps["time_s"].to_numpy()[1:], edges_s[-1])
    quantity, played = _played(settings, list(actions.values()), len(steps))
    table_axes.set_ylabel(quantity[0].upper() + quantity[1:])
    _mark(table_axes, (steps["time_s"] + ends_s).to_numpy() / 2, played, steps[f"explored{whose}"].eq(True))
    legend(table_axes)

    earned = steps.get(f"reward[{network}]", steps["reward"]).cumsum()
    earned = steps.select_dtypes("number").get(f"accumulated_reward{whose}", earned)  # it may be paid for all
    sum_axes.plot([0, *ends_s], [0, *earned], color=BLUE)
    sum_axes.set(xlabel="Time (s)", ylabel="Accumulated reward", xlim=(0, edges_s[-1]))
    fig.align_ylabels([table_axes, sum_axes])
    return fig


def _played(settings: dict[str, pd.Series], actions: list[str], steps: int) -> tuple[str, Floats]:
    """What the actions set, and each step's row among them: found from the settings that the log holds."""
    rows = {action: row for row, action in enumerate(actions)}
    for words in combinations(settings, actions[0].count(",") + 1):
        values = zip(*(settings[word] for word in words), strict=True)
        played = np.array([rows.get(", ".join(f"{each:g}" for each in step), np.nan) for step in values])
        if not np.isnan(played).any():
            return ", ".join(words), played
    return "action", np.full(steps, np.nan)


def _mark(axes: Axes, times_s: Floats, played: Floats, explored: pd.Series) -> None:
    dots: dict[str, Any] = {"marker": "o", "linestyle": "", "mec": "white", "mew": 0.3}
    kinds = ("exploited", ~explored, INK, 3), ("explored", explored, VERMILION, 5.5)
    for label, chosen, colour, size in kinds:
        stride = max(1, ceil(chosen.sum() / MOST_MARKS))
        if stride > 1:
            label += f" (1 in {stride} shown)"
        axes.plot(times_s[chosen][::stride], played[chosen][::stride], c=colour, ms=size, label=label, **dots)
