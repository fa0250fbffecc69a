"""From idle slots to time: how long a packet holds the channel, and how long it waits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import EPSILON, ByNetwork, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.queueing.mg1 import demand_per_ns, queue
from dcfsim.analytic.rates import Rates
from dcfsim.core import Floats

FADE = 16  # a high power stands for the step at overload, which would leave some fixed points undefined


@dataclass(frozen=True, eq=False)
class PacketCounts(ByNetwork):
    """By class and network, and free of frame lengths as far as may be."""

    packets: Floats  # delivered or dropped, per contender and idle slot
    lone: Floats  # attempts that do not collide, per packet, as are the next three
    collided: Floats
    drop: Floats
    slots: Floats
    variation: Floats  # the squared coefficient of variation of `slots`
    delivered_slots: Floats  # the mean of `slots` over delivered packets, as a share of it
    earlier_attempts: Floats  # how many its packet has made before a counted slot, on average
    longest: Floats  # collisions with their longest frame from this class, per attempt that collides
    counting: Floats  # the share of idle slots it would count if its queue had no end; 1 is overload
    settled: Floats  # 0 if the solver found no fixed point, so that the rest means nothing; else 1

    @property
    def backlogged(self) -> Floats:
        """The share of idle slots that pass while it has a packet."""
        return np.minimum(self.packets * self.slots, 1)


def busy_times(bss: BssTable, lone: Floats, collided: Floats, longest: Floats) -> Floats:
    """The channel time of one packet: its lone attempts, and its share of its collisions."""
    collision_ns = total(longest * (bss.first_ns + bss.collision_gap_ns))
    return lone * (bss.success_ns + bss.difs_ns) + collided * collision_ns


class _Bursts(NamedTuple):
    """Packets that arrive while the medium is busy wait together, as in one M/G/1 queue."""

    together_ns: Floats  # the wait in that queue
    behind_others_ns: Floats  # the part of it that is owed to other contenders
    others_square: Floats  # the second moment of their busy time, per idle slot
    bunched: Floats  # how many more packets a contender has waiting at an attempt than at any idle slot


def _bursts(bss: BssTable, c: PacketCounts, busy_ns: Floats, slot_ns: Floats) -> _Bursts:
    own_ns, exchange_ns = c.packets * busy_ns, bss.success_ns + bss.difs_ns
    # A flow sends no more for having been held up if it is overloaded, or as far as its queue has no room.
    responsive_ns = bss.count * own_ns * (1 - c.counting**FADE) * ratio(c.backlogged, c.counting)
    spare_ns = slot_ns - total(responsive_ns)
    # Collisions go with the square of the backlog, so a burst meets twice their average cost.
    colliding = np.maximum(1 - ratio(c.lone * exchange_ns, busy_ns), 0)
    swell = (1 + total(responsive_ns * colliding) / spare_ns) / (2 * spare_ns)

    square = own_ns * (exchange_ns + 2 * np.maximum(busy_ns - exchange_ns, 0) * (1 - c.counting))
    everybody = total(bss.count * square)
    others = np.maximum(everybody - square, 0)
    bunched = c.packets * total(bss.count * own_ns * exchange_ns) / (2 * spare_ns * slot_ns)
    return _Bursts(everybody * swell, others * swell, others, bunched)


def _spared(bss: BssTable, own_ns: Floats, others_ns: Floats) -> tuple[Floats, Floats]:
    """The slots spared a packet that finds its queue empty, and the probability that the counter is at 0.

    The backoff after the last packet has been running; but at 0, a busy medium makes it draw anew.
    """
    cw = bss.stage_cw[0]
    arrivals = np.maximum(demand_per_ns(bss) * others_ns, EPSILON)
    run_out = np.expm1(-arrivals * (cw + 1)) / ((cw + 1) * np.expm1(-arrivals))
    sensed_ns = own_ns * bss.success_ns / (bss.success_ns + bss.difs_ns)
    busy = (total(bss.count * sensed_ns) - sensed_ns) / others_ns
    return ((1 - run_out) / arrivals - run_out * busy * cw / 2).clip(0, cw / 2), run_out


class PacketService:
    """Each contender as a queue, whose service takes its own airtime and the idle slots that it counts."""

    def __init__(self, bss: BssTable, contention: PacketCounts) -> None:
        self._bss, self._contention = bss, contention
        c, demand = contention, demand_per_ns(bss)
        self._busy_ns = busy_ns = busy_times(bss, c.lone, c.collided, c.longest)
        # Per idle slot: all time, and the time that is not the contender's own.
        self._slot_ns = slot_ns = bss.slot_ns + total(bss.count * c.packets * busy_ns)
        self._others_ns = others_ns = np.maximum(slot_ns - c.packets * busy_ns, bss.slot_ns)
        self.bursts = _bursts(bss, c, busy_ns, slot_ns)
        self._spared, run_out = _spared(bss, c.packets * busy_ns, others_ns)

        self._service_ns = service_ns = busy_ns + c.slots * others_ns
        first_ns = service_ns - self._spared * others_ns + run_out * self.bursts.behind_others_ns
        # A retry brings both more airtime and more slots, so these two deviations add.
        retries_ns = np.maximum(busy_ns - bss.success_ns - bss.difs_ns, 0)
        deviation_ns = np.sqrt(c.variation) * c.slots * others_ns + np.sqrt(retries_ns * busy_ns)
        self._variation = (deviation_ns**2 + c.slots * self.bursts.others_square) / service_ns**2
        self._queue = queue(demand * first_ns, demand * service_ns, self._variation, bss.queue_packets)
        # The share of its throughput that a contender loses to the end of its queue.
        used = self._queue.admitted * np.maximum(demand * slot_ns * c.slots, 1)
        self.unused = (1 - used).clip(0, 1 - EPSILON)

    def waits(self) -> tuple[Floats, Floats, Floats]:
        """A delivered packet's access delay and whole delay, and the mean number of packets in the queue."""
        bss, c, own = self._bss, self._contention, self._queue
        finds_empty = np.where(bss.loaded, np.minimum(ratio(1 - own.occupied, own.admitted), 1), 0)
        if_empty_ns = self.bursts.behind_others_ns - self._spared * self._others_ns
        head_ns = self._service_ns + finds_empty * if_empty_ns
        queueing_ns = head_ns * (own.packets - 1)
        if bss.loaded.any():
            boosted_ns = queueing_ns * self._burst_factor(head_ns, finds_empty)
            most_ns = np.maximum(self._service_ns * (bss.queue_packets - 1) / 2, queueing_ns)
            queueing_ns = np.where(c.counting < 1, boosted_ns.clip(0, most_ns), queueing_ns)
        exchange_ns = bss.success_ns + bss.difs_ns
        access_ns = exchange_ns + np.maximum(head_ns - exchange_ns * (1 - c.drop), 0) * c.delivered_slots
        return access_ns, access_ns + queueing_ns, c.packets / self._slot_ns * (head_ns + queueing_ns)

    def _burst_factor(self, head_ns: Floats, finds_empty: Floats) -> Floats:
        """The wait in an endless queue by the conservation law, over that of the contender's queue alone.

        By that law a delay is the packet's airtime, the wait in one queue shared by all, and the idle
        slots that pass over it, each at the full time per idle slot.
        """
        c, demand, cw = self._contention, demand_per_ns(self._bss), self._bss.stage_cw[0]
        spared, retry_slots = finds_empty * self._spared, np.maximum(c.slots - cw / 2, 0)
        square = c.slots**2 * (1 + c.variation) - spared * ((2 * cw + 1) / 3 + 2 * retry_slots)
        # Summed over a packet's slots, the time since it became the head: arrivals in it sit through them.
        since_ns = np.maximum(square, 0) * self._others_ns / 2
        since_ns += c.slots * c.earlier_attempts * self._busy_ns / (c.lone + c.collided)
        since_ns += finds_empty * self.bursts.behind_others_ns * np.maximum(c.slots - self._spared, 0)
        passing = c.slots - spared + demand * since_ns
        excess_ns = self._busy_ns + self.bursts.together_ns + self._slot_ns * passing - head_ns
        # Both waits grow as 1 / (1 - counting), which cancels.
        alone_ns = head_ns * (1 + self._variation) / 2 * demand * self._service_ns
        return np.asarray(ratio(excess_ns * self._others_ns / self._slot_ns, alone_ns))


