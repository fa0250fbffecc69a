"""Who decodes a stretch of a frame (rule 3): the SINR through time, and a draw for each node.

A span is cut into chunks of constant SINR. A node survives one with the chance exp(−hazard · time), so
errors come as a Poisson process, and an exponential draw gives the distance to the next one.
"""

from bisect import bisect, bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from itertools import chain, pairwise
from math import ceil, exp

import numpy as np

from dcfsim.packet.frames.air import FATAL_PER_NS, Air, Powers
from dcfsim.packet.frames.masks import first_bits, mask_of, nodes_of
from dcfsim.phy.error_curves import ErrorCurve

FEW_SENDERS = 2  # with more, the same air seldom comes again
LONG_HISTORY = 16  # a shorter one is not worth trimming
FEW_NODES = 12  # of more, it pays to sort out at once those whose fate is sure


@lru_cache(maxsize=64)
def _table(curve: ErrorCurve) -> tuple[list[float], list[float]]:
    """As lists, which are twice as quick to bisect."""
    return curve.edges.tolist(), curve.hazards_per_ns.tolist()


def intact_mpdus(
    curve: ErrorCurve, chunks: Iterable[tuple[float, int]], count: int, mpdu_ns: float, draws: Iterator[float]
) -> int:
    """Which of `count` MPDUs one node receives, as a set in which bit i is the one at place i.

    Args:
        curve: Of the frame's mode.
        chunks: In order, the SINR and until when it holds, from the start of the first MPDU.
        count: How many follow each other.
        mpdu_ns: The length of each.
        draws: Exponential, with mean 1.
    """
    edges, hazards = _table(curve)
    lost, at = 0, 0.0  # times are in MPDUs here
    for sinr, until_ns in chunks:
        hazard, until = hazards[bisect(edges, sinr)], until_ns / mpdu_ns
        if until > count:
            until = count
        if hazard >= FATAL_PER_NS and at < until:
            lost |= first_bits(ceil(until)) - first_bits(int(at))  # all that the chunk touches
        elif hazard:
            while (at := at + next(draws) / (hazard * mpdu_ns)) < until:
                lost |= 1 << int(at)
                at = int(at) + 1
        at = until
    return first_bits(count) & ~lost


