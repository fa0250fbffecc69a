"""The access point under plain DCF: one contender that serves its flows in turn, a packet each."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dcfsim.analytic.arrays import ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.rates import Rates
from dcfsim.core import Bools, Floats, Ints

MOST_MIXES = 30
MIX_TOLERANCE = 1e-3
LARGEST_MISS = 0.05  # of a mix that has come to rest at a jump


def with_downlink(bss: BssTable, solve: Callable[[BssTable], Rates]) -> Rates:
    """`solve` knows only stations. The frames of an overloaded access point depend on whom it serves,
    which depends on how many it can: such networks are solved again until that mix has settled.
    """
    flows, saturated = bss.downlink_flows, np.isinf(bss.arrivals_per_ns)
    if not flows.any():
        return solve(bss)
    others = np.where(bss.any_flow(saturated & (flows > 0)), 0, bss.arrivals_per_ns)
    mix = _shares(flows, np.where(saturated, 1, others))  # saturated flows leave the others next to nothing
    rates, last, stride = Rates.zeros(*flows.shape), np.zeros_like(mix), np.ones(flows.shape[1])
    at: Ints = np.arange(len(stride))
    for _ in range(MOST_MIXES):
        part = bss.take(at)
        split = _split(part, solve(_merged(part, mix[:, at])))
        change = _shares(flows[:, at], split.served) - mix[:, at]
        # Pauses are whole slots, so the rates have small jumps, over which full steps could swing for ever.
        stride[at[total(change * last[:, at]) < 0]] /= 2
        miss = ratio(np.abs(change).max(axis=0), mix[:, at].max(axis=0))
        rates.put(at, replace(split, settled=np.where(miss < LARGEST_MISS, split.settled, 0)))
        mix[:, at], last[:, at] = mix[:, at] + stride[at] * change, change
        if not len(at := at[stride[at] * miss > MIX_TOLERANCE]):
            break
    return rates


def _shares(flows: Floats, packets: Floats) -> Floats:
    """Each class's share of the access point's packets."""
    return np.asarray(ratio(flows * packets, total(flows * packets)))


def _stands_in(bss: BssTable) -> Bools:
    """The class that stands for the whole access point."""
    has_flows = bss.downlink_flows > 0
    return np.asarray(has_flows & (has_flows.cumsum(axis=0) == 1))


def _merged(bss: BssTable, mix: Floats) -> BssTable:
    """Its frames are the mean over its packets, and its queues are one."""
    flows, first = bss.downlink_flows, _stands_in(bss)
    averaged = "first_ns", "data_end_ns", "success_ns", "timeout_ns", "error_rate"
    summed = "arrivals_per_ns", "queue_packets"
    whole = {name: total(mix * getattr(bss, name)) for name in averaged}
    whole |= {name: total(flows * np.where(flows > 0, getattr(bss, name), 0)) for name in summed}
    fields = {name: np.where(first, value, getattr(bss, name)) for name, value in whole.items()}
    return replace(bss, count=np.where(first, 1, bss.stations), downlink=np.zeros_like(flows), **fields)


def _split(bss: BssTable, merged: Rates) -> Rates:
    """Each flow gets what it is offered, or else an equal share."""
    flows, first = bss.downlink_flows, _stands_in(bss)
    whole = Rates(*(total(np.where(first, each, 0)) if each.ndim > 1 else each for each in merged.arrays()))
    packets = whole.served
    turn = ratio(packets, total(flows))
    for _ in flows:
        light = np.where(bss.arrivals_per_ns <= turn, flows, 0)
        left = packets - total(light * np.minimum(bss.arrivals_per_ns, turn))
        turn = np.where(total(flows - light) > 0, ratio(left, total(flows - light)), turn)
    served, overloaded = np.minimum(bss.arrivals_per_ns, turn), whole.overloaded
    full_ns = ratio(bss.queue_packets, served)
    longer_ns = bss.success_ns - ratio(whole.airtime, whole.delivered)
    access_ns = np.maximum(whole.access_ns + longer_ns, bss.success_ns)
    # Under overload a flow that keeps up is served once a round of the others: an M/G/1 queue with vacations.
    round_ns = ratio((1 - served * access_ns).clip(0, 1), turn)
    busy = np.minimum(served * (round_ns + access_ns), 1)
    vacation_ns = round_ns * (1 + whole.variation * ratio(turn, packets))
    in_turn_ns = ratio(vacation_ns + busy * access_ns, 2 * (1 - busy))
    queueing_ns = np.where(overloaded, in_turn_ns, np.maximum(whole.delay_ns - whole.access_ns, 0))
    delay_ns = np.where(overloaded & (served >= turn), full_ns, np.minimum(access_ns + queueing_ns, full_ns))
    counts = "delivered", "succeeded", "failed", "sent", "retry_drops"
    own = {name: ratio(served, packets) * getattr(whole, name) for name in counts}
    own |= {
        "airtime": own["delivered"] * bss.success_ns,
        "access_ns": access_ns,
        "build_up": ratio(1, total(flows)),
        "delay_ns": delay_ns,
        "failure_ns": whole.failure_ns + np.where(bss.has_rts, 0, longer_ns),
        "held": served * delay_ns,
        "utilisation": np.where(overloaded, ratio(bss.arrivals_per_ns, turn), whole.utilisation),
        "variation": ratio(whole.variation, total(flows)),
    }
    fields = {name: np.where(flows, value, getattr(merged, name)) for name, value in own.items()}
    return replace(merged, rate_mbps=bss.rate_mbps, width_mhz=bss.width_mhz, **fields)
