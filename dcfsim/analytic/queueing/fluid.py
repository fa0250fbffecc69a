"""Queues as fluids: from steady rates to what happens in a stretch of time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import EPSILON, ratio
from dcfsim.analytic.rates import ClassRates
from dcfsim.core import Bools, ChannelTally, Floats, Measurement, Tally
from dcfsim.scenario.flows import Flows


@dataclass(frozen=True, eq=False)
class FlowRates(ClassRates):
    """By flow, with what it is offered."""

    arrivals: Floats  # per nanosecond; infinite if saturated
    out_of_range: Floats  # the same while its station has no link
    queue_packets: Floats


class QueueLevels(NamedTuple):
    """By flow."""

    queued: Floats
    wait_ns: Floats  # for which the packet that reaches the head now has queued


def advance(
    flows: FlowRates, backlog: QueueLevels, duration_ns: float | Floats, draining: Bools | bool = False
) -> tuple[Floats, QueueLevels]:
    """The tallies of a stretch of time, in which each queue moves towards its steady level."""
    has_queue, queued = np.isfinite(flows.arrivals), backlog.queued
    arrivals = np.where(has_queue, flows.arrivals, 0)
    served, is_offered = flows.served, arrivals > 0
    surplus, gap = arrivals - served, np.where(is_offered, flows.held - queued, 0)
    # Without a surplus a queue wanders up to its level, at the pace of a random walk.
    spread = arrivals * flows.build_up
    reach = np.minimum(np.sqrt(queued**2 + spread * duration_ns), flows.held)
    wander = np.minimum(ratio(spread, reach + queued), np.minimum(arrivals, served) / 2)
    backlogged = flows.overloaded | draining
    rise = np.maximum(np.where(backlogged, surplus, 0), wander)
    gap = np.where(draining & (surplus > 0), flows.queue_packets - queued, gap)
    pace = np.where(gap > 0, rise, np.where(draining, -surplus, served))
    moving_ns = np.minimum(ratio(np.abs(gap), pace), duration_ns)
    growth = np.sign(gap) * pace * moving_ns
    refused = np.maximum(surplus * duration_ns - np.where(backlogged, np.maximum(growth, 0), 0), 0)

    offered = arrivals * duration_ns
    served_ns = np.where(has_queue, ratio(np.maximum(offered - refused - growth, 0), served), duration_ns)
    tallies = flows.tallies_per_ns * served_ns
    tallies[Tally.NO_LINK_DROPS] = flows.out_of_range * duration_ns
    tallies[Tally.OFFERED] = offered + tallies[Tally.NO_LINK_DROPS]
    expired = refused * np.minimum(ratio(flows.expired, surplus), 1)
    tallies[Tally.QUEUE_DROPS] = refused - expired
    np.copyto(tallies[Tally.LIFETIME_DROPS], expired, where=has_queue)
    tallies[Tally.QUEUED] = np.maximum(queued + growth, 0)
    tallies[Tally.WAITED_NS] = tallies[Tally.QUEUED] * duration_ns - growth * moving_ns / 2

    # A packet has waited as long as those behind it took to arrive, so waits grow on after a queue is full.
    steady_ns = np.where(draining & (surplus > 0), ratio(flows.queue_packets, served), flows.delay_ns)
    gap_ns = np.where(is_offered, np.maximum(steady_ns - flows.access_ns, 0) - backlog.wait_ns, 0)
    falling = -gap_ns * np.where(draining, ratio(np.abs(surplus), np.abs(gap)), ratio(served, queued))
    pace = np.where(gap_ns > 0, ratio(rise, arrivals), falling)
    moving_ns = np.minimum(ratio(np.abs(gap_ns), pace), duration_ns)
    change_ns = np.sign(gap_ns) * pace * moving_ns
    wait_ns = np.where(is_offered, np.maximum(backlog.wait_ns + change_ns, 0), 0)
    mean_ns = wait_ns - change_ns * ratio(moving_ns, 2 * duration_ns)
    tallies[Tally.QUEUEING_NS] = tallies[Tally.DELIVERED] * np.maximum(mean_ns, 0)
    return tallies, QueueLevels(tallies[Tally.QUEUED].copy(), wait_ns)


def empty_unsure_expiry(tallies: Floats, saturated: Bools) -> None:
    """How many sent packets of a saturated flow expire is known only to a large factor, unless none do."""
    expired = tallies[Tally.LIFETIME_DROPS]
    expired[saturated & (expired > EPSILON * tallies[Tally.DELIVERED])] = np.nan


def measurement(
    duration_ns: int, tallies: Floats, channel: Floats, flows: Flows, delay_known: bool, unreliable: bool
) -> Measurement:
    """Fills in the bits, and empties what is unknown. `channel` has the first few of `ChannelTally`."""
    tallies[Tally.OFFERED_BITS] = tallies[Tally.OFFERED] * flows.packet_bits
    tallies[Tally.DELIVERED_BITS] = tallies[Tally.DELIVERED] * flows.packet_bits
    empty_unsure_expiry(tallies, flows.saturated)
    if not delay_known:
        tallies[Tally.QUEUEING_NS, ~flows.saturated] = np.nan
    networks = np.zeros((len(ChannelTally), 1))
    networks[: len(channel), 0] = channel
    return Measurement(duration_ns, tallies, networks, None, unreliable)
