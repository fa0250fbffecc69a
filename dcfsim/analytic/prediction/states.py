"""A network's steady state, what it could carry, and the window at which it would carry most."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import distinct, ratio, total
from dcfsim.analytic.assessment import SAME_THROUGHPUT, assess
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.rates import Rates
from dcfsim.analytic.solver import Model, solve
from dcfsim.core import Bools, Floats, Ints
from dcfsim.scenario.limits import MAX_CW

WINDOWS = 2 ** np.arange(2, MAX_CW.bit_length() + 1) - 1  # 3, 7, 15, ...
NEAR_DOUBLINGS = 1.5  # from the estimate of the best window, within which it is sought
LEAST_LIFETIME_NS = 1e9  # a free state that jams sooner is no steady state: the jam is
RUN_NS = 10e9  # a prediction is as reliable as a run of the default length


class SteadyStates(NamedTuple):
    """By network."""

    rates: Rates  # `settled` only if those behind the other fields are too
    unreliable: Bools
    delay_known: Bools
    capacity_mbps: Floats
    bistable: Bools


def steady_states(bss: BssTable, model: Model) -> SteadyStates:
    """The free state, unless it would jam early in a run."""
    runs_ns = np.full(len(bss.slot_ns), RUN_NS)
    rates, jam, lifetime_ns, doubts, delay_known = assess(bss, model, runs_ns)
    unreliable, capacity_mbps = np.any(list(doubts.values()), axis=0), _throughput_mbps(bss, rates)
    bistable = _throughput_mbps(bss, jam) < (1 - SAME_THROUGHPUT) * capacity_mbps
    if len(at := np.flatnonzero(bss.loaded.any(axis=0))):
        loaded = bss.take(at)
        saturated = solve(loaded.saturated(), model)
        capacity_mbps[at] = _throughput_mbps(loaded, saturated)
        rates.settled[at] *= saturated.settled
    if len(at := np.flatnonzero(lifetime_ns < LEAST_LIFETIME_NS)):
        fallen = assess(bss.take(at), model, runs_ns[at], jammed=True)
        rates.put(at, fallen.rates)
        unreliable[at], delay_known[at] = np.any([unreliable[at], *fallen.doubts.values()], axis=0), True
    settled = rates.settled > 0
    return SteadyStates(rates, unreliable | ~settled, delay_known, capacity_mbps, bistable & settled)


def best_windows(bss: BssTable, model: Model) -> tuple[Ints, Floats]:
    """The fixed window with the greatest capacity, and that capacity."""
    zeros = np.zeros_like(bss.count)
    queue_packets = np.where(bss.expires, bss.queue_packets, 1)  # otherwise it makes no difference
    bss = replace(bss.saturated(), cw_min=zeros, cw_max=zeros, queue_packets=queue_packets)
    examples, case = distinct(*(row for each in bss.arrays() for row in np.atleast_2d(each)))
    bss = bss.take(examples)
    # The peak lies where collisions are few, so a window below the number of stations is never the best.
    # Among identical stations it lies next to that at which idle slots and collisions take the same time.
    stations = bss.senders
    collision_ns = ratio(total(bss.count * bss.first_ns), total(bss.count)) + bss.collision_gap_ns
    balanced = np.sqrt(np.maximum(stations * (stations - 1), 0) * 2 * collision_ns / bss.slot_ns)
    near = np.abs(np.log2((WINDOWS + 1) / balanced.clip(WINDOWS[0], MAX_CW)[:, None])) < NEAR_DOUBLINGS
    identical = (bss.classes == 1) & ~bss.positioned
    worth_trying = np.where(identical[:, None], near, stations[:, None] <= WINDOWS + 1)
    at, window = np.nonzero(worth_trying)
    trials = bss.take(at)
    trials.cw_min[:] = trials.cw_max[:] = WINDOWS[window]
    capacity_mbps = np.full(worth_trying.shape, -1.0)
    capacity_mbps[at, window] = _throughput_mbps(trials, solve(trials, model))
    return WINDOWS[capacity_mbps.argmax(axis=1)][case], capacity_mbps.max(axis=1)[case]


def _throughput_mbps(bss: BssTable, rates: Rates) -> Floats:
    return total(bss.count * rates.delivered * bss.packet_bits) * 1e3
