"""Idle Sense: steering by how much of the time the channel is idle, without knowing who is there."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dcfsim_agents.agent import Agent, Observation
from dcfsim_agents.airtime import DIFS_SLOTS, TimeShares
from dcfsim_agents.checks import check_number
from dcfsim_agents.scales import middle, nearest, octaves

# Counts are pooled over steps until they hold about this many attempts, which fixes a rate to a tenth.
ENOUGH_ATTEMPTS = 100
FIRST_TARGET = 5.0  # idle slots per attempt, until a collision has been measured


@dataclass(eq=False)
class IdleSense(Agent):
    """Idle slots per transmission grow in proportion to the window, so one ratio gives the next window.

    After Heusse, Rousseau, Guillier and Duda, "Idle Sense: an optimal access method for high throughput and
    fairness in rate diverse wireless LANs", SIGCOMM 2005. There each station adapts its own window by small
    steps; here the access point sets everybody's at once. It ignores the reward.

    Args:
        target: Idle slots per attempt. By default it follows the measured length of a collision.
    """

    target: float | None = None

    def start(self) -> None:
        if self.target is not None:
            check_number("target", self.target, 0.01)
        self._window = middle(self.windows)
        self._target = self.target or FIRST_TARGET
        self._contenders = 0.0
        self._collision_slots = self._collisions = 0.0

    def act(self, observation: Observation) -> int:
        last = observation.last
        if last.get("attempts", 0) > 0:
            if self.target is None and last["collisions"] > 0:
                self._measure_collisions(last)
            measured = _attempts_per_idle_slot(last) * (self._window + 1) / 2
            trust = min(1, last["attempts"] / ENOUGH_ATTEMPTS) if self._contenders else 1
            self._contenders += trust * (measured - self._contenders)
            self._window = nearest(self.windows, octaves(2 * self._contenders * self._target))
        return self._window

    def learn(self, observation: Observation, action: int, reward: float) -> None:
        self._window = action

    def log(self) -> dict[str, float]:
        return {"target_idle_slots": self._target}

    def _measure_collisions(self, last: Mapping[str, Any]) -> None:
        slot_share = TimeShares.of(last).slot
        if slot_share <= 0:
            return
        self._collisions = self._collisions / 2 + last["collisions"]
        self._collision_slots = self._collision_slots / 2 + last["collision_share"] / slot_share
        # At x attempts an idle slot, a success costs 1/x idle slots and about x/2 collisions.
        # The least total, to second order in x:
        self._target = math.sqrt((self._collision_slots / self._collisions + DIFS_SLOTS) / 2) + 1 / 3


def _attempts_per_idle_slot(last: Mapping[str, Any]) -> float:
    """With hidden or lightly loaded stations the channel looks idle, and only the collisions tell."""
    by_idle_slots: float = last["attempts"] / max(last["idle_slots"], 1)
    by_collisions = -math.log((last["successes"] + last["frame_errors"] + 1) / (last["attempts"] + 1))
    return max(by_idle_slots, by_collisions)
