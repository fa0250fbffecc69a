"""A contender's queue, and how Poisson traffic shares the channel."""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import MOST_EXPONENT, total
from dcfsim.analytic.bss import BssTable
from dcfsim.core import Floats

# Stands for the infinite load of a saturated contender, so that the same arithmetic serves it.
FLOOD_PER_NS = 1e3
LEAST_PER_NS = 1e-30
LEAST_DECAY = 1e-7  # of the probability of a queue's length, with each packet
MOST_GAIN = 3


def demand_per_ns(bss: BssTable) -> Floats:
    return bss.arrivals_per_ns.clip(LEAST_PER_NS, FLOOD_PER_NS)


def slot_length_ns(bss: BssTable, busy_ns: Floats, slots: Floats, guess_ns: Floats) -> Floats:
    """One Newton step on the time per idle slot, T = slot + Σ busy · min(arrivals · T, 1 / slots).

    A packet takes `slots` idle slots, and `busy_ns` of the channel. Near capacity a full step would
    leap, though the packets' costs change as it goes, so its gain is bounded.
    """
    demand, cost_ns = demand_per_ns(bss), bss.count * busy_ns
    free = bss.loaded & (demand * guess_ns * slots < 1)
    saturated_ns = bss.slot_ns + total(np.where(free, 0, cost_ns / slots))
    carried = total(np.where(free, cost_ns * demand, 0))
    step_ns = (saturated_ns + (carried - 1) * guess_ns) / np.maximum(1 - carried, 1 / MOST_GAIN)
    return (guess_ns + step_ns).clip(bss.slot_ns, bss.slot_ns + total(cost_ns / slots))


class Occupancy(NamedTuple):
    occupied: Floats  # the probability of holding a packet
    admitted: Floats  # the share of arrivals that find room
    packets: Floats  # the mean number held, while there is one


def queue(first_load: Floats, load: Floats, variation: Floats, size: Floats) -> Occupancy:
    """M/G/1/K by its first two moments. A load is the arrival rate times a mean service time: that of
    a packet which finds the queue empty, and that of the others. `variation` is the squared coefficient.

    Waiting packets are geometric in number, as with exponential service, on a scale that gives
    the Pollaczek–Khinchine mean.
    """
    scale = (1 + variation) / 2
    places = 1 + (size - 1) / scale
    decay = np.maximum(np.abs(np.log(load)), LEAST_DECAY)
    whole = np.minimum(places * decay, MOST_EXPONENT)
    likely_end = np.expm1(-decay) / np.expm1(-whole)
    other_end = likely_end * np.exp(decay - whole)
    from_likely_end = 1 / np.expm1(decay) - places / np.expm1(whole)

    filling = load > 1
    occupied = first_load / (first_load + np.where(filling, other_end, likely_end))
    full = occupied * np.where(filling, likely_end, other_end)
    waiting = np.where(filling, places - 1 - from_likely_end, from_likely_end)
    return Occupancy(occupied, 1 - full, 1 + scale * np.maximum(waiting, 0))
