"""A rule of thumb from the access point's own measurements: which window wastes the least airtime.

Doubling the window doubles the time spent in backoff and about halves that spent in collisions. Their sum is
least where they are equal, so one busy step tells roughly which window is best, and how much it matters.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dcfsim_agents.actions import Setting
from dcfsim_agents.scales import octaves

# DIFS is two slots and a SIFS: 2.5 to 3.8 slots in the standards. Little depends on which.
DIFS_SLOTS = 3
USUAL_ATTEMPTS = 7  # at one packet, for the mean window of exponential backoff
BACKOFF_LAG = 0.4  # octaves by which that mean window falls behind the balance when the stations double
BACKOFF_STATIONS = 3  # at which it is about balanced, until it has been played
CROWDING = 0.3  # octaves for each rival of an attempt: in a crowd, collisions fall faster than by half
MOST_COLLIDING = 0.95  # a higher collision probability says no more about the number of rivals
LAG_READINGS = 20  # of which a lag is the mean
SURPRISE = 3  # variances: a squared error beyond this means a new network
# Variances, in octaves squared, of where the balance lies.
MOVE = 0.005  # in a step
NEW_COUNT = 0.3
ROUGH = 2.0  # of one under exponential backoff among hidden stations
ONE_COLLISION = 0.15  # of a reading that rests on a single collision
UNKNOWN = 1e3
FAR = 0.1  # of a reading, for each octave squared that it was taken away from the balance


class TimeShares(NamedTuple):
    """Shares of a step. A round's DIFS counts with its outcome."""

    backoff: float
    collisions: float
    slot: float

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "TimeShares":
        rounds = row["successes"] + row["frame_errors"] + row["collisions"]
        slot = max(row["idle_share"], 0) / max(row["idle_slots"] + DIFS_SLOTS * rounds, 1)
        collisions = row["collision_share"] + DIFS_SLOTS * slot * row["collisions"]
        return cls(slot * row["idle_slots"], collisions, slot)


class Balance:
    """Where backoff and collisions take equal time, by station count. Positions are in octaves."""

    def __init__(self, actions: Sequence[Setting]) -> None:
        self.hidden = False  # whether some stations cannot hear each other
        self._fixed = np.array([isinstance(action, int) for action in actions])
        self._positions = np.array([_mean_octaves(action, 0) for action in actions])
        self._known: dict[int, tuple[float, float]] = {}  # the balance and its variance
        self._stations = 0  # at the latest reading
        self._waste = 0.0  # the share of airtime that is lost at the balance
        self._lags: dict[int, tuple[float, int]] = {}  # of exponential backoff: its distance, and readings

    def read(self, stations: int, action: Setting, row: Mapping[str, Any]) -> None:
        """Take in a step during which some station always had a packet."""
        backoff, collisions, slot = TimeShares.of(row)
        # Among hidden stations a reading under exponential backoff is too narrow: only better than none.
        rough = self.hidden and not isinstance(action, int)
        if (rough and stations in self._known) or not (slot and row["attempts"]):
            return
        position = _mean_octaves(action, row["collision_probability"])
        useful = 1 - backoff - collisions
        # Half a collision and half a slot keep the ratio finite.
        collisions += max(useful, 0) / row["attempts"] / 2
        backoff += slot / 2
        distance = math.log2(collisions / backoff) / 2
        distance -= CROWDING * math.log(1 - min(row["collision_probability"], MOST_COLLIDING))
        if not isinstance(action, int):
            lag, readings = self._lags.get(stations, (0, 0))
            self._lags[stations] = lag + (distance - lag) / (readings + 1), min(readings + 1, LAG_READINGS)
        noise = ONE_COLLISION / (row["collisions"] + 1) + FAR * distance**2 + (ROUGH if rough else 0)
        balance, variance = self._at(stations)
        error = position + distance - balance
        variance = max(variance + MOVE, error**2 / SURPRISE - noise)
        gain = variance / (variance + noise)
        self._known[stations] = balance + gain * error, gain * noise
        least = 2 * math.sqrt(collisions * backoff)
        self._waste += gain * (least / (least + max(useful, 0)) - self._waste)
        self._stations = stations

    def curve(self, stations: int) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """By action: log throughput less the best, and its change if the peak is an octave wider."""
        if not self._stations:
            return None
        distance = self._positions - self._at(stations)[0]
        # Among hidden stations exponential backoff lets the strong ones hold the channel, whatever airtime
        # says. The fair guess is then that it does as well as the best window.
        distance[~self._fixed] = min(distance[self._fixed], key=abs) if self.hidden else -self._lag(stations)
        distance *= math.log(2)
        time = 1 + self._waste * (np.cosh(distance) - 1)
        return -np.log(time), self._waste * np.sinh(distance) * math.log(2) / time

    def _lag(self, stations: int) -> float:
        """From exponential backoff's own readings, as its mean window says little about how it does."""
        if not self._lags:
            return BACKOFF_LAG * math.log2(stations / BACKOFF_STATIONS)
        count = min(self._lags, key=lambda known: abs(math.log(known / stations)))
        return self._lags[count][0] + BACKOFF_LAG * math.log2(stations / count)

    def _at(self, stations: int) -> tuple[float, float]:
        if not self._stations:
            return 0, UNKNOWN
        if stations == self._stations:
            return self._known[stations]
        # Twice the stations need twice the window, unless this count has shown otherwise.
        scaled = self._known[self._stations][0] + math.log2(stations / self._stations)
        return self._known.get(stations, (scaled, 0))[0], NEW_COUNT


def _mean_octaves(action: Setting, collision_probability: float) -> float:
    """The mean window of an attempt."""
    if isinstance(action, int):
        return octaves(action)
    cw_min, cw_max = action
    weights = [collision_probability**failures for failures in range(USUAL_ATTEMPTS)]
    slots = sum(weight * min((cw_min + 1) * 2**retry, cw_max + 1) for retry, weight in enumerate(weights))
    return math.log2(slots / sum(weights))
