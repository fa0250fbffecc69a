"""Identical saturated stations at a small fixed window, where the colliders' pause shapes everything.

A cascade is a run of busy periods with no idle slot between them. Between cascades the state is the
number of stations known to hold a fresh counter: the last colliders, who pause, or the last winner and
those whom it released. The other counters are taken as independent, with a distribution for each state
that is solved for as a fixed point.
"""

from functools import lru_cache
from math import ceil, log2, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dcfsim.analytic.arrays import ratio
from dcfsim.core import Bools, Floats, Ints

GRID_STEP = 0.2  # of a group's size; a size between two grid points is shared out, which keeps its mean
NEGLIGIBLE = 1e-7
TOLERANCE = 1e-3
MOST_STEPS = 200
MOST_SOLVED = 50  # stations; past it, counts are interpolated between some sizes
SMALL_CW = 16
SPARSE, DENSE = 2, 6  # sizes solved per doubling; at a small window they are dear, and the curve is gentle
DEVIATIONS = 6  # above its mean size, past which no group of senders lies
FEW_STATIONS = 20  # among so few, nearly all may send at once
DAMPING_STEPS = 10  # after which a step is half as long


class PerSlot(NamedTuple):
    attempts: float
    lone: float  # attempts that do not collide
    collisions: float


def is_needed(stations: Floats, cw: Floats) -> Bools:
    """Elsewhere few stations are paused at a time, and treating them as independent is as good."""
    return (cw < SMALL_CW) | (stations > 2 * cw)


def per_idle_slot(stations: int, cw: int, pause_slots: float) -> PerSlot:
    """Counts are smooth in the logarithm of a large network's size, so a sweep solves only some sizes."""
    weights = _interpolation(stations, SPARSE if cw < SMALL_CW else DENSE)
    counts = [solved(size, cw, pause_slots) for size in weights]
    return PerSlot(*(prod(map(pow, each, weights.values())) for each in zip(*counts, strict=True)))


@lru_cache(maxsize=4096)
def _interpolation(stations: int, per_doubling: int) -> dict[int, float]:
    """The sizes to solve, with their weights in Lagrange's cubic."""
    above = ceil(per_doubling * log2(max(stations / MOST_SOLVED, 1)))
    sizes = [round(MOST_SOLVED * 2 ** (step / per_doubling)) for step in range(above - 3, above + 1)]
    if stations <= MOST_SOLVED or stations in sizes:
        return {stations: 1}
    return {
        size: prod(log2(stations / other) / log2(size / other) for other in sizes if other != size)
        for size in sizes
    }


@lru_cache(maxsize=4096)
def solved(stations: int, cw: int, pause_slots: float) -> PerSlot:
    """NaN if the counters' distributions do not settle."""
    grid = _GroupSizes(stations, cw)
    cascades = _cascades(grid, cw)
    gap = _Gap(grid, cw, pause_slots)
    # To start with, a renewal process seen at a random slot: counters grow rarer towards the window.
    counters = np.tile(np.append(0, np.arange(cw, 0, -1)) / (cw * (cw + 1) / 2), (len(grid.fresh), 1))
    rates = np.zeros(len(PerSlot._fields))
    for step in range(MOST_STEPS):
        senders = gap.senders(counters)
        outcome = gap.through(cascades, senders).sum(axis=1)
        share = _stationary(outcome[:, : len(grid.fresh)])
        idle_slots = share @ senders.sum(axis=2) @ gap.slots
        before, rates = rates, share @ outcome[:, len(grid.fresh) :] / idle_slots
        if np.abs(rates - before).max() < TOLERANCE * rates[1]:
            return PerSlot(*rates.tolist())
        target = gap.next_counters(counters, share, senders, cascades)
        counters += (target - counters) / (1 + step / DAMPING_STEPS)
    return PerSlot(*rates * np.nan)


