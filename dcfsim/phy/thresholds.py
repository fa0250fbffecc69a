"""The SINR that each rate needs: that at which one bit in a million is wrong."""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np

from dcfsim.phy.error_curves import ErrorModel, bit_error_rate
from dcfsim.phy.modes import Mode, Modulation

BIT_ERROR_RATE = 1e-6
_SINRS_DB = np.arange(-100, 451) / 10

# What ns-3's default error model gives. "nist-shifted" follows that model where half of all frames are lost,
# and would be up to 0.6 dB lower here.
_NS3_THRESHOLDS_DB = {
    Modulation(1, Fraction(1, 2)): 1.47,
    Modulation(1, Fraction(3, 4)): 3.81,
    Modulation(2, Fraction(1, 2)): 4.48,
    Modulation(2, Fraction(3, 4)): 6.99,
    Modulation(4, Fraction(1, 2)): 10.38,
    Modulation(4, Fraction(3, 4)): 13.47,
    Modulation(6, Fraction(2, 3)): 17.87,
    Modulation(6, Fraction(3, 4)): 19.13,
    Modulation(6, Fraction(5, 6)): 20.78,
    Modulation(8, Fraction(3, 4)): 24.53,
    Modulation(8, Fraction(5, 6)): 25.91,
    Modulation(10, Fraction(3, 4)): 33.28,
    Modulation(10, Fraction(5, 6)): 35.19,
}


@lru_cache(maxsize=256)
def threshold_db(mode: Mode, model: ErrorModel) -> float:
    if mode.modulation and model == "nist-shifted":
        return _NS3_THRESHOLDS_DB[mode.modulation]
    errors = bit_error_rate(mode, _SINRS_DB, model)
    above = int(np.argmax(errors < BIT_ERROR_RATE))
    pair = [above, above - 1]  # by rising error rate
    return float(np.interp(np.log(BIT_ERROR_RATE), np.log(errors[pair]), _SINRS_DB[pair]))


def fastest_rate(thresholds_db: Sequence[float], sinr_db: float) -> int:
    """The last of the rising thresholds that lies below the SINR; failing that, the first."""
    return max(bisect_left(thresholds_db, sinr_db) - 1, 0)
