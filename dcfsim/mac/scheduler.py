"""Which station an access point serves next, of those for which one category holds a packet."""

from bisect import bisect_left, bisect_right, insort
from operator import attrgetter

from dcfsim.mac.queue import Queue

_station = attrgetter("receiver")


class RoundRobin:
    """In turn, in station order."""

    by_age = by_airtime = False

    def __init__(self) -> None:
        self._ready: list[Queue] = []  # in station order
        self._last_station = -1

    def add(self, queue: Queue) -> None:
        insort(self._ready, queue, key=_station)

    def remove(self, queue: Queue) -> None:
        del self._ready[bisect_left(self._ready, queue.receiver, key=_station)]

    def pick(self, turn_ns: int) -> Queue:
        """The turn passed on at `turn_ns`, so packets that have come since then wait for a later one."""
        ready, first = self._ready, bisect_right(self._ready, self._last_station, key=_station)
        for place in range(first - len(ready), first):  # those after the last, and then from the start
            queue = ready[place]
            if queue.ready_ns < turn_ns:
                break
        else:
            queue = min(ready[first:] + ready[:first], key=attrgetter("ready_ns"))
        self._last_station = queue.receiver
        return queue

    def charge(self, queue: Queue, airtime_ns: int) -> None:
        """An attempt has taken so long."""


class OldestFirst(RoundRobin):
    """The queue whose oldest packet is oldest. Of equals, the one whose packet came to its head first."""

    by_age = True

    def __init__(self) -> None:
        super().__init__()
        self._heads_ns: dict[Queue, int] = {}  # when each head arrived, in the order in which they changed

    def remove(self, queue: Queue) -> None:
        super().remove(queue)
        self._heads_ns.pop(queue, None)

    def pick(self, turn_ns: int) -> Queue:
        heads_ns = self._heads_ns
        for queue in self._ready:
            if heads_ns.get(queue) != queue.arrivals_ns[0]:
                heads_ns.pop(queue, None)
                heads_ns[queue] = queue.arrivals_ns[0]
        return min(heads_ns, key=heads_ns.__getitem__)


class AirtimeFair(RoundRobin):
    """The station that has had the least airtime: deficit round robin, as in Linux, with a tiny quantum."""

    by_airtime = True

    def __init__(self) -> None:
        super().__init__()
        self._used_ns: dict[Queue, int] = {}
        self._round_ns = 0  # what the last one picked had used

    def add(self, queue: Queue) -> None:
        """A station earns nothing while it has no packet."""
        super().add(queue)
        self._used_ns[queue] = max(self._used_ns.get(queue, 0), self._round_ns)

    def pick(self, turn_ns: int) -> Queue:
        queue = min(self._ready, key=self._used_ns.__getitem__)
        self._round_ns = self._used_ns[queue]
        return queue

    def charge(self, queue: Queue, airtime_ns: int) -> None:
        self._used_ns[queue] += airtime_ns


SCHEDULERS = {"round-robin": RoundRobin, "oldest-first": OldestFirst, "airtime": AirtimeFair}
