"""A dataset's input columns: what is known about a network before it runs."""

from collections import Counter
from math import inf, pi
from statistics import fmean

import numpy as np

from dcfsim.core import Category, Floats, Topology
from dcfsim.mac.framer import Framer
from dcfsim.metrics.columns import radio_columns
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.group import Group
from dcfsim.scenario.schema import Scenario

OF_POSITIONS = ("area_m2", "min_rx_power_dbm", "mean_rx_power_dbm", "max_rx_power_dbm", "out_of_range")
FEATURES = ("stations", "load_mbps", "payload_bytes", "width_mhz", "slot_us", "exchange_us")
WINDOW = ("cw", "cw_max")


def feature_names(scenario: Scenario) -> list[str]:
    names = [*FEATURES, "ampdu_packets"] if scenario.aggregates else [*FEATURES]
    if scenario.has_positions:
        names += OF_POSITIONS
    if scenario.has_numbered_networks:  # which is which is a matter of chance
        names += ["networks"]
    elif len(networks := scenario.network_names) > 1:
        names += ["networks", *(f"stations[{name}]" for name in networks)]
    return names


class Features:
    """Of one scenario, for any of its topologies. Means are over the stations in range."""

    def __init__(self, scenario: Scenario, kinds: tuple[Flow, ...]) -> None:
        self._scenario, self._phy = scenario, scenario.phy.link
        self._width_mhz = fmean(config.width_mhz for config in scenario.configs())
        self._kinds: list[list[Flow]] = [[] for _ in scenario.stations]
        for kind in kinds:
            self._kinds[kind.group].append(kind)
        self._known: dict[tuple[int, float, int], tuple[float, float, float, float]] = {}

    def of(self, topology: Topology) -> dict[str, float]:
        scenario, phy, area = self._scenario, self._phy, self._scenario.area
        groups, rates_mbps = topology.group[topology.active], topology.rate_mbps[topology.active]
        columns = {"stations": len(groups), "width_mhz": self._width_mhz, "slot_us": phy.slot_ns / 1e3}
        widths_mhz = topology.width_mhz[topology.active]
        if alike := Counter(zip(groups.tolist(), rates_mbps.tolist(), widths_mhz.tolist(), strict=True)):
            sums = np.dot(list(alike.values()), [self._of_station(*key) for key in alike])
            load_mbps, payload_bytes, exchange_ns, frames = (sums / len(groups)).tolist()
            columns |= {"load_mbps": round(load_mbps, 12), "payload_bytes": payload_bytes}
            columns |= {"exchange_us": exchange_ns / 1e3, "ampdu_packets": 1 / frames}
        if scenario.has_positions:
            columns |= radio_columns(topology)
        if building := scenario.building:
            columns["area_m2"] = building.width_m * building.depth_m * building.floors
        elif area is not None:
            columns["area_m2"] = (area.width_m or 0) * (area.height_m or 0) + pi * (area.radius_m or 0) ** 2
        if scenario.networks:
            names = scenario.network_names
            counts = np.bincount(np.array(scenario.group_networks, int)[groups], minlength=len(names))
            columns["networks"] = len(names)
            columns |= {f"stations[{name}]": count for name, count in zip(names, counts, strict=True)}
        return columns

    def demands(self, topology: Topology) -> tuple[Floats, Floats]:
        """By station: its load, and the share of the air that it takes in full frames that all arrive."""
        loads_mbps, shares = np.zeros((2, len(topology.group)))
        for station in np.flatnonzero(topology.present):
            group = topology.group[station]
            loads_mbps[station], _ = _traffic(
                self._scenario.stations[group], self._kinds[group], self._scenario.duration_s
            )
            if topology.active[station]:
                load_mbps, payload_bytes, airtime_ns, _ = self._of_station(
                    group, topology.rate_mbps[station], int(topology.width_mhz[station])
                )
                shares[station] = min(load_mbps / (8 * payload_bytes) * airtime_ns / 1e3, 1)
        return loads_mbps, shares

    def _of_station(self, number: int, rate_mbps: float, width_mhz: int) -> tuple[float, float, float, float]:
        """Its load; and for its mean packet the payload, the airtime, and the share of a full frame."""
        if (number, rate_mbps, width_mhz) not in self._known:
            scenario, group = self._scenario, self._scenario.stations[number]
            load_mbps, mix = _traffic(group, self._kinds[number], scenario.duration_s)
            payload_bytes = airtime_ns = frames = 0.0
            for share, size_bytes, kind in mix:
                category, downlink, header_bytes = Category.BEST_EFFORT, False, 0
                if kind:
                    category, downlink, header_bytes = kind.category, kind.downlink, kind.header_bytes
                link = Framer(scenario, group, rate_mbps, width_mhz, category=category)
                exchange = link.full_exchange(round(size_bytes) + header_bytes, scenario.mac.rts)
                aifsn = scenario.edca_of(category, downlink).aifsn
                aifs_ns = self._phy.difs_ns + (aifsn - 2) * self._phy.slot_ns  # DIFS is an AIFSN of 2
                payload_bytes += share * size_bytes
                airtime_ns += share * (exchange.success_ns + aifs_ns) / exchange.packets
                frames += share / exchange.packets
                if kind and kind.is_tcp:  # an ACK for every second segment
                    acks = link.exchange(header_bytes, max(exchange.packets // 2, 1), scenario.mac.rts)
                    airtime_ns += share * (acks.success_ns + aifs_ns) / acks.packets / 2
            self._known[number, rate_mbps, width_mhz] = load_mbps, payload_bytes, airtime_ns, frames
        return self._known[number, rate_mbps, width_mhz]


def _traffic(
    group: Group, kinds: list[Flow], duration_s: float
) -> tuple[float, list[tuple[float, float, Flow | None]]]:
    """A station's load, and for each flow its share of the packets, their size and their kind."""
    if not kinds:
        return 0.0, [(1.0, group.payload_bytes, None)]
    offers = [_offer(kind, duration_s) for kind in kinds]
    load_mbps = sum(mbps for mbps, _ in offers)
    if 0 < load_mbps < inf:
        rates = [mbps / size_bytes for mbps, size_bytes in offers]
    else:  # saturated flows crowd out the others, and without any load all count alike
        rates = [1 if mbps == load_mbps else 0 for mbps, _ in offers]
    return load_mbps, [
        (rate / sum(rates), size_bytes, kind)
        for rate, (_, size_bytes), kind in zip(rates, offers, kinds, strict=True)
    ]


def _offer(kind: Flow, duration_s: float) -> tuple[float, float]:
    """The mean load over the run, and the mean payload."""
    if kind.trace:
        sizes_bytes = kind.trace.sizes_bytes[: max(kind.trace.times_ns.searchsorted(duration_s * 1e9), 1)]
        return 8e-6 * float(sizes_bytes.sum()) / duration_s, float(sizes_bytes.mean())
    if kind.schedule:
        starts_s, loads_mbps = np.transpose(kind.schedule)
        spans_s = np.diff(starts_s.clip(max=duration_s), append=duration_s)
        return float(loads_mbps @ spans_s) / duration_s, kind.payload_bytes
    return kind.load_mbps, kind.payload_bytes
