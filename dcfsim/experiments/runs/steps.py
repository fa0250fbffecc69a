"""The step log and the sums of a run, worked out for a block of steps at a time: that makes a step cheap."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dcfsim.core import Bools, Measurement, Tally, join_delays
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.measures import Measures
from dcfsim.metrics.percentiles import delay_percentiles
from dcfsim.metrics.rows import Row
from dcfsim.metrics.totals import EXACT_DELAYS, Totals
from dcfsim.scenario.schema import Scenario

BLOCK_STEPS = 2_000
BLOCK_TALLIES = 200_000  # so that a block stays in the processor's cache

Columns = dict[str, NDArray[Any]]


class Steps:
    """Takes a run's rows. The sums are complete once `columns` has been called."""

    def __init__(self, scenario: Scenario) -> None:
        self.metrics, self.totals = Metrics(scenario), Totals()
        stations = scenario.station_count
        self.active_ns, self.out_of_range_ns = np.zeros((2, stations))
        self.last_seen = np.full((stations, 4), np.nan)  # x, y, receive power and rate
        self.sent_mbps = np.full(stations, np.nan)  # under rate control, in the last step in which each sent
        self.last: dict[str, Any] = {}  # the last step's settings
        self._adapts = any(scenario.adapts)
        self._block_steps = min(BLOCK_STEPS, BLOCK_TALLIES // (len(Tally) * len(self.metrics.flows) or 1))
        self._rows: list[Row] = []
        self._delay_count = 0
        self._given: list[Columns] = []
        self._measured: list[Columns] = []
        self._own: list[pd.DataFrame] = []  # the agent's columns, which may hold anything

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if (delays := row.measurement.delays) is not None:
            self._delay_count += len(delays.flow)
        if len(self._rows) >= self._block_steps or self._delay_count > EXACT_DELAYS:
            self._close_block()

    def columns(self) -> Columns:
        self._close_block()
        columns = _joined(self._given)
        for name, values in columns.items():
            # A step in which all have the same window gives it only once.
            if match := re.fullmatch(r"(cw|cw_max)\[.*\]", name, re.DOTALL):
                columns[name] = np.where(np.isnan(values), columns[match[1]], values)
        columns |= _joined(self._measured)
        if self._own:
            for key, own in pd.concat(self._own).reindex(columns["step"]).infer_objects().items():
                columns[f"agent_{key}" if key in columns else str(key)] = own.to_numpy()
        return columns

    def _close_block(self) -> None:
        rows, self._rows, self._delay_count = self._rows, [], 0
        if not rows:
            return
        self._given.append(_by_column([row.given for row in rows]))
        self._measured.append(self._measure(rows))
        if any(row.own for row in rows):
            self._own.append(pd.DataFrame([row.own for row in rows], self._given[-1]["step"]))

    def _measure(self, rows: list[Row]) -> Columns:
        metrics, count = self.metrics, len(rows)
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
        present = np.array([topology.present for topology in topologies])
        lasted_ns = np.bincount(topology_of, durations_ns)
        self.active_ns += lasted_ns @ active
        self.out_of_range_ns += lasted_ns @ (present & ~active)
        self._note_last(rows, block, present[topology_of])
        return columns

    def _note_last(self, rows: list[Row], block: Measurement, present: Bools) -> None:
        self.last = rows[-1].given
        for step, stations in _last_steps(present):
            seen = rows[step].topology
            state = np.column_stack([seen.position_m, seen.rx_power_dbm, seen.rate_mbps])
            self.last_seen[stations] = state[stations]
        if self._adapts:
            sent_mbps = self.metrics.stations(block)["mean_rate_mbps"]
            for step, stations in _last_steps(sent_mbps > 0):
                self.sent_mbps[stations] = sent_mbps[step, stations]


def _last_steps(holds: Bools) -> Iterator[tuple[int, Bools]]:
    """`holds` is by step and station. Gives each step that is the last for some stations, and those."""
    last = np.where(holds, np.arange(len(holds))[:, None], -1).max(axis=0)
    for step in set(last.tolist()) - {-1}:
        yield step, last == step


def _by_column(rows: list[dict[str, Any]]) -> Columns:
    """A column is NaN in the rows that lack it."""
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}


def _joined(blocks: list[Columns]) -> Columns:
    """A column is NaN in the blocks that lack it."""
    padded = [(block, np.full(len(next(iter(block.values()))), np.nan)) for block in blocks]
    names = dict.fromkeys(chain.from_iterable(blocks))
    return {name: np.concatenate([block.get(name, empty) for block, empty in padded]) for name in names}
