"""What follows an idle slot: rounds of transmissions, back to back, among independent contenders."""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.crowd import Crowd, ratio, total
from dcfsim.scenario.engine import Floats

ALMOST_ONE = 1 - 1e-12


class Round(NamedTuple):
    """By kind and network, after any leading axes."""

    silent: Floats  # the logarithm of the probability that no contender of this kind sends
    rivals: Floats  # the probability that somebody else sends
    longest: Floats  # that there is a collision, with its longest frame from this kind


def one_round(crowd: Crowd, sends: Floats) -> Round:
    own = np.log1p(-sends)
    silent = crowd.count * own
    rivals = -np.expm1(np.minimum(total(silent)[..., None, :] - own, 0))

    flat = (*sends.shape[:-2], -1)
    in_order = silent.reshape(flat).take(crowd.longest_first, axis=-1)
    longer = np.zeros_like(in_order)
    for kind in range(1, len(crowd.count)):
        np.add(longer[..., kind - 1, :], in_order[..., kind - 1, :], out=longer[..., kind, :])
    longer = longer.reshape(flat).take(crowd.ranks, axis=-1)
    longest = -np.expm1(silent) * np.exp(longer) - crowd.count * sends * (1 - rivals)
    return Round(silent, rivals, np.maximum(longest, 0))


class Collisions(NamedTuple):
    after_slot: Floats  # the collision probability of an attempt that follows an idle slot
    at_once: Floats  # and of a retry that does not
    longest: Floats  # collisions with their longest frame from this kind, per attempt that collides
    lost: Floats  # the share of a whole pause that passes uncounted after an attempt that collides
    paused: Floats  # the probability of being among those whom a collision has paused


def collisions(crowd: Crowd, sends: Floats, again: Floats, paused: Floats) -> Collisions:
    """A counting contender `sends` after an idle slot; after a failure it draws 0 with probability `again`.

    Idle slots come in two phases: all count them, or the last colliders are still `paused`.
    """
    sends = np.minimum(sends, ALMOST_ONE)
    index = np.arange(crowd.rounds.max())[:, None, None]
    thinned = np.empty((len(index), 2, *sends.shape))
    thinned[0] = sends, sends * (1 - paused)
    for round_ in range(1, len(index)):
        np.multiply(thinned[round_ - 1], again, out=thinned[round_])
    rounds = one_round(crowd, thinned)

    # Past the last round only pairs collide, and both must draw 0: the rest is a geometric series.
    thinning = ratio(total(crowd.count * sends * again), total(crowd.count * sends))
    weight = (index < crowd.rounds - 1) + (index == crowd.rounds - 1) / (1 - thinning**2)
    first = thinned[0] * rounds.rivals[0]
    collided = total(thinned * rounds.rivals * weight[:, None], 0)
    longest = total(rounds.longest * weight[:, None], 0)

    longer = total(crowd.outlasts * rounds.silent[0, 0])
    pauses = ratio(np.expm1(longer) + rounds.rivals[0, 0], rounds.rivals[0, 0]).clip(0, 1)
    per_slot = total(longest)
    length = _pause_slots(crowd, total(rounds.silent[0, 1]), total(crowd.count * paused * again), per_slot)
    in_pause = ratio(per_slot[0] * length, 1 + np.maximum(per_slot[0] - per_slot[1], 0) * length)

    def mixed(by_phase: Floats) -> Floats:
        return by_phase[0] + in_pause * (by_phase[1] - by_phase[0])  # type: ignore[no-any-return]

    tried, first, collided, longest = mixed(thinned[0]), mixed(first), mixed(collided), mixed(longest)
    failed = collided + crowd.error_rate * (ratio(tried, 1 - again) - collided)
    return Collisions(
        after_slot=ratio(first, tried),
        at_once=ratio(collided - first, again * failed).clip(0, 1),
        longest=ratio(longest, total(crowd.count * collided)),
        lost=ratio(pauses * length, crowd.pause_slots),
        paused=np.minimum(ratio(collided * pauses, total(longest)), 1),
    )


def _pause_slots(crowd: Crowd, silent: Floats, zeros: Floats, per_slot: Floats) -> Floats:
    """Idle slots from a collision until the pause ends, by itself or by the next transmission."""
    silent = np.minimum(silent, -1e-12)
    slots = crowd.pause_slots
    length = np.expm1(silent * slots) / np.expm1(silent)
    # A collision that cuts a pause short releases its stations, and one of those may send at once.
    cuts = 1 - np.exp(silent * slots)
    length *= 1 - cuts * -np.expm1(-zeros)
    return np.minimum(length, ratio(1, per_slot[1]))
