"""A queue that is served in batches: each success takes what has come, up to one A-MPDU.

A cycle runs from the start of one successful attempt to that of the next. What a batch leaves behind
follows Lindley's recursion, whose mean is found from the tail of one cycle's arrivals.
"""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import EPSILON, MOST_EXPONENT, NEAR_ZERO, TINY, nonzero, ratio, total
from dcfsim.analytic.queueing.mg1 import LEAST_DECAY
from dcfsim.core import Floats

LEAST_DRAIN = 0.05  # the share of a batch that is not replaced while it is sent
LEAST_ROOM = 1e-3  # packets, beyond one batch


class Cycle(NamedTuple):
    """By class and network. The first three have a leading axis: the number of failures in the cycle."""

    chance: Floats
    mean_ns: Floats  # if there is a packet by the end of the first backoff
    variance: Floats
    least_ns: Floats  # of which this much is sure
    head_ns: Floats  # the part of that which ends with the first backoff
    no_arrival: Floats  # the probability that there is none by then, had the last batch left nothing
    entry_ns: Floats  # then, from the next arrival until it is as far as that
    entry_variance: Floats


class Batches(NamedTuple):
    cycle_ns: Floats
    packets: Floats  # that leave in a cycle
    variance: Floats  # of that
    cleared: Floats  # the probability that a batch leaves nothing behind
    left: Floats  # the mean number that it does leave
    waited_ns: Floats  # by all packets in a cycle, until the attempt that delivers them starts
    utilisation: Floats  # arrivals over what full batches would carry


def batches(
    cycle: Cycle,
    arrivals_per_ns: Floats,
    most: Floats,
    room: Floats,
    packet_ns: Floats,
    lifetime_ns: Floats | None = None,
) -> Batches:
    """For Poisson arrivals, batches of up to `most` packets, and a queue that holds `room`.

    Each packet in a batch adds `packet_ns` to its cycle. With batches of one and no end to the queue,
    this is the Pollaczek–Khinchine formula.
    """
    rate = arrivals_per_ns
    whole_ns = total(cycle.chance * cycle.mean_ns, 0)
    means_ns, squares, too_long = cycle.mean_ns, cycle.mean_ns**2 + cycle.variance, np.zeros_like(rate)
    if lifetime_ns is not None:  # only what arrives in the last lifetime of a cycle is left at its end
        lengths = ShiftedExponential(cycle.mean_ns, cycle.variance, cycle.least_ns)
        means_ns, squares, longer = lengths.up_to(lifetime_ns)
        too_long = total(cycle.chance * longer, 0)
        room = np.minimum(room, np.maximum(rate * lifetime_ns, most))
    time_ns, square = total(cycle.chance * means_ns, 0), total(cycle.chance * squares, 0)
    mean = rate * means_ns
    variance = rate**2 * np.maximum(squares - means_ns**2, 0) + mean * (1 - 1 / most)
    arrivals = ShiftedExponential(mean, variance, rate * cycle.least_ns)
    arrivals_square = total(cycle.chance * (mean**2 + variance), 0)
    admitted, admitted_square, _ = (total(cycle.chance * each, 0) for each in arrivals.up_to(room))
    fitting, fitting_square, overflows = (total(cycle.chance * each, 0) for each in arrivals.up_to(most - 1))

    # If a batch has left nothing, the room that the next leaves unused, and what ends an idle spell.
    waking = 1 + rate * cycle.entry_ns
    unused = np.maximum(most - 1 - fitting, 0) / (1 - overflows + NEAR_ZERO)
    woken = cycle.no_arrival * waking
    slack = unused + woken + (1 - woken) * (1 - overflows) * np.minimum(most - 1, 1)
    spare = nonzero(most - admitted, NEAR_ZERO)
    # The probability that a batch leaves some; above 1 in overload.
    carrying = np.maximum(1 - spare / np.maximum(slack, EPSILON), EPSILON)

    rest_ns = time_ns - cycle.head_ns
    arrivals_wait = cycle.entry_ns * (cycle.entry_ns / 2 + rest_ns) + cycle.entry_variance / 2
    after_idle_ns = cycle.entry_ns + rest_ns + rate * arrivals_wait
    if lifetime_ns is not None:
        after_idle_ns = np.maximum(after_idle_ns - too_long * lifetime_ns, 0)
    waited_ns = rate * square / 2 + (1 - carrying).clip(0) * cycle.no_arrival * after_idle_ns
    excess = np.maximum(admitted - fitting, 0)
    excess_square = np.maximum(admitted_square - fitting_square - 2 * (most - 1) * excess, 0)
    tail = 2 * rate * waited_ns * ratio(excess_square, arrivals_square) + 4 / 3 * unused * excess
    # What is left goes in full batches. Those take longer, so more arrives meanwhile.
    tail /= np.maximum(1 - rate * packet_ns, LEAST_DRAIN)

    # What is left is exponential in number, up to the end of the queue. In overload that rises towards it.
    decay = ratio(2 * spare * carrying, tail) * np.maximum(room - most, LEAST_ROOM)
    decay = np.where(np.abs(decay) < LEAST_DECAY, np.copysign(LEAST_DECAY, spare), decay)
    bounded = decay.clip(-MOST_EXPONENT, MOST_EXPONENT)
    beyond = carrying * np.exp(-bounded)
    refused = spare * beyond / (1 - beyond)
    cleared = ((1 - carrying) / (1 - beyond)).clip(0, 1)
    left = (1 - cleared) * (room - most) * (1 / decay.clip(-1 / EPSILON, 1 / EPSILON) - 1 / np.expm1(bounded))

    idle = cleared * cycle.no_arrival
    packets = np.clip(admitted - refused + idle * waking * (1 - too_long), 0, most)
    waited_ns *= ratio(admitted_square + 2 * room * np.maximum(rate * time_ns - admitted, 0), arrivals_square)
    return Batches(
        cycle_ns=whole_ns + idle * (1 / rate + cycle.entry_ns),
        packets=packets,
        variance=np.maximum(fitting_square - fitting**2, 0),
        cleared=cleared,
        left=left,
        waited_ns=np.maximum(waited_ns, 0) + left * (time_ns + np.maximum(spare, 0) * packet_ns),
        utilisation=rate * time_ns / most,
    )


class ShiftedExponential:
    """With this mean and variance. If it cannot be shifted so far, it is often at its `least`."""

    def __init__(self, mean: Floats, variance: Floats, least: Floats | float) -> None:
        self._least = np.maximum(mean - np.sqrt(variance), least)
        rest = np.maximum(mean - self._least, TINY)
        self._scale = (rest**2 + variance) / (2 * rest)
        self._positive = rest / self._scale

    def up_to(self, limit: Floats) -> tuple[Floats, Floats, Floats]:
        """The first two moments of the lesser of it and `limit`, and the probability that it is above."""
        least = np.minimum(self._least, limit)
        scales = np.minimum((limit - least) / self._scale, MOST_EXPONENT)
        above, mass = np.exp(-scales), self._positive * self._scale
        first = -mass * np.expm1(-scales)
        second = least * (least + 2 * first) + 2 * self._scale * (first - mass * scales * above)
        return least + first, second, np.where(self._least < limit, self._positive * above, 1)
