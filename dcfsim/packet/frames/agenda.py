"""The order of events, down to those of one nanosecond (rule 11).

Each process is a generator that yields the next moment at which it goes on. A moment is
`time_ns * PHASES + phase`. SimPy's events would cost several times as much, and have no phases.
"""

from collections.abc import Iterator
from heapq import heappop, heappush, heappushpop
from itertools import count

from dcfsim.mac.exchange import NEVER_NS

ENDS = 0
TIMEOUTS = 1
ARRIVALS = 2
SENDING = 3  # up to 6, for the four categories, highest first
DETECTION = 7
PHASES = 8

Steps = Iterator[int]


class Agenda:
    def __init__(self) -> None:
        self._order = count()
        self._heap: list[tuple[int, int, Steps]] = [(NEVER_NS * PHASES, -1, iter(()))]
        self.until_ns = 0

    def start(self, process: Steps) -> None:
        if moment := next(process, 0):
            heappush(self._heap, (moment, next(self._order), process))

    def next_ns(self) -> int:
        """The time of the next event, but for those of the process that asks."""
        return self._heap[0][0] // PHASES

    def run(self, until_ns: int) -> None:
        """All events before `until_ns`."""
        heap, last, self.until_ns = self._heap, until_ns * PHASES, until_ns
        moment, order, process = heappop(heap)
        while moment < last:
            if moment := next(process, 0):
                moment, order, process = heappushpop(heap, (moment, order, process))
            else:
                moment, order, process = heappop(heap)
        heappush(heap, (moment, order, process))
