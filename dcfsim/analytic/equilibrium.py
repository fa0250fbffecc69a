"""The steady rates of a network's flows, remembered for networks that come again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import EPSILON, ratio, total
from dcfsim.analytic.assessment import assess
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.classes import FlowClasses, NetworkKey, table_of
from dcfsim.analytic.queueing.fluid import FlowRates
from dcfsim.analytic.rates import BY_CLASS, CHANNEL, Rates
from dcfsim.analytic.solver import Model
from dcfsim.core import ChannelTally, Floats, Windows

MOST_REMEMBERED = 8192


class Equilibrium(NamedTuple):
    flows: FlowRates
    channel: Floats  # the first rows of `ChannelTally`, per nanosecond
    lifetime_ns: float
    doubt: str | None  # why the model is far off here, if it is
    delay_known: bool


_Solved = tuple[Floats, Floats, float, str | None, bool]
_remembered: dict[tuple[Model, bool, int, NetworkKey], _Solved] = {}


def equilibria(
    cases: Sequence[tuple[FlowClasses, Windows]], model: Model, jammed: bool = False
) -> list[Equilibrium]:
    """That reached from empty queues, or from full ones if `jammed`."""
    keys = [(model, jammed, classes.run_ns, classes.network(windows)) for classes, windows in cases]
    found = {key: _remembered[key] for key in keys if key in _remembered}
    if missing := [key for key in dict.fromkeys(keys) if key not in found]:
        bss, runs_ns = table_of([key[-1] for key in missing]), np.array([key[-2] for key in missing], float)
        rates, _, lifetimes_ns, doubts, known = assess(bss, model, runs_ns, jammed)
        # The empty class that comes last stands for the flows that cannot send.
        by_class = np.where(bss.count > 0, rates.arrays()[:BY_CLASS], 0).transpose(2, 0, 1)
        channels = np.transpose(rates.arrays()[BY_CLASS : BY_CLASS + CHANNEL])
        channels[:, ChannelTally.IDLE_SLOTS] = _counted_slots(bss, rates)
        lifetimes = np.where(np.isnan(lifetimes_ns), np.inf, lifetimes_ns).tolist()
        reasons = np.select(list(doubts.values()), list(doubts), np.array(None))
        solved = zip(by_class, channels, lifetimes, reasons.tolist(), known.tolist(), strict=True)
        if len(_remembered) > MOST_REMEMBERED:
            forget()
        for key, state in zip(missing, solved, strict=True):
            found[key] = _remembered[key] = state
    states = []
    for (classes, _), key in zip(cases, keys, strict=True):
        own, channel, lifetime_ns, doubt, delay_known = found[key]
        flows = FlowRates(*own.take(classes.class_of, 1), *classes.offer)
        states.append(Equilibrium(flows, channel, lifetime_ns, classes.doubt or doubt, delay_known))
    return states


def _counted_slots(bss: BssTable, rates: Rates) -> Floats:
    """The access point counts no idle slot while it waits for its own timeout, which a sender cuts short."""
    senders = ratio(total(bss.stations * (rates.succeeded + rates.failed)), rates.idle_slots) + EPSILON
    pause_slots = np.expm1(-senders * bss.pause_slots) / np.expm1(-senders)
    return np.asarray((rates.idle_slots - total(bss.downlink_flows * rates.failed) * pause_slots).clip(0))


def forget() -> None:
    _remembered.clear()
