"""Where the model has been found far from the packet engine. docs/model.md says why.

The thresholds here are no part of its equations. They were drawn on the random scenarios of the benchmarks.
"""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.rates import Rates
from dcfsim.analytic.saturation.cascades import MOST_CLASSES
from dcfsim.core import Bools, Floats, Ints

LONG_QUEUE = 10  # a shorter one runs empty now and then even under overload
# A jam is as good as certain if it takes less than the first share of a run, and unlikely above the second.
JAM_RUNS = 0.03, 50
# With positions a flow's own collisions are known only roughly. Its delay hangs on them from these shares on.
POSITIONED_COLLISIONS, POSITIONED_FIXED_COLLISIONS = 0.15, 0.45


class Regions(NamedTuple):
    """By network, whether it lies in each."""

    unsettled: Bools
    tiny_window: Bools
    winner_stays: Bools
    correlated: Bools
    collapsed: Bools
    short_queues: Bools
    stalling: Bools
    pooled_downlink: Bools
    jamming: Bools
    on_a_cliff: Bools
    transient: Bools
    delay_only: Bools  # the load is carried, but its delay is not known

    def first(self) -> Ints:
        """The place in REASONS of the first that holds."""
        return np.select(self[:-1], range(1, len(REASONS)))


REASONS = (
    None,
    "its equations do not settle",
    "cw_min is too small",
    "with exponential backoff from so small a window, one station keeps the channel for long",
    "so many attempts collide that queues fill and empty together",
    "so many attempts collide that capture, or small differences between them, decide what gets through",
    "short queues overflow",
    "errors stall the Block Ack window, and frames are so short that their exact size matters",
    "the access point's flows differ too much in their errors, or under oldest-first in their overload",
    "the network may jam at any moment of the run, or not at all",
    "the load is so near what the network can carry that a little less would deliver more",
    "the run is too short for its queues to come near a steady state",
)


def colliding(bss: BssTable, rates: Rates) -> Floats:
    """The share of attempts that collide."""
    failed, succeeded = total(bss.count * rates.failed), total(bss.count * rates.succeeded)
    return np.asarray(ratio(failed - rates.frame_errors, failed + succeeded))


def is_critical(bss: BssTable, rates: Rates) -> Bools:
    """By class: whether its load is so near what it can send that a small error decides its delay."""
    utilisation, aggregates = rates.utilisation, ~bss.everybody(bss.mpdus == 1)
    # One or two backlogged rivals send more regularly than the model takes them to.
    backlogged = total(bss.count * (utilisation >= 1) * (1 - bss.downlink))
    few_rivals = (backlogged > 0) & (backlogged <= 2) & ~aggregates
    least = np.where(few_rivals, 0.5, np.where(bss.downlink, 0.75, np.where(aggregates, 1, 0.9)))
    # A lone one doubles its window whenever they do, which the model does not know either.
    lone_rival = (backlogged == 1) & aggregates & ~bss.everybody(bss.cw_min == bss.cw_max)
    least = np.where(lone_rival, 0, least)
    return np.asarray((utilisation > least) & (utilisation < 1.12))


def most_delay_growth(bss: BssTable, rates: Rates) -> Floats:
    """The factor by which a twentieth more load may raise the delay, before the model's is no longer sure.

    A-MPDUs under exponential backoff take up load predictably. The same equations are weakest for single
    packets, and do not hold once those fill much of a busy medium.
    """
    single = bss.everybody(bss.mpdus == 1)
    in_singles = total(bss.count * rates.airtime * (rates.delivered < 2 * rates.succeeded))
    busy = rates.idle_slots * bss.slot_ns < np.where(single, 0.25, 0.1)
    bursts = busy & (in_singles > 0.25) & bss.everybody(rates.utilisation < 1)
    gentle = ~single & ~bss.everybody(bss.cw_min == bss.cw_max) & (rates.captured < 0.03)
    return np.select([~bss.by_slots, bursts, gentle], [1.7, 0, np.where(bss.senders >= 5, 3, 1.7)], 1.4)


