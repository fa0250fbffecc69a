"""A topology's flows, sorted into the classes that the model solves for."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import inf
from typing import Any

import numpy as np

from dcfsim.analytic.bss import BY_CLASS, BssTable
from dcfsim.analytic.radio import SenderPowers
from dcfsim.core import Bools, BssConfig, Category, Floats, Ints, Topology, Windows
from dcfsim.mac.access import Access
from dcfsim.mac.framer import Framer
from dcfsim.phy.thresholds import threshold_db
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.schema import Scenario

# Plain tuples of the fields of `BssTable`, quick to make and to hash: the network's, and each class's.
NetworkKey = tuple[tuple[float, ...], tuple[tuple[float, ...], ...]]
FramedLink = tuple[Framer, tuple[float, ...]]
_NO_CLASS = dict.fromkeys(BY_CLASS, 1.0) | {"count": 0, "downlink": 0, "error_rate": 0, "slow_ns": 0}
_NO_CLASS["arrivals_per_ns"] = inf


def frame_fields(link: Framer, flow: Flow, rts: bool) -> tuple[float, ...]:
    """The fields of `BssTable` up to `request_ns`."""
    full, request = link.exchange(flow.packet_bytes, link.window, rts), link.block_ack_request(rts)
    mpdu_ns = 0.0
    if full.packets > 1:
        mpdu_ns = (full.success_ns - link.exchange(flow.packet_bytes, 1, rts).success_ns) / (full.packets - 1)
    return (
        full.first_ns,
        full.data_end_ns,
        full.success_ns,
        full.packets,
        mpdu_ns,
        link.window if link.has_block_ack else 0,
        8 * flow.payload_bytes,
        link.mode.rate_mbps,
        link.mode.width_mhz,
        full.timeout_ns,
        request.first_ns,
        request.success_ns,
    )


class BssTraffic:
    """What holds for a whole run: the flows, and the rules by which they contend."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.flows = scenario, scenario.flows
        self.run_ns = to_ns(scenario.warmup_s + scenario.duration_s)
        self.by_position = scenario.hears_by_position
        self.adapts = scenario.adapts
        self.arrivals_per_ns = [kind.packets_per_s / 1e9 for kind in self.flows.kinds]
        access, after_collision = Access.of(scenario, Category.BEST_EFFORT), scenario.mac.after_collision
        self.timing = timing = access.timing
        self.lifetime_ns = access.lifetime_ns
        self.rules = (
            timing.slot_ns,
            timing.sense_ns,
            access.aifs_ns,
            access.aifs_ns + (timing.eifs_ns - timing.difs_ns if after_collision == "eifs" else 0),
            timing.timeout_ns if after_collision == "ack-timeout" else 0,
            access.retry_limit,
            access.lifetime_ns,
            access.qos,
            access.block_ack_request and scenario.aggregates,
            scenario.access_point.scheduler == "oldest-first",
        )
        self.is_dsss = np.array([group.standard == "802.11b" for group in scenario.stations], bool)
        self.link = cache(self._link)

    def _link(self, number: int, rate_mbps: float, width_mhz: int, protects: bool) -> FramedLink:
        """Of that entry of `flows.kinds`, with its `frame_fields`."""
        flow, scenario = self.flows.kinds[number], self.scenario
        link = Framer(scenario, scenario.stations[flow.group], rate_mbps, width_mhz, protects=protects)
        return link, frame_fields(link, flow, scenario.mac.rts)

    def slow_frames(self, number: int, link: Framer, protects: bool, sinrs_db: Floats) -> FramedLink:
        """Once Ideal is told one of these: the commonest link, and the means of the three `slow_` fields."""
        flow, rts = self.flows.kinds[number], self.scenario.mac.rts
        modes = self.scenario.phy_of(self.scenario.stations[flow.group], link.width_mhz).modes
        thresholds_db = [threshold_db(mode, self.scenario.radio.error_model) for mode in modes[1:]]
        rates = Counter(np.searchsorted(thresholds_db, sinrs_db).tolist())
        rates_mbps = [min(modes[rate].rate_mbps, link.mode.rate_mbps) for rate in rates]
        links = [self.link(number, each, link.width_mhz, protects)[0] for each in rates_mbps]
        frames = []
        for slow in links:
            full = slow.exchange(flow.packet_bytes, slow.window, rts)
            more_ns = full.success_ns - link.exchange(flow.packet_bytes, full.packets, rts).success_ns
            frames.append((slow.mode.rate_mbps, full.packets, more_ns))
        counts = list(rates.values())
        rate_mbps, mpdus, more_ns = (np.dot(counts, frames) / len(sinrs_db)).tolist()
        return links[counts.index(max(counts))], (rate_mbps, mpdus, more_ns / mpdus)


