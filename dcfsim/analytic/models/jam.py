"""How long a loaded network stays free before a burst jams it.

The backlog of the whole network is a random walk: up with every arrival, down with every departure.
A larger backlog means more contenders, and past some size they leave more slowly than they arrive.
"""

from dataclasses import replace
from math import log

import numpy as np

from dcfsim.analytic.arrays import NEAR_ZERO, nonzero, ratio, total
from dcfsim.analytic.bss import BY_CLASS, BssTable
from dcfsim.analytic.models import edca
from dcfsim.analytic.models.mean_field import independent
from dcfsim.analytic.queueing.waiting import rates_of
from dcfsim.analytic.rates import Rates
from dcfsim.core import Bools, Floats
from dcfsim.mac.exchange import NEVER_NS

CHUNK_CELLS = 1024
MEDIAN_LIFETIMES = log(2)  # a jam is as likely at any moment, so half of all runs have one by then
POINTS = 20
DEEPEST_QUEUE = 20  # packets per contender; a backlog so large is past any barrier
# On the walk's potential, a logarithm: how far below the free state, and below the barrier, the jam begins.
BELOW_WELL, BELOW_BARRIER, STEEPEST = 1, 3, 25
LEAST_BUSY = 0.3  # of the time; below it no burst is long enough


def lifetime_ns(bss: BssTable, rates: Rates, delivers_less: Bools) -> Floats:
    """The mean time from empty queues to the jam, of networks that have both states. It is good to a factor.

    It is NaN if it cannot be told: some flow is overloaded already, a backlog on the way has no solution, or
    the walk misses a jam that `delivers_less`.
    """
    all_free = bss.all_flows(bss.loaded & ~rates.overloaded)
    possible = all_free & (1 - rates.idle_slots * bss.slot_ns > LEAST_BUSY)
    result = np.where(all_free, np.inf, np.nan)
    for at in bss.variants(possible):
        for networks, part in bss.take(at).chunks(CHUNK_CELLS):
            result[at[networks]] = _first_passage_ns(*_walk(part))
    return np.where(possible & delivers_less & np.isinf(result), np.nan, result)


