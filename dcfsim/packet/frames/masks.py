"""Sets of nodes as Python ints, in which bit i stands for node i. One operation serves them all.

`1 << node` is the set of that node alone, `a | b` the union, `a & b` the intersection, and `a & ~b` is a
without b. Where b is known to lie within a, that is `a - b`.
"""

from collections.abc import Iterator

import numpy as np

from dcfsim.core import Bools, Ints

EVERYBODY = -1  # every bit of -1 is set
MOST_PENDING_SETS = 512  # bounds the memory of `Sums`
MOST_NODES_BY_DIGITS = 300  # up to which a call of NumPy costs more than it saves
_DIGITS = bytes.maketrans(bytes([False, True]), b"01")


def first_bits(count: int) -> int:
    """The set of 0 up to `count`, without that."""
    return (1 << count) - 1


def mask_of(chosen: Bools) -> int:
    if len(chosen) <= MOST_NODES_BY_DIGITS:  # as a binary numeral, in which node 0 is the last digit
        return int(chosen.tobytes().translate(_DIGITS)[::-1], 2)
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


def masks_of(rows: Bools) -> list[int]:
    packed = np.packbits(rows, axis=1, bitorder="little")
    if packed.shape[1] == 1:  # up to eight nodes
        return list(packed.tobytes())
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


def nodes_of(mask: int) -> Iterator[int]:
    """Highest first."""
    while mask:
        node = mask.bit_length() - 1
        yield node
        mask -= 1 << node


class Sums:
    """A sum for each node, to which whole sets of nodes add at once."""

    def __init__(self, count: int) -> None:
        self._by_node = np.zeros(count, np.int64)
        self._by_set: dict[int, int] = {}

    def add(self, nodes: int, amount: int) -> None:
        by_set = self._by_set
        by_set[nodes] = by_set.get(nodes, 0) + amount
        if len(by_set) > MOST_PENDING_SETS:
            self.totals()

    def totals(self) -> Ints:
        if by_set := self._by_set:
            count = len(self._by_node)
            width = (count + 7) // 8
            rows = np.frombuffer(b"".join([nodes.to_bytes(width, "little") for nodes in by_set]), np.uint8)
            members = np.unpackbits(rows.reshape(-1, width), axis=1, count=count, bitorder="little")
            self._by_node += np.array([*by_set.values()]) @ members
            by_set.clear()
        return self._by_node.copy()
