"""From idle slots to time: how long a packet holds the channel, and how long it waits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dcfsim.analytic.crowd import LEAST_CW, Columns, Crowd, ratio, total
from dcfsim.analytic.queues import demand_per_ns, queue
from dcfsim.scenario.engine import Floats


@dataclass(frozen=True, eq=False)
class Contention(Columns):
    """By kind and network, and free of frame lengths as far as may be."""

    packets: Floats  # delivered or dropped, per contender and idle slot
    lone: Floats  # attempts that do not collide, per packet, as are the next three
    collided: Floats
    drop: Floats
    slots: Floats
    variation: Floats  # the squared coefficient of variation of `slots`
    delivered_slots: Floats  # the mean of `slots` over delivered packets, as a share of it
    longest: Floats  # collisions with their longest frame from this kind, per attempt that collides
    counting: Floats  # the share of idle slots it would count if its queue had no end; 1 is overload


def busy_times(crowd: Crowd, lone: Floats, collided: Floats, longest: Floats) -> Floats:
    """The channel time of one packet: its lone attempts, and its share of its collisions."""
    collision_ns = total(longest * (crowd.first_ns + crowd.collision_gap_ns))
    return lone * (crowd.success_ns + crowd.difs_ns) + collided * collision_ns


class Waits(NamedTuple):
    access_ns: Floats  # of a delivered packet
    delay_ns: Floats
    held: Floats  # the mean number of packets in the queue
    unused: Floats  # the share of its throughput that a contender loses to the end of its queue
    bunched: Floats  # how many more packets it has waiting, at another's attempt, than at any idle slot


def waits(crowd: Crowd, contention: Contention) -> Waits:
    c, demand = contention, demand_per_ns(crowd)
    busy_ns = busy_times(crowd, c.lone, c.collided, c.longest)
    own_ns = c.packets * busy_ns
    slot_ns = crowd.slot_ns + total(crowd.count * own_ns)
    others_ns = np.maximum(slot_ns - own_ns, crowd.slot_ns)
    service_ns = busy_ns + c.slots * others_ns

    # Packets that arrive while the medium is busy wait together, as in one M/G/1 queue.
    exchange_ns = crowd.success_ns + crowd.difs_ns
    residual_ns = total(crowd.count * own_ns * exchange_ns) / (2 * slot_ns)
    free = c.counting < 1
    # An overloaded flow sends no more for having been held up. The fade keeps the fixed point continuous.
    responsive = 1 - c.counting**16
    bunching_ns = residual_ns / (1 - total(responsive * crowd.count * own_ns) / slot_ns)

    # A packet that finds the queue empty is spared what has passed of the backoff after the last one,
    # but if that has run out and the medium is busy it draws anew.
    window = np.maximum(crowd.cw_min, LEAST_CW) + 1
    arrivals = np.maximum(demand * others_ns, 1e-9)
    run_out = np.expm1(-arrivals * window) / (window * np.expm1(-arrivals))
    others_busy = 1 - crowd.slot_ns / others_ns
    sensed = others_busy * ratio(
        total(crowd.count * own_ns * crowd.success_ns / exchange_ns), slot_ns - crowd.slot_ns
    )
    spared = (1 - run_out) / arrivals - run_out * sensed * (window - 1) / 2
    first_slots = np.maximum(c.slots - spared, 0)
    half_ns = ratio(residual_ns, 1 - crowd.slot_ns / slot_ns)
    first_ns = busy_ns + first_slots * others_ns + run_out * others_busy * half_ns

    spread = c.variation * (c.slots * others_ns) ** 2 + c.slots * (others_ns - crowd.slot_ns) * 2 * half_ns
    line = queue(demand * first_ns, demand * service_ns, spread / service_ns**2, crowd.queue_packets)
    unused = 1 - line.admitted * np.maximum(demand * slot_ns * c.slots, 1)

    finds_empty = np.minimum(ratio(1 - line.occupied, line.admitted), 1) * crowd.loaded
    slots = c.slots + finds_empty * (first_slots - c.slots)
    # The conservation law: the wait of one shared queue, plus the idle slots waited at their full price.
    shared_ns = busy_ns + bunching_ns + slots * slot_ns * line.packets
    delay_ns = np.where(free, shared_ns, service_ns * line.packets)
    head_ns = np.where(free, shared_ns / line.packets, service_ns)
    access_ns = exchange_ns + np.maximum(head_ns - exchange_ns * (1 - c.drop), 0) * c.delivered_slots
    rate = c.packets / slot_ns
    return Waits(
        access_ns,
        access_ns + delay_ns - head_ns,
        rate * delay_ns,
        unused.clip(0, 1 - 1e-9),
        rate * bunching_ns,
    )
