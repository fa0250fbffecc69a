"""The attempt log: one row per attempt, handed out in order of start."""

from bisect import bisect_left
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dcfsim.packet.ledger import Outcome
from dcfsim.packet.station import Station

OUTCOMES = ("success", "collision", "frame-error", "hidden")  # in the order of Outcome


class AttemptLog:
    def __init__(self) -> None:
        self._rows: list[tuple[int, int, int, int, int]] = []

    def add(self, sender: Station, end_ns: int, outcome: Outcome) -> None:
        self._rows.append((sender.start_ns, sender.flow.index, end_ns, outcome._value_, sender.failures + 1))

    def take(self, before_ns: int) -> dict[str, NDArray[Any]]:
        """Remove the rows that start before `before_ns`, and return them by column."""
        self._rows.sort()
        count = bisect_left(self._rows, (before_ns,))
        columns = np.array(self._rows[:count], np.int64).reshape(count, 5).T
        del self._rows[:count]
        return dict(zip(("start_ns", "flow", "end_ns", "outcome", "attempt"), columns, strict=True))
