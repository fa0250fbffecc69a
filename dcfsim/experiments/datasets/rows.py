"""One run as one row of numbers: its inputs, and what came of them."""

from collections.abc import Sequence
from itertools import compress
from math import isclose, isnan, nan
from typing import Any

import numpy as np

from dcfsim.core import Category, Measurement
from dcfsim.episode import Episode
from dcfsim.experiments.agents import make_agent
from dcfsim.experiments.datasets.features import WINDOW, Features
from dcfsim.experiments.datasets.parts import Per, part_rows
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.measures import OF_TCP, Measures
from dcfsim.metrics.totals import Totals
from dcfsim.scenario.expansion import stand_in
from dcfsim.scenario.schema import Scenario
from dcfsim.world.world import World

OUTCOMES = (
    *("throughput_mbps", "offered_mbps", "served_share", "collision_probability", "jain_fairness"),
    *("mean_delay_ms", "p95_delay_ms", "mean_access_delay_ms"),
    *("success_share", "collision_share", "error_share", "idle_share"),
    *("retry_drops", "queue_drops", "satisfied"),
)
AMONG_NEIGHBOURS = ("neighbour_share", "free_share")
# Given for each network and each access category too, if there are several.
OF_PARTS = ("throughput_mbps", "offered_mbps", "mean_delay_ms", "p95_delay_ms", "satisfied")

Values = dict[str, Any]


def outcome_names(scenario: Scenario) -> list[str]:
    optional = {
        "packets_per_frame": scenario.aggregates,
        "lifetime_drops": scenario.lifetime_ms > 0,
        "mean_rate_mbps": any(scenario.adapts),
        "on_time_share": scenario.has_deadline,
        **dict.fromkeys(OF_TCP, scenario.has_tcp),
    }
    names = [*OUTCOMES, *(name for name, applies in optional.items() if applies)]
    if len(networks := stand_in(scenario).network_names) > 1:
        names += AMONG_NEIGHBOURS
    if len(networks) > 1 and not scenario.has_numbered_networks:
        names += [f"{name}[{network}]" for network in networks for name in OF_PARTS]
    if len(categories := _categories(scenario)) > 1:
        names += [f"{category.key}_{name}" for category in categories for name in OF_PARTS]
    return names


def is_static(scenario: Scenario) -> bool:
    """Whether every step has the same stations, loads and settings."""
    has_agent = scenario.agent.name or any(network.agent for network in scenario.network_tables)
    varies = any(group.churn or group.schedule for group in scenario.stations)
    return not (scenario.moves or has_agent or varies or scenario.load_changes_s)


def measure(
    scenarios: Sequence[Scenario], engine: str, columns: Sequence[str], per: Per
) -> list[list[Values] | None]:
    """The rows of each scenario, run with its own seed. None where the model has no reliable answer."""
    at_once = [engine == "analytic" and per == "run" and is_static(scenario) for scenario in scenarios]
    answers = iter(_evaluate(list(compress(scenarios, at_once)), columns) if any(at_once) else ())
    return [
        next(answers) if is_solved else _play(scenario, engine, columns, per)
        for scenario, is_solved in zip(scenarios, at_once, strict=True)
    ]


def _evaluate(scenarios: Sequence[Scenario], columns: Sequence[str]) -> list[list[Values] | None]:
    from dcfsim.analytic.batch import evaluate

    topologies = [World(scenario, scenario.seed).advance() for scenario in scenarios]
    answers = evaluate(scenarios, topologies)
    rows: list[list[Values] | None] = []
    for scenario, topology, answer in zip(scenarios, topologies, answers, strict=True):
        if answer is None:
            rows.append(None)
            continue
        metrics = Metrics(scenario)
        inputs = Features(scenario, metrics.flows.kinds).of(topology) | _window(scenario)
        rows.append([inputs | _outcomes(metrics, answer, topology.active, columns)])
    return rows


def _play(scenario: Scenario, engine: str, columns: Sequence[str], per: Per) -> list[Values] | None:
    if engine != "packet":
        from dcfsim.analytic.scope import refusal

        if refusal(scenario):
            return None
    elif is_static(scenario):  # the result does not depend on where steps end
        scenario = scenario.model_copy(update={"step_s": scenario.duration_s})
    episode = Episode(scenario, engine, scenario.seed)
    features = Features(scenario, episode.metrics.flows.kinds)
    totals, means = Totals(), _TimeMeans()
    active_ns = np.zeros(scenario.station_count)
    topology, inputs = None, {}
    for row in episode.rows(make_agent(scenario, None, scenario.seed, engine)):
        if row.measurement.unreliable:
            return None
        if row.topology is not topology:
            topology, inputs = row.topology, features.of(row.topology)
        totals.add(row.measurement)
        means.add(inputs | {name: row[name] for name in WINDOW}, row.measurement.duration_ns)
        active_ns += row.topology.active * row.measurement.duration_ns
    total = totals.measurement()
    active_share = active_ns / total.duration_ns
    if per == "run":
        return [means.values() | _outcomes(episode.metrics, total, active_share, columns)]
    window = {name: value for name, value in means.values().items() if name in WINDOW}
    return [window | row for row in part_rows(scenario, episode.metrics, per, total, active_share)]


def _window(scenario: Scenario) -> Values:
    """As in the step log: missing if groups differ."""
    windows = {window for config in scenario.configs() for window in config.windows[:-1]} or {scenario.window}
    return dict(zip(WINDOW, windows.pop(), strict=True)) if len(windows) == 1 else {}


def _categories(scenario: Scenario) -> list[Category]:
    return sorted({kind.category for kind in scenario.flow_kinds}, reverse=True)


def _outcomes(metrics: Metrics, total: Measurement, active_share: Any, columns: Sequence[str]) -> Values:
    def pick(names: Sequence[str], measures: Measures, flows: Any = None) -> Values:
        p95_ms = nan if total.delays is None else metrics.percentiles(total, flows)["p95_delay_ms"]
        return {name: p95_ms if name == "p95_delay_ms" else measures[name] for name in names}

    overall = Measures(metrics.overall, total, active_share)
    values = pick((*OUTCOMES, "packets_per_frame", "lifetime_drops", "mean_rate_mbps"), overall)
    values |= {name: overall.get(name, nan) for name in ("on_time_share", *OF_TCP)}
    if len(metrics.network_names) > 1:
        values |= {name: overall[name] for name in AMONG_NEIGHBOURS}
    parts = {("", f"[{name}]"): ("network", number) for number, name in enumerate(metrics.network_names)}
    parts |= {(f"{category.key}_", ""): ("category", category) for category in Category}
    for (prefix, suffix), (by, number) in parts.items():
        if f"{prefix}satisfied{suffix}" in columns:
            flows = getattr(metrics.flows, by) == number
            own = pick(OF_PARTS, metrics.part(flows, total), flows)
            values |= {prefix + name + suffix: value for name, value in own.items()}
    return values


class _TimeMeans:
    """Each input's mean over the time for which it is defined."""

    def __init__(self) -> None:
        self._sums: dict[str, tuple[float, int, float]] = {}

    def add(self, values: Values, duration_ns: int) -> None:
        for name, value in values.items():
            if not isnan(value):
                total, time_ns, _ = self._sums.get(name, (0.0, 0, value))
                self._sums[name] = total + value * duration_ns, time_ns + duration_ns, value

    def values(self) -> Values:
        """A constant stays exact."""
        means = ((name, total / time_ns, last) for name, (total, time_ns, last) in self._sums.items())
        return {name: last if isclose(mean, last) else mean for name, mean, last in means}