class FlowClasses:
    """`draining` flows have a backlog to clear, so for now they contend as if saturated."""

    def __init__(
        self, traffic: BssTraffic, topology: Topology, config: BssConfig, draining: Bools | None = None
    ) -> None:
        flows, self.run_ns = traffic.flows, traffic.run_ns
        active = topology.active[flows.station]
        keys = [flows.kind.tolist(), np.where(active, topology.rate_mbps[flows.station], 0).tolist()]
        keys.append(topology.width_mhz[flows.station].tolist())
        keys.append([False] * len(active) if draining is None else draining.tolist())
        protects = bool(traffic.is_dsss[topology.group] @ topology.present)
        powers = SenderPowers(traffic.scenario, flows, topology, config) if traffic.by_position else None
        keys.append([0] * len(active) if powers is None else powers.bands(*keys[:2]))
        members: dict[tuple[Any, ...], list[int]] = {}
        for flow, key in enumerate(zip(*keys, strict=True)):
            members.setdefault(key, []).append(flow)

        self.links: list[tuple[int, Framer]] = []  # by class, with its place in `flows.kinds`
        self._classes: list[tuple[float, ...]] = []
        self._window_of: list[int] = []
        class_of = [-1] * len(active)
        for (number, rate_mbps, width_mhz, is_draining, _), alike in sorted(members.items()):
            if not rate_mbps:
                continue
            kind, (link, frames) = flows.kinds[number], traffic.link(number, rate_mbps, width_mhz, protects)
            for flow in alike:
                class_of[flow] = len(self._classes)
            arrivals_per_ns = inf if is_draining else traffic.arrivals_per_ns[number]
            offer = arrivals_per_ns, kind.queue_packets, kind.downlink, len(alike)
            slow = link
            slowed: tuple[float, ...] = rate_mbps, 1, 0
            if traffic.adapts[kind.group] and not link.has_block_ack:  # a drop makes it forget the SINR
                slow, slowed = traffic.slow_frames(number, link, protects, np.array([-inf]))
            elif traffic.adapts[kind.group] and powers:
                sinrs_db = powers.captured_sinrs_db(alike, link, kind)
                slow, slowed = traffic.slow_frames(number, link, protects, sinrs_db)
            error_rate = kind.frame_error_rate
            levels: tuple[float, ...] = (0,) * 7
            if powers:
                error_rate += (1 - error_rate) * powers.noise_loss(alike, link, kind)
                levels = powers.levels(alike, link, slow, kind)
            self._classes.append((*frames, error_rate, *offer, *levels, *slowed))
            self._window_of.append(-1 if kind.downlink else kind.group)
            self.links.append((number, link))
        self.class_of: Ints = np.array(class_of, np.int64)  # by flow; -1 for one that cannot send
        self.doubt = None if powers is None else powers.doubt
        self._rules = (*traffic.rules, 0 if powers is None else powers.eifs_slots(traffic.timing))

        arrivals = flows.spread(traffic.arrivals_per_ns, float)
        no_link = topology.present[flows.station] & ~active & ~flows.saturated
        room = flows.spread([kind.queue_packets for kind in flows.kinds], float)
        room = np.minimum(room, np.maximum(arrivals * traffic.lifetime_ns, 1))
        self.offer: Floats = np.array([np.where(active, arrivals, 0), np.where(no_link, arrivals, 0), room])
        self.loaded = bool(((active & ~flows.saturated) | no_link).any())

    def network(self, windows: Windows) -> NetworkKey:
        classes = [each + windows[at] for each, at in zip(self._classes, self._window_of, strict=True)]
        return self._rules, tuple(classes)


def table_of(networks: Sequence[NetworkKey]) -> BssTable:
    """With at least one empty class last."""
    counts = np.array([[len(classes)] for _, classes in networks])
    by_class = np.full((len(networks), counts.max() + 1, len(BY_CLASS)), list(_NO_CLASS.values()))
    present = [each for _, classes in networks for each in classes]
    by_class[np.arange(counts.max() + 1) < counts] = np.reshape(present, (-1, len(BY_CLASS)))
    by_network = np.array([rules for rules, _ in networks], float)
    return BssTable(*by_class.T.copy(), *by_network.T.copy())
