"""When packets are offered: one stream for all flows of a network, in time order, made in blocks."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Protocol

import numpy as np

from dcfsim.core import Floats, Ints
from dcfsim.mac.edcaf import Edcaf
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.mac.queue import Queue
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.limits import MAX_TIME_S
from dcfsim.scenario.playback import Playback
from dcfsim.scenario.trace import Trace

BLOCK_PACKETS = 4096
END_NS = 3e9 * MAX_TIME_S  # past the end of any run
LONGEST_GAP_NS = 1e19  # keeps the draws finite for a load of almost 0

Block = tuple[Floats, Ints]  # arrival times, and their flows


class Source(Protocol):
    """The flows of one kind."""

    flows: Ints
    peak_per_ns: float
    next_ns: float  # nothing more comes before this

    def take(self, until_ns: float, span_ns: float) -> Iterator[Block]:
        """The arrivals before `until_ns`, which is about `span_ns` after the first of them."""


def source_of(
    kind: Flow,
    flows: Ints,
    warmup_ns: int,
    rng: np.random.Generator,
    scripted_ns: Mapping[int, Sequence[int]],
) -> Source:
    """For a load in Mb/s. A trace's source is `Replay`."""
    if kind.schedule:
        return _Scheduled(kind, flows, warmup_ns, rng)
    return _Renewal(kind, flows, 0, rng, scripted_ns)


class _Renewal:
    """Each flow is a renewal process of its own."""

    def __init__(
        self,
        kind: Flow,
        flows: Ints,
        start_ns: float,
        rng: np.random.Generator,
        scripted_ns: Mapping[int, Sequence[int]],
    ) -> None:
        self.flows, self._kind, self._rng = flows, kind, rng
        mean_gap_ns = kind.on_share * 8e3 * kind.payload_bytes / kind.load_mbps if kind.load_mbps else np.inf
        self._gap_ns = min(mean_gap_ns, LONGEST_GAP_NS)
        self.peak_per_ns = len(flows) / self._gap_ns
        # Each flow starts at a random point of its cycle, so that flows are not in step.
        self._last_ns = start_ns + self._gaps_ns(rng.random((len(flows), 1)))[:, 0]
        if kind.off_s:
            starts_off = rng.random(len(flows)) > kind.on_share
            self._last_ns += starts_off * rng.exponential(1e9 * kind.off_s, len(flows))
        self._drawn: list[Block] = []
        for row, flow in enumerate(flows.tolist() if scripted_ns else ()):
            if flow in scripted_ns:
                *earlier_ns, self._last_ns[row] = sorted(scripted_ns[flow])
                self._drawn.append((np.array(earlier_ns, float), np.full(len(earlier_ns), flow)))
        self._drawn.append((self._last_ns.copy(), flows))
        self.next_ns = min(times_ns.min(initial=END_NS) for times_ns, _ in self._drawn)

    def take(self, until_ns: float, span_ns: float) -> Iterator[Block]:
        count = int(1.2 * span_ns / self._gap_ns) + 4
        while len(short := np.flatnonzero(self._last_ns < until_ns)):
            more_ns = self._last_ns[short, None] + self._gaps_ns(np.ones((len(short), count))).cumsum(axis=1)
            self._last_ns[short] = more_ns[:, -1]
            self._drawn.append((more_ns.ravel(), self.flows[short].repeat(count)))
        times_ns, flows = map(np.concatenate, zip(*self._drawn, strict=True))
        due = times_ns < until_ns
        self._drawn = [(times_ns[~due], flows[~due])]
        self.next_ns = self._drawn[0][0].min()
        yield times_ns[due], flows[due]

    def _gaps_ns(self, fraction: Floats) -> Floats:
        kind, rng = self._kind, self._rng
        if kind.arrivals == "poisson":
            return rng.exponential(self._gap_ns, fraction.shape)
        gaps_ns = fraction * self._gap_ns
        if kind.on_s and kind.off_s:
            # With exponential periods, a stretch of on time is cut by a Poisson number of off periods.
            gaps_ns += rng.gamma(rng.poisson(gaps_ns / (1e9 * kind.on_s)), 1e9 * kind.off_s)
        return gaps_ns