def regions(bss: BssTable, rates: Rates, run_ns: Floats, lifetime_ns: Floats, on_a_cliff: Bools) -> Regions:
    """`on_a_cliff` networks would carry more if they were offered a little less."""
    present, several, by_slots = bss.count > 0, bss.senders > 1, bss.by_slots

    def some(holds: Bools) -> Bools:
        return np.asarray((holds & present).any(axis=0))

    def alike(values: Floats, among: Bools = present) -> Bools:
        return ~some(among & (values != np.where(among, values, -np.inf).max(axis=0)))

    cw_min, fixed = np.where(present, bss.cw_min, np.inf).min(axis=0), ~some(bss.cw_max != bss.cw_min)
    collides, overloaded = colliding(bss, rates), rates.utilisation >= 1
    same_frames, loaded = alike(bss.first_ns), some(bss.loaded)
    identical = same_frames & ~loaded & (bss.eifs_slots == 0) & ~some(bss.backlog_mpdus < bss.mpdus)
    short_queue = bss.loaded & (bss.queue_packets < np.maximum(LONG_QUEUE, bss.mpdus))
    refusing = rates.delivered + rates.retry_drops < 0.98 * bss.arrivals_per_ns

    least_cw = np.where(by_slots, np.where(bss.edca, 7, 15), np.where(fixed & identical, 0, 3))
    basic_access = some(bss.first_ns == bss.data_end_ns)
    # Overloaded flows always contend, which steadies the others.
    steadied = some(overloaded & ~short_queue) & (cw_min >= 7) & (bss.classes <= MOST_CLASSES)
    limits = [steadied, cw_min < 15, some(bss.mpdus > 1), by_slots | ~fixed]
    most_collisions = np.select(limits, [np.where(basic_access, 0.8, 1), 0.15, 0.7, 0.6], 0.45)
    averaged = some(~overloaded | short_queue) | (bss.classes > MOST_CLASSES) & ~by_slots
    all_at_once = total(bss.count * (1 - bss.downlink) * 2 / (bss.cw_max + 1))  # senders per slot, in a burst
    correlated = averaged & (collides > most_collisions)
    correlated |= loaded & ~steadied & (cw_min < 15) & (all_at_once > 2) & (collides > 0.1)
    carries = ~some(overloaded | refusing) & (all_at_once < 3) & (lifetime_ns > JAM_RUNS[1] * run_ns)

    collapsed = by_slots & ~identical & (collides > np.where(bss.eifs_slots, 0.8, 0.87))
    collapsed |= rates.captured > 0.15

    overhead_ns = bss.success_ns - bss.mpdus * bss.mpdu_ns + bss.difs_ns
    mostly_overhead = bss.backlog_mpdus * bss.mpdu_ns < 1.5 * overhead_ns

    downlink = present & (bss.downlink > 0)
    drops = some(downlink & (bss.error_rate**bss.retry_limit > 0.005))
    unlike_errors = ~by_slots & ~alike(bss.error_rate, downlink) & drops
    by_age = (bss.oldest_first > 0) & (downlink.sum(axis=0) > 1) & some(downlink & overloaded)

    onset, at_stake = _onset(bss, rates, run_ns)
    building = ratio(total(bss.count * _stored(bss, rates, run_ns) * rates.airtime), rates.success_share)
    # In a short run exponential backoff lets the lucky deliver first, and sooner than the fluid would.
    sets_in = ~fixed & (onset > np.where(collides > 0.48, 0.06, 0.25)) & some(bss.loaded & overloaded)
    tangled = loaded & (collides > np.where(cw_min < 15, 0.15, np.where(some(bss.mpdus > 1), 1, 0.7)))
    most_positioned = np.where(fixed, POSITIONED_FIXED_COLLISIONS, POSITIONED_COLLISIONS)
    fails = ratio(rates.failed, rates.failed + rates.succeeded)
    tangled |= (bss.eifs_slots > 0) & some(bss.loaded & ~overloaded & (fails > most_positioned))
    return Regions(
        unsettled=rates.settled == 0,
        tiny_window=several & (cw_min < least_cw),
        winner_stays=several & ~fixed & (cw_min < 7) & (~same_frames | (bss.senders < 4)),
        correlated=correlated & ~carries,
        collapsed=collapsed & (basic_access | (collides > 0.95)),
        short_queues=(by_slots | ~same_frames) & some(short_queue & refusing),
        stalling=some(overloaded & (bss.backlog_mpdus < bss.mpdus) & mostly_overhead),
        pooled_downlink=unlike_errors | by_age,
        jamming=~((lifetime_ns < JAM_RUNS[0] * run_ns) | (lifetime_ns > JAM_RUNS[1] * run_ns)),
        on_a_cliff=on_a_cliff,
        transient=(onset * at_stake > 0.05)
        | (building > 0.08) & some(overloaded) & ~same_frames
        | (onset > 0.9) & (collides > 0.55),
        delay_only=correlated | sets_in | tangled,
    )


def _stored(bss: BssTable, rates: Rates, run_ns: Floats) -> Floats:
    """The share of its packets that a queue which keeps up holds back, leaving their time to the others."""
    keeps_up = bss.loaded & (rates.utilisation < 1)
    return np.asarray(np.minimum(ratio(rates.held, rates.delivered * run_ns), 1) * keeps_up)


def _onset(bss: BssTable, rates: Rates, run_ns: Floats) -> tuple[Floats, Floats]:
    """The share of a run that overload takes to set in, and how much more could be carried until then.

    It has set in once a queue holds what a long backoff lets pile up, and so never runs empty again.
    """
    served = rates.delivered + rates.retry_drops
    offered = np.where(bss.loaded, bss.arrivals_per_ns, served)
    depth = np.minimum(ratio(rates.delivered, rates.succeeded) + rates.variation, bss.queue_packets)
    filling = offered > 1.02 * served
    share = np.minimum(ratio(depth * filling, (offered - served) * run_ns), 1) + _stored(bss, rates, run_ns)
    # Until then packets go in the mix in which they come; and single ones hardly collide.
    spare = rates.success_share + rates.collision_share * bss.everybody(bss.mpdus == 1)
    carried = np.minimum(ratio(spare, total(bss.count * offered * ratio(rates.airtime, served))), 1)
    more = ratio(*(total(bss.count * each * bss.packet_bits) for each in (carried * offered, served))) - 1
    return ratio(total(bss.count * share * rates.airtime), rates.success_share), more
