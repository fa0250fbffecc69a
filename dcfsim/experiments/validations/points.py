"""The networks that a validation runs, and ns-3's results for those that it ran too."""

from collections.abc import Hashable
from math import nan
from typing import Any, NamedTuple

import numpy as np

from dcfsim.analytic import scope
from dcfsim.analytic.classes import BssTraffic, FlowClasses
from dcfsim.core import Floats
from dcfsim.errors import InputError
from dcfsim.experiments.agents import make_agent
from dcfsim.experiments.datasets.rows import is_static
from dcfsim.experiments.sweeps import sweep
from dcfsim.experiments.validations.reference import references
from dcfsim.experiments.validations.result import MEASURES
from dcfsim.scenario.loading import load
from dcfsim.scenario.schema import Scenario
from dcfsim.world.deployment import deployed
from dcfsim.world.world import World

MAX_POINTS = 10_000
# Eight runs of this share of ns-3's length hold nearly as many packets as its three.
SHARE_OF_NS3_DURATION = 0.3
LEAST_JUDGED_MBPS = 1  # two of ns-3's EDCA points carry less, which such runs cannot measure to a percent


class Point(NamedTuple):
    labels: dict[str, Any]
    scenario: Scenario


def built_in(seed: int) -> list[Point]:
    points = []
    for name, scenario, results in references():
        if scenario.qos and results["throughput_mbps"] < LEAST_JUDGED_MBPS:
            continue
        labels = {"point": name, "stations": scenario.station_count, **scenario.window._asdict()}
        changes = {"seed": seed, "duration_s": scenario.duration_s * SHARE_OF_NS3_DURATION}
        points.append(Point(labels | {"setting": _setting(scenario)}, load(scenario, changes)))
    return points


def _setting(scenario: Scenario) -> str:
    """What sets it apart from saturated stations under plain DCF, at 54 Mb/s and 1500 B."""
    first, last = scenario.stations[0], scenario.stations[-1]
    flow, phy = scenario.flow_kinds[-1], scenario.phy
    rates = [f"MCS {g.mcs}" if g.rate_mbps is None else f"{g.rate_mbps:g} Mb/s" for g in (first, last)]
    notes = {
        "EDCA" if first.mcs is None else f"{phy.standard[6:]} {phy.width_mhz} MHz": scenario.qos,
        rates[0]: first.rate_mbps != 54,
        "no A-MPDU": scenario.mac.max_ampdu_bytes == 0,
        f"{flow.payload_bytes} B": flow.payload_bytes != 1500,
        "RTS/CTS": scenario.mac.rts,
        "downlink": flow.downlink,
        f"{flow.load_mbps:g} Mb/s each": not flow.saturated,
        f"{last.count} hidden" if last.hidden_from else f"{last.count} at {rates[1]}": last is not first,
        f"{flow.frame_error_rate:.0%} frame errors": flow.frame_error_rate,
    }
    return ", ".join(note for note, holds in notes.items() if holds)


def of_sweep(grid: sweep.Sweep, model: str) -> list[Point]:
    if (count := grid.size // grid.replications) > MAX_POINTS:
        raise InputError(f"sweep: {count:,} points are more than validate's limit of {MAX_POINTS:,}")
    points = []
    for number, values in enumerate(grid.grid()):
        written = grid.at(values)
        scenario = deployed(written)
        if reason := refusal(scenario, model) or scope.layout_refusal(_classes(scenario).doubt):
            raise sweep.refusal(values, reason)
        make_agent(scenario, None, scenario.seed, "packet")
        points.append(Point({"point": number, **values}, written))
    return points


def refusal(scenario: Scenario, model: str) -> str | None:
    if model == "bianchi" and not all(flow.saturated for flow in scenario.flow_kinds):
        return "Bianchi's model knows only saturated stations: leave out load_mbps."
    return scope.refusal(scenario)


def is_seedless(scenario: Scenario) -> bool:
    """Whether the model gives the same for every seed."""
    return is_static(scenario) and not scenario.has_positions


def ns3_beside(points: list[Point]) -> Floats:
    """ns-3's MEASURES at each point, where it has been run on the same network."""
    known = {_network(scenario): results for _, scenario, results in references()}
    found = [known.get(_network(point.scenario), {}) for point in points]
    return np.array([[results.get(name, nan) for name in MEASURES] for results in found])


def _classes(scenario: Scenario) -> FlowClasses:
    return FlowClasses(BssTraffic(scenario), World(scenario, scenario.seed).advance(), scenario.configs()[0])


def _network(scenario: Scenario) -> Hashable:
    """All that decides the long-run result of a still network, however the scenario spells it."""
    if not is_seedless(scenario):
        return None
    return _classes(scenario).network(scenario.configs()[0].windows), scenario.uses_sinr
