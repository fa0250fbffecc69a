"""The topology of each step, from a scenario and a seed."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise, repeat
from typing import TypeVar

import numpy as np

from dcfsim.core import Bools, Configs, Floats, Ints, Topology
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator
from dcfsim.world import movement
from dcfsim.world.gains import PathGains, Shadowing, Sites
from dcfsim.world.rates import LinkRates
from dcfsim.world.rooms import Places

_Array = TypeVar("_Array", Bools, Floats, Ints)


class _Branch(IntEnum):
    """Of the world's random stream. The values are part of every stored result: never renumber them."""

    COUNTS = 0
    PLACES = 1
    SHADOWING = 2


class World:
    """Who is present, where, and at what rate. Only the rates depend on what agents do.

    Whatever a step leaves unchanged stays the same object, be it the topology or one of its fields.
    """

    def __init__(self, scenario: Scenario, seed: int) -> None:
        assert not scenario.is_drawn, "a world needs a scenario that has been deployed"
        sizes = [group.max_count for group in scenario.stations]
        self._group = np.arange(len(sizes)).repeat(sizes)
        self._rank = np.arange(len(self._group)) - self._group.searchsorted(self._group)
        self._count_streams = [_counts(scenario, number, seed) for number in range(len(sizes))]
        self._nodes = Sites(scenario, self._group)
        self._rates = LinkRates(scenario, self._group)
        self._shadowing: Shadowing | None = None
        if scenario.has_positions:
            rng = generator(seed, Stream.WORLD, _Branch.PLACES)
            self._place_stream = movement.places(scenario, self._nodes.homes, rng)
        else:
            self._place_stream = repeat(np.full(len(self._group), complex(np.nan, np.nan)))
        if deviation_db := scenario.radio.shadowing_db:
            rng = generator(seed, Stream.WORLD, _Branch.SHADOWING)
            self._shadowing = Shadowing(deviation_db, len(scenario.network_tables), rng)

        self._counts: list[int] | None = None
        self._places: Places | None = None
        self._levels: list[tuple[float, float, int]] = []
        self._rate_mbps: Floats | None = None
        self._width_mhz: Ints | None = None
        self._active: Bools | None = None
        self._set_levels(scenario.configs())

    def advance(self) -> Topology:
        """The topology of step 0, then that of step 1, and so on without end."""
        group_counts = list(map(next, self._count_streams))
        places = next(self._place_stream)
        recounted, moved = group_counts != self._counts, places is not self._places
        if recounted:
            self._counts = group_counts
            self._present = self._rank < np.array(group_counts, np.int64)[self._group]
        if moved:
            self._places = places
            self._position_m = places.view(np.float64).reshape(-1, 2)
            shadow_db = self._shadowing.after_move_db(places) if self._shadowing else None
            self._gains = PathGains(self._nodes, places, shadow_db)
            self._rx_power_dbm = self._tx_power_dbm + self._gains.link_db
        return self._build() if recounted or moved else self._topology

    def retune(self, configs: Configs) -> Topology:
        """This step's topology at these powers and thresholds, which then hold for the later steps too."""
        if configs is self._configs or not self._set_levels(configs):
            return self._topology
        self._rx_power_dbm = self._tx_power_dbm + self._gains.link_db
        return self._build()

    def _set_levels(self, configs: Configs) -> bool:
        """Returns whether any power, threshold or width has changed."""
        self._configs = configs
        levels = [
            (min(each.tx_power_dbm, each.station_power_dbm), each.carrier_sense_dbm, each.width_mhz)
            for each in configs
        ]
        if levels == self._levels:
            return False
        self._levels = levels
        by_station = np.array(levels, float)[self._nodes.station_network]
        self._tx_power_dbm, self._carrier_sense_dbm, network_mhz = by_station.T
        self._network_mhz = network_mhz.astype(np.int64)
        return True

    def _build(self) -> Topology:
        rate_mbps, width_mhz = self._rates.of(self._rx_power_dbm, self._carrier_sense_dbm, self._network_mhz)
        self._rate_mbps = _unless_equal(self._rate_mbps, rate_mbps)
        self._width_mhz = _unless_equal(self._width_mhz, width_mhz)
        self._active = _unless_equal(self._active, self._present & (self._rate_mbps > 0))
        self._topology = Topology(
            self._group,
            self._present,
            self._active,
            self._rate_mbps,
            self._position_m,
            self._rx_power_dbm,
            self._gains,
            self._width_mhz,
        )
        return self._topology


def _counts(scenario: Scenario, number: int, seed: int) -> Iterator[int]:
    """How many stations of a group are present, step by step."""
    group = scenario.stations[number]
    if group.churn:
        yield from group.churn.draws(generator(seed, Stream.WORLD, _Branch.COUNTS, number))
    for change, following in pairwise(group.schedule or ()):
        steps = (to_ns(following.at_s) - to_ns(change.at_s)) // to_ns(scenario.step_s)
        yield from repeat(change.count, steps)
    yield from repeat(group.schedule[-1].count if group.schedule else group.max_count)


def _unless_equal(old: _Array | None, new: _Array) -> _Array:
    # On arrays this small, bytes compare ten times as fast as np.array_equal does.
    return old if old is not None and old.tobytes() == new.tobytes() else new
