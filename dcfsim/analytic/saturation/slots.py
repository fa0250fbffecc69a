"""What one slot holds, if every contender sends in it with a probability of its own."""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import EPSILON, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.saturation.ampdu import FrameSizes
from dcfsim.core import Floats
from dcfsim.phy.error_curves import LOCK_SINR_DB

LEAST_SCALE_DB = 0.1  # smooths the step at which one power wins
SERIES_BELOW = 1e-4  # a mean below which the exact formula loses its digits
LOGISTIC = np.pi / 3**0.5  # scales a logistic distribution to a standard deviation of 1


class Slot(NamedTuple):
    """By class and network, for an attempt after a slot."""

    overlaps: Floats  # the probability that somebody else sends too
    collides: Floats  # and that the frame does not survive it
    collides_by_size: Floats
    pause_slots: Floats  # that the sender sits out after it, on average
    stretch: Floats  # the slots that pass for each that a bystander counts
    # By network, per slot.
    busy: Floats  # the probability that anybody sends
    collisions: Floats
    collision_ns: Floats  # with the gap that follows
    collision_square: Floats  # the second moment of that


def slot(bss: BssTable, sends: Floats, frames: FrameSizes, bunched: Floats) -> Slot:
    """`sends` is by flow. `bunched` adds to the rivals that an attempt meets, not to those there are."""
    whole = bss.of_contender(sends)
    hazard = -np.log1p(-whole) * ratio(sends, whole)
    everybody, rivals = total(bss.count * hazard), bss.rivals * hazard
    alone = np.exp(-total(rivals))
    colliders = total(bss.count * sends * (1 - alone))
    longer_ns = frames.first_ns - frames.first_ns[:, :, None, None]  # [size, class, rival's size and class]
    collisions, collision_ns, square = _collisions(bss, sends, frames, longer_ns, alone)

    def meets_none(of_these: Floats) -> Floats:
        """By size, given that an attempt meets some rival."""
        none = np.exp(-total(rivals * total(of_these * frames.share, 2)))
        return np.asarray(ratio(none - alone, 1 - alone).clip(0, 1))

    # A collider pauses unless another's frame outlasts its timeout.
    pauses = frames.mean(meets_none((longer_ns / np.maximum(bss.pause_ns, 1)).clip(0, 1)))
    survives, deferring = np.zeros_like(frames.share), np.zeros_like(sends)
    if bss.positioned.any():
        # Against requests a few dB are enough, so it matters that the powers of several rivals add up.
        added_db = np.where(bss.requests, 10 * np.log10(ratio(total(rivals), 1 - alone).clip(1)), 0)
        survives = meets_none(1 - _survival(bss, frames, longer_ns, added_db))
        # A bystander that locks on to the longest frame waits EIFS.
        doublings = np.log2(np.maximum(ratio(colliders, collisions) / 2, 1))
        locked = bss.locks_on_two * ratio(bss.locks_on_four, bss.locks_on_two) ** doublings
        deferring = locked * ratio(total(bss.count * sends * (1 - alone) * pauses), colliders)

    # Either wait ends when somebody sends: any who does not defer, less two colliders of the usual kind.
    usual = ratio(total(bss.count * hazard * bss.of_contender(hazard)), everybody)
    deferred = ratio(total(bss.count * hazard * deferring), everybody)
    bystanders = np.maximum(everybody - 2 * usual, 0) * (1 - deferred) + EPSILON
    pause_slots = np.expm1(-bystanders * bss.pause_slots) / np.expm1(-bystanders)
    eifs_slots = np.expm1(-bystanders * bss.eifs_slots) / np.expm1(-bystanders)
    eifs_slots = eifs_slots * ratio(np.maximum(collisions - whole * (1 - alone), 0), 1 - whole)

    overlaps = 1 - alone * np.exp(-bunched)
    more = ratio(total(bss.count * sends * overlaps), colliders)
    if bss.positioned.any():
        # Attempts are thinner during those slots, and so much denser in the others.
        lost = ratio(total(bss.count * hazard * eifs_slots), everybody)
        in_eifs = np.minimum(lost / (1 + deferred * lost), 1)
        share = np.array([1 - in_eifs, in_eifs])
        density = np.array([np.ones_like(lost), 1 - deferred]) / np.maximum(1 - in_eifs * deferred, EPSILON)
        overlaps = 1 - total((share * density)[:, None] * alone ** density[:, None], 0) * np.exp(-bunched)
        more = more * ratio(total(share * _two_or_more(density * everybody), 0), _two_or_more(everybody))
    collides = overlaps * (1 - frames.mean(survives))
    return Slot(
        overlaps,
        collides,
        overlaps * (1 - survives),
        collides * pauses * pause_slots,
        1 + deferring * eifs_slots,
        -np.expm1(-everybody),
        *(more * each for each in (collisions, collision_ns, square)),
    )


