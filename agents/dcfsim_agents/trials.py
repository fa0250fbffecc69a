"""How one access point among others changes its width, power, thresholds and window.

A greedier setting mostly gains what the neighbours lose, and if all take it, all lose. So it has a price,
which only a gain from air that nobody was using can pay.
"""

from collections import deque
from math import log2
from statistics import fmean, median_low
from typing import Any

import numpy as np

from dcfsim_agents.actions import Config
from dcfsim_agents.agent import Observation
from dcfsim_agents.scales import octaves

# In log reward: for a doubling of the width, a halving of the window, and a decibel of either threshold.
WIDTH_PRICE, WINDOW_PRICE, THRESHOLD_PRICE = 0.35, 0.35, 0.03
SENSE_FACTOR = 2  # a higher carrier-sense threshold costs more, as no power limit comes with it
LEAST_STEPS, BASE_STEPS = 3, 8  # on one channel, against whose mean reward a trial is judged
TRIAL_CHANCE, HALF_CHANCE_STEPS = 0.4, 100  # in a step, at first; and when it has fallen to half
TRIAL_STEPS, LEAST_GAIN = 4, 0.05  # a trial ends early once its mean gain, less the price, is below that


class Trials:
    """Tries another value of one setting for a few steps, and keeps it if it gains more than its price."""

    def __init__(self, lists: dict[str, list[Any]], rng: np.random.Generator) -> None:
        self._lists, self._rng, self._has_neighbours = lists, rng, False
        self._kept = self.tried = Config()  # both without a channel
        self._channel: int | None = None
        self._before: deque[float] = deque(maxlen=BASE_STEPS)  # log rewards on that channel, like the next
        self._during: list[float] = []

    @property
    def running(self) -> bool:
        return self.tried != self._kept

    def begin(self, own: Config) -> None:
        first = {key: _nearest(values, getattr(own, key)) for key, values in self._lists.items()}
        self._kept = self.tried = Config(**first)

    def review(self, observation: Observation, earned: float) -> bool:
        """Sets `tried` from the last step's log reward. Returns whether a trial has just ended in success."""
        self._has_neighbours |= observation.last.get("neighbour_share", 0) > 0
        if self.running:
            return self._judge(earned)
        if observation.config.channel != self._channel:
            self._channel = observation.config.channel
            self._before.clear()
        self._before.append(earned)
        chance = TRIAL_CHANCE / (1 + (observation.step / HALF_CHANCE_STEPS) ** 4)
        if len(self._before) >= LEAST_STEPS and self._rng.random() < chance:
            changes = [(key, value) for key, values in self._lists.items() for value in values]
            key, value = changes[self._rng.integers(len(changes))]
            self.tried, self._during = self._kept._replace(**{key: value}), []
        return False

    def _judge(self, earned: float) -> bool:
        self._during.append(earned)
        price = _price(self.tried) - _price(self._kept) if self._has_neighbours else 0
        if fmean(self._during) - fmean(self._before) < price + LEAST_GAIN:
            self.tried = self._kept
        elif len(self._during) == TRIAL_STEPS:
            self._kept = self.tried
            self._before.clear()
            return True
        return False


def _nearest(values: list[Any], own: Any) -> Any:
    """To the scenario's value; if there is none, the middle one."""
    if own is None:
        return median_low(values)
    return min(values, key=lambda value: abs(value - own))


def _price(config: Config) -> float:
    window = octaves(config.cw) if isinstance(config.cw, int) else 0
    levels_db = SENSE_FACTOR * (config.carrier_sense_dbm or 0) + (config.obss_pd_dbm or 0)
    return WIDTH_PRICE * log2(config.width_mhz or 1) - WINDOW_PRICE * window + THRESHOLD_PRICE * levels_db
