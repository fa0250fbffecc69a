"""How many MPDUs a frame holds, and so how long it lasts and how often all of it is lost."""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import EPSILON, TINY, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.core import Floats


class FrameSizes(NamedTuple):
    """A class's frames as two sizes, with the mean and the variance of all. The size is the first axis."""

    share: Floats
    mpdus: Floats
    first_ns: Floats
    success_ns: Floats
    lost: Floats  # not by size: the probability that errors take a whole frame,
    resent: Floats  # and the share that they take of the others

    @classmethod
    def of(cls, bss: BssTable, mean: Floats, variance: Floats) -> "FrameSizes":
        mean = mean.clip(1, bss.mpdus)
        variance = np.minimum(variance, (mean - 1) * (bss.mpdus - mean))
        above = np.minimum(ratio(variance, np.minimum(np.sqrt(variance).clip(1), mean - 1)), bss.mpdus - mean)
        below = ratio(variance, above)
        mpdus, large = np.array([mean - below, mean + above]), ratio(below, above + below)
        losses = _losses(bss.error_rate, mean, variance)
        return cls(np.array([1 - large, large]), mpdus, *bss.times_ns(mpdus), *losses)

    def mean(self, values: Floats) -> Floats:
        return total(self.share * values, 0)


def _losses(error_rate: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """`lost` and `resent`, if the number of MPDUs after the first has a gamma distribution."""
    if not error_rate.any():
        return error_rate, error_rate
    rest, per_mpdu = mean - 1, -np.log(np.maximum(error_rate, TINY))
    spread = np.maximum(ratio(variance, rest) * per_mpdu, EPSILON)
    lost = error_rate * np.exp(-rest * per_mpdu * np.log1p(spread) / spread)
    in_lost = lost * (1 + rest / (1 + spread))
    return lost, ratio(error_rate * mean - in_lost, mean - in_lost).clip(0, 1)
