"""A network's flows, sorted into the kinds of contender that the model solves for."""

from collections import Counter
from math import inf
from typing import Any

import numpy as np

from dcfsim.analytic.crowd import Kind, Rules
from dcfsim.analytic.downlink import Downlink
from dcfsim.phy.timing import Exchange
from dcfsim.scenario.engine import Bools, Floats, Ints, Network, Windows
from dcfsim.scenario.schema import Scenario


class Layout:
    """`draining` flows have a backlog to clear, so for now they contend as if saturated."""

    def __init__(self, scenario: Scenario, network: Network, draining: Bools | None = None) -> None:
        timing, mac = scenario.phy.link.timing, scenario.mac
        self.rules = Rules.of(timing, mac.after_collision, mac.retry_limit)
        stations = len(network.group)
        groups = (network.group + 1) * network.active  # 0 for a station that does not take part

        def sort(loads_mbps: list[float], flooded: Any) -> tuple[list[tuple[Any, ...]], list[int], list[int]]:
            """One direction's kinds, each kind's group, and each flow's kind, -1 for a silent flow."""
            keys = list(zip(groups.tolist(), flooded, *network.frames_ns.T.tolist(), strict=True))
            kinds: list[tuple[Any, ...]] = []
            numbers, group_of = {}, []
            for key, count in sorted(Counter(keys).items()):
                number, floods, *frames = key
                if not number or not loads_mbps[number - 1]:
                    numbers[key] = -1
                    continue
                group, exchange = scenario.stations[number - 1], Exchange(*frames)
                arrivals = inf if floods else group.packets_per_s(loads_mbps[number - 1]) / 1e9
                numbers[key] = len(kinds)
                group_of.append(number - 1)
                kinds.append(
                    (
                        timing.first_frame_ns(exchange),
                        timing.data_end_ns(exchange),
                        timing.success_ns(exchange),
                        group.frame_error_rate,
                        arrivals,
                        group.queue_packets,
                        count,
                    )
                )
            return kinds, group_of, [numbers[key] for key in keys]

        flooded = [False] * (2 * stations) if draining is None else draining.tolist()
        self._uplink, self._groups, kind_of = sort(
            [g.load_mbps for g in scenario.stations], flooded[:stations]
        )
        self.downlink: Downlink | None = None
        kinds = self._uplink
        if scenario.has_downlink:
            down, _, down_of = sort([g.downlink_mbps for g in scenario.stations], flooded[stations:])
            kind_of += [-1 if kind < 0 else kind + len(kinds) for kind in down_of]
            self.downlink = Downlink([Kind._make((*kind, 0, 0)) for kind in down]) if down else None
            kinds = kinds + down
        self.kind_of: Ints = np.array(kind_of, np.int64)
        arrivals, queue_packets = zip(*[kind[4:6] for kind in kinds], (0, 0), strict=True)
        self.offer: Floats = np.array([arrivals, queue_packets], float)  # by kind, and a silent one last
        self.loaded = any(0 < rate < inf for rate in arrivals)

    def uplink(self, windows: Windows) -> tuple[tuple[Any, ...], ...]:
        """Each has the fields of `Kind`."""
        return tuple([kind + windows[group] for kind, group in zip(self._uplink, self._groups, strict=True)])
