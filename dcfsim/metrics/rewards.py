"""What an agent is paid for a step. More is better.

No reward prefers losing a packet or holding it back to delivering it, or a station without a link to one that
has one. None pays an action for clearing a backlog that another left. docs/rewards.md gives the reasons.
"""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from dcfsim.core import Bools, Configs, Floats, Measurement, Tally, Topology
from dcfsim.errors import InputError
from dcfsim.metrics import measures
from dcfsim.metrics.columns import Metrics
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.schema import Scenario

SIGNED = ("proportional-fairness", "delay")  # these can be negative, so a share of the oracle means nothing


class Reward:
    """The scenario's reward, for the steps of one run in their order.

    Args:
        scenario: Its `agent.reward` says which reward.
        metrics: Of the whole scenario.
        stations: By station, whose traffic counts, such as one network's. By default everybody's.
    """

    def __init__(self, scenario: Scenario, metrics: Metrics, stations: Bools | None = None) -> None:
        self._metrics = metrics
        self._flows = flows = metrics.flows
        name = scenario.agent.reward
        if name == "satisfied" and flows.saturated.any():
            raise InputError(
                'agent.reward: a saturated station is never "satisfied", nor is one on TCP; '
                "give every group a load_mbps"
            )
        if name == "on-time" and len(flows) and flows.saturated.all():
            raise InputError(
                'agent.reward: "on-time" counts offered packets, and saturated or TCP stations have none; '
                "give some group a load_mbps"
            )
        self._pay = _REWARDS[name]
        self._own = np.ones(len(flows), bool) if stations is None else stations[flows.station]
        self._weights = self._own.astype(float)
        self._run_ns = to_ns(max(scenario.duration_s, scenario.warmup_s))  # a packet may wait through either
        self._topology: Topology | None = None
        self._configs: Configs | None = None
        self._present = self._linked = self._own  # by flow
        self._owed_bits = math.inf  # offered and not yet paid for, since the action or the stations changed

    def __call__(self, topology: Topology, configs: Configs, measurement: Measurement) -> float:
        """The reward of a step that was played with these stations and settings."""
        # The warm-up plays the first step's action, so what it leaves is that action's own.
        self._new_action = self._configs is not None and configs != self._configs
        self._configs = configs
        if self._new_action:
            self._owed_bits = 0.0
        if topology is not self._topology:
            self._follow(topology)
        return self._pay(self, measurement)

    def _follow(self, topology: Topology) -> None:
        present = self._own & topology.present[self._flows.station]
        if self._topology is not None and present.tobytes() != self._present.tobytes():
            self._owed_bits = 0.0
        self._topology, self._present = topology, present
        self._stations = np.unique(self._flows.station[present])
        self._linked = self._own & topology.active[self._flows.station]
        self._unlimited = bool(self._flows.saturated @ self._linked)

    def _throughput(self, measurement: Measurement) -> float:
        """Mb/s delivered, but in sum no more than was offered while this action has been in force."""
        bits = float(measurement.flows[Tally.DELIVERED_BITS].dot(self._weights))
        if not self._unlimited:
            owed_bits = self._owed_bits + float(measurement.flows[Tally.OFFERED_BITS].dot(self._weights))
            bits = min(bits, owed_bits)
            self._owed_bits = owed_bits - bits
        return bits * (1e3 / measurement.duration_ns)

    def _proportional_fairness(self, measurement: Measurement) -> float:
        """The sum over stations of ln(Mb/s).

        A flow counts no more than it was offered in this very step, as the logarithm would otherwise pay for
        saving packets for a lean one. A station counts at least half a packet, which keeps the sum finite.
        """
        bits, offered_bits = measurement.flows[[Tally.DELIVERED_BITS, Tally.OFFERED_BITS]]
        bits = np.where(self._flows.saturated, bits, np.minimum(bits, offered_bits))
        least_bits = self._by_station(self._flows.packet_bits) / self._by_station(self._weights) / 2
        mbps = np.maximum(self._by_station(bits), least_bits) * (1e3 / measurement.duration_ns)
        return float(np.log(mbps).sum())

    def _delay(self, measurement: Measurement) -> float:
        """Minus the time in ms that packets waited during the step, over their number (Little's law).

        A lost packet counts as waiting for the length of the run: losing it shortens the wait of all that
        come behind it, and no smaller penalty outweighs that in every network.
        """
        flows, saturated = measurement.flows, self._flows.saturated & self._present
        loaded = self._present & ~saturated
        lost = flows[measures.DROPS][:, loaded].sum()
        # A saturated flow always has one packet waiting, so its losses lengthen the time between deliveries.
        waited_ns = flows[Tally.WAITED_NS] @ loaded + measurement.duration_ns * np.count_nonzero(saturated)
        packets = flows[Tally.OFFERED] @ loaded + flows[Tally.DELIVERED] @ saturated
        return 0.0 - float((waited_ns + lost * self._run_ns) / max(packets, 1)) / 1e6

    def _satisfied(self, measurement: Measurement) -> float:
        """The share of the stations with traffic that have a link, and kept up with their load."""
        flows, content = measurement.flows, self._metrics.stations(measurement)["satisfied"][self._stations]
        # In a step without arrivals nothing is due, but a packet that waits right through it is not served.
        waited = self._by_station(flows[Tally.QUEUED] - flows[Tally.OFFERED]) >= 1
        content &= (self._by_station(self._linked) > 0) & ~(
            waited & (self._by_station(flows[Tally.DELIVERED]) == 0)
        )
        return float(content.mean()) if len(content) else 1.0

    def _on_time(self, measurement: Measurement) -> float:
        """Of the packets that met or missed their deadline during the step, the share that met it.

        In an action's first step, the growth of the queues counts as missed: with a deadline longer than a
        step, those packets would otherwise be blamed only on the next action.
        """
        tallies = [Tally.ON_TIME, Tally.LATE, Tally.OFFERED]
        met, missed, offered = (measurement.flows[tallies] @ self._present).tolist()
        due = max(met + missed, offered if self._new_action else 0)
        return float(met / due) if due else 1.0

    def _by_station(self, by_flow: Floats | Bools) -> Floats:
        """Sums for the stations that are present and have traffic."""
        return self._metrics.by_station(np.asarray(by_flow, float))[self._stations]