def _two_or_more(mean: Floats) -> Floats:
    """Of a Poisson count."""
    return np.asarray(np.where(mean < SERIES_BELOW, mean**2 / 2, -np.expm1(-mean) - mean * np.exp(-mean)))


def _collisions(
    bss: BssTable, sends: Floats, frames: FrameSizes, longer_ns: Floats, alone: Floats
) -> list[Floats]:
    """The moments 0 to 2 of the length of a slot's collision: those of its longest frame, less lone ones."""
    as_long = sends * total(np.where(longer_ns >= 0, frames.share, 0), 2)
    silent = total(bss.stations * np.log1p(-as_long))
    silent += np.log1p(-total(bss.downlink_flows * as_long))
    length_ns = np.where(bss.count > 0, frames.first_ns + bss.collision_gap_ns, 0)
    # Each is monotonic in the other, so they can be sorted apart.
    rising_ns, reached = (np.sort(each.reshape(-1, each.shape[-1]), 0) for each in (length_ns, silent))
    lone = bss.count * sends * alone
    moments = [-np.expm1(reached[0]) - total(lone)]
    for power in (1, 2):
        longest = total(np.diff(rising_ns**power, axis=0, prepend=0) * -np.expm1(reached))
        moments.append(longest - total(lone * frames.mean(length_ns**power)))
    return [np.maximum(moment, 0) for moment in moments]


def _survival(bss: BssTable, frames: FrameSizes, longer_ns: Floats, added_db: Floats) -> Floats:
    """The share of a frame that outlives one rival's: all if it is strong enough to be decoded all along.

    If it is only strong enough to be locked on to, the MPDUs that come after the rival's end do.
    """
    downlink = bss.downlink[:, None]  # whose powers are leads over a rival already
    margin_db = (bss.power_db - added_db)[:, None] - np.where(downlink, 0, bss.power_db)
    spread_db = np.hypot(bss.spread_db[:, None], np.where(downlink, 0, bss.spread_db))
    scale_db = spread_db / LOGISTIC + LEAST_SCALE_DB

    def exceeds(needed_db: Floats | float) -> Floats:
        # An access point that sends receives nothing.
        return np.where(bss.downlink, 0, (1 + np.tanh((margin_db - needed_db) / scale_db / 2)) / 2)

    decoded, locked = exceeds(np.maximum(frames.capture_db, LOCK_SINR_DB)[:, :, None]), exceeds(LOCK_SINR_DB)
    clear = ratio(-longer_ns - bss.mpdu_ns[:, None, None] / 2, (frames.mpdus * bss.mpdu_ns)[:, :, None, None])
    # The lost head of the frame stalls the Block Ack window, so a full one's remainder takes an access more.
    unstalled = np.where(frames.mpdus > 1, ratio(bss.ack_window, 2 * frames.mpdus).clip(0, 1), 0)
    clear = clear.clip(0, 1) * unstalled[:, :, None, None]
    if bss.requests.any():  # they come last, and most end before the preamble of an A-MPDU does
        preamble_ns = frames.first_ns - frames.mpdus * bss.mpdu_ns
        clear[:-1, :, -1] = np.where(bss.request_first_ns <= preamble_ns[:-1, :, None], 1, clear[:-1, :, -1])
    return np.asarray(decoded[:, :, None] + (locked - decoded)[:, :, None] * clear)
