"""The backoff counters of a medium's nodes. A node is given as the set that holds it alone."""

FEW_NODES = 8  # up to which plain numbers are quicker than bit planes


class FewCounters:
    __slots__ = ("_counters",)

    def __init__(self) -> None:
        self._counters: dict[int, int] = {}

    def set(self, bit: int, counter: int) -> None:
        self._counters[bit] = counter

    def least(self, nodes: int) -> tuple[int, int]:
        """The lowest counter among `nodes`, and those who have it."""
        if nodes in self._counters:
            return self._counters[nodes], nodes
        lowest, owners = 0, 0
        for bit, counter in self._counters.items():
            if bit & nodes:
                if not owners or counter < lowest:
                    lowest, owners = counter, bit
                elif counter == lowest:
                    owners |= bit
        return lowest, owners

    def count_down(self, nodes: int, slots: int) -> None:
        """It stops at 0."""
        counters = self._counters
        for bit, counter in counters.items():
            if bit & nodes:
                counters[bit] = counter - slots if counter > slots else 0


class Counters:
    """The same in bit planes, so that any set of nodes counts down together at the cost of one.

    Plane j is the set of nodes whose counter has bit j set.
    """

    __slots__ = ("_planes",)

    def __init__(self) -> None:
        self._planes: list[int] = []

    def set(self, bit: int, counter: int) -> None:
        planes = self._planes
        while len(planes) < counter.bit_length():
            planes.append(0)
        for j, plane in enumerate(planes):
            if counter % 2:
                planes[j] = plane | bit
            elif plane & bit:
                planes[j] = plane - bit
            counter //= 2

    def least(self, nodes: int) -> tuple[int, int]:
        """The lowest counter among `nodes`, and those who have it."""
        counter = 0
        for plane in reversed(self._planes):
            ones = nodes & plane
            if ones == nodes:
                counter = 2 * counter + 1
            else:  # those with a 0 in this digit are lower
                counter = 2 * counter
                nodes -= ones
        return counter, nodes

    def count_down(self, nodes: int, slots: int) -> None:
        """Binary subtraction, one power of two at a time. It stops at 0."""
        planes = self._planes
        while slots:
            power, borrow = slots.bit_length() - 1, nodes
            slots -= 1 << power
            for j in range(power, len(planes)):
                planes[j] = plane = planes[j] ^ borrow  # flips this digit of those who borrow
                borrow &= plane  # who had a 0 borrows from the next digit
                if not borrow:
                    break
            else:  # these have gone below 0
                planes[:] = [plane & ~borrow for plane in planes]
                nodes -= borrow
