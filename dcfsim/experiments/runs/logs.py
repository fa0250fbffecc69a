"""The pandas logs of a run, and its summary."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dcfsim.actions import PLAIN, logged_settings
from dcfsim.core import Category, Ints
from dcfsim.experiments.runs.steps import BLOCK_STEPS, Columns, Steps
from dcfsim.mac.attempts import KINDS, OUTCOMES
from dcfsim.metrics.columns import plain
from dcfsim.metrics.measures import COUNTS
from dcfsim.packet.engine import PacketEngine
from dcfsim.scenario.flows import DIRECTIONS, Flow, flows_of
from dcfsim.scenario.schema import Scenario
from dcfsim.world.movement import access_point_places, node_heights_m

ATTEMPT_BLOCK_ROWS = 50_000
SEVERAL = "several"  # in place of the network of a group that has a part in each of several


class Logs(NamedTuple):
    """docs/logs.md lists their columns."""

    summary: dict[str, Any]
    steps: pd.DataFrame
    stations: pd.DataFrame
    groups: pd.DataFrame
    flows: pd.DataFrame
    networks: pd.DataFrame


class RunLog(Steps):
    """Takes a run's rows. Only the step log grows with them. `counted` says that counts are whole numbers."""

    def __init__(self, scenario: Scenario, counted: bool) -> None:
        super().__init__(scenario)
        self._scenario, self._counted = scenario, counted
        self._whole = {"unsatisfied_stations", *COUNTS} if counted else {"unsatisfied_stations"}

    def finish(self) -> Logs:
        metrics, steps = self.metrics, self._typed(self.columns())
        total = self.totals.measurement()
        active_share = self.active_ns / total.duration_ns
        totals = self._typed(metrics.totals(total, active_share))
        summary = {name: plain(value) for name, value in totals.items()}
        summary["mean_reward"] = float(steps["reward"].mean())
        if "unreliable" in steps and not self._counted:
            summary["unreliable_steps"] = int(steps["unreliable"].sum())
        measured = {by: self._typed(table) for by, table in metrics.tables(total, active_share).items()}
        flows = self._kinds() | measured["kind"]
        order = pd.unique(metrics.kind_rows[_file_order(self._scenario, metrics.flows.kinds)])
        return Logs(
            summary,
            pd.DataFrame(steps),
            pd.DataFrame(self._stations() | measured["station"]),
            pd.DataFrame(self._groups() | measured["group"]),
            pd.DataFrame({name: np.asarray(values)[order] for name, values in flows.items()}),
            pd.DataFrame(self._networks() | measured["network"]),
        )

    def _typed(self, columns: dict[str, Any]) -> dict[str, Any]:
        whole = self._whole.intersection(columns)
        return columns | {name: np.asarray(columns[name], np.int64)[()] for name in whole}

    def _stations(self) -> Columns:
        scenario = self._scenario
        x_m, y_m, rx_power_dbm, rate_mbps = self.last_seen.T
        # The world knows only the rate that the power allows, and not the one that a rate control took.
        adapts = np.array(scenario.adapts, bool)[self.metrics.station_group]
        rate_mbps = np.where(adapts & (rate_mbps > 0) & (self.sent_mbps > 0), self.sent_mbps, rate_mbps)
        numbers = np.arange(scenario.station_count)
        columns = {"station": numbers, **self._names(self.metrics.station_group, numbers)}
        columns |= {"rate_mbps": rate_mbps, "active_s": self.active_ns / 1e9}
        if scenario.has_positions:
            columns |= {"out_of_range_s": self.out_of_range_ns / 1e9, "x_m": x_m, "y_m": y_m}
            if scenario.building:
                columns["z_m"] = node_heights_m(scenario)[numbers]
            columns["rx_power_dbm"] = rx_power_dbm
        return columns

    def _groups(self) -> Columns:
        counts, rows = [group.max_count for group in self._scenario.stations], self.metrics.group_rows
        return self._names(np.arange(len(counts)), rows) | {"stations": np.bincount(rows, counts).astype(int)}

    def _kinds(self) -> Columns:
        flows, rows = self.metrics.flows, self.metrics.kind_rows
        kinds = [flows.kinds[first] for first in np.unique(rows, return_index=True)[1]]
        return self._names(np.array([kind.group for kind in flows.kinds], np.int64), rows) | {
            "access_category": np.array([kind.category.key for kind in kinds], str),
            "direction": np.array([DIRECTIONS[kind.downlink] for kind in kinds], str),
            "stations": np.bincount(rows, flows.sizes).astype(int),
        }

    def _networks(self) -> Columns:
        scenario, names = self._scenario, self._scenario.network_names
        configs = scenario.configs()
        columns = {"network": np.array(names)}
        columns["stations"] = np.bincount(self.metrics.station_network, minlength=len(names))
        levels = ["tx_power_dbm", "carrier_sense_dbm"] if scenario.has_positions else []
        for key in ["channel", *levels, *(key for key in logged_settings(scenario) if key in PLAIN)]:
            # What an agent chose in the last step, if it had the choice.
            logged = [f"{key}[{name}]" for name in names] if len(names) > 1 else [key]
            pairs = zip(logged, configs, strict=True)
            columns[key] = np.array([self.last.get(name, getattr(config, key)) for name, config in pairs])
        if scenario.has_positions:
            places = access_point_places(scenario)
            columns |= {"x_m": places.real, "y_m": places.imag}
        if scenario.building:
            columns["z_m"] = node_heights_m(scenario)[scenario.station_count :]
        return columns

    def _names(self, groups: Ints, rows: Ints) -> Columns:
        """Of these groups, and of their networks if the scenario lists any. `rows` has the row of each."""
        scenario, (_, first, parts) = self._scenario, np.unique(rows, return_index=True, return_counts=True)
        groups = groups[first]
        columns = {"group": np.array(scenario.group_names, str)[groups]}
        if scenario.networks:
            networks = np.array(scenario.group_networks, np.int64)[groups]
            columns["network"] = np.where(parts > 1, SEVERAL, np.array(scenario.network_names, str)[networks])
        return columns


