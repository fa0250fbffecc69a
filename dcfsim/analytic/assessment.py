"""A steady state, with what the model can tell of how long it lasts and how far it can be trusted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dcfsim.analytic import accuracy
from dcfsim.analytic.arrays import ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.models.jam import lifetime_ns
from dcfsim.analytic.queueing.fluid import FlowRates, QueueLevels, advance
from dcfsim.analytic.rates import BY_CLASS, Rates
from dcfsim.analytic.solver import Model, solve
from dcfsim.core import Bools, Floats, Ints, Tally

LEAST_SENDERS = 0.25  # per slot, were all backlogged; below it more contenders never send less
SAME_THROUGHPUT = 0.01  # two states that are closer than this count as one,
SAME_COLLISIONS = 0.1  # unless their collision probabilities are further apart than this
LIGHTER = 0.95  # of the load. Near capacity the model's errors amount to about so much.
MOST_THROUGHPUT_DROP = 0.03
IDLE = 0.5  # of the time; a medium that is idler has room for more, if every sender has


class Assessment(NamedTuple):
    """By network."""

    rates: Rates
    jam: Rates  # the state that full queues lead to; mostly the same
    lifetime_ns: Floats  # until a burst leads there
    doubt: Ints  # a place in `accuracy.REASONS`
    delay_known: Bools


def assess(bss: BssTable, model: Model, run_ns: Floats, jammed: bool = False) -> Assessment:
    """For runs of these lengths from empty queues. If `jammed`, from full ones, and of any length."""
    rates, networks = solve(bss, model, jammed), len(run_ns)
    jam, lifetimes_ns = rates, np.full(networks, np.inf)
    on_a_cliff, delay_known = np.zeros(networks, bool), np.ones(networks, bool)
    loaded = bss.loaded.any(axis=0) & (not jammed)

    # Do full queues lead elsewhere?
    stations = bss.count * (1 - bss.downlink)
    many = (bss.senders > 2) & (total(stations * 2 / (bss.cw_min + 1)) > LEAST_SENDERS)
    if len(at := np.flatnonzero(loaded & many & ~bss.everybody(rates.utilisation >= 1))):
        part, free = bss.take(at), rates.take(at)
        full, jam = solve(part, model, jammed=True), rates.take(np.arange(networks))
        rates.settled[at] *= full.settled
        carried = ratio(*(total(part.count * each.delivered) for each in (full, free)))
        colliding = accuracy.colliding(part, full) - accuracy.colliding(part, free)
        loses = carried < 1 - SAME_THROUGHPUT
        if len(both := np.flatnonzero(loses | (colliding > SAME_COLLISIONS))):
            jam.put(at[both], full.take(both))
            lifetimes_ns[at[both]] = lifetime_ns(part.take(both), free.take(both), loses[both])

    # Would a little less load change much?
    easy = (rates.idle_slots * bss.slot_ns > IDLE) & bss.everybody(~bss.loaded | (rates.utilisation < IDLE))
    if len(at := np.flatnonzero(loaded & ~easy)):
        part, own = bss.take(at), rates.take(at)
        lighter = replace(part, arrivals_per_ns=LIGHTER * part.arrivals_per_ns)
        bits, delay_ns, unsure_ns = _outcome(part, own, run_ns[at])
        lighter_bits, lighter_delay_ns, _ = _outcome(lighter, solve(lighter, model), run_ns[at])
        on_a_cliff[at] = bits < (1 - MOST_THROUGHPUT_DROP) * lighter_bits
        most_ns = accuracy.most_delay_growth(part, own) * lighter_delay_ns
        delay_known[at] = (delay_ns <= most_ns) & (unsure_ns <= delay_ns / 2)
    doubt = np.asarray(rates.settled == 0, np.int64)
    if model != "bianchi":  # his is given as it is
        regions = accuracy.regions(bss, rates, run_ns, lifetimes_ns, on_a_cliff)
        doubt, delay_known = regions.first(), delay_known & ~regions.delay_only
    return Assessment(rates, jam, lifetimes_ns, doubt, delay_known)


def _outcome(bss: BssTable, rates: Rates, run_ns: Floats) -> tuple[Floats, Floats, Floats]:
    """What a run from empty queues delivers, in bits, and the mean delay of the packets that queued.

    Last is the part of that delay which hangs on how fast queues grow that have next to no surplus.
    """
    nothing = np.zeros_like(bss.count)
    offer = bss.arrivals_per_ns, nothing, bss.queue_packets
    flows = FlowRates(*np.where(bss.count > 0, [*rates.arrays()[:BY_CLASS], *offer], 0))
    tallies = bss.count * advance(flows, QueueLevels(nothing, nothing), run_ns)[0]
    queued = total(tallies * bss.loaded)
    delay_ns = ratio(queued[Tally.ACCESS_NS] + queued[Tally.QUEUEING_NS], queued[Tally.DELIVERED])
    spent_ns = tallies[Tally.ACCESS_NS] + tallies[Tally.QUEUEING_NS]
    to_come_ns = (tallies[Tally.DELIVERED] * flows.delay_ns - spent_ns).clip(0, spent_ns)
    critical = accuracy.is_critical(bss, rates)
    unsure_ns = np.where(critical, spent_ns, to_come_ns * ~flows.overloaded) * bss.loaded
    bits = total(tallies[Tally.DELIVERED] * bss.packet_bits)
    return bits, delay_ns, ratio(total(unsure_ns), queued[Tally.DELIVERED])
