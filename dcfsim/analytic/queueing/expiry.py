"""The packet lifetime: how many packets expire, and the BlockAckReqs that those cost which had been sent."""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import EPSILON, ROUNDING, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.queueing.bulk import ShiftedExponential
from dcfsim.analytic.queueing.mg1 import demand_per_ns
from dcfsim.analytic.saturation.ampdu import FrameSizes
from dcfsim.core import Floats


class Expiry(NamedTuple):
    """At the head of a queue, by class and network."""

    per_ns: Floats  # the hazard of a packet there
    steady: Floats  # the share of attempts at which its packets are already expiring one by one, as they came

    def head_share(self, cycle_ns: Floats, gap_ns: Floats) -> Floats:
        """Of a cycle, the part after its last expiry, which is noticed a gap later."""
        expiries = np.maximum(self.per_ns * cycle_ns, ROUNDING)
        none = np.exp(-expiries)
        return np.asarray(none + (-np.expm1(-expiries) / expiries - none) * np.exp(-self.per_ns * gap_ns))


def expiry_of(
    bss: BssTable, served: Floats, cycle_ns: Floats, variation: Floats, gap_ns: Floats, prolonged: Floats
) -> tuple[Floats, Floats, Expiry]:
    """Of a flow that sends `served` packets per nanosecond: those that expire, and the others' least age."""
    # In a full queue a packet stays until all ahead of it are served, or it expires.
    held = np.where(bss.loaded, bss.queue_packets, np.maximum(bss.queue_packets, bss.ack_window))
    stays = ShiftedExponential(held / served, held / served * cycle_ns * variation, np.zeros_like(held))
    stay_ns = stays.up_to(bss.lifetime_ns)[0]
    entering = np.maximum(np.minimum(bss.arrivals_per_ns, held / stay_ns), served)
    share = 1 - served / entering  # of the packets, and so of the time for which the head is at its lifetime
    # If that comes in this cycle or the next, a frame's packets expire in about the time in which they came.
    per_ns = (1 - (1 - share) ** 2) / (gap_ns + served / entering * cycle_ns)
    # Attempts end cycles, so even cycles all meet the lifetime; uneven ones only if they are long.
    steady = share / (share + (1 - share) * variation + prolonged + EPSILON)
    steady = np.where(bss.loaded, steady, 0)
    # Each frame makes the head younger, and short cycles in a row add up as arrivals do in a queue.
    younger_ns = (1 - share) * cycle_ns * (1 + ratio(variation, share)) / 2
    return entering - served, stay_ns - younger_ns, Expiry(per_ns, steady)


class Expiring(NamedTuple):
    """What becomes of packets that were sent and not acknowledged."""

    requests: Floats  # by which they lengthen a run of attempts up to an answer; each is such a run itself
    failed: Floats  # the share of a failed frame's packets that expire before they are sent again
    lost: Floats  # and of those that a BlockAck reports as lost
    prolonged: Floats  # the share by which a cycle under steady expiry is longer than the mean one


def expiring(
    bss: BssTable,
    expiry: Expiry,
    frames: FrameSizes,
    chance: Floats,
    run_ns: Floats,
    requested: Floats,
    others: Floats,
) -> Expiring:
    """By its failures, a run has a `chance`, lasts `run_ns`, and has failed DATA with the chance `requested`.

    The flow's next DATA comes after those of `others` of its sender's flows.
    """
    mpdus = frames.mean(frames.mpdus)
    rate = np.minimum(demand_per_ns(bss), bss.queue_packets / bss.lifetime_ns)
    retry_ns, turn_ns = run_ns - run_ns[0], others * total(chance * run_ns, 0)
    # One request more if they expire between the last failure and the next DATA.
    unexpired = np.exp(-expiry.per_ns * (run_ns + turn_ns))
    once = total(requested[1:] * (np.exp(-expiry.per_ns * retry_ns[:-1]) - unexpired[1:]), 0)
    delivering = np.where(bss.ack_window, 1 - total(requested, 0), 0)
    once += delivering * (1 - (1 - frames.resent) ** mpdus) * (1 - unexpired[0])

    # Under steady expiry, one for each run in which one expires, until all have or their flow sends DATA.
    lasting = total(chance * np.exp(-rate / mpdus * run_ns), 0)
    expires = 1 - total(chance * np.exp(-np.array([rate, rate * frames.resent])[:, None] * run_ns), 1)
    of_failed, of_lost = ratio(expires, 1 - lasting * (expires + others) / (1 + others))
    reaching = total(requested[1:] * np.exp(-rate / mpdus * retry_ns[:-1]), 0)
    more = reaching * of_failed + delivering * of_lost - once
    requests = once + expiry.steady * more
    failed = 1 - ratio(total(chance[1:] * unexpired[1:], 0), total(chance[1:], 0))
    lost = 1 - unexpired[0] * (1 - expiry.steady * of_lost * (1 - lasting))
    prolonged = np.maximum((1 - expiry.steady) * more, 0) / (1 + requests) / (1 + others)
    return Expiring(requests, failed, lost, prolonged)
