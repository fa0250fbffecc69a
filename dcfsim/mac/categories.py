"""Several access categories on one channel: a clock for each, and collisions within a node."""

from collections.abc import Mapping

from dcfsim.mac.backoff import Clock
from dcfsim.mac.edcaf import Edcaf


def resolve_internal_collisions(due: list[Edcaf]) -> tuple[list[Edcaf], list[Edcaf]]:
    """Of each node's EDCAFs that are due the highest transmits. Returns those, and the ones that give way."""
    highest = {edcaf.node: edcaf for edcaf in sorted(due, key=lambda edcaf: edcaf.access.category)}
    return list(highest.values()), [edcaf for edcaf in due if highest[edcaf.node] is not edcaf]


class Clocks:
    """Stands in for a single `Clock`, whose AIFS is 0: each category's own is added here."""

    aifs_ns = 0

    def __init__(self, clocks: Mapping[int, Clock[Edcaf]]) -> None:
        self._by_number, self._clocks = clocks, list(clocks.values())

    @property
    def begin_ns(self) -> int:
        return self._clocks[0].begin_ns - self._clocks[0].aifs_ns

    @begin_ns.setter
    def begin_ns(self, free_ns: int) -> None:
        for clock in self._clocks:
            clock.begin_ns = free_ns + clock.aifs_ns

    def next_start_ns(self) -> int:
        return min([clock.next_start_ns() for clock in self._clocks])

    def jump(self, before_ns: int, sense_ns: int) -> list[Edcaf] | None:
        self.start_ns = self.next_start_ns()
        return self.freeze(self.start_ns + sense_ns) if self.start_ns < before_ns else None

    def freeze(self, sensed_ns: int) -> list[Edcaf]:
        due = [edcaf for clock in self._clocks for edcaf in clock.freeze(sensed_ns)]
        if len(due) == 1:
            return due
        senders, losers = resolve_internal_collisions(due)
        for loser in losers:
            self.count_down(loser, loser.give_way())
        return senders

    def count_down(self, edcaf: Edcaf, counter: int) -> None:
        self._by_number[edcaf.access.clock].count_down(edcaf, counter)
