"""Which measures a scenario has, and how its flows add up: in all, by station, group, kind or network."""

from collections.abc import Hashable, Sequence
from copy import copy
from functools import cached_property, partial
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dcfsim.core import Bools, Category, ChannelTally, Floats, Ints, Measurement, Topology
from dcfsim.metrics import measures
from dcfsim.metrics.measures import Breakdown, Definitions, Measures, Queues, Value
from dcfsim.metrics.percentiles import delay_percentiles
from dcfsim.scenario.schema import Scenario

RADIO = ("out_of_range", "min_rx_power_dbm", "mean_rx_power_dbm", "max_rx_power_dbm")


class Metrics:
    """Turns a scenario's measurements into the columns that docs/logs.md lists."""

    def __init__(self, scenario: Scenario) -> None:
        self.station_count = scenario.station_count
        self.flows = flows = scenario.flows
        self.network_names, self.has_positions = scenario.network_names, scenario.has_positions
        self.network: int | None = None  # the one that `of_network` chose
        self.by_station = _Sum(flows.station, self.station_count)
        windows = [scenario.most_frame_packets(kind) for kind in flows.kinds]
        timed = flows.spread([kind.deadline_ms is not None for kind in flows.kinds], bool)
        self._scenario, has_deadline = scenario, any(kind.deadline_ms for kind in flows.kinds)
        self._queues = Queues(
            ~flows.saturated, flows.spread(windows, np.int64), timed if has_deadline else None
        )

    def of_network(self, number: int) -> "Metrics":
        """The same for one network alone. It takes the measurements of the whole scenario."""
        own = copy(self)
        own.network = number
        vars(own).pop("overall", None)
        return own

    def totals(self, measurement: Measurement, active_share: NDArray[Any]) -> dict[str, Any]:
        """Every measure. `active_share` is by station: how much of the time it took part. A mask will do."""
        columns = Measures(self.overall, measurement, active_share).as_dict()
        return {name: plain(value) for name, value in columns.items()} | self.percentiles(measurement)

    def percentiles(self, measurement: Measurement, flows: Bools | None = None) -> dict[str, float]:
        """Of all flows, or of those of a mask."""
        rows = np.where(self._chosen(self.flows.network) if flows is None else flows, 0, -1)
        return {
            name: values.item() for name, values in delay_percentiles(measurement.delays, rows, 1).items()
        }

    def part(self, flows: Bools, measurement: Measurement) -> Measures:
        """The measures of some flows together, such as those of one category."""
        add = partial(_total, flows.astype(float))
        return Measures(Breakdown(measures.OF_FLOWS, self._queues, add), measurement)

    def stations(self, measurement: Measurement) -> Measures:
        """The measures by station."""
        assert self.overall.stations is not None
        return Measures(self.overall.stations, measurement)

    def tables(self, measurement: Measurement, active_share: Floats) -> dict[str, dict[str, NDArray[Any]]]:
        """Every measure by "station", by "group", by "kind" of flow and by "network".

        The parts that a group has in several networks make one row.
        """
        flows, queues, stations = self.flows, self._queues, self.overall.stations
        group_row, kind_row = self.group_rows, self.kind_rows
        row_of = {"station": flows.station, "group": group_row[flows.group], "kind": kind_row[flows.kind]}
        shared = {**self._of_flows, **measures.OF_STATIONS}

        def of_stations(by: Ints, station_by: Ints, count: int, definitions: Definitions) -> Measures:
            add, add_stations = _Sum(by, count), _Sum(station_by, count)
            breakdown = Breakdown(definitions, queues, add, add_stations=add_stations, stations=stations)
            return Measures(breakdown, measurement, active_share)

        # Each station has one flow of a kind, so there fairness is among the flows.
        by_kind = _Sum(row_of["kind"], len(set(kind_row)))
        definitions = {**measures.OF_FLOWS, **self._optional, **measures.OF_STATIONS}
        kinds = Breakdown(
            definitions, queues, by_kind, np.asarray, by_kind, Breakdown({}, queues, np.asarray)
        )
        tables = {
            "station": self.stations(measurement),
            "group": of_stations(row_of["group"], group_row[self.station_group], len(set(group_row)), shared),
            "kind": Measures(kinds, measurement, active_share[flows.station]),
            "network": of_stations(
                flows.network, self.station_network, len(self.network_names), {**shared, **self._of_channel}
            ),
        }
        columns = {by: table.as_dict() for by, table in tables.items()}
        known: dict[tuple[bytes, int], dict[str, Floats]] = {}  # tables often have the same rows
        for by, table in columns.items():
            rows, count = row_of.get(by, flows.network), len(table["throughput_mbps"])
            if (key := (rows.tobytes(), count)) not in known:
                known[key] = delay_percentiles(measurement.delays, rows, count)
            table |= known[key]
        return columns

    def radio(self, topology: Topology) -> dict[str, float]:
        return radio_columns(topology, None if self.network is None else self.own_stations)

    @cached_property
    def overall(self) -> Breakdown:
        """One row for all flows, or for those of the chosen network."""
        flows, queues = self._chosen(self.flows.network), self._queues
        definitions = {**self._of_flows, **measures.OF_STATIONS, **self._of_channel}
        if flows.any() and not flows @ queues.loaded:
            definitions |= measures.WHEN_SATURATED
        if self.network is None and len(self.network_names) > 1:
            for number, name in enumerate(self.network_names):
                definitions[f"throughput_mbps[{name}]"] = measures.throughput_among(
                    self.flows.network == number
                )
        by_station = self.by_station
        add = by_station if self.network is None else lambda values: by_station(values * flows)
        return Breakdown(
            definitions,
            queues,
            partial(_total, flows.astype(float)),
            partial(_total, self._chosen(np.arange(len(self.network_names))).astype(float)),
            partial(_total, np.ones(self.station_count)),
            Breakdown({**self._of_flows, **measures.OF_ONE_STATION}, queues, add),
            len(self.network_names) if self.network is None else 1,
        )

    @cached_property
    def group_rows(self) -> Ints:
        """By group, its row in the table of groups."""
        return _numbered(self._scenario.group_names)

    @cached_property
    def kind_rows(self) -> Ints:
        return _numbered([(self.group_rows[k.group], k.category, k.downlink) for k in self.flows.kinds])

    @cached_property
    def station_group(self) -> Ints:
        groups = self._scenario.stations
        return np.arange(len(groups)).repeat([group.max_count for group in groups])

    @cached_property
    def station_network(self) -> Ints:
        return np.array(self._scenario.group_networks, np.int64)[self.station_group]

    @property
    def own_stations(self) -> Bools:
        return self._chosen(self.station_network)

    @cached_property
    def _of_flows(self) -> Definitions:
        """With throughput by direction if there is a downlink, and by category if there are several."""
        flows = self.flows
        parts = {"uplink": ~flows.downlink, "downlink": flows.downlink} if flows.downlink.any() else {}
        if len(categories := {kind.category for kind in flows.kinds}) > 1:
            parts |= {Category(each).key: flows.category == each for each in sorted(categories, reverse=True)}
        by_part = {f"{name}_mbps": measures.throughput_among(part) for name, part in parts.items()}
        return {
            "throughput_mbps": measures.OF_FLOWS["throughput_mbps"],
            **by_part,
            **measures.OF_FLOWS,
            **self._optional,
        }

    @property
    def _optional(self) -> Definitions:
        """The measures of wide channels, of TCP and of deadlines, where there are those."""
        scenario, optional = self._scenario, dict[str, Any]()
        if max([*map(scenario.width_of, scenario.network_tables), *(scenario.agent.widths_mhz or ())]) > 20:
            optional |= measures.OF_WIDE
        if scenario.has_tcp:
            optional |= measures.OF_TCP
        if self._queues.timed is not None:
            optional["on_time_share"] = measures.on_time_share(self._queues.timed)
        return optional

    @property
    def _of_channel(self) -> Definitions:
        if self.network is None and len(self.network_names) == 1:
            return measures.OF_CHANNEL
        return {
            **measures.OF_CHANNEL,
            "neighbour_share": measures.airtime_share(ChannelTally.NEIGHBOUR_NS),
            "free_share": lambda m: m["idle_share"] - m["neighbour_share"],
        }

    def _chosen(self, networks: Ints) -> Bools:
        return np.ones(len(networks), bool) if self.network is None else np.equal(networks, self.network)


