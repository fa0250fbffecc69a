"""The part of each node's loss that distance does not explain."""

import numpy as np

from dcfsim.core import Floats
from dcfsim.world.rooms import Places

DECORRELATION_M = 5.0  # a move this long leaves a correlation of 1/e


class Shadowing:
    """It comes from obstacles, so it changes only as far as a station moves (Gudmundson's model)."""

    def __init__(self, deviation_db: float, access_points: int, rng: np.random.Generator) -> None:
        self._deviation_db, self._rng = deviation_db, rng
        # From a stream of their own, so that the stations' draws do not depend on the number of networks.
        self._access_points_db = rng.spawn(1)[0].normal(0, deviation_db, access_points)
        self._last: tuple[Places, Floats] | None = None

    def after_move_db(self, stations: Places) -> Floats:
        """By node, once the stations have come to these places."""
        shadow_db = self._rng.normal(0, self._deviation_db, len(stations))
        if self._last is not None:
            old_places, old_db = self._last
            kept = np.exp(-np.abs(stations - old_places) / DECORRELATION_M)
            shadow_db = kept * old_db + np.sqrt(1 - kept**2) * shadow_db
        self._last = stations, shadow_db
        return np.append(shadow_db, self._access_points_db)