class _Scheduled:
    """The flows start afresh at each change of load. The warm-up has the first load."""

    def __init__(self, kind: Flow, flows: Ints, warmup_ns: int, rng: np.random.Generator) -> None:
        edges_ns = [0, *(warmup_ns + to_ns(at_s) for at_s, _ in kind.schedule[1:]), np.inf]
        self._periods = (
            (_Renewal(kind._replace(load_mbps=mbps), flows, start_ns, rng, {}), start_ns, end_ns)
            for (_, mbps), start_ns, end_ns in zip(kind.schedule, edges_ns, edges_ns[1:], strict=False)
        )
        self._period = next(self._periods)
        self.flows, self.next_ns = flows, 0.0
        self.peak_per_ns = max(len(flows) * kind.packets_per_s / kind.on_share / 1e9, 1 / LONGEST_GAP_NS)

    def take(self, until_ns: float, span_ns: float) -> Iterator[Block]:
        while True:
            source, start_ns, end_ns = self._period
            yield from source.take(min(until_ns, end_ns), min(span_ns, end_ns - start_ns))
            if until_ns < end_ns:
                self.next_ns = min(source.next_ns, end_ns)
                return
            self._period = next(self._periods)


class Replay:
    """Each flow plays its own way through a trace, from the end of the warm-up."""

    def __init__(self, trace: Trace, flows: Ints, playbacks: Sequence[Playback], warmup_ns: int) -> None:
        self.flows = flows
        self._coming = [
            (flow, stretch.times_ns, warmup_ns + stretch.shift_ns)
            for flow, playback in zip(flows.tolist(), playbacks, strict=True)
            for stretch in playback.stretches
        ]
        self.peak_per_ns = len(flows) * trace.peak_per_s / 1e9
        self.next_ns = float(warmup_ns)

    def take(self, until_ns: float, span_ns: float) -> Iterator[Block]:
        coming, self._coming = self._coming, []
        for flow, times_ns, shift_ns in coming:
            due = times_ns.searchsorted(int(until_ns) - shift_ns)
            yield (times_ns[:due] + shift_ns).astype(float), np.full(due, flow)
            if due < len(times_ns):
                self._coming.append((flow, times_ns[due:], shift_ns))
        nexts_ns = (float(times_ns[0] + shift_ns) for _, times_ns, shift_ns in self._coming)
        self.next_ns = min(nexts_ns, default=END_NS)


def _blocks(sources: list[Source]) -> Iterator[Iterator[tuple[int, int]]]:
    packets = BLOCK_PACKETS + 4 * sum(len(source.flows) for source in sources)
    while (first_ns := min((source.next_ns for source in sources), default=END_NS)) < END_NS:
        span_ns = min(packets / sum(source.peak_per_ns for source in sources), END_NS - first_ns)
        parts = [part for source in sources for part in source.take(first_ns + span_ns, span_ns)]
        exact_ns, flows = map(np.concatenate, zip(*parts, strict=True))
        # Sorting by flow within an instant fixes the order of simultaneous arrivals.
        times_ns = exact_ns.astype(np.int64)
        order = np.argsort(times_ns)
        if not np.diff(times_ns[order]).all():
            order = np.lexsort((flows, times_ns))
        yield zip(times_ns[order].tolist(), flows[order].tolist(), strict=True)


class Arrivals:
    def __init__(
        self, sources: list[Source], queues: Mapping[int, Queue], edcafs: Mapping[Queue, Edcaf]
    ) -> None:
        """`queues` are by flow."""
        self._queues, self._edcafs = queues, edcafs
        self._stream = chain(chain.from_iterable(_blocks(sources)), [(NEVER_NS, 0)])
        self.next_ns, self._next_flow = next(self._stream)
        self.last_ns = 0

    def admit(self, until_ns: int) -> Edcaf | None:
        """Offer the packets up to and at `until_ns`, but stop at one that makes an idle EDCAF contend.

        That EDCAF is returned, and the packet came at `last_ns`.
        """
        now_ns, flow, queues, woken = self.next_ns, self._next_flow, self._queues, None
        if now_ns > until_ns:
            return None
        for coming in self._stream:
            queue = queues[flow]
            if queue.offer(now_ns) and self._edcafs[queue].serve(queue, now_ns):
                woken, self.last_ns = self._edcafs[queue], now_ns
            now_ns, flow = coming
            if woken or now_ns > until_ns:
                break
        self.next_ns, self._next_flow = now_ns, flow
        return woken
