"""Counting down: one clock of idle slots for all stations that hear the same things.

Nobody's counter is ever decremented. A station notes the clock reading at which its counter
expires, so the clock can jump to the next expiry, and an attempt costs O(log N) rather than O(N).
"""

from heapq import heapify, heappop, heappush
from typing import Generic, TypeVar

from dcfsim.mac.exchange import NEVER_NS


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
    """Under plain DCF only a whole idle slot counts. Under EDCA each slot boundary does, even a busy one."""

    __slots__ = (
        "_due", "_expiries", "_not_idle_slots", "access_point_lag_ns", "aifs_ns", "begin_ns", "busy_slot",
        "off_grid", "slot_ns", "slots", "start_ns",
    )  # fmt: skip

    def __init__(self, slot_ns: int, aifs_ns: int, qos: bool) -> None:
        self.slot_ns, self.aifs_ns = slot_ns, aifs_ns
        self.busy_slot = 1 if qos else 0  # what the slot in which the medium turns busy counts for
        self.begin_ns = aifs_ns  # when the slots begin, after the last busy period or the one under way
        self.slots = 0  # the reading at `begin_ns`
        self.start_ns = 0  # of the first of those whom `jump` returned
        # How much later than at `begin_ns` the access point's slots begin, until the next busy period.
        self.access_point_lag_ns = 0
        self._not_idle_slots = 0  # what the reading has beyond the access point's count of idle slots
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

    def jump(self, before_ns: int, sense_ns: int) -> list[C] | None:
        """If somebody starts before `before_ns`, freeze as that is sensed, and return those who start."""
        expiry = self._expiries[0]
        start_ns = self.begin_ns + (expiry - self.slots) * self.slot_ns
        if self.off_grid or self.access_point_lag_ns:
            for station in self.off_grid:
                if station.start_ns < start_ns:
                    start_ns = station.start_ns
            self.start_ns = start_ns
            return self.freeze(start_ns + sense_ns) if start_ns < before_ns else None
        if start_ns >= before_ns:
            return None
        self.slots, self.start_ns = expiry, start_ns
        if self.busy_slot:
            self.slots += 1
            self._not_idle_slots += 1
        senders = self._due.pop(heappop(self._expiries))
        for station in senders:
            station.start_ns = start_ns
        return senders

    def freeze(self, sensed_ns: int) -> list[C]:
        """The medium is found busy. Returns those who start by then, each with its `start_ns`.

        The caller says when counting resumes.
        """
        senders = []
        idle_ns = sensed_ns - self.begin_ns
        if self.access_point_lag_ns:
            counted = max(idle_ns - self.access_point_lag_ns, 0) // self.slot_ns
            self._not_idle_slots += max(idle_ns, 0) // self.slot_ns - counted
            self.access_point_lag_ns = 0
        if idle_ns >= 0:
            self.slots = slots = self.slots + idle_ns // self.slot_ns
            if self._expiries[0] == slots:
                senders = self._due.pop(heappop(self._expiries))
                start_ns = sensed_ns - idle_ns % self.slot_ns
                for station in senders:
                    station.start_ns = start_ns
            if self.busy_slot:
                self.slots += 1
                self._not_idle_slots += 1
        if self.off_grid:
            for station in self.off_grid:
                if station.begin_ns > sensed_ns:
                    self.count_down(station, station.counter)
                elif station.start_ns <= sensed_ns:
                    senders.append(station)
                else:
                    counted = (sensed_ns - station.begin_ns) // self.slot_ns + self.busy_slot
                    self.count_down(station, station.counter - counted)
            self.off_grid.clear()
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

    def put_in_step(self) -> None:
        """A TXOP goes on before anybody has counted a slot."""
        for station in self.off_grid:
            self.count_down(station, station.counter)
        self.off_grid.clear()

    def missed_slots(self, late_ns: int) -> int | None:
        """How many of the clock's slots a station misses whose own begin `late_ns` later.

        With those added to a counter above 0 it can stay on the grid, provided that no station wakes, joins
        or leaves meanwhile. None if no whole number will do.
        """
        if late_ns % self.slot_ns or self.off_grid:
            return None
        # If somebody else starts sooner, the latecomer resumes with all the others after that.
        late_slots, idle_slots = late_ns // self.slot_ns, self._expiries[0] - self.slots
        return late_slots if late_slots <= idle_slots else idle_slots + self.busy_slot

    def remove(self, station: C) -> tuple[int, int]:
        """Take a waiting station off the clock. Returns its counter, and when its slots begin."""
        if station in self.off_grid:
            self.off_grid.remove(station)
            return station.counter, station.begin_ns
        due = self._due.get(station.expiry)
        if due and station in due:
            due.remove(station)
            if not due:
                del self._due[station.expiry]
                self._expiries.remove(station.expiry)
                heapify(self._expiries)
        return station.expiry - self.slots, self.begin_ns

    def remove_all(self, stations: list[C]) -> list[tuple[int, int]]:
        """The same for many, in one pass."""
        leaving, off_grid = set(stations), set(self.off_grid)
        states = [
            (station.counter, station.begin_ns)
            if station in off_grid
            else (station.expiry - self.slots, self.begin_ns)
            for station in stations
        ]
        self.off_grid[:] = [station for station in self.off_grid if station not in leaving]
        for expiry in {station.expiry for station in stations}:
            due = self._due.pop(expiry, [])
            if not leaving.issuperset(due):
                self._due[expiry] = [station for station in due if station not in leaving]
        self._expiries[:] = [*self._due, NEVER_NS]
        heapify(self._expiries)
        return states

    def hold_back(self, groups: list[tuple[list[C], int]]) -> None:
        """Take stations off the grid in one pass. Each group comes with the time at which its slots begin."""
        due, slots, slot_ns = self._due, self.slots, self.slot_ns
        for stations, begin_ns in groups:
            self.off_grid += stations
            for station in stations:
                station.begin_ns, expiry = begin_ns, station.expiry
                station.counter = expiry - slots
                if station.has_packet:
                    station.start_ns = begin_ns + station.counter * slot_ns
                    due[expiry].remove(station)
                    if not due[expiry]:
                        del due[expiry]
                else:
                    station.start_ns = NEVER_NS
        self._expiries[:] = [*due, NEVER_NS]
        heapify(self._expiries)

    def waiting(self) -> list[tuple[C, int, int]]:
        """Each station that has a packet, with its counter and the time at which its slots begin."""
        on_grid = [(s, expiry - self.slots, self.begin_ns) for expiry, due in self._due.items() for s in due]
        return on_grid + [(s, s.counter, s.begin_ns) for s in self.off_grid if s.has_packet]

    def idle_slots(self, now_ns: int) -> int:
        """As the access point has counted them, since time 0."""
        idle_ns = max(now_ns - self.begin_ns - self.access_point_lag_ns, 0)
        return self.slots - self._not_idle_slots + idle_ns // self.slot_ns
