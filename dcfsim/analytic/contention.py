"""Contention on the clock of idle slots: the fixed point of backoff, collisions and queues."""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.backoff import Stages, slot_moments, stages
from dcfsim.analytic.chain import needs_chain, per_idle_slot
from dcfsim.analytic.crowd import Crowd, ratio, total
from dcfsim.analytic.iteration import fixed_point
from dcfsim.analytic.queues import share_channel
from dcfsim.analytic.rounds import Collisions, collisions
from dcfsim.analytic.waiting import Contention, busy_times, waits
from dcfsim.scenario.engine import Floats


class _State(NamedTuple):
    """The fields of `Collisions`, then what the queues add."""

    after_slot: Floats
    at_once: Floats
    longest: Floats
    lost: Floats
    paused: Floats
    backlogged: Floats  # the share of idle slots that a contender counts with a packet
    unused: Floats


def contend(crowd: Crowd, jammed: bool) -> Contention:
    """Where there are two solutions: that reached from empty queues, or from full ones if `jammed`."""
    zeros = np.zeros_like(crowd.count)
    state = np.array([*[zeros] * len(Collisions._fields), ~crowd.loaded, zeros])
    if jammed and crowd.loaded.any():
        state = fixed_point(_update, crowd.saturated(), state)
    solved = _State(*fixed_point(_update, crowd, state))
    contention = _contention(crowd, solved, stages(crowd, *solved[:2], solved.backlogged), spread=True)
    _correct_by_chain(crowd, contention)
    return contention


def _contention(crowd: Crowd, state: _State, packet: Stages, spread: bool) -> Contention:
    collided = total(packet.reached * packet.collides, 0)
    lone = total(packet.reached * (1 - packet.collides), 0)
    slots = packet.slots + collided * state.lost * crowd.pause_slots
    variation, delivered_slots = slot_moments(crowd, packet) if spread else (slots, slots)
    counting = np.ones_like(slots)
    if crowd.loaded.any():
        busy_ns = busy_times(crowd, lone, collided, state.longest)
        counting = share_channel(crowd, busy_ns * (1 - state.unused), slots)
    packets = counting * (1 - state.unused) / slots
    return Contention(
        packets, lone, collided, packet.drop, slots, variation, delivered_slots, state.longest, counting
    )


def _update(crowd: Crowd, variables: Floats) -> Floats:
    state = _State(*variables)
    packet = stages(crowd, state.after_slot, state.at_once, state.backlogged)
    sends = total(packet.reached * (1 - packet.at_once), 0) / packet.slots
    backlogged, unused = np.ones_like(sends), np.zeros_like(sends)
    if crowd.loaded.any():
        contention = _contention(crowd, state, packet, spread=True)
        wait = waits(crowd, contention)
        unused = wait.unused * crowd.loaded
        backlogged = contention.counting * (1 - state.unused)
        sends = np.minimum(sends * backlogged + np.minimum(sends, 1) * wait.bunched, sends)
    return np.array([*collisions(crowd, sends, packet.again, state.paused), backlogged, unused])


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
