"""Contention on the clock of idle slots: the fixed point of backoff, collisions and queues."""

from typing import NamedTuple, Self

import numpy as np

from dcfsim.analytic.backoff import Stages, slot_moments, stages
from dcfsim.analytic.chain import needs_chain, per_idle_slot
from dcfsim.analytic.crowd import Crowd, ratio, total
from dcfsim.analytic.iteration import fixed_point
from dcfsim.analytic.queues import demand_per_ns, slot_length_ns
from dcfsim.analytic.rounds import Collisions, collisions
from dcfsim.analytic.waiting import Contention, Service, busy_times
from dcfsim.scenario.engine import Floats

STRETCH_SCALE = 8  # brings that variable to the size of the probabilities


class _State(NamedTuple):
    seen: Collisions
    backlogged: Floats  # the share of idle slots that a contender counts with a packet
    unused: Floats  # as in `Service`
    stretch: Floats  # the logarithm of the time per idle slot over a slot's own, on a scale of STRETCH_SCALE

    @classmethod
    def of(cls, variables: Floats) -> Self:
        return cls(Collisions(*variables[:-3]), *variables[-3:])


def contend(crowd: Crowd, jammed: bool) -> Contention:
    """Where there are two solutions: that reached from empty queues, or from full ones if `jammed`."""
    contention = independent(crowd, jammed)
    _correct_by_chain(crowd, contention)
    return contention


def independent(crowd: Crowd, jammed: bool) -> Contention:
    """Each contender sees only the others' averages."""
    zeros = np.zeros_like(crowd.count)
    start = np.array([*[zeros] * len(Collisions._fields), ~crowd.loaded, zeros, zeros])
    if jammed and crowd.loaded.any():
        start = fixed_point(_update, crowd.saturated(), start)
        start[-1] = 4  # so long a time per slot that every load saturates
    state = _State.of(fixed_point(_update, crowd, start))
    return _contention(crowd, state, stages(crowd, state.seen, state.backlogged))[0]


def _contention(crowd: Crowd, state: _State, packet: Stages) -> tuple[Contention, Floats]:
    """With the next value of `state.stretch`."""
    collided = total(packet.reached * packet.collides, 0)
    lone = total(packet.reached * (1 - packet.collides), 0)
    slots = packet.slots + collided * state.seen.lost * crowd.pause_slots
    busy_ns = busy_times(crowd, lone, collided, state.seen.longest) * (1 - state.unused)
    slot_ns = slot_length_ns(crowd, busy_ns, slots, crowd.slot_ns * np.exp(state.stretch[0] * STRETCH_SCALE))
    counting = np.where(crowd.loaded, np.minimum(demand_per_ns(crowd) * slot_ns * slots, 1), 1)
    packets = counting * (1 - state.unused) / slots
    contention = Contention(
        packets,
        lone,
        collided,
        packet.drop,
        slots,
        *slot_moments(crowd, packet, state.seen.after_slot),
        state.seen.longest,
        counting,
    )
    return contention, np.log(slot_ns / crowd.slot_ns) / STRETCH_SCALE


def _update(crowd: Crowd, variables: Floats) -> Floats:
    state = _State.of(variables)
    packet = stages(crowd, state.seen, state.backlogged)
    sends = total(packet.reached * (1 - packet.at_once), 0) / packet.slots
    updated = np.zeros_like(variables)
    updated[-3] = 1
    if crowd.loaded.any():
        contention, stretch = _contention(crowd, state, packet)
        service = Service(crowd, contention)
        backlogged = contention.counting * (1 - state.unused)
        updated[-3:] = (
            backlogged,
            service.unused * crowd.loaded,
            stretch * crowd.loaded.any(axis=0) + 0 * sends,
        )
        counts = backlogged * packet.slots / contention.slots
        ready = counts / (1 - backlogged + counts)  # among the slots in which it is not paused
        sends = sends * ready - np.minimum(sends, 1) * (1 - ready) * np.expm1(-service.bursts.bunched)
    updated[:-3] = collisions(crowd, sends, packet.again, state.seen)
    return updated


def _correct_by_chain(crowd: Crowd, contention: Contention) -> None:
    """Where the chain applies, its counts replace those of independent contenders."""

    def alike(values: Floats) -> Floats:
        return ((values == values[0]) | (crowd.count == 0)).all(axis=0)  # type: ignore[no-any-return]

    stations, cw = total(crowd.count), crowd.cw_min[0]
    applies = needs_chain(stations, cw) & (crowd.pause_slots > 0) & (crowd.stage_cw[-1, 0] == cw)
    if not applies.any():
        return
    always_busy = (contention.packets * contention.slots > 0.999) | (crowd.count == 0)
    applies &= always_busy.all(axis=0) & alike(crowd.cw_min) & alike(crowd.cw_max) & alike(crowd.first_ns)
    at = np.flatnonzero(applies)
    if not len(at):
        return
    keys = zip(stations[at].astype(int), cw[at].astype(int), crowd.pause_slots[at], strict=True)
    lone, collisions, attempts = np.array([per_idle_slot(*key) for key in keys]).T
    through = (1 - crowd.error_rate[:, at]) * lone / attempts
    drop = (1 - through) ** crowd.retry_limit[at]
    tries = np.where(through > 0, ratio(1 - drop, through), crowd.retry_limit[at])
    contention.packets[:, at] = packets = attempts / stations[at] / tries
    contention.lone[:, at] = tries * lone / attempts
    contention.collided[:, at] = tries * (1 - lone / attempts)
    contention.drop[:, at] = drop
    contention.slots[:, at] = 1 / packets
    contention.longest[:, at] = crowd.count[:, at] / stations[at] * collisions / (attempts - lone)
