"""The plans that a coordinator searches. A plan is an index into the actions for each network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dcfsim_agents.actions import Action, Config, as_config
from dcfsim_agents.plan_model import Floats, Ints

CHILDREN = 100
RENAMINGS = 6
MOST_STEPS = 8  # into which a long list of settings is cut


class PlanSpace:
    """`channels`, `bands` and `settings` are a `PlanModel`'s; `kinds` counts the settings with a choice.

    Args:
        actions: Those that each network may be given.
        own: By network, the settings that it starts with.
    """

    def __init__(self, actions: Sequence[Action], own: Sequence[Config]) -> None:
        configs = [as_config(action) for action in actions]
        lists = [list(dict.fromkeys(values)) for values in zip(*configs, strict=True)]
        places = np.array([list(map(list.index, lists, config)) for config in configs])
        channel = Config._fields.index("channel")
        varied = [field for field, values in enumerate(lists) if field != channel and len(values) > 1]
        self.channels: Ints = places[:, channel]
        self.settings = np.array(
            [
                [[x for f in varied for x in _steps(c[f], start[f], lists[f])] for c in configs]
                for start in own
            ]
        )
        bands = [
            [
                band(each.channel or start.channel or 0, each.width_mhz or start.width_mhz or 20)
                for each in configs
            ]
            for start in own
        ]
        parts = sorted({part for row in bands for each in row for part in each})
        self.bands = np.array([[[part in each for part in parts] for each in row] for row in bands], float)
        self.kinds = max(sum(len(values) > 1 for values in lists), 1)

        differs = places[:, None] != places
        # By action: those that differ in one setting; and by channel, the same action on that channel.
        near = [np.flatnonzero(row == 1) if 1 in row else np.arange(len(row)) for row in differs.sum(-1)]
        self._near = np.array([np.resize(row, max(map(len, near))) for row in near])
        unlike = np.delete(differs, channel, -1).sum(-1)
        on_each = [np.where(self.channels == each, unlike, np.inf) for each in np.unique(self.channels)]
        self._on = np.column_stack([unlikeness.argmin(1) for unlikeness in on_each])

    def first(self, rng: np.random.Generator) -> Ints:
        """Spreads the networks evenly over the channels, and changes nothing else."""
        dealt = rng.permutation(len(self.settings)) % self._on.shape[1]
        return np.asarray(self._on[np.abs(self.settings).sum(-1).argmin(1), dealt])

    def children(self, parents: Ints, rng: np.random.Generator) -> Ints:
        """Each differs from a parent, more often an early one, by one setting, by two, or by a swap."""
        rows = np.arange(CHILDREN)
        children: Ints = parents[(len(parents) * rng.random(CHILDREN) ** 2).astype(int)]
        one, other = rng.integers(parents.shape[1], size=(2, CHILDREN))
        old = children[rows, one], children[rows, other]
        new = self._near[np.array(old), rng.integers(self._near.shape[1], size=(2, CHILDREN))]
        move = rng.integers(4, size=CHILDREN)
        children[rows, other] = np.choose(move, [old[1], old[1], new[1], old[0]])
        children[rows, one] = np.choose(move, [new[0], new[0], new[0], old[1]])
        return children

    def distances(self, plans: Ints, other: Ints) -> Floats:
        """For each plan, the most steps by which a network's settings differ from those in `other`."""
        networks = np.arange(len(other))
        steps = np.abs(self.settings[networks, plans] - self.settings[networks, other]).sum(-1)
        return np.asarray(steps.max(-1))

    def renamed(self, plan: Ints, rng: np.random.Generator) -> Ints:
        """Plans in which the networks of two channels have changed places."""
        count, channels = self._on.shape[1], self.channels[plan]
        one = rng.permutation(max(count, RENAMINGS))[:RENAMINGS, None] % count
        other = (one + rng.integers(1, max(count, 2))) % count
        swapped = np.select([channels == one, channels == other], [other, one], channels)
        return np.asarray(self._on[plan, swapped])


def band(channel: int, width_mhz: int) -> range:
    """The 20 MHz channels that a network bonds. Their numbers are 4 apart."""
    span = width_mhz // 5
    if channel < 36:  # at 2.4 GHz the lower half of the band bonds upwards, and the upper half downwards
        first = channel if channel <= 7 else channel + 4 - span
    else:
        first = channel - (channel - max(start for start in (36, 100, 149) if start <= channel)) % span
    return range(first, first + span, 4)


def _steps(value: Any, start: Any, values: list[Any]) -> list[float]:
    """For each step along a list: 1 or -1 if the way from `start`, or the middle, to `value` takes it.

    A model that is linear in these follows any curve, and does not expect a trend to last.
    """
    ranked = sorted(values)
    origin = (len(values) - 1) // 2 if start is None else np.interp(start, ranked, range(len(ranked)))
    edges = np.linspace(0, len(values) - 1, min(len(values), MOST_STEPS + 1))
    along = [np.clip((place - edges[:-1]) / np.diff(edges), 0, 1) for place in (ranked.index(value), origin)]
    return list(along[0] - along[1])
