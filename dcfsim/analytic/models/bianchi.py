"""Bianchi's model (2000), as courses teach it.

Every contender is saturated and never drops a packet, and a busy period counts as one slot of backoff.
"""

import numpy as np

from dcfsim.analytic.arrays import ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.fixed_point import Problem, fixed_point
from dcfsim.analytic.queueing.waiting import PacketCounts
from dcfsim.analytic.saturation.collisions import ALMOST_ONE, one_round
from dcfsim.core import Floats
from dcfsim.errors import InputError
from dcfsim.scenario.limits import MAX_CW

RARE = 1e-30  # keeps the counts per idle slot and per packet finite when the channel has collapsed


def contend(bss: BssTable, jammed: bool) -> PacketCounts:
    if bss.loaded.any():
        raise InputError("Bianchi's model knows only saturated stations: leave out load_mbps.")
    problem = Problem(_update, highest=np.ones((1, 1, 1)), tolerance=1e-10)
    (collides,), settled = fixed_point(problem, bss, np.zeros((1, *bss.count.shape)))
    sends = _sends(bss, collides)
    slot = one_round(bss, sends)
    idle = np.maximum(np.exp(slot.silent), RARE)
    alone = np.minimum(idle / (1 - sends), 1)
    attempts = 1 / np.maximum(alone * (1 - bss.error_rate), RARE)
    packets, ones = sends / idle / attempts, np.ones_like(sends)
    return PacketCounts(
        packets=packets,
        lone=attempts * alone,
        collided=attempts * slot.rivals,
        drop=np.zeros_like(sends),
        slots=1 / packets,
        variation=ones,
        delivered_slots=ones,
        earlier_attempts=ones,
        longest=ratio(slot.longest, total(bss.count * sends * slot.rivals)),
        counting=ones,
        settled=np.where(settled, ones, 0),
    )


def _sends(bss: BssTable, collides: Floats) -> Floats:
    """τ: one attempt for every (mean backoff + 1) slots."""
    fails = 1 - (1 - collides) * (1 - bss.error_rate)
    cw = mean_cw = bss.cw_min
    reached = np.ones_like(fails)
    for _ in range(MAX_CW.bit_length()):
        doubled = np.minimum(2 * cw + 1, bss.cw_max)
        reached = reached * fails
        cw, mean_cw = doubled, mean_cw + reached * (doubled - cw)
    return np.minimum(2 / (mean_cw + 2), ALMOST_ONE)


def _update(bss: BssTable, state: Floats) -> Floats:
    return one_round(bss, _sends(bss, state[0])).rivals[None]
