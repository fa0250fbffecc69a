"""The packet lifetime: how many packets expire, and the BlockAckReqs that those cost which had been sent.

Such requests are owed only while the oldest packets are at their lifetime. So they lengthen a cycle, but
leave its queue as it was: as many packets expire meanwhile as arrive.
"""

import numpy as np

from dcfsim.analytic.arrays import EPSILON, MOST_EXPONENT, ROUNDING, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.queueing.bulk import Batches, ShiftedExponential
from dcfsim.analytic.queueing.cycle import BatchService
from dcfsim.analytic.queueing.mg1 import demand_per_ns
from dcfsim.core import Floats


class Expiry:
    """By class and network. A frame's packets wait for their lifetime, and then expire as they came."""

    def __init__(self, bss: BssTable, service: BatchService, queue: Batches, most: Floats) -> None:
        self._bss, self._service, self._queue, self._most = bss, service, queue, most
        frames, runs, demand = service.frames, service.runs, demand_per_ns(bss)
        served, self._entering, self._stay_ns = self.flow(queue.cycle_ns)
        # The share of the packets that expire is that of the time for which the head is at its lifetime.
        self._share = share = 1 - served / self._entering
        self._young_ns = served / self._entering * queue.cycle_ns
        # So often a cycle gets there: uneven ones seldom, but then stay for long. A saturated flow's packets
        # have no even spacing, so this cycle or the next may.
        stay = np.maximum(service.variation, np.sqrt(service.variation))
        meets = np.where(bss.loaded, share / (share + (1 - share) * stay + EPSILON), 1 - (1 - share) ** 2)
        # A queue that refuses packets takes them in bunches, and the expiry pauses between those.
        unbroken = np.minimum(self._entering / demand, 1)
        # Expired packets go with the next arrival; those of a saturated flow at its next attempt.
        self._gap_ns = np.where(bss.loaded, 0, np.minimum(runs.gap_ns, bss.lifetime_ns / 2))
        self._ending = demand / np.maximum(np.minimum(most, self._entering * bss.lifetime_ns) - 1, EPSILON)
        self._failed_ns = runs.failed_ns
        self._run_ns = runs.first_ns + bss.request_ns + bss.difs_ns + runs.retry_ns  # and the next attempt
        next_ns = self._run_ns + service.turn_ns

        # MPDUs that a BlockAck reports as lost keep the head at its lifetime, if they expire in their turn.
        lost_again, lost_row, expiring = self._in_a_row(demand * frames.resent)
        some_lost = 1 - (1 - frames.resent) ** frames.mean(frames.mpdus)
        resumes = 1 - _none(ratio(next_ns[0], self._gap_ns + (1 - unbroken) * self._young_ns))
        kept = expiring * (unbroken * lost_again + (1 - unbroken) * some_lost * resumes)
        meets = meets / np.maximum(1 - (1 - meets) * kept, ROUNDING)
        # As a frame is sent its packets are either expiring already, or begin to at this rate.
        self._steady = steady = meets * unbroken
        self._per_ns = meets / (self._gap_ns + self._young_ns)

        # Packets that expire before a request fails cost no other. A retry of DATA becomes a request.
        again, row, _ = self._in_a_row(demand)
        second = np.where(bss.loaded, 0, resumes / 2)  # half of a saturated flow's frames span two bunches
        row, lost_row = row + second, lost_row + second
        waits, by_next = 1 - steady, _none(self._per_ns * next_ns)
        in_retries = steady * again + waits * (1 - _none(self._per_ns * (runs.retry_ns + service.turn_ns)))
        turned = (runs.chance * runs.delivers * runs.resends * in_retries)[1:]
        owed = self._under_way() * again + waits * (_none(self._per_ns * self._failed_ns) - by_next)
        requests = row * total(((runs.chance * (1 - runs.delivers))[1:] + turned) * owed[1:], 0)
        delivers, begins = 1 / service.answers - total(turned, 0), waits * (1 - by_next[0])
        requests += (row - 1) * total(turned, 0)
        requests += delivers * lost_row * (steady * lost_again + some_lost * begins)
        # The answered requests that it adds to a cycle, and the share of lost MPDUs that are not sent again.
        self.requests = np.where(bss.ack_window, ratio(1 + requests, delivers) - service.answers, 0).clip(0)
        self.unstalled = ((steady + begins) * expiring).clip(0, 1)

    def flow(self, cycle_ns: Floats) -> tuple[Floats, Floats, Floats]:
        """The packets that are served and that enter per nanosecond, and their stay in a full queue."""
        bss, service = self._bss, self._service
        served = (1 + service.dropped) * self._queue.packets.clip(EPSILON) / cycle_ns
        held = np.where(bss.loaded, bss.queue_packets, np.maximum(bss.queue_packets, bss.ack_window))
        until_served = ShiftedExponential(held / served, held / served * cycle_ns * service.variation, 0)
        stay_ns = until_served.up_to(bss.lifetime_ns)[0]
        return served, np.maximum(np.minimum(bss.arrivals_per_ns, held / stay_ns), served), stay_ns

    def waited_ns(self, whole_ns: Floats) -> Floats:
        """A delivered packet's part of the waiting, of which those that expire have done much."""
        # Its age shows in those behind it. Each frame makes the head younger, and short cycles add up.
        queue, share = self._queue, self._share
        age_ns = self._most * (ratio(queue.left, queue.packets) + 1 / 2) / demand_per_ns(self._bss)
        least_age_ns = self._stay_ns - self._young_ns * (1 + ratio(self._service.variation, share)) / 2
        whole_ns = np.minimum(whole_ns, ratio(self._bss.queue_packets, (1 - share) * self._entering))
        least_ns = whole_ns - ratio(share, 1 - share) * (self._bss.lifetime_ns + self._service.runs.gap_ns)
        return np.asarray(np.clip(np.maximum(age_ns, least_age_ns), least_ns, whole_ns))

    def head_share(self, cycle_ns: Floats, surviving: Floats) -> Floats:
        """The factor on the access delay, as a packet becomes the head also when the last one expires."""
        service = self._service
        chance, mean_ns, _ = service.by_failures
        waits_ns = mean_ns - service.exchange_ns + self.requests * service.request_ns
        per_ns = (1 - surviving**2) / (self._gap_ns + surviving * cycle_ns)
        expiries = np.maximum(per_ns * waits_ns, ROUNDING)
        after_last = _none(expiries) + (_mean_none(expiries) - _none(expiries)) * _none(per_ns * self._gap_ns)
        return np.asarray((service.exchange_ns + total(chance * waits_ns * after_last, 0)) / service.own_ns)

    def _in_a_row(self, rate: Floats) -> tuple[Floats, Floats, Floats]:
        """While a frame's packets expire at this rate: the chance that one does before its flow's next DATA,
        the requests from the first on, and the chance that they go on until all have expired.
        """
        chance, turn_ns, ones = self._service.runs.chance, self._service.turn_ns, np.ones_like(rate)
        if not self._bss.loaded.any():  # they expire all at once
            return ones, ones, ones
        lasting = total(chance * _none(self._ending * self._run_ns), 0)
        quiet = total(chance * _none(rate * (self._run_ns - self._failed_ns)), 0)
        own_turn = quiet / (1 + (rate + self._ending) * turn_ns)
        again = 1 - own_turn * (1 + self._ending * turn_ns)
        row = 1 / np.maximum(1 - lasting * again, ROUNDING)
        return again, row, 1 - row * lasting * own_turn

    def _under_way(self) -> Floats | float:
        """The chance that a frame's packets have begun to expire by a run's last failure, and not ended."""
        if not self._bss.loaded.any():
            return 0.0
        begins, ends = self._per_ns * self._failed_ns, self._ending * self._failed_ns
        begun = begins * _none(np.minimum(begins, ends)) * _mean_none(np.abs(begins - ends) + ROUNDING)
        return np.asarray(self._steady * _none(ends) + (1 - self._steady) * begun)


def _none(mean: Floats) -> Floats:
    """The chance that a Poisson count is 0."""
    return np.asarray(np.exp(-np.minimum(mean, MOST_EXPONENT)))


def _mean_none(most: Floats) -> Floats:
    """The same, if its mean is anywhere from 0 to `most`."""
    return np.asarray(-np.expm1(-most) / most)
