"""One run of a comparison, reduced to what the tables and figures need."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcfsim.actions import choice_columns
from dcfsim.core import Floats
from dcfsim.episode import Episode
from dcfsim.experiments.agents import isolated, reset_agent
from dcfsim.experiments.best_plan import BestPlan
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.rows import Row
from dcfsim.metrics.totals import Totals
from dcfsim.scenario.schema import Scenario
from dcfsim.world.deployment import deployed
from dcfsim_agents import Agent

TRACE_STEPS = 2000  # a longer run is thinned for the figures
TRACED = ("step", "time_s", "stations", "cw", "cw_max", "throughput_mbps", "reward")


class PlannedRun(NamedTuple):
    scenario: Scenario
    agent: Agent
    engine: str
    seed: int
    traced: bool


class RunScores(NamedTuple):
    accumulated_reward: float
    mean_reward: float
    throughput_mbps: float
    geometric_mean_mbps: float
    worst_network_mbps: float
    p5_station_mbps: float
    switches: float
    unreliable_steps: float


class PlayedRun(NamedTuple):
    totals: RunScores
    accumulated: Floats  # reward, up to each step of the trace
    trace: pd.DataFrame | None
    stations: dict[str, np.ndarray]  # the columns of those that were there and had traffic
    exact: bool  # false if this was the oracle, and it played only the best plan that it found


def play(run: PlannedRun) -> PlayedRun:
    scenario = deployed(run.scenario, run.seed)
    names = scenario.network_names
    by_network = [f"throughput_mbps[{name}]" for name in names] if len(names) > 1 else ["throughput_mbps"]
    geometric = "geometric_mean_mbps" if len(names) > 1 else "throughput_mbps"
    columns = list(dict.fromkeys([*TRACED, geometric, *by_network, *choice_columns(scenario)]))
    episode = Episode(scenario, run.engine, run.seed)
    served = _Served(scenario)
    with isolated(run.agent) as agent:
        player = reset_agent(agent, scenario, run.seed, run.engine)
        # A window that all share has no column by network.
        values = (
            tuple(row.get(name, row["cw"]) for name in columns) for row in served.noted(episode.rows(player))
        )
        steps = dict(zip(columns, np.fromiter(values, (float, len(columns))).T, strict=True))

    shares = np.diff(steps["time_s"], append=scenario.duration_s) / scenario.duration_s
    # A network that nobody has joined is not the worst.
    busy = np.unique(episode.metrics.flows.network) if len(episode.metrics.flows) else [0]
    networks_mbps = np.array([steps[by_network[number]] for number in busy])
    stations = served.by_station(episode.metrics)
    reward = steps["reward"]
    totals = RunScores(
        float(reward.sum()),
        float(reward.mean()),
        float(steps["throughput_mbps"] @ shares),
        float(steps[geometric] @ shares),
        float((networks_mbps @ shares).min()),
        float(np.percentile(stations["throughput_mbps"], 5)) if len(stations["station"]) else np.nan,
        episode.switches,
        episode.unreliable_steps,
    )
    kept = np.linspace(0, len(reward) - 1, min(len(reward), TRACE_STEPS)).round().astype(int)
    trace = pd.DataFrame({name: column[kept] for name, column in steps.items()}) if run.traced else None
    exact = not isinstance(agent, BestPlan) or agent.exact
    return PlayedRun(totals, reward.cumsum()[kept], trace, stations, exact)


class _Served:
    """What each station got while it was there."""

    def __init__(self, scenario: Scenario) -> None:
        self._totals, self._present_ns = Totals(), np.zeros(scenario.station_count)
        self._group_names = np.array(scenario.group_names, str)

    def noted(self, rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            self._totals.add(row.measurement._replace(delays=None))
            self._present_ns += row.topology.present * row.measurement.duration_ns
            yield row

    def by_station(self, metrics: Metrics) -> dict[str, np.ndarray]:
        """The packets of a saturated station have only an access delay."""
        total = self._totals.measurement()
        measures, stations = metrics.stations(total), np.unique(metrics.flows.station)
        stations = stations[self._present_ns[stations] > 0]
        delay_ms, access_ms = measures["mean_delay_ms"][stations], measures["mean_access_delay_ms"][stations]
        present_share = self._present_ns[stations] / total.duration_ns
        return {
            "station": stations,
            "group": self._group_names[metrics.station_group[stations]],
            "throughput_mbps": measures["throughput_mbps"][stations] / present_share,
            "mean_delay_ms": np.where(np.isnan(delay_ms), access_ms, delay_ms),
        }