class _GroupSizes:
    """The sizes that a group of senders may have: all of them near none and near everybody."""

    def __init__(self, stations: int, cw: int) -> None:
        likely = stations * 2 / cw
        self.stations = stations
        self.largest = min(stations, int(likely + DEVIATIONS * likely**0.5 + DEVIATIONS))
        sizes = [0]
        while (size := sizes[-1]) < self.largest:
            room = min(size, stations - size) if cw == 1 or stations < FEW_STATIONS else size
            sizes.append(min(size + max(1, int(GRID_STEP * room)), self.largest))
        self.sizes: Ints = np.array(sizes)
        # The states: first those after a collision, then those after a success.
        self.fresh: Ints = np.append(sizes, np.minimum(self.sizes + 1, stations))
        every = np.arange(self.largest + 1)
        self._onto = np.array([np.interp(every, sizes, row) for row in np.eye(len(sizes))]).T
        self.roots = np.exp(-2j * np.pi * every[: len(every) // 2 + 1] / len(every))

    def distribution(self, generating: NDArray[np.complex128]) -> Floats:
        """From a probability generating function at `roots`, along the last axis."""
        return np.asarray(np.fft.irfft(generating, self.largest + 1).clip(0) @ self._onto)


def _cascades(grid: _GroupSizes, cw: int) -> Floats:
    """[released, senders]: the state in which the cascade ends, then its `PerSlot` counts.

    The senders' busy period releases the paused stations. Those that drew 0 send next, as does a lone
    sender that draws 0, and release in turn whom that busy period paused.
    """
    sizes = grid.sizes
    zero = (cw + grid.roots) / (cw + 1)
    after_collision = grid.distribution(zero ** sizes[:, None])
    after_success = grid.distribution(zero ** (sizes[:, None] + 1))
    count = len(sizes)
    first = np.zeros((count, count, 2 * count + len(PerSlot._fields)))
    first[:, 2:, 2:count] = after_collision[:, 0, None, None] * np.eye(count - 2)
    first[:, 1, count : 2 * count] = np.diag(after_success[:, 0])
    first[..., 2 * count :] = np.transpose([sizes, sizes == 1, sizes > 1])
    whole: Floats = first
    while whole[:, 1:, : 2 * count].sum(axis=2).min() < 1 - NEGLIGIBLE:
        onward = np.tensordot(after_collision, whole, (1, 1))
        onward[:, 0], onward[:, 1] = 0, after_success @ whole[0]
        whole = first + onward
    return whole


class _Gap:
    """The idle time between two cascades, by state and by each instant at which somebody may send."""

    def __init__(self, grid: _GroupSizes, cw: int, pause_slots: float) -> None:
        on_time, late = np.arange(1, cw + 1), pause_slots + np.arange(cw + 1)
        slots = np.array(sorted({*on_time.tolist(), *late.tolist()}))
        nobody_yet = np.clip(1 - (slots - 2) / cw, 0, 1) ** max(grid.stations - grid.largest - 1, 0)
        self.grid, self.cw = grid, cw
        self.slots = slots[nobody_yet > NEGLIGIBLE]
        self.counted = np.minimum(self.slots, cw).astype(int)
        self.on_time = np.isin(self.slots, on_time)
        self.others = grid.stations - grid.fresh

        # A paused counter is uniform on 0..CW. After a success it is on 1..CW, or the cascade had gone on.
        winner = np.arange(len(grid.fresh))[:, None] >= len(grid.sizes)
        values = np.where(winner, cw, cw + 1)
        passed = np.where(winner, self.counted, np.searchsorted(late, self.slots, "right"))
        sends = np.where(np.where(winner, self.on_time, np.isin(self.slots, late)), 1 / values, 0)
        self.paused = passed == 0
        self.fresh_left = 1 - passed / values
        possible = np.arange(cw + 1) <= (values - passed)[..., None]
        self.fresh_counters = np.where(possible, 1 / values[..., None], 0)
        self.fresh_counters[..., 0] = 0
        one_station = self.fresh_left[..., None] + sends[..., None] * grid.roots
        self._fresh = one_station ** grid.fresh[:, None, None]

    def senders(self, counters: Floats) -> Floats:
        """[state, instant, senders]: the probability that so many are the first to send, and then."""
        sends = np.where(self.on_time, counters[:, self.counted], 0)
        other = self._left(counters)[..., None] + sends[..., None] * self.grid.roots
        first = self.grid.distribution(other ** self.others[:, None, None] * self._fresh)
        first[..., 0] = 0
        return first

    def through(self, cascades: Floats, senders: Floats) -> Floats:
        """Senders that come before a pause has ended release those in it."""
        outcome: Floats = senders @ cascades[0]
        early = self.paused[0].sum()
        outcome[: len(cascades), :early] = senders[: len(cascades), :early] @ cascades
        return outcome

    def next_counters(self, counters: Floats, share: Floats, senders: Floats, cascades: Floats) -> Floats:
        """Whoever counted and stayed silent has a lower counter. All others have drawn anew."""
        states, cw = len(share), self.cw
        fresh = np.where(self.paused, 0, self.grid.fresh[:, None])
        silent = np.maximum((self.others[:, None] + fresh)[..., None] - self.grid.sizes, 0)
        flow = share[:, None, None] * self.through(cascades[..., :states], senders * silent)
        kept = flow.sum(axis=(0, 1))
        drawn = np.maximum(share * self.others - kept, NEGLIGIBLE**2)
        flow *= ratio(1, self.others[:, None] * self._left(counters) + fresh * self.fresh_left)[..., None]

        after = np.zeros((states, 2 * cw + 1))
        after[:, : cw + 1] = np.tensordot(flow * fresh[..., None], self.fresh_counters, ((0, 1), (0, 1)))
        carried = (flow * self.others[:, None, None]).reshape(-1, states)
        # Counting only lowers a counter, so each new share can be used as soon as it is known.
        for value in range(cw, 0, -1):
            arriving = after[:, value] + drawn / cw + after[:, value + self.counted].ravel() @ carried
            after[:, value] = arriving / (kept + drawn)
        return after[:, : cw + 1] / after.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def _left(self, counters: Floats) -> Floats:
        return np.asarray(np.maximum(1 - counters.cumsum(axis=1)[:, self.counted], 0))


def _stationary(moves: Floats) -> Floats:
    balance = moves.T - np.eye(len(moves))
    balance[1] = 1  # one balance follows from the others, so it makes room for the sum of the shares
    return np.asarray(np.linalg.solve(balance, np.eye(len(moves))[1]).clip(0))
