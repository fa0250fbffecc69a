"""Every backoff, frame and NAV in a stretch of a run, for the timeline figure."""

from collections.abc import Iterable
from math import nan
from typing import NamedTuple

from dcfsim.core import Category
from dcfsim.mac.attempts import Attempt
from dcfsim.mac.backoff import Clock
from dcfsim.mac.edcaf import Edcaf, Node
from dcfsim.mac.exchange import Frame


class Span(NamedTuple):
    node: int
    kind: str
    start_ns: int
    end_ns: int
    lost: bool = False
    slots: int = 0  # a backoff's counter as it begins
    category: int = Category.BEST_EFFORT
    packets: int = 0  # in a DATA frame
    rate_mbps: float = nan  # of a frame, like the next
    width_mhz: float = nan


class Tracer:
    def __init__(self, from_ns: int, to_ns: int) -> None:
        self.from_ns = from_ns
        self.to_ns = to_ns
        self.spans: list[Span] = []
        self._navs: dict[int, int] = {}  # by node, where its last NAV stands in `spans`

    def new_clock(self, slot_ns: int, aifs_ns: int, qos: bool) -> Clock[Edcaf]:
        return _TracedClock(self, slot_ns, aifs_ns, qos)

    def add(self, span: Span) -> bool:
        shown = span.end_ns > max(self.from_ns, span.start_ns) and span.start_ns < self.to_ns
        if shown:
            self.spans.append(span)
        return shown

    def frame(self, attempt: Attempt, frame: Frame, holder: Edcaf, start_ns: int, lost: bool) -> None:
        """One frame of an attempt that began at `start_ns`."""
        node = attempt.queue.receiver if frame.is_response else holder.node.index
        packets = attempt.packets if frame.kind == "DATA" else 0
        times_ns = start_ns + frame.start_ns, start_ns + frame.end_ns
        self.add(
            Span(
                node,
                frame.kind,
                *times_ns,
                lost,
                0,
                holder.access.category,
                packets,
                frame.mode.rate_mbps,
                attempt.tx_vector.width_mhz,
            )
        )

    def frames(self, holder: Edcaf, count: int, lost: bool) -> None:
        """The first `count` frames of its attempt, of which the last may be `lost`."""
        for number, frame in enumerate(holder.attempt.exchange.frames[:count], 1):
            self.frame(holder.attempt, frame, holder, holder.start_ns, lost and number == count)

    def backoff(self, edcaf: Edcaf, counter: int, begin_ns: int, sensed_ns: int) -> None:
        """It counted from `begin_ns` to `sensed_ns`. What it counted without a packet is left out."""
        slot_ns = edcaf.access.timing.slot_ns
        before, counted = (max(until_ns - begin_ns, 0) // slot_ns for until_ns in (edcaf.head_ns, sensed_ns))
        times_ns = begin_ns + before * slot_ns, begin_ns + counted * slot_ns
        self.add(Span(edcaf.node.index, "backoff", *times_ns, False, counter - before, edcaf.access.category))

    def nav(self, nodes: Iterable[Node], start_ns: int, end_ns: int) -> None:
        """A NAV that is still running grows, and is not noted anew."""
        for node in nodes if end_ns > self.from_ns else ():
            last = self._navs.get(node.index)
            if last is not None and self.spans[last].end_ns > start_ns:
                self.spans[last] = self.spans[last]._replace(end_ns=max(end_ns, self.spans[last].end_ns))
            elif self.add(Span(node.index, "NAV", start_ns, end_ns)):
                self._navs[node.index] = len(self.spans) - 1

    def clear_navs(self, now_ns: int, nodes: Iterable[Node] | None = None) -> None:
        for index in self._navs if nodes is None else [n.index for n in nodes if n.index in self._navs]:
            span = self.spans[self._navs[index]]
            self.spans[self._navs[index]] = span._replace(end_ns=min(span.end_ns, now_ns))


class _TracedClock(Clock[Edcaf]):
    def __init__(self, tracer: Tracer, slot_ns: int, aifs_ns: int, qos: bool) -> None:
        super().__init__(slot_ns, aifs_ns, qos)
        self._tracer = tracer

    def freeze(self, sensed_ns: int) -> list[Edcaf]:
        if sensed_ns > self._tracer.from_ns:
            for edcaf, counter, begin_ns in self.waiting():
                self._tracer.backoff(edcaf, counter, begin_ns, sensed_ns)
        return super().freeze(sensed_ns)
