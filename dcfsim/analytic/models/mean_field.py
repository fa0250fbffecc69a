"""Contention on the clock of idle slots: the fixed point of backoff, collisions and queues."""

from typing import NamedTuple, Self

import numpy as np

from dcfsim.analytic.arrays import total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.fixed_point import LOG_SCALE, Problem, fixed_point
from dcfsim.analytic.queueing.mg1 import demand_per_ns, slot_length_ns
from dcfsim.analytic.queueing.waiting import PacketCounts, PacketService, busy_times
from dcfsim.analytic.saturation.backoff import Stages, slot_moments, stages
from dcfsim.analytic.saturation.collisions import Collisions, Sending, collisions
from dcfsim.core import Floats

SATURATING_TIME = 4  # so long a time per slot that every load saturates


class _MeanField(NamedTuple):
    seen: Collisions
    backlogged: Floats  # the share of idle slots that a contender counts with a packet
    unused: Floats  # as in `PacketService`
    log_time: Floats  # the logarithm of the time per idle slot over a slot's own, on a scale of LOG_SCALE

    @classmethod
    def of(cls, variables: Floats) -> Self:
        return cls(Collisions(*variables[:-3]), *variables[-3:])

    def variables(self) -> Floats:
        return np.array([*self.seen, self.backlogged, self.unused, self.log_time])


def independent(bss: BssTable, jammed: bool) -> tuple[PacketCounts, Sending]:
    """Each contender sees only the others' averages. Queues start full if `jammed`, else empty."""
    zeros = np.zeros_like(bss.count)
    full = _MeanField(Collisions(*[zeros] * len(Collisions._fields)), zeros + 1, zeros, zeros)
    start = full._replace(backlogged=np.where(bss.loaded, 0.0, 1)).variables()
    problem = Problem(_update, np.append(np.ones(len(start) - 1), SATURATING_TIME)[:, None, None])
    if jammed and bss.loaded.any():
        full = _MeanField.of(fixed_point(problem, bss.saturated(), full.variables()).state)
        start = full._replace(log_time=zeros + SATURATING_TIME).variables()
    variables, settled = fixed_point(problem, bss, start)
    state = _MeanField.of(variables)
    packet = stages(bss, state.seen, state.backlogged)
    contention, _ = _contention(bss, state, packet)
    contention.settled[:] = settled
    return contention, Sending(_with_queues(bss, state, packet)[1], packet.again, packet.at_once[0])


def _contention(bss: BssTable, state: _MeanField, packet: Stages) -> tuple[PacketCounts, Floats]:
    """With the next value of `state.log_time`."""
    collided = total(packet.reached * packet.collides, 0)
    lone = total(packet.reached * (1 - packet.collides), 0)
    slots = packet.slots + collided * state.seen.lost * bss.pause_slots
    busy_ns = busy_times(bss, lone, collided, state.seen.longest) * (1 - state.unused)
    slot_ns = slot_length_ns(bss, busy_ns, slots, bss.slot_ns * np.exp(state.log_time[0] * LOG_SCALE))
    counting = np.where(bss.loaded, np.minimum(demand_per_ns(bss) * slot_ns * slots, 1), 1)
    packets = counting * (1 - state.unused) / slots
    contention = PacketCounts(
        packets,
        lone,
        collided,
        packet.drop,
        slots,
        *slot_moments(bss, packet, state.seen.after_slot),
        state.seen.longest,
        counting,
        settled=np.ones_like(counting),
    )
    return contention, np.log(slot_ns / bss.slot_ns) / LOG_SCALE


def _update(bss: BssTable, variables: Floats) -> Floats:
    state = _MeanField.of(variables)
    packet = stages(bss, state.seen, state.backlogged)
    state, sends = _with_queues(bss, state, packet)
    return state._replace(seen=collisions(bss, sends, packet.again, state.seen)).variables()


def _with_queues(bss: BssTable, state: _MeanField, packet: Stages) -> tuple[_MeanField, Floats]:
    """The next state of the queues, and the probability of sending after an idle slot that is counted."""
    sends = total(packet.reached * (1 - packet.at_once), 0) / packet.slots
    if not bss.loaded.any():
        return state, sends
    contention, log_time = _contention(bss, state, packet)
    service = PacketService(bss, contention)
    backlogged = contention.counting * (1 - state.unused)
    counts = backlogged * packet.slots / contention.slots
    ready = counts / (1 - backlogged + counts)  # among the slots in which it is not paused
    sends = sends * ready - np.minimum(sends, 1) * (1 - ready) * np.expm1(-service.bursts.bunched)
    log_time = np.full(sends.shape, np.where(bss.loaded.any(axis=0), log_time, 0))
    return _MeanField(state.seen, backlogged, np.where(bss.loaded, service.unused, 0), log_time), sends
