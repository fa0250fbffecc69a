"""What an engine is given for a step, and what it gives back.

Nodes are numbered through the stations, in the order of their groups, and then the access points.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
NO_REUSE_DBM = -82.0  # as an OBSS-PD level


class Category(IntEnum):
    """EDCA's access categories, by rising priority. Plain DCF knows only best effort."""

    BACKGROUND = 0
    BEST_EFFORT = 1
    VIDEO = 2
    VOICE = 3

    @property
    def key(self) -> str:
        """As scenarios and logs spell it."""
        return self.name.lower()


class Window(NamedTuple):
    """The bounds of the contention window. A backoff is uniform on 0..CW, both ends included."""

    cw_min: int
    cw_max: int


Windows = tuple[Window, ...]


class BssConfig(NamedTuple):
    """What an agent may set in one network. The windows are best effort's."""

    windows: Windows  # of its groups, in file order, and last its access point's
    channel: int  # the primary
    tx_power_dbm: float
    carrier_sense_dbm: float
    width_mhz: int = 20
    obss_pd_dbm: float = NO_REUSE_DBM
    station_tx_power_dbm: float | None = None  # None for `tx_power_dbm`
    station_windows: tuple[tuple[int, Window], ...] = ()  # for single stations, in place of their group's

    @property
    def station_power_dbm(self) -> float:
        return self.tx_power_dbm if self.station_tx_power_dbm is None else self.station_tx_power_dbm

    @property
    def radio(self) -> tuple[float, ...]:
        """All that decides who hears whom."""
        return self.channel, self.tx_power_dbm, self.carrier_sense_dbm, self.width_mhz, self.obss_pd_dbm


Configs = tuple[BssConfig, ...]  # by network


class Gains(Protocol):
    """What lies between the nodes. It stays the same object while nobody moves."""

    def received_mw(self, configs: Configs, nodes: Sequence[int] | Ints) -> Floats:
        """The power of whole frames among these nodes, present or not, with a row for each sender.

        It is 0 from a node to itself, between bands that are apart or hidden groups, and below the floor.
        """

    def coupled_networks(self, configs: Configs) -> list[tuple[int, ...]]:
        """All networks, in sets between which no power at all is received."""


@dataclass(frozen=True, eq=False)
class Topology:
    """The stations during one step. Arrays have one entry per station that is ever present.

    While nothing changes the world hands out the same object, so `is` tells an engine that it may
    keep what it derived.
    """

    group: Ints
    present: Bools
    active: Bools  # present and in range
    rate_mbps: Floats  # NaN out of range
    position_m: Floats  # one (x, y) row per station; NaN without positions
    rx_power_dbm: Floats  # between it and its access point, the weaker way; NaN without positions
    gains: Gains
    width_mhz: Ints  # of its link, at which it has that rate


class Tally(IntEnum):
    """The rows of `Measurement.flows`. They count packets, unless they say otherwise."""

    OFFERED = 0  # arrivals, whether or not they found room; 0 for a saturated flow
    DELIVERED = 1
    FAILED = 2  # attempts, frame errors included
    RETRY_DROPS = 3
    QUEUE_DROPS = 4
    DEPARTURE_DROPS = 5  # still queued when their station left or went out of range
    QUEUED = 6  # at the end of the step, those in service included: a level, not a count
    ACCESS_NS = 7  # summed over delivered packets: from the head of the queue to the end of the ACK
    QUEUEING_NS = 8  # summed over delivered packets: from arrival to the head of the queue
    NO_LINK_DROPS = 9  # offered while their station was present but out of range
    SUCCEEDED = 10  # attempts that were answered
    SENT = 11  # MPDUs in all attempts
    OFFERED_BITS = 12
    DELIVERED_BITS = 13
    # Where there are deadlines, each offered packet is counted in one of these two, once:
    ON_TIME = 14  # delivered within its flow's deadline_ms, or else the agent's
    LATE = 15  # lost, or its deadline passed while it was queued
    WAITED_NS = 16  # under the delay reward: the time that packets spent in the queue during the step
    LIFETIME_DROPS = 17
    REQUESTS = 18  # the attempts that were BlockAckReqs; they are among SUCCEEDED and FAILED too
    RATE_MBPS = 19  # summed over the other attempts, like the next
    WIDTH_MHZ = 20
    AIRTIME_NS = 21  # of all attempts, each to the end of its response or timeout
    RTT_NS = 22  # summed over a TCP sender's samples of the round trip
    RTT_SAMPLES = 23
    TCP_TIMEOUTS = 24


class ChannelTally(IntEnum):
    """The rows of `Measurement.networks`. Attempts are booked to their sender's network."""

    COLLISIONS = 0  # busy periods, not attempts
    FRAME_ERRORS = 1  # attempts
    IDLE_SLOTS = 2  # as the access point counts them
    SUCCESS_NS = 3  # airtime by outcome, without DIFS; the rest of the step is idle
    COLLISION_NS = 4
    ERROR_NS = 5
    HIDDEN_LOSSES = 6  # attempts
    NEIGHBOUR_NS = 7  # for which the access point sensed other networks' frames


class Delays(NamedTuple):
    """One entry per delivered packet, or per A-MPDU of a saturated flow, whose packets wait alike."""

    flow: Ints
    access_ns: Ints
    queueing_ns: Ints  # -1 for a saturated flow, whose packets have no arrival time
    packets: Ints | None = None  # how many each entry stands for; None if one each


NO_DELAYS = Delays(*np.zeros((3, 0), np.int64))


def join_delays(parts: Iterable[Delays]) -> Delays:
    filled = [part for part in parts if len(part.flow)] or [NO_DELAYS]
    *columns, packets = zip(*filled, strict=True)
    flow, access_ns, queueing_ns = map(np.concatenate, columns)
    if all(weights is None for weights in packets):
        return Delays(flow, access_ns, queueing_ns)
    weights = [np.ones_like(part.flow) if part.packets is None else part.packets for part in filled]
    return Delays(flow, access_ns, queueing_ns, np.concatenate(weights))


class Measurement(NamedTuple):
    """One step. The packet engine gives counts; the model gives their means.

    `scenario.flows.Flows` says which flow is which.
    """

    duration_ns: int
    flows: Floats  # Tally by flow
    networks: Floats  # ChannelTally by network
    delays: Delays | None = None  # the model has none, and so no percentiles
    unreliable: bool = False  # the model is known to be far off here


class Engine(Protocol):
    """Built as `Engine(scenario, seed)`. Advances the networks of one run, a step at a time."""

    def step(self, topology: Topology, configs: Configs, duration_ns: int) -> Measurement:
        """Play the next `duration_ns` with these stations and settings, and count what happened."""
