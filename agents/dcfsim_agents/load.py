"""Whether a network keeps up with a finite load, and at which loads each action has fallen behind."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dcfsim_agents.actions import Setting

# A backlog is more queued packets than these explain: some, some for each station, and a share of a step's.
FEW_PACKETS, PER_STATION, OF_A_STEP = 10, 0.5, 0.15
TOLERATED_LOSS = 0.005  # of the offered packets
STRAY_LOSSES, REMEMBERED_LOSSES = 1, 4  # packets lost beyond that share
SMOOTHING = 0.3  # the weight of the latest step in the load and the collision probability
MARGIN = 0.85  # an action is trusted below this share of the load at which it fell behind


class Load:
    """Follows the step log of a network in which no station is saturated.

    Args:
        actions: Fixed windows, and at most one pair for exponential backoff. Methods name them by index.
    """

    def __init__(self, actions: Sequence[Setting]) -> None:
        self.backlog = self.lossy = False
        self.station_mbps = self.collision_probability = 0.0
        self._windows = np.array([action if isinstance(action, int) else math.nan for action in actions])
        self._limits_mbps = np.full(len(actions), math.inf)
        self._excess_loss = 0.0

    @property
    def behind(self) -> bool:
        return self.backlog or self.lossy

    def read(self, stations: int, index: int, row: Mapping[str, Any]) -> None:
        """Take in a step, and the action that it played."""
        was_behind, offered, failing = self.behind, row["offered_packets"], row["collision_probability"]
        weight = SMOOTHING if self.station_mbps else 1
        self.station_mbps += weight * (row["offered_mbps"] / stations - self.station_mbps)
        self.collision_probability += weight * (failing - self.collision_probability)
        usual = FEW_PACKETS + PER_STATION * stations + OF_A_STEP * offered
        self.backlog = row["queued_packets"] > (usual / 2 if self.backlog else usual)
        lost = row["queue_drops"] + row.get("lifetime_drops", 0)
        if (retry_drops := row["retry_drops"]) and row["frame_errors"] < failing * row["attempts"] / 2:
            lost += retry_drops  # no window helps against frame errors
        # A stray loss or two is let pass, and a heavy one is forgotten two steps after it has ended.
        self._excess_loss = min(self._excess_loss, REMEMBERED_LOSSES) / 2 + lost - TOLERATED_LOSS * offered
        self.lossy = self._excess_loss > STRAY_LOSSES
        if self.behind and not was_behind:
            # If a window collides too much so do all narrower ones, and if it idles too much all wider ones.
            beyond = np.less if row["collision_share"] > row["idle_share"] / 2 else np.greater
            failed = beyond(self._windows, self._windows[index])
            failed[index] = True
            self._limits_mbps[failed] = self._limits_mbps[failed].clip(max=stations * self.station_mbps)

    def trusts(self, index: int, stations: int) -> bool:
        """Whether the action has never fallen behind at about the load that this many stations will offer."""
        return bool(stations * self.station_mbps < MARGIN * self._limits_mbps[index])
