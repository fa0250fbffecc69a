"""Where many stations pause together, averages will not do: finer counts replace those of `contention`."""

from dataclasses import replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from dcfsim.analytic.arrays import EPSILON, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.models.mean_field import independent
from dcfsim.analytic.queueing.mg1 import demand_per_ns
from dcfsim.analytic.queueing.waiting import PacketCounts, busy_times
from dcfsim.analytic.saturation import cascades, chain
from dcfsim.analytic.saturation.cascades import Counts
from dcfsim.analytic.saturation.collisions import Sending
from dcfsim.core import Bools, Ints

ALWAYS = 0.999  # of the idle slots
# Senders after an idle slot, on average, from which on an overloaded network's cascades are followed.
MANY_SENDERS = 1.5
MANY_AT_SMALL_WINDOW, SMALL_WINDOW = 0.75, 7
MOST_PASSES = 5
PASS_TOLERANCE = 0.05  # of the share of slots in which a contender is backlogged
SHARINGS = 10


def contend(bss: BssTable, jammed: bool) -> PacketCounts:
    """Where there are two solutions: that reached from empty queues, or from full ones if `jammed`."""
    solved, sending = independent(bss, jammed)
    stations, cw = total(bss.count), bss.cw_min[0]
    pausing = (bss.pause_slots > 0) & (stations > 1) & bss.all_flows(bss.cw_min > 0)
    alike = (bss.cw_min == cw) & (bss.stage_cw[-1] == cw) & (bss.first_ns == bss.first_ns[0])
    identical = bss.all_flows(alike & (solved.backlogged > ALWAYS))
    if len(at := np.flatnonzero(pausing & identical & chain.is_needed(stations, cw))):
        with _libraries().limit(limits=1):
            solved.put(at, _by_chain(bss.take(at), solved.take(at)))
    few_classes = bss.classes <= cascades.MOST_CLASSES
    if len(at := np.flatnonzero(pausing & ~identical & few_classes & _is_congested(bss, solved, sending))):
        with _libraries().limit(limits=1):
            solved.put(at, _by_cascades(bss.take(at), solved.take(at), sending.take(at)))
    return solved


@cache
def _libraries() -> ThreadpoolController:
    """On matrices this small, a second thread doubles the CPU time and saves none."""
    return ThreadpoolController()


def _is_congested(bss: BssTable, solved: PacketCounts, sending: Sending) -> Bools:
    many = np.where(bss.cw_min > SMALL_WINDOW, MANY_SENDERS, MANY_AT_SMALL_WINDOW)
    return (total(bss.count * sending.after_slot / many) > 1) & ~bss.all_flows(solved.counting < 1)


def _by_chain(bss: BssTable, c: PacketCounts) -> PacketCounts:
    stations = total(bss.count)
    keys = zip(stations.tolist(), bss.cw_min[0].tolist(), bss.pause_slots.tolist(), strict=True)
    totals = np.transpose([chain.per_idle_slot(int(n), int(cw), pause) for n, cw, pause in keys])
    return _recounted(bss, c, Counts(*totals[:, None] * bss.count / stations))


def _by_cascades(bss: BssTable, c: PacketCounts, sending: Sending) -> PacketCounts:
    """New counts change how often a light load has a packet, and that changes the counts."""
    at: Ints = np.arange(len(bss.slot_ns))
    first_backlogged = c.backlogged
    for _ in range(MOST_PASSES):
        part, before = bss.take(at), c.take(at)
        chances = sending.take(at).scaled(ratio(before.backlogged, first_backlogged[:, at]))
        after = _shared_out(part, _recounted(part, before, cascades.per_idle_slot(part, chances)))
        c.put(at, after)
        steady = np.abs(after.backlogged - before.backlogged) <= PASS_TOLERANCE * after.backlogged
        if not len(at := at[~part.all_flows(steady)]):
            break
    return c


def _recounted(bss: BssTable, c: PacketCounts, counts: Counts) -> PacketCounts:
    """Takes all attempts of a packet to be alike."""
    alone = np.minimum(ratio(counts.lone, counts.attempts), 1)
    through = (1 - bss.error_rate) * alone
    drop = (1 - through) ** bss.retry_limit
    tries = np.where(through > EPSILON, ratio(1 - drop, through), bss.retry_limit)
    packets = ratio(counts.attempts, bss.count * tries)
    return replace(
        c,
        packets=packets,
        lone=tries * alone,
        collided=tries * (1 - alone),
        drop=drop,
        settled=np.where(np.isfinite(total(packets)), c.settled, 0),
        slots=np.where(packets > 0, ratio(c.backlogged, packets), c.slots),
        longest=ratio(counts.collisions, total(counts.attempts - counts.lone)),
    )


def _shared_out(bss: BssTable, c: PacketCounts) -> PacketCounts:
    """Gives each load the packets that arrive in the new time per idle slot, as far as it can send them."""
    cost_ns = bss.count * busy_times(bss, c.lone, c.collided, c.longest)
    most = ratio(c.packets, c.counting)
    counting = c.counting
    for _ in range(SHARINGS):
        slot_ns = bss.slot_ns + total(cost_ns * most * counting)
        counting = np.minimum(demand_per_ns(bss) * slot_ns * c.slots, 1)
    return replace(c, packets=most * counting, counting=counting)
