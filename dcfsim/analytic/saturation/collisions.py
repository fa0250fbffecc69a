"""What follows an idle slot: rounds of transmissions, back to back, among independent contenders."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import ROUNDING, ByNetwork, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.core import Floats

ALMOST_ONE = 1 - ROUNDING


class Round(NamedTuple):
    """By class and network, after any leading axes."""

    silent: Floats  # by network: the logarithm of the probability that nobody sends
    rivals: Floats  # the probability that somebody else sends
    longest: Floats  # that there is a collision, with its longest frame from this class


def one_round(bss: BssTable, sends: Floats) -> Round:
    own = np.log1p(-sends)
    silent = bss.count * own
    everybody = total(silent)
    rivals = -np.expm1(np.minimum(everybody[..., None, :] - own, 0))
    longest = -np.expm1(silent) * np.exp(bss.over_longer(silent)) - bss.count * sends * (1 - rivals)
    return Round(everybody, rivals, np.maximum(longest, 0))


@dataclass(frozen=True, eq=False)
class Sending(ByNetwork):
    """The probability that a contender sends, by class and network."""

    after_slot: Floats  # after an idle slot that it has counted
    after_failure: Floats  # at once, having drawn 0
    after_success: Floats

    def scaled(self, backlogged: Floats) -> "Sending":
        """For a contender that has a packet so many times as often. After a failure it has one anyway."""
        after_slot, after_success = np.minimum(backlogged * [self.after_slot, self.after_success], 1)
        return Sending(after_slot, self.after_failure, after_success)


class Collisions(NamedTuple):
    after_slot: Floats  # the collision probability of an attempt that follows an idle slot,
    after_failure: Floats  # of one that follows the sender's own failure at once,
    after_success: Floats  # and of one that follows its success at once
    longest: Floats  # collisions with their longest frame from this class, per attempt that collides
    lost: Floats  # the share of a whole pause that passes uncounted after an attempt that collides
    paused: Floats  # the probability of being among those whom a collision has paused


def collisions(bss: BssTable, sends: Floats, again: Floats, last: Collisions) -> Collisions:
    """A counting contender `sends` after an idle slot; after a failure it draws 0 with probability `again`.

    Idle slots come in two phases: everybody counts them, or the last colliders are still paused.
    """
    sends = np.minimum(sends, ALMOST_ONE)
    pauses = _pauses(bss, sends)
    thinned, weight = _thinned(bss, np.array([sends, sends * (1 - last.paused)]), again)
    rounds = one_round(bss, thinned)
    collided = total(thinned * rounds.rivals * weight, 0)
    longest = total(rounds.longest * weight, 0)

    # A pause ends by itself or is cut short by a transmission, after which the released may send at once.
    silent = np.minimum(rounds.silent[0, 1], -ROUNDING)
    cut = -np.expm1(silent * bss.pause_slots)
    zeros = total(bss.count * last.paused * again)
    some_zero = -np.expm1(-zeros)
    per_slot = total(longest)
    length = np.minimum(cut / -np.expm1(silent) * (1 - cut * some_zero), ratio(1, per_slot[1]))
    in_pause = per_slot[0] * length / (1 + np.maximum(per_slot[0] - per_slot[1], 0) * length)

    by_phase = np.array([thinned[0], thinned[0] * rounds.rivals[0], collided, longest])
    tried, first, collided, longest = by_phase[:, 0] + in_pause * (by_phase[:, 1] - by_phase[:, 0])
    # Lone attempts, first without and then with those that follow the sender's own at once.
    alone = np.maximum(tried - collided * (1 - again), 0)
    repeats = (1 - bss.error_rate) / (bss.stage_cw[0] + 1)
    lone = alone / (1 - repeats - bss.error_rate * again)
    failed = collided + bss.error_rate * lone
    count = total(longest)

    # A winner that draws 0 meets those it released, and turns a lone attempt among them into a collision.
    released = cut * ratio(count, count + total(bss.count * lone))
    meetings = released * total(bss.count * lone * repeats)
    spoilt = meetings * zeros * (1 - some_zero)
    spoilt_share = ratio(spoilt, total(bss.count * again * failed))
    in_collisions = total(bss.count * collided) + meetings * some_zero + spoilt
    return Collisions(
        after_slot=ratio(first, tried),
        after_failure=(ratio(collided - first, again * failed) + spoilt_share).clip(0, 1),
        after_success=np.full(sends.shape, released * some_zero),
        longest=longest * ratio(count + spoilt, count * (in_collisions + ROUNDING)),
        lost=ratio(pauses * length, bss.pause_slots),
        paused=np.minimum(collided * pauses / (count + ROUNDING), 1),
    )


def _pauses(bss: BssTable, sends: Floats) -> Floats:
    """The probability that a collider pauses: it does unless another's frame outlasts its timeout."""
    own = np.log1p(-sends)
    silent = bss.count * own
    rivals = -np.expm1(np.minimum(total(silent) - own, 0))
    outlasted = -np.expm1(total(bss.outlasts * silent))
    return np.where(bss.pause_ns > 0, np.maximum(1 - ratio(outlasted, rivals), 0), 0)


def _thinned(bss: BssTable, sends: Floats, again: Floats) -> tuple[Floats, Floats]:
    """By round, the probability of sending in it, and how many rounds it stands for."""
    index, last = np.arange(bss.rounds.max())[:, None, None, None], bss.rounds - 1
    thinned = np.empty((len(index), *sends.shape))
    thinned[0] = sends
    for round_ in range(1, len(index)):
        np.multiply(thinned[round_ - 1], again, out=thinned[round_])
    # Past the last round only pairs collide, and both must draw 0: the rest is a geometric series.
    thinning = ratio(total(bss.count * sends[0] * again), total(bss.count * sends[0]))
    return thinned, np.where(index < last, 1, np.where(index == last, 1 / (1 - thinning**2), 0))