class Reception:
    """The recent past of the medium, as the times at which each `Air` began."""

    def __init__(self, powers: Powers, draws: Iterator[float]) -> None:
        """`draws` are exponential, with mean 1."""
        self.powers = powers
        self.air = powers.silence  # the present one
        self._times_ns = [-1]
        self._airs = [self.air]
        self._draws = self._fresh_draws = draws
        self._put_back: Iterator[float] = iter(())

    def retune(self, powers: Powers) -> None:
        """Frames that are on the air are judged wholly by the new powers."""
        self.powers, self.air = powers, powers.silence
        for chunk, old in enumerate(self._airs):
            self.air = self._airs[chunk] = powers.air(old.senders, self.air)

    def change(self, senders: int, now_ns: int) -> None:
        self.air = air = self.powers.airs.get(senders) or self.powers.air(senders, self.air)
        if self._times_ns[-1] == now_ns:
            self._airs[-1] = air
        else:
            self._times_ns.append(now_ns)
            self._airs.append(air)

    def forget(self, before_ns: int) -> None:
        if len(self._airs) > LONG_HISTORY:
            count = bisect(self._times_ns, before_ns) - 1
            del self._times_ns[:count], self._airs[:count]

    def just_before(self, now_ns: int) -> Air:
        return self._airs[-2] if self._times_ns[-1] == now_ns else self.air

    def in_band(self, band: int, from_ns: int) -> "Reception":
        """The past since `from_ns`, as it was over the whole band of a wide frame (rule 15)."""
        if not self.powers.partly_within(band):
            return self
        first, wide = bisect(self._times_ns, from_ns) - 1, Reception(self.powers, self._draws)
        wide._times_ns = self._times_ns[first:]
        wide._airs = [self.powers.in_band(air, band) for air in self._airs[first:]]
        wide.air = wide._airs[-1]
        return wide

    def senders_during(self, from_ns: int, to_ns: int) -> int:
        senders = 0
        for air in self._chunks(from_ns, to_ns)[0]:
            senders |= air.senders
        return senders

    def draws_reach(self, least_draws: list[float]) -> bool:
        """Whether each of the next draws is at least so high. If not, they are put back."""
        drawn = []
        for least in least_draws:
            drawn.append(next(self._draws))
            if drawn[-1] < least:
                self._put_back = iter([*drawn, *self._put_back])
                self._draws = chain(self._put_back, self._fresh_draws)
                return False
        return True

    def survivors(self, nodes: int, sender: int, curve: ErrorCurve, from_ns: int, to_ns: int) -> int:
        """Those of `nodes` that receive the span intact. It ends now."""
        chunk = -1
        while nodes and to_ns > from_ns:
            start_ns, air = self._times_ns[chunk], self._airs[chunk]
            if air.count > FEW_SENDERS or self.powers.fades:
                return self._one_by_one(nodes, sender, curve, from_ns, to_ns)
            if length_ns := to_ns - (start_ns if start_ns > from_ns else from_ns):
                hazards = air.hazards.get((sender, curve)) or self.powers.hazards(sender, air, curve)
                spared, total, cumulative = hazards
                nodes &= spared
                # With the nodes' hazards laid end to end, it takes a draw per loser and not per node.
                passed = 0.0
                while total and (passed := passed + next(self._draws) / length_ns) < total:
                    node = bisect(cumulative, passed)
                    nodes &= ~(1 << node)
                    passed = cumulative[node]
            to_ns = start_ns
            chunk -= 1
        return nodes

    def survivors_within(
        self, most_per_ns: float, nodes: int, sender: int, curve: ErrorCurve, from_ns: int, to_ns: int
    ) -> int:
        """The same where no hazard exceeds a low bound, so that one draw nearly always clears all the nodes.

        Errors are drawn at the bound's rate, and each is kept in proportion to the true hazard (thinning).
        """
        most, passed, survivors = most_per_ns * (to_ns - from_ns), 0.0, nodes
        while most and (passed := passed + next(self._draws) / most) < nodes.bit_count():
            node, at_ns = [*nodes_of(nodes)][int(passed)], from_ns + passed % 1 * (to_ns - from_ns)
            total_mw = self._airs[bisect(self._times_ns, at_ns) - 1].total_mw[node]
            signal_mw = self.powers.received_mw[sender, node]
            hazard = curve.hazard_per_ns(signal_mw / (total_mw - signal_mw + curve.noise_mw))
            if exp(-next(self._draws)) * most_per_ns < hazard:
                survivors &= ~(1 << node)
        return survivors

    def mpdus(self, node: int, sender: int, curve: ErrorCurve, from_ns: int, to_ns: int, count: int) -> int:
        """The set of those that the node receives, of `count` MPDUs that share the span equally."""
        airs, bounds_ns = self._chunks(from_ns, to_ns)
        signal_mw, noise_mw = self.powers.received_mw.item(sender, node), curve.noise_mw
        chunks = []
        for number, air in enumerate(airs, 1):
            chunks.append((signal_mw / (air.at_mw[node] - signal_mw + noise_mw), bounds_ns[number] - from_ns))
        return intact_mpdus(curve, chunks, count, (to_ns - from_ns) / count, self._draws)

    def _chunks(self, from_ns: int, to_ns: int) -> tuple[list[Air], list[int]]:
        """Those of a span, and the times between which they lie."""
        first, last = bisect(self._times_ns, from_ns), bisect_left(self._times_ns, to_ns)
        return self._airs[first - 1 : last], [from_ns, *self._times_ns[first:last], to_ns]

    def _one_by_one(self, nodes: int, sender: int, curve: ErrorCurve, from_ns: int, to_ns: int) -> int:
        """A node loses the span if its hazard adds up to its draw. Mostly the worst chunk settles that."""
        nodes = suspects = nodes & self.powers.in_range(sender, curve)
        airs, bounds_ns = self._chunks(from_ns, to_ns)
        row_mw, noise_mw, (edges, hazards) = self.powers.received_mw[sender], curve.noise_mw, _table(curve)
        peaks_mw = airs[0].at_mw if len(airs) == 1 else None
        if nodes.bit_count() > FEW_NODES:
            rises = [air.total_mw for last, air in pairwise(airs) if air.senders & ~last.senders]
            peak_mw = reduce(np.maximum, rises, airs[0].total_mw)
            sinrs = row_mw / (peak_mw - row_mw + noise_mw)
            if hazards[0] >= FATAL_PER_NS:
                nodes &= mask_of(sinrs >= edges[0])
            suspects = nodes & mask_of(sinrs < edges[-1])
            peaks_mw = peak_mw.data
        signals_mw = row_mw.data
        for node in nodes_of(suspects):
            signal_mw = signals_mw[node]
            most_mw = peaks_mw[node] if peaks_mw else max([air.at_mw[node] for air in airs])
            worst = hazards[bisect(edges, signal_mw / (most_mw - signal_mw + noise_mw))]
            if worst >= FATAL_PER_NS:
                nodes -= 1 << node
            elif worst and (left := next(self._draws)) < worst * (to_ns - from_ns):
                for air, (start_ns, end_ns) in zip(airs, pairwise(bounds_ns), strict=True):
                    sinr = signal_mw / (air.at_mw[node] - signal_mw + noise_mw)
                    left -= hazards[bisect(edges, sinr)] * (end_ns - start_ns) if sinr < edges[-1] else 0
                    if left < 0:
                        nodes -= 1 << node
                        break
        return nodes
