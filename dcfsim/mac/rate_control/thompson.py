"""Thompson sampling (Krotov, Kiryanov and Khorov 2020): a bandit whose arms are the rates."""

from math import exp

import numpy as np

from dcfsim.mac.rate_control.base import Ladder, RateControl

MEMORY_S = 1.0


class ThompsonSampling(RateControl):
    def __init__(self, ladder: Ladder, rng: np.random.Generator) -> None:
        super().__init__(ladder, rng)
        self._rates_mbps = np.array(ladder.rates_mbps)
        self._mpdus = np.zeros((2, len(ladder.rates_mbps)))  # by rate: acknowledged, and not
        self._time_s = 0.0
        self._draw()

    def on_data(self, sent: int, acknowledged: int, time_s: float) -> None:
        self._mpdus *= exp((self._time_s - time_s) / MEMORY_S)
        self._time_s = time_s
        self._mpdus[0, self.rate] += acknowledged
        self._mpdus[1, self.rate] += sent - acknowledged
        self._draw()

    def _draw(self) -> None:
        # Beta(a, b) is Gamma(a) over Gamma(a) + Gamma(b). So one call draws for all rates, and is quicker.
        good, bad = self.rng.standard_gamma(np.floor(self._mpdus) + 1)
        self.rate = int((good / (good + bad) * self._rates_mbps).argmax())
