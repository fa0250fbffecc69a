"""What the model finds: a steady state, as rates."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from dcfsim.analytic.arrays import ByNetwork
from dcfsim.core import Bools, Floats

CHANNEL = 6


@dataclass(frozen=True, eq=False)
class ClassRates(ByNetwork):
    """By class and network, for one flow. Counts are per nanosecond."""

    delivered: Floats
    succeeded: Floats  # attempts, as is the next
    failed: Floats
    sent: Floats  # MPDUs in all attempts
    retry_drops: Floats
    airtime: Floats  # the share of time that its successes take, without the gaps between them
    access_ns: Floats
    delay_ns: Floats  # access and queueing
    held: Floats  # packets in the queue
    utilisation: Floats  # arrivals over what it could send; from 1 on it is overloaded
    variation: Floats  # the variance of its count of deliveries over their mean, if overloaded
    build_up: Floats  # from empty, the square of its queue grows by so much with each arrival

    @property
    def served(self) -> Floats:
        return self.delivered + self.retry_drops

    @property
    def overloaded(self) -> Bools:
        return self.utilisation >= 1


BY_CLASS = len(fields(ClassRates))


@dataclass(frozen=True, eq=False)
class Rates(ClassRates):
    """And by network. The first CHANNEL of these are the rows of `ChannelTally`."""

    collisions: Floats
    frame_errors: Floats
    idle_slots: Floats
    success_share: Floats
    collision_share: Floats
    error_share: Floats
    captured: Floats  # the share of successes that had to survive a collision
    settled: Floats  # 0 if the solver found no fixed point, so that the rest means little; else 1

    @classmethod
    def zeros(cls, classes: int, networks: int) -> Self:
        by_network = len(fields(cls)) - BY_CLASS
        return cls(*np.zeros((BY_CLASS, classes, networks)), *np.zeros((by_network, networks)))
