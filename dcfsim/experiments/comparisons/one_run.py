"""One run of a comparison, reduced to what the tables and figures need."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dcfsim.actions import choice_columns
from dcfsim.core import Floats, Measurement
from dcfsim.episode import Episode
from dcfsim.experiments.agents import isolated, reset_agent
from dcfsim.experiments.best_plan import BestPlan
from dcfsim.metrics.columns import Metrics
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


class PlayedRun(NamedTuple):
    scores: dict[str, float]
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
    values = np.empty((scenario.step_count, len(columns)))
    totals, present_ns = Totals(), np.zeros(scenario.station_count)
    with isolated(run.agent) as agent:
        for row in episode.rows(reset_agent(agent, scenario, run.seed, run.engine)):
            # A window that all share has no column by network.
            values[row["step"]] = [row.get(name, row["cw"]) for name in columns]
            totals.add(row.measurement._replace(delays=None))
            present_ns += row.topology.present * row.measurement.duration_ns

    steps = dict(zip(columns, values.T, strict=True))
    shares = np.diff(steps["time_s"], append=scenario.duration_s) / scenario.duration_s
    # A network that nobody has joined is not the worst.
    busy = np.unique(episode.metrics.flows.network) if len(episode.metrics.flows) else [0]
    networks_mbps = np.array([steps[by_network[number]] for number in busy])
    stations = _by_station(scenario, episode.metrics, totals.measurement(), present_ns)
    reward, stations_mbps = steps["reward"], stations["throughput_mbps"]
    scores = {
        "accumulated_reward": reward.sum(),
        "mean_reward": reward.mean(),
        "throughput_mbps": steps["throughput_mbps"] @ shares,
        "geometric_mean_mbps": steps[geometric] @ shares,
        "worst_network_mbps": (networks_mbps @ shares).min(),
        "p5_station_mbps": np.percentile(stations_mbps, 5) if len(stations_mbps) else np.nan,
        "switches": episode.switches,
        "unreliable_steps": episode.unreliable_steps,
    }
    kept = np.linspace(0, len(reward) - 1, min(len(reward), TRACE_STEPS)).round().astype(int)
    trace = pd.DataFrame({name: column[kept] for name, column in steps.items()}) if run.traced else None
    exact = not isinstance(agent, BestPlan) or agent.exact
    return PlayedRun(scores, reward.cumsum()[kept], trace, stations, exact)


def _by_station(
    scenario: Scenario, metrics: Metrics, total: Measurement, present_ns: Floats
) -> dict[str, np.ndarray]:
    """What each station got while it was there. A saturated one's packets have only an access delay."""
    measures, stations = metrics.stations(total), np.unique(metrics.flows.station)
    stations = stations[present_ns[stations] > 0]
    delay_ms, access_ms = measures["mean_delay_ms"][stations], measures["mean_access_delay_ms"][stations]
    present_share = present_ns[stations] / total.duration_ns
    return {
        "station": stations,
        "group": np.array(scenario.group_names, str)[metrics.station_group[stations]],
        "throughput_mbps": measures["throughput_mbps"][stations] / present_share,
        "mean_delay_ms": np.where(np.isnan(delay_ms), access_ms, delay_ms),
    }
