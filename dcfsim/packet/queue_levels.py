"""The tallies that are read off the queues at the end of a step."""

from bisect import bisect_left

import numpy as np

from dcfsim.core import Floats, Ints, Tally
from dcfsim.mac.queue import Queue


class QueueGauge:
    """Two of them take a walk through every queue, so they are kept only for what needs them."""

    def __init__(self, queues: list[Queue], deadline_ns: Ints | None, keeps_waiting_time: bool) -> None:
        self._queues = queues
        self._flows = np.array([queue.flow for queue in queues])
        self._arrivals_ns = [queue.offered_ns for queue in queues]
        self._deadline_ns, self._keeps_waiting_time = deadline_ns, keeps_waiting_time
        self._in_time = self._ages_ns = np.zeros(len(queues))

    def complete(self, tallies: Floats, now_ns: int) -> None:
        flows = self._flows
        tallies[Tally.QUEUED, flows] = list(map(len, self._arrivals_ns))
        if self._deadline_ns is not None:
            due_ns, in_time_before = (now_ns - self._deadline_ns[flows]).tolist(), self._in_time
            self._in_time = tallies[Tally.QUEUED, flows] - list(map(bisect_left, self._arrivals_ns, due_ns))
            decided = tallies[Tally.OFFERED, flows] + in_time_before - self._in_time
            tallies[Tally.LATE, flows] = decided - tallies[Tally.ON_TIME, flows]
        if self._keeps_waiting_time:
            ages_before_ns = self._ages_ns
            self._ages_ns = np.array([queue.age_ns(now_ns) for queue in self._queues], float)
            delays_ns = tallies[Tally.ACCESS_NS, flows] + tallies[Tally.QUEUEING_NS, flows]
            tallies[Tally.WAITED_NS, flows] += delays_ns + self._ages_ns - ages_before_ns
        else:
            tallies[Tally.WAITED_NS] = 0