def radio_columns(topology: Topology, stations: Bools | None = None) -> dict[str, float]:
    """Over the stations that are present, in range or not: all, or those of a mask."""
    present = topology.present if stations is None else topology.present & stations
    powers_dbm = topology.rx_power_dbm[present].tolist()
    mean_dbm = sum(powers_dbm) / len(powers_dbm) if powers_dbm else nan
    out_of_range = int(np.count_nonzero(present & ~topology.active))
    values = out_of_range, min(powers_dbm, default=nan), mean_dbm, max(powers_dbm, default=nan)
    return dict(zip(RADIO, values, strict=True))


def plain(value: Value) -> Any:
    """Python's own number in place of NumPy's."""
    return value.item() if isinstance(value, np.generic) else value


def _numbered(keys: Sequence[Hashable]) -> Ints:
    """Equal keys get one number, counted in the order in which they first come."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _total(weights: Floats, values: Floats) -> Value:
    sums = values @ weights
    return sums.item() if sums.ndim == 0 else sums


class _Sum:
    """Adds up an array's last axis into `count` rows. `rows` says which row each entry belongs to."""

    def __init__(self, rows: Ints, count: int) -> None:
        self._rows, self._count = rows, count
        self._one_each = len(rows) == count and bool((rows == np.arange(count)).all())

    def __call__(self, values: NDArray[Any]) -> Floats:
        if self._one_each:
            return values.astype(float)
        if values.ndim == 1:
            return np.bincount(self._rows, values, self._count).astype(float, copy=False)
        *outer, _ = values.shape
        size = int(np.prod(outer)) * self._count
        cells = np.arange(0, size, self._count or 1)[:, None] + self._rows
        return np.bincount(cells.ravel(), values.ravel(), size).astype(float).reshape(*outer, self._count)