def rates_of(bss: BssTable, c: PacketCounts) -> Rates:
    busy_ns = busy_times(bss, c.lone, c.collided, c.longest)
    idle_slots = 1 / (bss.slot_ns + total(bss.count * c.packets * busy_ns))
    packets = np.minimum(c.packets * idle_slots, bss.arrivals_per_ns)
    errors = packets * c.lone * bss.error_rate
    delivered, failed = packets * c.lone - errors, packets * c.collided + errors
    collisions = c.longest * total(bss.count * packets * c.collided)
    access_ns, delay_ns, held = PacketService(bss, c).waits()
    overload = np.maximum(demand_per_ns(bss) * c.slots / idle_slots, 1)
    return Rates(
        delivered=delivered,
        succeeded=delivered,
        failed=failed,
        sent=delivered + failed,
        retry_drops=packets * c.drop,
        requests=np.zeros_like(packets),
        expired=np.zeros_like(packets),
        rate_mbps=bss.rate_mbps,
        width_mhz=bss.width_mhz,
        failure_ns=bss.first_ns + ratio(errors, failed) * (bss.data_end_ns - bss.first_ns) + bss.timeout_ns,
        airtime=delivered * bss.success_ns,
        access_ns=access_ns,
        delay_ns=delay_ns,
        held=np.minimum(held, bss.queue_packets),
        utilisation=np.where(c.counting < 1, c.counting, overload),
        variation=c.drop + (1 - c.drop) * c.variation,
        build_up=np.ones_like(packets),
        collisions=total(collisions),
        frame_errors=total(bss.count * errors),
        idle_slots=idle_slots,
        success_share=total(bss.count * delivered * bss.success_ns),
        collision_share=total(collisions * bss.first_ns),
        error_share=total(bss.count * errors * bss.data_end_ns),
        captured=np.zeros_like(idle_slots),
        settled=c.settled[0],
    )