def _walk(bss: BssTable) -> tuple[Floats, Floats, Floats, Floats]:
    """Points of backlog, the departure rate and its variation between them, and the arrival rate."""
    demand = np.where(bss.loaded, bss.arrivals_per_ns, 0)
    arrivals = total(bss.count * demand)
    share = bss.count * demand / arrivals

    def mean(values: Floats) -> Floats:
        return total(share * values)

    # So many equal queues would spread the arrivals as evenly.
    queues = arrivals / mean(bss.of_contender(demand))
    depth = mean(bss.queue_packets)
    deepest = np.minimum(depth, DEEPEST_QUEUE + 2 * mean(bss.mpdus - 1))
    backlog = np.exp(np.linspace(0, 1, POINTS + 1)[:, None] * np.log(queues * deepest + 1)) - 1
    between = np.maximum((backlog[1:] + backlog[:-1] + 1) / 2, 1)
    # Packets spread at random over the queues fill this many.
    contenders = np.clip(queues * between / (queues + between - 1), between / depth, queues)

    # One class of saturated stations stands for them at each point, with frames as full as queues allow.
    mpdus = np.minimum((between / contenders)[:, None], bss.backlog_mpdus)
    # A collision lasts as long as the largest of its frames, which for geometric sizes is a harmonic number.
    colliders = 2 + contenders / (mean(bss.cw_min) + 2)
    largest = np.minimum(1 + (mpdus - 1) * (np.log(colliders + 0.5) + np.euler_gamma)[:, None], bss.mpdus)
    (first_ns, _), (_, success_ns) = bss.times_ns(largest), bss.times_ns(mpdus)
    frames = share / mpdus / mean(1 / mpdus)[:, None]
    longer_ns = total(frames * total(frames[:, None] * np.maximum(first_ns[:, None], first_ns[:, :, None])))
    averaged = "error_rate", "ack_window", "capture_db", "locks_on_two", "locks_on_four"
    of_requests = "request_first_ns", "request_ns", "request_capture_db"
    pooled = {name: mean(getattr(bss, name)) for name in (*averaged, *of_requests)}
    pooled |= {name: np.round(mean(getattr(bss, name))) for name in ("cw_min", "cw_max")}
    pooled |= {"first_ns": longer_ns, "data_end_ns": longer_ns, "success_ns": total(frames * success_ns)}
    pooled |= {"count": contenders, "arrivals_per_ns": np.array(np.inf), "downlink": np.array(0.0)}
    # Such a frame counts as one packet, but for the chance that it has a second and so owes a BlockAckReq.
    pooled["mpdus"] = np.where(bss.requests, np.minimum(total(frames * mpdus), 2), 1)
    pooled |= {"mpdu_ns": np.where(bss.requests, 0, 1), "slow_ns": np.array(0.0)}
    tiled = bss.take(np.tile(np.arange(len(depth)), POINTS))
    shape = contenders.shape
    fields = {name: np.broadcast_to(pooled.get(name, 1.0), shape).reshape(1, -1) for name in BY_CLASS}
    pool = replace(tiled, lifetime_ns=np.full_like(tiled.slot_ns, NEVER_NS), **fields)
    rates = edca.rates(pool, False) if bss.edca_model.any() else rates_of(pool, independent(pool, False)[0])

    leaving = (pool.count * rates.served / pool.mpdus).reshape(POINTS, -1)
    size = total(frames * mpdus)
    departures = np.where(rates.settled.reshape(POINTS, -1), leaving * size, np.nan)
    # The time between departures varies with the number of rounds that it takes, and with their length.
    rounds = (pool.count * rates.succeeded + rates.collisions + rates.frame_errors).reshape(POINTS, -1)
    lengths = total(frames * (success_ns + bss.difs_ns) ** 2) / (pooled["success_ns"] + bss.difs_ns) ** 2 - 1
    # What counts is who contends, and each contender stands for more packets as frames grow.
    variation = size**2 * (1 + np.maximum(1 - ratio(leaving, rounds), 0) + lengths) - 1
    return backlog, departures, variation, arrivals


def _first_passage_ns(backlog: Floats, departures: Floats, variation: Floats, arrivals: Floats) -> Floats:
    """Of a diffusion, until it has crossed the barrier and sunk too far to be likely to come back."""
    slope = nonzero(2 * np.log(departures / arrivals) / (1 + variation), NEAR_ZERO)
    width, spread = np.diff(backlog, axis=0), arrivals * (1 + variation) / 2
    height = (slope * width).cumsum(axis=0)
    past_peak = np.arange(POINTS)[:, None] > departures.argmax(axis=0)
    well = np.where(past_peak, 0, height).min(axis=0)
    sunk = height < np.maximum(well - BELOW_WELL, np.maximum.accumulate(height) - BELOW_BARRIER)
    jammed = past_peak & (sunk | (np.arange(POINTS)[:, None] == POINTS - 1) & (slope < 0))
    on_the_way = np.ones(len(arrivals), bool)

    growth = np.expm1(np.minimum(slope * width, STEEPEST))
    per_packet_ns, time_ns = np.zeros_like(arrivals), np.zeros_like(arrivals)
    for point in range(POINTS):
        level_ns = per_packet_ns + 1 / (slope[point] * spread[point])
        crossing_ns = (level_ns * growth[point] - width[point] / spread[point]) / slope[point]
        time_ns += np.where(on_the_way | np.isnan(crossing_ns), np.abs(crossing_ns), 0)
        on_the_way &= ~jammed[point]
        per_packet_ns += level_ns * growth[point]
    return np.where(jammed.any(axis=0) | np.isnan(time_ns), time_ns, np.inf)
