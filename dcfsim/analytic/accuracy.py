"""Where the model is far from the packet engine, as found on random scenarios. docs/model.md says why."""

import numpy as np

from dcfsim.analytic.arrays import ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.rates import Rates
from dcfsim.analytic.saturation.cascades import MOST_CLASSES
from dcfsim.core import Bools, Floats

TINY_CW, SMALL_CW, USUAL_CW = 3, 7, 15
FEW_SENDERS = 3  # among so few, one can keep the channel, and each sends more evenly than the model assumes
FEW_COLLISIONS, SOME_COLLISIONS, MANY_COLLISIONS, MOST_COLLISIONS = 0.15, 0.45, 0.6, 0.8  # of the attempts
MOST_CAPTURED, MOST_CAPTURED_WITH_REQUESTS = 0.15, 0.3  # of the successes
LARGEST_BURST = 3  # senders in a slot, were all backlogged; a larger burst may never clear
LONG_QUEUE = 10  # packets; a shorter one runs empty now and then even under overload
SMALL_SURPLUS = 0.02  # of a flow's arrivals over what it sends
MOST_ERROR_DROPS = 0.005  # of a downlink flow's packets
MANY_EXPIRED = 0.15  # of a flow's packets; the lifetime then decides the delay of the others
MOST_SLOWED = 0.3  # of the time
SHORTEST_LIFETIME = 2  # exchanges
MOST_TRANSIENT, LONGEST_FILLING = 0.07, 0.25  # shares of a run that its start from empty queues may decide
HALF_LOAD, HIGH_LOAD, SURE_OVERLOAD = 0.5, 0.75, 1.12  # utilisations
LEAST_IDLE, LEAST_IDLE_WITH_AMPDUS, MOST_IN_SINGLE_PACKETS = 0.25, 0.1, 0.25  # of the time


def doubts(bss: BssTable, rates: Rates, run_ns: Floats, may_jam: Bools) -> dict[str, Bools]:
    """Each reason not to trust the throughput, and the networks for which it holds."""
    same_frames = bss.all_flows(bss.first_ns == np.where(bss.count, bss.first_ns, 0).max(axis=0))
    stalled = bss.backlog_mpdus < bss.mpdus
    identical = same_frames & bss.all_flows(~bss.loaded & ~stalled) & ~bss.positioned
    winner_stays = ~bss.fixed_window & (~same_frames | (bss.senders <= FEW_SENDERS))
    cases = [bss.edca_model & (bss.edca == 0), bss.edca_model | winner_stays, identical & bss.fixed_window]
    small_cw = (bss.senders > 1) & (bss.least_cw < np.select(cases, [USUAL_CW, SMALL_CW, 0], TINY_CW))

    refusing = bss.loaded & (bss.arrivals_per_ns > (1 + SMALL_SURPLUS) * rates.served)
    clears = bss.all_flows(~rates.overloaded & ~refusing) & (bss.burst(bss.cw_max) < LARGEST_BURST)
    modelled = np.where(bss.edca_model, identical, bss.all_flows(_never_empty(bss, rates)))
    most_captured = np.where(bss.requests, MOST_CAPTURED_WITH_REQUESTS, MOST_CAPTURED)
    crowded = _is_crowded(bss, rates) & ~clears & ~modelled | (rates.captured > most_captured)

    overhead_ns = bss.success_ns - bss.mpdus * bss.mpdu_ns + bss.difs_ns
    stalling = rates.overloaded & stalled & (bss.backlog_mpdus * bss.mpdu_ns < overhead_ns)
    lossy = ~bss.edca_model & (bss.error_rate**bss.retry_limit > MOST_ERROR_DROPS)
    downlink = bss.downlink_flows > 0
    unlike = downlink & (downlink.sum(axis=0) > 1) & (lossy | (bss.oldest_first > 0) & rates.overloaded)
    overflowing = (bss.edca_model | ~same_frames) & _is_short(bss) & refusing

    # Until queues have filled, packets go in the mix in which they come; and single ones hardly collide.
    offered = np.where(bss.loaded, bss.arrivals_per_ns, rates.served)
    usable = rates.success_share + np.where(bss.aggregates, 0, rates.collision_share)
    fits = np.minimum(ratio(usable, total(bss.count * offered * ratio(rates.airtime, rates.served))), 1)
    gain = ratio(*(total(bss.count * each * bss.packet_bits) for each in (fits * offered, rates.served))) - 1
    filling, storing = _start(bss, rates, run_ns)
    lent = np.where(bss.any_flow(rates.overloaded) & ~same_frames, storing, 0)  # airtime, to unlike flows
    transient = np.maximum((filling + storing) * gain, lent) > MOST_TRANSIENT
    slower_mbps = np.where(bss.slow_ns > 0, bss.rate_mbps - rates.rate_mbps, 0)
    slow = ratio(slower_mbps, bss.rate_mbps - bss.slow_rate_mbps) * bss.slow_mpdus
    slowed = total(bss.count * (rates.succeeded + rates.failed - rates.requests) * slow * bss.slow_ns)
    fleeting = bss.lifetime_ns < SHORTEST_LIFETIME * bss.success_ns
    forgets = (bss.slow_ns > 0) & (bss.ack_window == 0) & (rates.expired > MOST_ERROR_DROPS * rates.served)
    return {
        "cw_min is too small, so one station keeps the channel for long": small_cw,
        "so many attempts collide that queues fill and empty together, or capture decides": crowded,
        "short queues overflow, or errors stall the Block Ack window": bss.any_flow(overflowing | stalling),
        "the access point's flows differ in errors, or under oldest-first in overload": bss.any_flow(unlike),
        "it is so near its capacity that it may jam": may_jam,
        "the run is too short for its queues to come near a steady state": transient,
        "Ideal falls back after so many collisions that its slow frames decide": slowed > MOST_SLOWED,
        "the lifetime is too short, or decides when Ideal starts over": bss.any_flow(fleeting | forgets),
    }


