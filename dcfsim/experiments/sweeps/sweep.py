"""A [sweep] table as numbered rows. A row depends on its number alone, so any worker can make it."""

import json
import math
import zlib
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from dcfsim.errors import InputError
from dcfsim.experiments.sweeps.axes import axes_of
from dcfsim.scenario.loading import load
from dcfsim.scenario.saving import to_dict, to_toml
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator

MAX_ROWS = 10_000_000
# Draws are made in blocks of this many. It is part of every stored dataset: never change it.
BLOCK = 256
SEED_LIMIT = 10**15  # a spreadsheet keeps 15 digits


class SweepRow(NamedTuple):
    number: int
    network: int
    replication: int
    seed: int
    values: dict[str, Any]


class Sweep:
    """Every combination of the swept values or, given a number of rows, a random sample of them."""

    def __init__(self, scenario: Scenario, rows: int | None = None) -> None:
        table = dict(scenario.sweep or {})
        own_rows = table.pop("rows", None)
        rows = own_rows if rows is None else rows
        self._scenario, self.seed = scenario, scenario.seed
        self.replications = _count("replications", table.pop("replications", 1))
        # Lists before ranges, as they come back from a written file: the order decides the rows' numbers.
        self.axes = sorted(axes_of(table), key=lambda axis: axis.span is not None)
        self.keys = [axis.key for axis in self.axes]
        self._check_keys()
        self._grid = [axis.grid_values() for axis in self.axes] if rows is None else None
        self._shape = [len(values) for values in self._grid or ()]
        self.size = self._size(rows)
        # Tables that no key touches are checked once, not for every row.
        touched = {key.partition(".")[0] for key in self.keys}
        data = to_dict(scenario)
        as_given = Scenario.model_validate(data)  # without the defaults that follow the swept keys
        fixed = {name: getattr(as_given, name) for name in data if name not in touched}
        self._base = data | fixed | {"sweep": None}
        self.check_effective({})

    @property
    def sampled(self) -> bool:
        return self._grid is None

    def to_toml(self) -> str:
        """A scenario file that gives these same rows."""
        table = {"replications": self.replications} | ({"rows": self.size} if self.sampled else {})
        table |= {axis.key: axis.as_toml() for axis in self.axes}
        try:
            return to_toml(self._scenario.model_copy(update={"sweep": table}))
        except TypeError as error:
            raise InputError(f"The result stores its scenario, so that needs plain values: {error}") from None

    def check_effective(self, settings: Mapping[str, Any]) -> None:
        """Refuses a swept key, or one of `settings`, that a swept key undoes, as mcs undoes rate_mbps."""
        for row in self.rows([0, self.size - 1] if self.keys else []):
            scenario = self.at(row.values)
            for key, value in {**settings, **row.values}.items():
                if load(scenario, {key: value}) != scenario:
                    others = ", ".join(other for other in self.keys if other != key)
                    raise InputError(f"{key} would have no effect: one of the swept keys sets it ({others})")

    def _check_keys(self) -> None:
        for index, key in enumerate(self.keys):
            if key.partition(".")[0] in ("sweep", "format"):
                raise InputError(f"sweep.{key}: this key cannot be swept")
            if key in self.keys[:index]:
                raise InputError(f"sweep.{key}: this key is given twice")
        if "seed" in self.keys and self.replications > 1:
            raise InputError("sweep: give seed or replications, not both")

    def _size(self, rows: int | None) -> int:
        if self._grid is None:
            size = _count("rows", rows)
            if size % self.replications:
                raise InputError(f"rows ({size}) must be a multiple of replications ({self.replications})")
            return size
        size = math.prod(self._shape) * self.replications
        if size > MAX_ROWS:
            raise InputError(
                f"sweep: the grid has {size:,} rows; the limit is {MAX_ROWS:,}. Sample with rows."
            )
        return size

    def grid(self) -> list[dict[str, Any]]:
        """The swept values of each network, once."""
        return [row.values for row in self.rows(range(0, self.size, self.replications))]

    def rows(self, numbers: range | list[int]) -> Iterator[SweepRow]:
        drawn: dict[int, list[tuple[Any, ...]]] = {}
        for block, members in groupby(numbers, lambda number: number // BLOCK):
            seeds = generator(self.seed, Stream.SWEEP, block).integers(SEED_LIMIT, size=BLOCK).tolist()
            for number in members:
                network, replication = divmod(number, self.replications)
                if self._grid is not None:
                    places = np.unravel_index(network, self._shape)  # the last key moves fastest
                    chosen = tuple(values[place] for values, place in zip(self._grid, places, strict=True))
                else:
                    if network // BLOCK not in drawn:
                        drawn = {network // BLOCK: self._draw(network // BLOCK)}
                    chosen = drawn[network // BLOCK][network % BLOCK]
                values = dict(zip(self.keys, chosen, strict=True))
                seed = values.get("seed", seeds[number % BLOCK])
                yield SweepRow(number, network, replication, seed, values)

    def _draw(self, block: int) -> list[tuple[Any, ...]]:
        # Each key has its own stream, so adding or moving one leaves the others' values alone.
        columns = [
            axis.draw(generator(self.seed, Stream.SWEEP, block, zlib.crc32(axis.key.encode())).random(BLOCK))
            for axis in self.axes
        ]
        return list(zip(*columns, strict=True)) or [()] * BLOCK

    def at(self, values: Mapping[str, Any], seed: int | None = None) -> Scenario:
        """The checked scenario with these values, and without [sweep]."""
        try:
            return load(self._base, values if seed is None else {**values, "seed": seed})
        except InputError as error:
            raise refusal(values, str(error).removeprefix("scenario: ")) from None


def describe(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {json.dumps(value, default=str)}" for key, value in values.items())


def refusal(values: Mapping[str, Any], reason: str) -> InputError:
    return InputError(f"sweep: with {describe(values)}: {reason}" if values else reason)


def _count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(value, "__int__") or value % 1 or not 1 <= value <= MAX_ROWS:
        raise InputError(f"{name} must be a whole number from 1 to {MAX_ROWS:,}, not {value!r}")
    return int(value)
