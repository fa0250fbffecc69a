"""What the two views of the channel share: whole rounds, and single frames."""

from collections.abc import Callable, Generator
from typing import Protocol

import simpy

from dcfsim.mac.edcaf import Edcaf

Process = Generator[simpy.Event, None, None]


class Medium(Protocol):
    """One SimPy process that counts backoffs down, and decides how each attempt ends.

    It never commits to an attempt that starts at or after the end of the step, so stations and
    windows can change there without interrupting it. A network makes those changes through these calls.
    """

    # Each is told the time whenever an attempt or TXOP has ended, until it returns True.
    watchers: list[Callable[[int], bool]]

    def senders(self) -> list[Edcaf]:
        """Those whose attempt or TXOP is under way. They have no counter until it ends."""

    def remove(self, edcafs: list[Edcaf]) -> list[tuple[int, int]]:
        """Stop counting for these. Returns each one's counter, and when its slots begin."""

    def add(self, edcaf: Edcaf, counter: int, begin_ns: int) -> None:
        """Count `counter` down, in slots that begin at `begin_ns`."""

    def join(self, edcaf: Edcaf, counter: int, now_ns: int) -> None:
        """Count `counter` down for a newcomer, as if a busy period had just ended."""

    def wake(self, edcaf: Edcaf, now_ns: int) -> None:
        """An idle EDCAF has been given a saturated flow."""