def delay_is_unsure(bss: BssTable, rates: Rates, run_ns: Floats) -> Bools:
    """By network, though its throughput may be right."""
    # With positions a flow's own collisions are known only roughly, and a doubling window magnifies that.
    most = np.where(bss.fixed_window, SOME_COLLISIONS, FEW_COLLISIONS) * (rates.failed + rates.succeeded)
    magnified = bss.positioned & bss.any_flow(~rates.overloaded & (rates.failed > most))
    # The model of EDCA misses the bursts in which single packets fill a busy medium.
    singles = total(np.where(rates.delivered < 2 * rates.succeeded, bss.count * rates.airtime, 0))
    # Larger frames clear a burst, unless their collisions cost many requests.
    relieved = bss.aggregates & ~(bss.requests & (colliding(bss, rates) > FEW_COLLISIONS))
    busy = rates.idle_slots * bss.slot_ns < np.where(relieved, LEAST_IDLE_WITH_AMPDUS, LEAST_IDLE)
    bursty = bss.edca_model & busy & (singles > MOST_IN_SINGLE_PACKETS) & ~bss.any_flow(rates.overloaded)
    # While queues fill, exponential backoff lets those who do not collide deliver sooner than a fluid would.
    # A lifetime ends that phase soon.
    most = np.where(colliding(bss, rates) > SOME_COLLISIONS, MOST_TRANSIENT, LONGEST_FILLING)
    early = ~bss.fixed_window & ~bss.expires & (_start(bss, rates, run_ns)[0] > most)
    return _is_crowded(bss, rates) | magnified | bursty | early


def is_critical(bss: BssTable, rates: Rates) -> Bools:
    """By class: whether its load is so near what it can send that a small error decides its delay."""
    rivals = total(np.where(rates.overloaded, bss.stations, 0))
    rivals += np.where(bss.requests & bss.any_flow(rates.overloaded & (bss.downlink > 0)), 1, 0)
    # A lone backlogged rival doubles its window whenever they do, which the model does not know.
    lone = bss.aggregates & (rivals == 1) & ~bss.fixed_window
    cases = [lone, bss.requests, bss.aggregates, (rivals > 0) & (rivals < FEW_SENDERS)]
    least = np.select(cases, [0, HIGH_LOAD, 1, HALF_LOAD], HIGH_LOAD)
    bounded = rates.expired > MANY_EXPIRED * bss.arrivals_per_ns
    return np.asarray((rates.utilisation > least) & (rates.utilisation < SURE_OVERLOAD) & ~bounded)


def colliding(bss: BssTable, rates: Rates) -> Floats:
    """The share of attempts that collide."""
    failed, succeeded = total(bss.count * rates.failed), total(bss.count * rates.succeeded)
    return np.asarray(ratio(failed - rates.frame_errors, failed + succeeded))


def _is_short(bss: BssTable) -> Bools:
    return bss.loaded & (bss.queue_packets < np.maximum(LONG_QUEUE, bss.mpdus))


def _never_empty(bss: BssTable, rates: Rates) -> Bools:
    """Such flows steady the others, and the cascades follow them if there are few enough classes."""
    return rates.overloaded & ~_is_short(bss) & (bss.classes <= MOST_CLASSES)


def _is_crowded(bss: BssTable, rates: Rates) -> Bools:
    steady = bss.any_flow(_never_empty(bss, rates)) & (bss.least_cw >= SMALL_CW)
    most = np.select([steady, bss.least_cw < USUAL_CW], [MOST_COLLISIONS, FEW_COLLISIONS], MANY_COLLISIONS)
    return colliding(bss, rates) > most


def _start(bss: BssTable, rates: Rates, run_ns: Floats) -> tuple[Floats, Floats]:
    """The shares of a run in which overloaded queues may still run empty, and in which others build up."""
    surplus = np.where(bss.loaded, bss.arrivals_per_ns - rates.served, 0)
    depth = np.minimum(ratio(rates.delivered, rates.succeeded) + rates.variation, bss.queue_packets)
    filling = np.where(surplus > SMALL_SURPLUS * rates.served, ratio(depth, surplus * run_ns), 0)
    storing = np.where(rates.overloaded, 0, ratio(rates.held, rates.delivered * run_ns))
    airtime = ratio(bss.count * rates.airtime, rates.success_share)
    return total(airtime * np.minimum(filling, 1)), total(airtime * np.minimum(storing, 1))
