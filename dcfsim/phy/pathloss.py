"""How much power is lost over a distance, and through walls and floors."""

from math import log10
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

PathLossName = Literal["tmb", "log-distance", "tgax-residential", "tgax-enterprise"]
FAR_EXPONENT = 3.5  # of the TGax models, past their breakpoint


class PathLoss(NamedTuple):
    """Log-distance loss, plus a loss for each wall, or else per metre for those that may be on the way."""

    at_1m_db: float
    exponent: float
    db_per_m: float = 0.0
    breakpoint_m: float | None = None
    wall_db: float = 0.0
    frequency_ghz: float = 5.15  # that `at_1m_db` stands for in the 5 GHz band

    def at_1m_in_band_db(self, band_ghz: float) -> float:
        """Free space loses with the square of the frequency."""
        return self.at_1m_db if band_ghz == 5 else self.at_1m_db - 20 * log10(self.frequency_ghz / band_ghz)

    def loss_db(self, distance_m: NDArray[np.float64]) -> NDArray[np.float64]:
        # The formula holds in the far field only: towards 0 m it would turn into a gain.
        far_m = np.maximum(distance_m, 1.0)
        loss_db = self.at_1m_db + 10 * self.exponent * np.log10(far_m) + self.db_per_m * far_m
        if self.breakpoint_m:
            loss_db += (
                10 * (FAR_EXPONENT - self.exponent) * np.log10(np.maximum(far_m / self.breakpoint_m, 1))
            )
        return loss_db


def floor_loss_db(floors: NDArray[np.int64]) -> NDArray[np.float64]:
    """TGax's: 18.3 dB for the first floor, and less for each further one."""
    return np.asarray(18.3 * floors ** ((floors + 2) / (floors + 1) - 0.46))


# The TMB model, for indoor Wi-Fi at 5 GHz.
TMB = PathLoss(at_1m_db=54.12, exponent=2.06067, db_per_m=0.770)
# ns-3's default: free space over the first metre at 5.15 GHz, then indoors.
LOG_DISTANCE = PathLoss(at_1m_db=46.6777, exponent=3.0)
# From the scenarios of the 802.11ax task group, IEEE 802.11-14/0980: free space up to a breakpoint.
_TGAX = PathLoss(at_1m_db=40.05 + 20 * log10(5.18 / 2.4), exponent=2.0, frequency_ghz=5.18)

PATH_LOSSES: dict[PathLossName, PathLoss] = {
    "tmb": TMB,
    "log-distance": LOG_DISTANCE,
    "tgax-residential": _TGAX._replace(breakpoint_m=5.0, wall_db=5.0),
    "tgax-enterprise": _TGAX._replace(breakpoint_m=10.0, wall_db=7.0),
}
