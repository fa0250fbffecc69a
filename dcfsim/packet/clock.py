"""Counting down: one clock of idle slots for all stations that hear the same things.

Nobody's counter is ever decremented. A station notes the clock reading at which its counter
expires, so the clock can jump to the next expiry, and an attempt costs O(log N) rather than O(N).
"""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from typing import Generic, TypeVar

from dcfsim.phy.timing import Timing

NEVER_NS = 2**59


class Contender:
    """What a clock knows of a station."""

    __slots__ = ("begin_ns", "counter", "expiry", "has_packet", "start_ns")

    def __init__(self) -> None:
        self.has_packet = False
        self.expiry = 0  # on the grid: the clock reading at which the counter reaches 0
        self.begin_ns = 0  # off the grid: when its own slots begin,
        self.counter = 0  # and how many of them it has to count
        self.start_ns = NEVER_NS  # of the attempt, once it is off the grid or sending


C = TypeVar("C", bound=Contender)


class Clock(Generic[C]):
    __slots__ = ("_due", "_expiries", "begin_ns", "difs_ns", "idle_ns", "off_grid", "slot_ns", "slots")

    def __init__(self, timing: Timing) -> None:
        self.slot_ns = timing.slot_ns
        self.difs_ns = timing.difs_ns
        self.idle_ns = 0  # when the medium turned idle, or will, the NAV included
        self.begin_ns = timing.difs_ns  # when the slots after that begin
        self.slots = 0  # the reading at `begin_ns`
        self._expiries = [NEVER_NS]  # a heap of the keys of `_due`, never empty
        self._due: dict[int, list[C]] = {}  # only stations that have a packet
        # The few whose slots begin at another time. The next busy period puts them back in step.
        self.off_grid: list[C] = []

    def next_start_ns(self) -> int:
        """When somebody transmits, if the medium stays idle."""
        start_ns = self.begin_ns + (self._expiries[0] - self.slots) * self.slot_ns
        if self.off_grid:
            for station in self.off_grid:
                if station.start_ns < start_ns:
                    start_ns = station.start_ns
        return start_ns

    def freeze(self, sensed_ns: int) -> list[C]:
        """The medium is found busy. Returns those who start by then, each with its `start_ns`.

        Only whole idle slots count. The caller says when counting resumes.
        """
        idle_ns = sensed_ns - self.begin_ns
        if idle_ns > 0:
            self.slots += idle_ns // self.slot_ns
        if self._expiries[0] == self.slots and idle_ns >= 0:
            senders = self._due.pop(heappop(self._expiries))
            start_ns = sensed_ns - idle_ns % self.slot_ns
            for station in senders:
                station.start_ns = start_ns
        else:
            senders = []
        if self.off_grid:
            for station in self.off_grid:
                if station.start_ns <= sensed_ns:
                    senders.append(station)
                elif station.begin_ns >= sensed_ns:
                    self.count_down(station, station.counter)
                else:
                    self.count_down(station, station.counter - (sensed_ns - station.begin_ns) // self.slot_ns)
            self.off_grid = []
        return senders

    def count_down(self, station: C, counter: int) -> None:
        """Count from the clock's own next slot."""
        station.expiry = expiry = self.slots + counter
        if not station.has_packet:
            return
        due = self._due
        if expiry in due:
            due[expiry].append(station)
        else:
            due[expiry] = [station]
            heappush(self._expiries, expiry)

    def count_down_from(self, station: C, counter: int, begin_ns: int) -> None:
        if begin_ns == self.begin_ns:
            self.count_down(station, counter)
            return
        station.begin_ns = begin_ns
        station.counter = counter
        station.start_ns = begin_ns + counter * self.slot_ns if station.has_packet else NEVER_NS
        self.off_grid.append(station)

    def wake(self, station: C, now_ns: int, counters: Iterator[int] | None) -> None:
        """An idle station has a packet. Without `counters`, it came before the last one had left."""
        if station in self.off_grid:
            self.off_grid.remove(station)
            counter, begin_ns = station.counter, station.begin_ns
            idle_ns = begin_ns - self.difs_ns
        else:
            counter, begin_ns, idle_ns = station.expiry - self.slots, self.begin_ns, self.idle_ns
        if counters is not None and (counter <= 0 or begin_ns + counter * self.slot_ns <= now_ns):
            if now_ns < idle_ns:
                counter = next(counters)
            else:
                counter, begin_ns = 0, max(begin_ns, now_ns + self.difs_ns)
        self.count_down_from(station, counter, begin_ns)

    def remove(self, stations: list[C]) -> list[tuple[int, int]]:
        """Take waiting stations off the clock. Returns each one's counter, and when its slots begin."""
        leaving, off_grid = set(stations), set(self.off_grid)
        states = [
            (station.counter, station.begin_ns)
            if station in off_grid
            else (station.expiry - self.slots, self.begin_ns)
            for station in stations
        ]
        self.off_grid = [station for station in self.off_grid if station not in leaving]
        for expiry in {station.expiry for station in stations}:
            due = self._due.pop(expiry, [])
            if not leaving.issuperset(due):
                self._due[expiry] = [station for station in due if station not in leaving]
        self._expiries = [*self._due, NEVER_NS]
        heapify(self._expiries)
        return states

    def slots_between(self, begin_ns: int, now_ns: int) -> int:
        return (now_ns - begin_ns) // self.slot_ns if now_ns > begin_ns else 0

    def reading(self, now_ns: int) -> int:
        return self.slots + self.slots_between(self.begin_ns, now_ns)
