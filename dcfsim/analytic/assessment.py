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
from dcfsim.core import Bools, Floats, Tally

LEAST_SENDERS = 0.25  # per slot, were all backlogged; below it more contenders never send less
SAME_THROUGHPUT = 0.01  # two states that are closer than this count as one,
SAME_COLLISIONS = 0.1  # unless their collision probabilities are further apart than this
LIGHTER = 0.95  # of the load. Near capacity the model's errors amount to about so much.
MOST_THROUGHPUT_DROP = 0.05  # from that lighter load
# The factor by which delay may grow from there. A-MPDUs under exponential backoff take up load predictably.
DCF_GROWTH, EDCA_GROWTH, AMPDU_GROWTH = 1.7, 1.4, 2.5
SURE_JAM, NO_JAM = 0.03, 50  # the mean time to a jam, in runs
MOST_UNSURE = 0.5  # of the delay
IDLE = 0.5  # of the time; a medium that is idler has room for more, if every sender has


class Assessment(NamedTuple):
    """By network."""

    rates: Rates
    jam: Rates  # the state that full queues lead to; mostly the same
    lifetime_ns: Floats  # until a burst leads there
    doubts: dict[str, Bools]  # each reason not to trust it, and where that holds
    delay_known: Bools


def assess(bss: BssTable, model: Model, run_ns: Floats, jammed: bool = False) -> Assessment:
    """For runs of these lengths from empty queues. If `jammed`, from full ones, and of any length."""
    rates, networks = solve(bss, model, jammed), len(run_ns)
    jam, lifetimes_ns = rates, np.full(networks, np.inf)
    loaded = bss.loaded.any(axis=0) & (not jammed)

    # Do full queues lead elsewhere?
    many = (bss.senders > 2) & (bss.burst(bss.cw_min) > LEAST_SENDERS)
    if len(at := np.flatnonzero(loaded & many & ~bss.all_flows(rates.overloaded))):
        part, free = bss.take(at), rates.take(at)
        full, jam = solve(part, model, jammed=True), rates.take(np.arange(networks))
        rates.settled[at] *= full.settled
        carried = ratio(*(total(part.count * each.delivered) for each in (full, free)))
        colliding = accuracy.colliding(part, full) - accuracy.colliding(part, free)
        delivers_less = carried < 1 - SAME_THROUGHPUT
        if len(both := np.flatnonzero(delivers_less | (colliding > SAME_COLLISIONS))):
            jam.put(at[both], full.take(both))
            lifetimes_ns[at[both]] = lifetime_ns(part.take(both), free.take(both), delivers_less[both])

    doubts, delay_known = {"its equations do not settle": rates.settled == 0}, np.ones(networks, bool)
    if model == "bianchi":  # his is given as it is
        return Assessment(rates, jam, lifetimes_ns, doubts, delay_known)
    may_jam = ~((lifetimes_ns < SURE_JAM * run_ns) | (lifetimes_ns > NO_JAM * run_ns))  # or NaN
    doubts |= accuracy.doubts(bss, rates, run_ns, may_jam)

    # Would a little less load change much? A network that is in doubt already is not worth the time.
    easy = (rates.idle_slots * bss.slot_ns > IDLE) & bss.all_flows(~bss.loaded | (rates.utilisation < IDLE))
    delay_known[loaded & ~easy], falling = False, np.zeros(networks, bool)
    if len(at := np.flatnonzero(loaded & ~easy & ~np.any(list(doubts.values()), axis=0))):
        part, own = bss.take(at), rates.take(at)
        lighter = replace(part, arrivals_per_ns=LIGHTER * part.arrivals_per_ns)
        bits, delay_ns, unsure_ns = _outcome(part, own, run_ns[at])
        lighter_bits, lighter_delay_ns, _ = _outcome(lighter, solve(lighter, model), run_ns[at])
        falling[at] = bits < (1 - MOST_THROUGHPUT_DROP) * lighter_bits
        cases = [~part.edca_model, part.aggregates & ~part.fixed_window]
        growth = np.select(cases, [DCF_GROWTH, AMPDU_GROWTH], EDCA_GROWTH)
        delay_known[at] = (delay_ns <= growth * lighter_delay_ns) & (unsure_ns <= MOST_UNSURE * delay_ns)
    doubts["it is so near its capacity that less load would deliver more"] = falling
    if bss.loaded.any():
        delay_known &= ~(bss.any_flow(bss.loaded) & accuracy.delay_is_unsure(bss, rates, run_ns))
    return Assessment(rates, jam, lifetimes_ns, doubts, delay_known)


def _outcome(bss: BssTable, rates: Rates, run_ns: Floats) -> tuple[Floats, Floats, Floats]:
    """What a run from empty queues delivers, in bits, and the mean delay of the packets that queued.

    Last is the part of that delay which hangs on how fast queues grow that have next to no surplus.
    """
    nothing = np.zeros_like(bss.count)
    offer = bss.arrivals_per_ns, nothing, bss.queue_packets
    flows = FlowRates(*np.where(bss.count > 0, [*rates.arrays()[:BY_CLASS], *offer], 0))
    tallies = bss.count * advance(flows, QueueLevels(nothing, nothing), run_ns)[0]
    queued = total(np.where(bss.loaded, tallies, 0))
    delay_ns = ratio(queued[Tally.ACCESS_NS] + queued[Tally.QUEUEING_NS], queued[Tally.DELIVERED])
    spent_ns = tallies[Tally.ACCESS_NS] + tallies[Tally.QUEUEING_NS]
    to_come_ns = (tallies[Tally.DELIVERED] * flows.delay_ns - spent_ns).clip(0, spent_ns)
    unsure_ns = np.select([accuracy.is_critical(bss, rates), ~flows.overloaded], [spent_ns, to_come_ns])
    bits = total(tallies[Tally.DELIVERED] * bss.packet_bits)
    return bits, delay_ns, ratio(total(unsure_ns), queued[Tally.DELIVERED])
