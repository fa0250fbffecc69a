"""The packet engine: puts the parts together, and turns each step into a measurement."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np
import simpy
from numpy.typing import NDArray

from dcfsim.core import Category, Configs, Measurement, Topology
from dcfsim.errors import InputError
from dcfsim.mac.access import Access
from dcfsim.mac.attempts import AttemptLog
from dcfsim.mac.edcaf import Node
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.mac.link import LinkKind
from dcfsim.mac.rate_control import RATE_CONTROLS
from dcfsim.mac.rate_control.base import RateControl
from dcfsim.mac.recorder import Recorder
from dcfsim.packet.bss import Bss, Run
from dcfsim.packet.draws import Draws
from dcfsim.packet.media import Media
from dcfsim.packet.queue_levels import QueueGauge
from dcfsim.packet.rounds import Rounds
from dcfsim.packet.script import read_script
from dcfsim.packet.tracer import Tracer
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.schema import Scenario


class PacketEngine:
    """Simulates every backoff slot and frame, by the rules of docs/rules.md.

    Args:
        scenario: What to simulate.
        seed: Decides the arrivals, backoffs and frame errors.
        script: Draws given in advance; docs/running.md has its form.
        attempts: Whether to keep the attempt log, for `take_attempts`.
        tracer: Is told of every backoff, frame and NAV.
        rate_control: For the links whose `rate_control` is "own".
    """

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        *,
        script: Mapping[str, Any] | None = None,
        attempts: bool = False,
        tracer: Tracer | None = None,
        rate_control: type[RateControl] | None = None,
    ) -> None:
        flows = scenario.flows
        deadlines_ms = [kind.deadline_ms or scenario.agent.deadline_ms for kind in flows.kinds]
        by_kind_ns = [round(min(1e6 * ms, NEVER_NS)) if ms else NEVER_NS for ms in deadlines_ms]
        deadline_ns = flows.spread(by_kind_ns, np.int64) if any(deadlines_ms) else None
        kinds = [*flows.kinds, *(kind.opposite() for kind in flows.kinds if kind.is_tcp)]
        uses = sorted({(kind.category, kind.downlink) for kind in kinds} or {(Category.BEST_EFFORT, False)})
        self._log = AttemptLog()
        self._recorder = Recorder(flows, scenario.aggregates, deadline_ns)
        run = Run(
            scenario,
            seed,
            flows,
            [Node(index) for index in range(scenario.station_count + len(scenario.network_tables))],
            {use: Access.of(scenario, *use) for use in uses},
            _link_kinds(scenario, rate_control),
            Draws(seed),
            read_script(script, scenario),
            self._recorder,
            self._log if attempts else None,
        )
        self._networks = _networks(run)
        queues = [queue for bss in self._networks for queue in bss.loaded.values()]
        self._queue_levels = (
            QueueGauge(queues, deadline_ns, scenario.agent.reward == "delay") if queues else None
        )
        self._medium: Media | Rounds
        self._media = Media(run, self._networks, tracer) if scenario.uses_sinr else None
        if self._media:
            self._medium = self._media
        else:
            self._networks[0].medium = self._medium = Rounds(run, self._networks[0], tracer)
        self._env = simpy.Environment()
        self._env.process(self._medium.run(self._env))
        self._topology: Topology | None = None
        self._configs: Configs = ()

    def step(self, topology: Topology, configs: Configs, duration_ns: int) -> Measurement:
        """Play the next `duration_ns` with these stations and settings, and count what happened."""
        medium = self._medium
        now_ns = medium.horizon_ns
        if self._media and (configs is not self._configs or topology is not self._topology):
            self._media.arrange(topology, configs, now_ns)
        if configs is not self._configs:
            self._configs = configs
            for bss, config in zip(self._networks, configs, strict=True):
                bss.configure(config, now_ns)
        if topology is not self._topology:
            self._topology = topology
            for bss in self._networks:
                bss.update(topology, now_ns)
            if self._media:
                self._media.note_presence()
        medium.horizon_ns = now_ns = now_ns + int(duration_ns)
        self._env.run(until=now_ns)

        flows, delays = self._recorder.count()
        if self._queue_levels:
            self._queue_levels.complete(flows, now_ns)
        networks = np.array(medium.take_tallies(now_ns), float).reshape(-1, len(configs))
        return Measurement(duration_ns, flows, networks, delays)

    def take_attempts(self, last: bool = False) -> dict[str, NDArray[Any]]:
        """The attempts that have ended. Until the `last` call, none that starts after one still under way."""
        under_way_ns = [sender.start_ns for sender in self._medium.senders()]
        return self._log.take(NEVER_NS if last else min([self._medium.horizon_ns, *under_way_ns]))


def _link_kinds(scenario: Scenario, own: type[RateControl] | None) -> list[LinkKind]:
    names = scenario.rate_controls
    if "own" in names and own is None:
        raise InputError(
            'rate_control = "own" needs the class, from Python: dcfsim.run(..., rate_control=Mine).'
        )
    controls = [own if name == "own" else RATE_CONTROLS.get(name) for name in names]
    return [LinkKind(scenario, *each) for each in zip(scenario.stations, controls, strict=True)]


def _networks(run: Run) -> list[Bss]:
    scenario, flows = run.scenario, run.flows
    firsts = [0, *accumulate(group.max_count for group in scenario.stations)]
    network_of = scenario.group_networks
    kinds: list[list[tuple[Flow, int]]] = [[] for _ in scenario.network_tables]
    for kind, first in zip(flows.kinds, accumulate(flows.sizes, initial=0), strict=False):
        kinds[network_of[kind.group]].append((kind, first))
    return [
        Bss(
            run._replace(draws=Draws(run.seed, number)) if number else run,  # so that they are independent
            number,
            {group: range(firsts[group], firsts[group + 1]) for group in groups},
            kinds[number],
        )
        for number, groups in enumerate(scenario.network_groups)
    ]