class NetworkRewards:
    """The rewards of several networks: each one's own, and that of the `steered` ones together."""

    def __init__(self, scenario: Scenario, metrics: Metrics, steered: Sequence[int]) -> None:
        self._names, self._flows = scenario.network_names, metrics.flows
        numbers = range(len(self._names))
        self._rewards = [Reward(scenario, metrics, metrics.station_network == number) for number in numbers]
        self._steered = np.isin(numbers, steered)
        self._geometric = scenario.agent.reward == "throughput"
        self._columns = [f"reward[{name}]" for name in self._names]
        self._half_packet_bits = min(self._flows.packet_bits.tolist(), default=0) / 2

    def pay(
        self, topology: Topology, configs: Configs, measurement: Measurement
    ) -> tuple[dict[str, float], dict[str, float]]:
        """Each network's reward, and the step log's columns. Means leave out networks without traffic."""
        payers = zip(self._rewards, configs, strict=True)
        rewards = [pay(topology, (own,), measurement) for pay, own in payers]
        flows, to_mbps = self._flows, 1e3 / measurement.duration_ns
        sending = np.bincount(flows.network, topology.present[flows.station], len(rewards)) > 0
        mbps = np.bincount(flows.network, measurement.flows[Tally.DELIVERED_BITS], len(rewards)) * to_mbps
        least_mbps = self._half_packet_bits * to_mbps
        counted = np.array(rewards)[sending & self._steered]
        if self._geometric:
            joint = _geometric_mean(counted, least_mbps)
        else:
            joint = fmean(counted if len(counted) else rewards)
        mean_mbps = _geometric_mean(np.asarray(mbps[sending]), least_mbps)
        columns = {"reward": joint, "geometric_mean_mbps": mean_mbps}
        columns.update(zip(self._columns, rewards, strict=True))
        return dict(zip(self._names, rewards, strict=True)), columns


def _geometric_mean(mbps: Floats, least_mbps: float) -> float:
    """A network counts half a packet at least, or one that is starved would hide all the others."""
    if len(mbps) < 2 or not mbps.any():
        return float(mbps.sum())
    return float(np.exp(np.log(np.maximum(mbps, least_mbps)).mean()))


_REWARDS: dict[str, Callable[[Reward, Measurement], float]] = {
    "throughput": Reward._throughput,
    "proportional-fairness": Reward._proportional_fairness,
    "delay": Reward._delay,
    "satisfied": Reward._satisfied,
    "on-time": Reward._on_time,
}
