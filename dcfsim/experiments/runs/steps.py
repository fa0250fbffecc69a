"""The step log. Its measures are worked out for a block of steps at a time, which makes a step cheap."""

import re
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dcfsim.core import Measurement, Tally, join_delays
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.measures import Measures
from dcfsim.metrics.percentiles import delay_percentiles
from dcfsim.metrics.rows import Row
from dcfsim.metrics.totals import EXACT_DELAYS, Totals

BLOCK_STEPS = 2_000
BLOCK_TALLIES = 200_000  # so that a block stays in the processor's cache

Columns = dict[str, NDArray[Any]]


class Steps:
    """Takes a run's rows. `totals` holds their sum once `columns` has been called."""

    def __init__(self, metrics: Metrics) -> None:
        self.totals = Totals()
        self._metrics = metrics
        self._block_steps = min(BLOCK_STEPS, BLOCK_TALLIES // (len(Tally) * len(metrics.flows) or 1))
        self._rows: list[Row] = []
        self._delay_count = 0
        self._given: list[Columns] = []
        self._measured: list[Columns] = []
        self._own: list[Columns] = []

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if (delays := row.measurement.delays) is not None:
            self._delay_count += len(delays.flow)
        if len(self._rows) >= self._block_steps or self._delay_count > EXACT_DELAYS:
            self._close_block()

    def columns(self) -> Columns:
        self._close_block()
        lengths = [len(block["step"]) for block in self._given]
        columns, measured, own = (_joined(part, lengths) for part in (self._given, self._measured, self._own))
        for name, values in columns.items():
            # A step in which all have the same window gives it only once.
            if match := re.fullmatch(r"(cw|cw_max)\[.*\]", name, re.DOTALL):
                columns[name] = np.where(np.isnan(values), columns[match[1]], values)
        columns |= measured
        return columns | {f"agent_{name}" if name in columns else name: own[name] for name in own}

    def _close_block(self) -> None:
        rows, self._rows, self._delay_count = self._rows, [], 0
        if rows:
            self._given.append(_by_column([row.given for row in rows]))
            self._own.append(_by_column([row.own for row in rows]))
            self._measured.append(self._measure(rows))

    def _measure(self, rows: list[Row]) -> Columns:
        metrics, count = self._metrics, len(rows)
        durations, flows, networks, delays, unreliable = zip(*(row.measurement for row in rows), strict=True)
        # A measurement with one more axis, after the tallies: the steps.
        durations_ns: Any = np.array(durations)
        block = Measurement(durations_ns, np.array(flows).swapaxes(0, 1), np.array(networks).swapaxes(0, 1))
        topologies = list(dict.fromkeys(row.topology for row in rows))
        numbers = {topology: number for number, topology in enumerate(topologies)}
        topology_of = np.array([numbers[row.topology] for row in rows])
        active = np.array([topology.active for topology in topologies])
        measures = Measures(metrics.overall, block, active[topology_of] if len(active) > 1 else active[0])
        columns = {name: np.full(count, values) for name, values in measures.as_dict().items()}

        joined = by_step = None
        if delays[0] is not None:
            joined, steps = join_delays(delays), np.arange(count)
            by_step = joined._replace(flow=steps.repeat([len(each.flow) for each in delays]))
        columns |= delay_percentiles(by_step, np.arange(count), count)
        if metrics.has_positions:
            radio = _by_column([metrics.radio(topology) for topology in topologies])
            columns |= {name: values[topology_of] for name, values in radio.items()}
        if joined is None:
            columns["unreliable"] = np.array(unreliable)

        total = block.flows.sum(axis=1)
        total[Tally.QUEUED] = flows[-1][Tally.QUEUED]
        self.totals.add(Measurement(sum(durations), total, block.networks.sum(axis=1), joined))
        return columns


def _by_column(rows: Sequence[Mapping[str, Any]]) -> Columns:
    """A column is NaN in the rows that lack it."""
    names = set().union(*rows)
    if all(len(row) == len(names) for row in rows):
        return {str(name): _array(list(map(itemgetter(name), rows))) for name in rows[0]}
    ordered = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys)
    return {str(name): _array([row.get(name, np.nan) for row in rows]) for name in ordered}


def _array(values: list[Any]) -> NDArray[Any]:
    """Numbers as numbers; anything else, or any mixture, as it is."""
    kinds = set(map(type, values))
    if kinds <= {int, float, np.int64, np.float64} or kinds <= {bool, np.bool_}:
        return np.array(values)
    return np.fromiter(values, object, len(values))


def _joined(blocks: list[Columns], lengths: list[int]) -> Columns:
    columns = {}
    for name in dict.fromkeys(name for block in blocks for name in block):
        parts = [b[name] if name in b else np.full(n, np.nan) for b, n in zip(blocks, lengths, strict=True)]
        mixed = len({part.dtype == bool for part in parts}) > 1
        column = np.concatenate(parts, dtype=object if mixed else None)
        columns[name] = pd.Series(column.tolist()).to_numpy() if column.dtype == object else column
    return columns
