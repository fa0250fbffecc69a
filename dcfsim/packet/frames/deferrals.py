"""Why a node that senses nothing still waits: the NAV (rule 7), EIFS (rule 6), or a measurement (rule 5).

None of them needs an event. They are looked up when a node's medium turns idle.
"""

from bisect import insort
from dataclasses import dataclass
from operator import attrgetter

# Reasons, each a bit so that they can be combined.
NAV = 1
RTS_NAV = 2  # which lapses early, unless a header confirms it
BUSY = 4
EIFS = 8
HANDOVER = 16  # it is still finishing on another medium, whatever it senses or ignores on this one
ANY_NAV = NAV | RTS_NAV
PROVISIONAL = EIFS | RTS_NAV  # a header may change these
ANY_REASON = ANY_NAV | BUSY | EIFS | HANDOVER
NOBODY = -1

_until_ns = attrgetter("until_ns")


@dataclass(slots=True)
class Deferral:
    until_ns: int
    reason: int
    nodes: int
    holder: int  # of the TXOP that set a NAV
    announced_ns: int  # by an RTS


class Deferrals:
    def __init__(self) -> None:
        self._entries: list[Deferral] = []  # earliest first
        self.provisional_ns = 0  # until when any that is PROVISIONAL runs

    def add(
        self, reason: int, nodes: int, until_ns: int, holder: int = NOBODY, announced_ns: int = 0
    ) -> None:
        insort(self._entries, Deferral(until_ns, reason, nodes, holder, announced_ns), key=_until_ns)
        if reason & PROVISIONAL and until_ns > self.provisional_ns:
            self.provisional_ns = until_ns

    def any_after(self, now_ns: int) -> bool:
        return self._entries != [] and self._entries[-1].until_ns > now_ns

    def add_rts(self, nodes: int, until_ns: int, holder: int, lapse_ns: int) -> None:
        """Where an RTS extends the NAV, all of it lapses unless a header is received before `lapse_ns`."""
        nodes &= ~self.waiting(ANY_NAV, until_ns - 1)
        self.cancel(NAV, nodes)
        self.add(RTS_NAV, nodes, min(until_ns, lapse_ns), holder, until_ns)

    def cancel(self, reasons: int, nodes: int) -> None:
        for entry in self._entries:
            if entry.reason & reasons:
                entry.nodes &= ~nodes

    def note_header(self, nodes: int, now_ns: int) -> None:
        """A good header cancels EIFS, and confirms an RTS's NAV."""
        for entry in self._entries[:]:
            if entry.until_ns > now_ns and entry.reason & PROVISIONAL and (readers := entry.nodes & nodes):
                entry.nodes -= readers
                if entry.reason == RTS_NAV:
                    self.add(NAV, readers, entry.announced_ns, entry.holder)

    def waiting(self, reasons: int, now_ns: int, but_for: int | None = None) -> int:
        """The nodes that wait past `now_ns` for any of these reasons, unless it is for that holder's TXOP."""
        nodes = 0
        for entry in self._entries:
            if entry.until_ns > now_ns and entry.reason & reasons and entry.holder != but_for:
                nodes |= entry.nodes
        return nodes

    def split(self, nodes: int, now_ns: int, reasons: int = ANY_REASON) -> list[tuple[int, int]]:
        """When `nodes` have waited enough: each time, with the nodes that share it."""
        entries = self._entries
        while entries and entries[0].until_ns <= now_ns:
            del entries[0]
        parts = []
        for entry in reversed(entries):
            if (waiting := entry.nodes & nodes) and entry.reason & reasons:
                parts.append((entry.until_ns, waiting))
                nodes -= waiting
                if not nodes:
                    return parts
        parts.append((now_ns, nodes))
        return parts
