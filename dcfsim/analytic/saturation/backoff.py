"""One packet's way through the backoff stages, given how often its attempts collide."""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.saturation.collisions import Collisions
from dcfsim.core import Floats


class Stages(NamedTuple):
    """By attempt, class and network."""

    reached: Floats  # the probability that a packet makes this attempt
    at_once: Floats  # that the attempt follows the sender's last with no idle slot between
    collides: Floats
    drop: Floats  # this and the rest by class and network
    slots: Floats  # counted, per packet
    again: Floats  # the probability of drawing 0 after a failure


def stages(bss: BssTable, seen: Collisions, backlogged: Floats) -> Stages:
    zero = 1 / (bss.stage_cw + 1)
    zero[0] = np.minimum(zero[0] * backlogged, bss.most_repeats)
    after_failure = np.where(bss.in_lockstep, 1, seen.after_failure)
    collides = seen.after_slot + zero * (after_failure - seen.after_slot)
    intact = 1 - bss.error_rate
    fails = 1 - intact * (1 - collides)
    fails[0] = 1
    so_far = np.where(bss.stage_used, fails, 1).cumprod(axis=0)
    retries_fail = so_far[-1]

    # A first attempt at once follows a failure if the packet before it was dropped, else a success.
    after_delivery = seen.after_slot + zero[0] * (seen.after_success - seen.after_slot)
    per_drop = zero[0] * (after_failure - seen.after_success)
    drop = ratio((1 - intact * (1 - after_delivery)) * retries_fail, 1 - intact * per_drop * retries_fail)
    drop = drop.clip(0, 1)
    collides[0] = after_delivery + per_drop * drop
    reached = np.ones_like(fails)
    reached[1:] = np.where(bss.stage_used[1:], so_far[:-1] * (1 - intact * (1 - collides[0])), 0)
    retries = reached[1:]
    again = ratio(total(retries * zero[1:], 0) + drop * zero[0], total(retries, 0) + drop)
    again[bss.in_lockstep] = 0
    return Stages(reached, zero, collides, drop, total(reached * bss.stage_cw, 0) / 2, again)


def slot_moments(bss: BssTable, packet: Stages, after_slot: Floats) -> tuple[Floats, Floats, Floats]:
    """`variation`, `delivered_slots` and `earlier_attempts`, as `PacketCounts` defines them."""
    half, slots = bss.stage_cw / 2, packet.slots
    counted, delivered = packet.reached * half, packet.reached * (1 - packet.collides)
    square = total(counted * (2 * half.cumsum(axis=0) + (1 - 2 * half) / 3), 0)
    # Attempts at once fail less often, so a backoff that ends in a failure is a longer one than average.
    intact = 1 - bss.error_rate
    failing = half * ratio(1 - intact * (1 - after_slot), 1 - intact * (1 - packet.collides))
    on_delivery = delivered * (failing.cumsum(axis=0) - failing) + counted * (1 - after_slot)
    return (
        np.maximum(square / slots**2 - 1, 0),
        ratio(total(on_delivery, 0), total(delivered, 0) * slots),
        total(counted * np.arange(len(half))[:, None, None], 0) / slots,
    )
