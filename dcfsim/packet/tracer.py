"""Every backoff, frame and NAV in a stretch of a run, for the timeline figure."""

from typing import NamedTuple

from dcfsim.packet.clock import Clock
from dcfsim.packet.ledger import Outcome
from dcfsim.packet.listener import Frame
from dcfsim.packet.station import Station
from dcfsim.phy.timing import Timing


class Span(NamedTuple):
    station: int
    kind: str
    start_ns: int
    end_ns: int
    lost: bool = False
    slots: int = 0  # a backoff's counter as it begins


class Tracer:
    def __init__(self, timing: Timing, from_ns: int, to_ns: int) -> None:
        self.timing = timing
        self.from_ns = from_ns
        self.to_ns = to_ns
        self.present: list[Station] = []
        self.spans: list[Span] = []

    def new_clock(self) -> Clock[Station]:
        return _TracedClock(self)

    def add(self, span: Span) -> None:
        if span.end_ns > max(self.from_ns, span.start_ns) and span.start_ns < self.to_ns:
            self.spans.append(span)

    def round(self, senders: list[Station], outcome: Outcome) -> None:
        for sender in senders:
            flow, now_ns = sender.flow, sender.start_ns
            for kind, request_ns, answer, response_ns in flow.airtimes.sequence:
                lost = outcome is Outcome.COLLISION or (outcome is Outcome.FRAME_ERROR and kind == "DATA")
                self.add(Span(sender.index, kind, now_ns, now_ns + request_ns, lost))
                if lost:
                    break
                now_ns += request_ns + self.timing.sifs_ns
                self.add(Span(flow.receiver.index, answer, now_ns, now_ns + response_ns))
                now_ns += response_ns + self.timing.sifs_ns
            if outcome is not Outcome.COLLISION:
                from_ns, until_ns = sender.start_ns + flow.airtimes.first_ns, sender.clock.idle_ns
                self._nav(self.present, (sender, flow.receiver), from_ns, until_ns)

    def frame(self, kind: str, frame: Frame, lost: bool) -> None:
        self.add(Span(frame.sender.index, kind, frame.start_ns, frame.end_ns, lost))
        for listener in frame.source.audience:
            if listener.nav_frame is frame:
                self._nav(listener.members, (frame.sender, frame.receiver), frame.end_ns, listener.nav_ns)

    def _nav(
        self, stations: list[Station], exempt: tuple[Station, Station], start_ns: int, end_ns: int
    ) -> None:
        if end_ns > self.from_ns:
            for station in stations:
                if station not in exempt:
                    self.add(Span(station.index, "NAV", start_ns, end_ns))


class _TracedClock(Clock[Station]):
    def __init__(self, tracer: Tracer) -> None:
        super().__init__(tracer.timing)
        self._tracer = tracer

    def freeze(self, sensed_ns: int) -> list[Station]:
        if sensed_ns > self._tracer.from_ns:
            waiting = [(s, s.expiry - self.slots, self.begin_ns) for due in self._due.values() for s in due]
            waiting += [(s, s.counter, s.begin_ns) for s in self.off_grid if s.has_packet]
            for station, counter, begin_ns in waiting:
                end_ns = begin_ns + self.slots_between(begin_ns, sensed_ns) * self.slot_ns
                # What it counted before it had this packet is left out.
                idle = self.slots_between(begin_ns, station.head_ns)
                start_ns = begin_ns + idle * self.slot_ns
                self._tracer.add(Span(station.index, "backoff", start_ns, end_ns, slots=counter - idle))
        return super().freeze(sensed_ns)