def _file_order(scenario: Scenario, kinds: Sequence[Flow]) -> Ints:
    """A measurement has the uplinks first."""
    numbers = {(kind.group, kind.category, kind.downlink): number for number, kind in enumerate(kinds)}
    groups = enumerate(scenario.stations)
    listed = (kind for n, group in groups for kind in flows_of(group, n, 0, scenario.duration_s))
    return np.array([numbers[kind.group, kind.category, kind.downlink] for kind in listed], np.int64)


def _labelled(codes: Ints, labels: Sequence[str]) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes, pd.Index(labels))


class AttemptBlocks:
    """Collects the engine's attempts, and hands them to `sink` as DataFrames of bounded size."""

    def __init__(
        self, scenario: Scenario, engine: PacketEngine, sink: Callable[[pd.DataFrame], None]
    ) -> None:
        self._flows, self._engine, self._sink = scenario.flows, engine, sink
        self._parts: list[Mapping[str, NDArray[Any]]] = []
        self._rows = 0

    def collect(self, last: bool = False) -> None:
        part = self._engine.take_attempts(last=last)
        self._parts.append(part)
        self._rows += len(part["flow"])
        if not last and self._rows < ATTEMPT_BLOCK_ROWS and len(self._parts) < BLOCK_STEPS:
            return
        whole = {name: np.concatenate([each[name] for each in self._parts]) for name in part}
        self._parts, self._rows = [], 0
        flows, flow = self._flows, whole["flow"]
        columns = {
            "start_ns": whole["start_ns"],
            "end_ns": whole["end_ns"],
            "sender": whole["sender"],
            "station": flows.station[flow],
            "direction": _labelled((whole["sender"] != flows.station[flow]).astype(int), DIRECTIONS),
            "access_category": _labelled(flows.category[flow], [category.key for category in Category]),
            "packets": whole["packets"],
            "attempt": whole["attempt"],
            "outcome": _labelled(whole["outcome"], OUTCOMES),
            "kind": _labelled(whole["kind"], KINDS),
            **{name: whole[name] for name in ("rate_mbps", "width_mhz", "tx_power_dbm")},
        }
        self._sink(pd.DataFrame(columns))
