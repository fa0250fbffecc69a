"""What the model finds: a steady state, as rates."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from dcfsim.analytic.arrays import ByNetwork
from dcfsim.core import Bools, Floats, Tally

CHANNEL = 6
_COUNTS = np.array([Tally.DELIVERED, Tally.SUCCEEDED, Tally.FAILED, Tally.SENT, Tally.RETRY_DROPS])


@dataclass(frozen=True, eq=False)
class ClassRates(ByNetwork):
    """By class and network, for one flow. Counts are per nanosecond."""

    delivered: Floats
    succeeded: Floats  # attempts, as is the next
    failed: Floats
    sent: Floats  # MPDUs in all attempts
    retry_drops: Floats
    requests: Floats  # the attempts that are BlockAckReqs
    expired: Floats  # of a saturated flow, only those that had been sent
    rate_mbps: Floats  # the mean over the other attempts
    width_mhz: Floats
    failure_ns: Floats  # the mean length of a failed attempt, to the end of its timeout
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

    @cached_property
    def tallies_per_ns(self) -> Floats:
        """By `Tally`, but for those of the queue and of bits."""
        tallies = np.zeros((len(Tally), *self.delivered.shape))
        tallies[_COUNTS] = self.delivered, self.succeeded, self.failed, self.sent, self.retry_drops
        tallies[Tally.REQUESTS], tallies[Tally.LIFETIME_DROPS] = self.requests, self.expired
        of_data = self.succeeded + self.failed - self.requests
        tallies[Tally.RATE_MBPS], tallies[Tally.WIDTH_MHZ] = of_data * (self.rate_mbps, self.width_mhz)
        tallies[Tally.AIRTIME_NS] = self.airtime + self.failed * self.failure_ns
        tallies[Tally.ACCESS_NS] = self.delivered * self.access_ns
        return tallies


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
