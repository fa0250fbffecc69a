"""Arrays that hold many networks side by side, and arithmetic that keeps each network's result its own."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dcfsim.core import Floats, Ints

TINY = 1e-100  # a floor under divisors that may vanish
# Margins that keep a probability from 0 and 1, and a quotient from 0/0. Differences need the wider ones.
ROUNDING, EPSILON, NEAR_ZERO = 1e-12, 1e-9, 1e-6
MOST_EXPONENT = 50  # e to this power is as good as infinite
MANY_CELLS = 200


@dataclass(frozen=True, eq=False)
class ByNetwork:
    """Arrays whose last axis is the network. Those with two axes have the class first."""

    def arrays(self) -> list[Floats]:
        return [getattr(self, name) for name in self.__dataclass_fields__]

    def take(self, networks: Ints) -> Self:
        return type(self)(*[array.take(networks, axis=-1) for array in self.arrays()])

    def put(self, networks: Ints, part: Self) -> None:
        for array, values in zip(self.arrays(), part.arrays(), strict=True):
            (array if array.ndim == 1 else array[: len(values)])[..., networks] = values


def total(values: Floats, axis: int = -2) -> Floats:
    """A sum over classes, always in order, so that a network's result does not depend on its neighbours."""
    sums: Floats = np.add.reduce(values, axis) if values.shape[-1] > 1 else values.cumsum(axis).take(-1, axis)
    return sums


def running(operation: np.ufunc, values: Floats) -> Floats:
    """Sums or products so far, along the first axis. With many networks a loop is several times as fast."""
    if values[0].size < MANY_CELLS:
        return np.asarray(operation.accumulate(values))
    so_far = values.copy()
    for at in range(1, len(values)):
        operation(so_far[at - 1], values[at], out=so_far[at])
    return so_far


def ratio(top: Any, bottom: Any) -> Any:
    """For a divisor that vanishes only together with what it divides."""
    return top / np.maximum(bottom, TINY)


def nonzero(values: Floats, least: float) -> Floats:
    """For formulas that have a limit at 0, but no value."""
    return np.where(np.abs(values) < least, least, values)


def distinct(*columns: NDArray[Any]) -> tuple[Ints, Ints]:
    """One row of each distinct combination of values, and for every row the number of its combination."""
    import pandas as pd  # its hash table is ten times as fast as sorting, but a run does not need it

    rows = len(columns[0])
    case = np.zeros(rows, np.int64)
    for column in columns:
        if (column != column[0]).any():
            codes, values = pd.factorize(column)
            case = pd.factorize(case * len(values) + codes)[0]
    examples = np.empty(case.max() + 1, np.int64)
    examples[case] = np.arange(rows)
    return examples, case
