"""Thompson sampling (Krotov, Kiryanov and Khorov 2020): a bandit whose arms are the rates."""

from math import exp

import numpy as np

from dcfsim.mac.rate_control.base import Ladder, RateControl

MEMORY_S = 1.0


class ThompsonSampling(RateControl):
    def __init__(self, ladder: Ladder, rng: np.random.Generator) -> None:
        super().__init__(ladder, rng)
        # By rate: the MPDUs that were acknowledged, those that were not, and when these two counts held.
        self._counts = [(0.0, 0.0, 0.0)] * len(ladder.rates_mbps)
        self._draw(0.0)

    def on_data(self, sent: int, acknowledged: int, time_s: float) -> None:
        good, bad = self._remembered(self.rate, time_s)
        self._counts[self.rate] = good + acknowledged, bad + sent - acknowledged, time_s
        self._draw(time_s)

    def _remembered(self, rate: int, time_s: float) -> tuple[float, float]:
        good, bad, since_s = self._counts[rate]
        kept = exp((since_s - time_s) / MEMORY_S)
        return good * kept, bad * kept

    def _draw(self, time_s: float) -> None:
        """Draw each rate's chance of success, from the fastest down to one that can no longer win."""
        best_mbps, rates_mbps = 0.0, self.ladder.rates_mbps
        for rate in reversed(range(len(rates_mbps))):
            if rates_mbps[rate] <= best_mbps:
                break
            good, bad = self._remembered(rate, time_s)
            mbps = rates_mbps[rate] * self.rng.beta(int(good) + 1, int(bad) + 1)
            if mbps > best_mbps:
                self.rate, best_mbps = rate, mbps
