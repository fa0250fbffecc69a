"""A stretch of a run, frame by frame."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd

from dcfsim.core import Bools, Category, Configs, Measurement, Topology
from dcfsim.episode import Episode
from dcfsim.errors import InputError, suggest
from dcfsim.experiments.agents import AgentLike, make_agent
from dcfsim.mac.framer import Framer
from dcfsim.metrics.columns import Metrics
from dcfsim.packet.engine import PacketEngine
from dcfsim.packet.tracer import Span, Tracer
from dcfsim.phy.channels import primary
from dcfsim.refusals import as_input_error
from dcfsim.report.page import Chart, Page, ShownFrame
from dcfsim.scenario.loading import Source, load_seeded
from dcfsim.scenario.schema import Scenario
from dcfsim.world.deployment import deployed

MAX_STRETCH_MS = 1_000
MAX_STATIONS = 100
STRETCH_MS, AGGREGATED_STRETCH_MS = 3, 12  # about ten exchanges, and two of the longest A-MPDUs
ROUNDING_MS = 1e-9
MOST_AIFS_SLOTS = 20


class _FarEnoughError(Exception):
    pass


class _StretchEngine:
    """An engine that stops the run soon after the stretch, and notes who was there during it."""

    def __init__(self, scenario: Scenario, tracer: Tracer, shown: Bools) -> None:
        self._scenario, self._tracer, self._shown = scenario, tracer, shown
        self._engine = PacketEngine(scenario, scenario.seed, tracer=tracer)
        self._kinds = scenario.flow_kinds
        self._exchange_ns = cache(self._longest_exchange_ns)
        self._now_ns = 0
        self.stations: set[int] = set()
        self.channels: dict[int, list[int]] = {}  # by the start of each step, every network's primary

    def step(self, topology: Topology, configs: Configs, duration_ns: int) -> Measurement:
        from_ns, to_ns = self._tracer.from_ns, self._tracer.to_ns
        start_ns, self._now_ns = self._now_ns, self._now_ns + duration_ns
        self.channels[start_ns] = [primary(config.channel, config.width_mhz) for config in configs]
        if start_ns < to_ns and self._now_ns > from_ns:
            self.stations.update((topology.active & self._shown).nonzero()[0].tolist())
        if len(self.stations) > MAX_STATIONS:
            hint = " Choose some networks." if len(configs) > 1 else ""
            raise InputError(
                f"A timeline has room for {MAX_STATIONS} stations, not {len(self.stations):,}.{hint}"
            )
        if self._now_ns > to_ns and (end_ns := to_ns + self._overrun_ns(topology, configs)) <= self._now_ns:
            self._engine.step(topology, configs, max(end_ns - start_ns, 1))
            raise _FarEnoughError
        return self._engine.step(topology, configs, duration_ns)

    def _overrun_ns(self, topology: Topology, configs: Configs) -> int:
        """A span is noted when it ends, so the run goes on for two more exchanges and a whole backoff."""
        active, scenario = topology.active, self._scenario
        groups = set(topology.group[active].tolist())
        windows = [window for config in configs for window in config.windows]
        windows += [scenario.window_of(kind) for kind in self._kinds]
        backoff_ns = scenario.phy.link.slot_ns * (max(window.cw_max for window in windows) + MOST_AIFS_SLOTS)
        return 2 * max(map(self._exchange_ns, groups), default=0) + backoff_ns

    def _longest_exchange_ns(self, group: int) -> int:
        """At its slowest: rate control, a move or a busy secondary channel may bring it there."""
        scenario, own = self._scenario, self._scenario.stations[group]
        phy = scenario.phy_of(own, 20)
        rate_mbps = phy.modes[0].rate_mbps if phy.modes else own.rate_mbps or 0
        kinds = [kind for kind in self._kinds if kind.group == group]
        framers = ((Framer(scenario, own, rate_mbps, 20, category=kind.category), kind) for kind in kinds)
        exchanges = (framer.full_exchange(kind.packet_bytes, rts=True) for framer, kind in framers)
        return max((exchange.success_ns for exchange in exchanges), default=0)


@as_input_error()
def timeline(
    scenario: Source,
    from_ms: float = 0,
    to_ms: float | None = None,
    agent: AgentLike | None = None,
    seed: int | None = None,
    *,
    networks: Sequence[str] | str = (),
) -> ShownFrame:
    """Each backoff, frame and NAV between two times of a run, as a DataFrame whose `plot()` draws them.

    Args:
        scenario: A path, a built-in name, a dict or a `Scenario`.
        from_ms: Counted from 0, warm-up included, as in the attempt log of the same run.
        to_ms: By default 3 ms later, or 12 ms with aggregation.
        agent: As for `run`.
        seed: In place of the scenario's.
        networks: The names of those to show; by default all. The others still take part.
    """
    scenario = deployed(load_seeded(scenario, seed))
    tracer = Tracer(*_stretch_ns(scenario, from_ms, to_ms))
    names = scenario.network_names
    chosen = [networks] if isinstance(networks, str) else list(networks) or names
    for name in chosen:
        if name not in names:
            raise InputError(f"There is no network {name!r}. {suggest(str(name), names)}")
    # By node: the stations, and then the access points, which are numbered -1, -2 and so on.
    count = scenario.station_count
    station = np.append(np.arange(count), -1 - np.arange(len(names)))
    home = np.append(Metrics(scenario).station_network, np.arange(len(names)))
    network = np.array(names)[home]
    shown = np.isin(network, chosen)

    stretch = _StretchEngine(scenario, tracer, shown[:count])
    episode = Episode(scenario, stretch, scenario.seed)
    with suppress(_FarEnoughError):
        for _ in episode.rows(make_agent(scenario, agent, scenario.seed, "packet")):
            pass
    kept = sorted((span for span in tracer.spans if shown[span.node]), key=lambda span: span.start_ns)
    spans = pd.DataFrame(kept, columns=list(Span._fields)).astype({**Span.__annotations__, "kind": "str"})
    nodes, categories = spans.pop("node"), spans.pop("category")
    spans.insert(0, "station", station[nodes])
    spans["access_category"] = np.array([each.key for each in Category])[categories]
    spans["access_category"] = spans["access_category"].where(spans["kind"] != "NAV")
    spans["network"] = network[nodes]
    step = np.searchsorted(list(stretch.channels), spans["start_ns"], "right") - 1
    spans["channel"] = np.array(list(stretch.channels.values()))[step, home[nodes]]
    lanes = [node for node in (*range(count, len(station)), *sorted(stretch.stations)) if shown[node]]
    spans.attrs = {
        "slot_ns": scenario.phy.link.slot_ns,
        "from_ns": tracer.from_ns,
        "to_ns": tracer.to_ns,
        "stations": sorted(stretch.stations),
        "networks": {name: [int(station[n]) for n in lanes if network[n] == name] for name in chosen},
    }
    return ShownFrame.of(spans, _page)


def _stretch_ns(scenario: Scenario, from_ms: float, to_ms: float | None) -> tuple[int, int]:
    end_ms = 1e3 * (scenario.warmup_s + scenario.duration_s)
    if to_ms is None:
        to_ms = min(from_ms + (AGGREGATED_STRETCH_MS if scenario.aggregates else STRETCH_MS), end_ms)
    if not 0 <= from_ms < to_ms <= end_ms + ROUNDING_MS:
        raise InputError(
            f"A timeline needs 0 ≤ from < to ≤ {end_ms:g} ms, the run's end; got {from_ms:g} and {to_ms:g}."
        )
    if to_ms - from_ms > MAX_STRETCH_MS:
        raise InputError(f"A timeline spans at most {MAX_STRETCH_MS:,} ms, not {to_ms - from_ms:g}.")
    return math.floor(from_ms * 1e6), math.ceil(to_ms * 1e6)


def _page(spans: pd.DataFrame) -> Page:
    from dcfsim.report.timeline import draw

    lost = spans["lost"][~spans["kind"].isin(["backoff", "NAV"])]
    answer = f"Frames on the air in this stretch: {len(lost)}, of which {lost.sum()} lost."
    return Page("Timeline", answer, [Chart("Backoff, frames and NAV", draw(spans), wide=True)], "")
