"""How many MPDUs a frame holds, and so how long it lasts and how often all of it is lost."""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import EPSILON, TINY, nonzero, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.core import Floats


class FrameSizes(NamedTuple):
    """A class's frames as two sizes, with the mean and the variance of all. The size is the first axis."""

    share: Floats
    mpdus: Floats
    first_ns: Floats
    success_ns: Floats
    capture_db: Floats
    lost: Floats  # not by size: the probability that errors take a whole frame,
    resent: Floats  # and the share that they take of the others
    single: Floats  # the probability that a frame has only one MPDU

    @classmethod
    def of(cls, bss: BssTable, mean: Floats, variance: Floats, slow: Floats) -> "FrameSizes":
        """The share `slow` of all frames are slow ones, which come last."""
        mean = mean.clip(1, bss.mpdus)
        variance = np.minimum(variance, (mean - 1) * (bss.mpdus - mean))
        above = np.minimum(ratio(variance, np.minimum(np.sqrt(variance).clip(1), mean - 1)), bss.mpdus - mean)
        below = ratio(variance, above)
        mpdus, large = np.array([mean - below, mean + above]), ratio(below, above + below)
        others = np.array([bss.capture_db] * 2), *_losses(bss.error_rate, mean, variance)
        shares = np.array([1 - large, large])
        frames = cls(shares, mpdus, *bss.times_ns(mpdus), *others, _single(mean, variance))
        if bss.slows.any():
            mpdus = np.minimum(mean, bss.slow_mpdus)
            return frames.mixed(slow, mpdus, *bss.times_ns(mpdus, bss.slow_ns), bss.slow_capture_db)
        return frames

    def mixed(self, share: Floats, *frame: Floats) -> "FrameSizes":
        """With this share of one more frame, given by the fields from `mpdus` to `capture_db`."""
        sizes = (1 - share) * self.share, self.mpdus, self.first_ns, self.success_ns, self.capture_db
        joined = [np.concatenate([old, [new]]) for old, new in zip(sizes, (share, *frame), strict=True)]
        return FrameSizes(*joined, *self[len(joined) :])

    def mean(self, values: Floats) -> Floats:
        return total(self.share * values, 0)


def _single(mean: Floats, variance: Floats) -> Floats:
    """If the MPDUs after the first are binomial, Poisson or negative binomial, as their variance says."""
    rest = mean - 1
    excess = nonzero(np.maximum(ratio(variance, rest), np.maximum(1 - rest, EPSILON)) - 1, EPSILON)
    return np.asarray(np.exp(-rest * np.log1p(excess) / excess))


def _losses(error_rate: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """`lost` and `resent`, if the number of MPDUs after the first has a gamma distribution."""
    if not error_rate.any():
        return error_rate, error_rate
    rest, per_mpdu = mean - 1, -np.log(np.maximum(error_rate, TINY))
    spread = np.maximum(ratio(variance, rest) * per_mpdu, EPSILON)
    lost = error_rate * np.exp(-rest * per_mpdu * np.log1p(spread) / spread)
    in_lost = lost * (1 + rest / (1 + spread))
    return lost, ratio(error_rate * mean - in_lost, mean - in_lost).clip(0, 1)
