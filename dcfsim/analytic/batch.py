"""Many still networks at once, each from empty queues."""

from collections.abc import Sequence

import numpy as np

from dcfsim.analytic.classes import BssTraffic, FlowClasses
from dcfsim.analytic.equilibrium import equilibria
from dcfsim.analytic.models.jam import MEDIAN_LIFETIMES
from dcfsim.analytic.queueing.fluid import FlowRates, QueueLevels, advance, measurement
from dcfsim.analytic.scope import refusal
from dcfsim.core import Measurement, Tally, Topology
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.schema import Scenario
from dcfsim.world.world import World


def evaluate(
    scenarios: Sequence[Scenario], topologies: Sequence[Topology] | None = None
) -> list[Measurement | None]:
    """For each network its means over `duration_s`, after the warm-up; None where it must be simulated.

    Without `topologies`, each scenario's is that of its first step. Its neighbours have no effect on it.
    """
    if topologies is None:
        topologies = [World(scenario, scenario.seed).advance() for scenario in scenarios]
    covered = [at for at, scenario in enumerate(scenarios) if not refusal(scenario)]
    found = dict(zip(covered, estimates([(scenarios[at], topologies[at]) for at in covered]), strict=True))
    return [None if at not in found or found[at].unreliable else found[at] for at in range(len(scenarios))]


def estimates(networks: Sequence[tuple[Scenario, Topology]]) -> list[Measurement]:
    """The same for scenarios that the model covers, with the unreliable ones marked."""
    if not networks:
        return []
    traffics, cases = [BssTraffic(scenario) for scenario, _ in networks], []
    for traffic, (scenario, topology) in zip(traffics, networks, strict=True):
        (config,) = scenario.configs()
        cases.append((FlowClasses(traffic, topology, config), config.windows))
    free = equilibria(cases, "dcfsim")
    spans_ns = np.array([(to_ns(s.warmup_s), to_ns(s.duration_s)) for s, _ in networks]).T
    jam_ns = MEDIAN_LIFETIMES * np.array([state.lifetime_ns for state in free])
    jamming = np.flatnonzero(jam_ns < spans_ns.sum(axis=0)).tolist()
    jams = dict(zip(jamming, equilibria([cases[at] for at in jamming], "dcfsim", jammed=True), strict=True))
    phases = free, [jams.get(at, state) for at, state in enumerate(free)]
    doubts = [before.doubt or after.doubt for before, after in zip(*phases, strict=True)]

    sizes = [len(classes.class_of) for classes, _ in cases]
    flows = [FlowRates(*np.concatenate([state.flows.arrays() for state in phase], 1)) for phase in phases]
    channels = [np.array([state.channel for state in phase]) for phase in phases]
    backlog = QueueLevels(*np.zeros((2, sum(sizes))))
    for span_ns in spans_ns:  # the warm-up, whose counts are then dropped, and the run
        free_ns = jam_ns.clip(0, span_ns)
        before, backlog = advance(flows[0], backlog, free_ns.repeat(sizes))
        after, backlog = advance(flows[1], backlog, (span_ns - free_ns).repeat(sizes))
        jam_ns = jam_ns - span_ns
    counts = before + after
    counts[Tally.QUEUED] = backlog.queued
    channel = channels[0] * free_ns[:, None] + channels[1] * (span_ns - free_ns)[:, None]
    measurements = []
    for at, tallies in enumerate(np.split(counts, np.cumsum(sizes)[:-1], axis=1)):
        own = tallies, channel[at], traffics[at].flows, free[at].delay_known
        measurements.append(measurement(int(span_ns[at]), *own, unreliable=doubts[at] is not None))
    return measurements
