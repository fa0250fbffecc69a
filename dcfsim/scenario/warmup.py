"""The default warm-up: how long a scenario takes to forget its start, with least windows, empty queues and
unknown rates.

It is a rough estimate of a time scale, from the length of a turn on the channel.
"""

from collections import defaultdict
from math import cbrt, ceil, inf, log2
from typing import NamedTuple

import numpy as np

from dcfsim.core import Category, Window
from dcfsim.phy.link import ACK_BYTES, Phy
from dcfsim.phy.modes import Mode
from dcfsim.phy.timing import MAX_PPDU_NS
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.group import Group
from dcfsim.scenario.schema import Scenario

LEAST_S = 0.1  # and the warm-up is a multiple of it
LONGEST_FILLING_S = 5.0  # at just about its capacity, a queue has no time in which it settles
USABLE_SHARE = 0.8  # of the air: about what backoff and collisions leave
SLOTS_PER_NODE = 16  # of window, with which about one attempt in eight collides
# How many frames a link sends before it is done with one of its rates. Minstrel probes every third A-MPDU.
TURNS_PER_RATE = {"minstrel": 10, "arf": 10, "own": 10, "thompson": 2, "ideal": 1}
TURNS_PER_AGGREGATED_RATE = TURNS_PER_RATE | {"minstrel": 3, "ideal": 0}
LONGEST_TCP_S = 20.0  # a run that needs more says so in its headline
CUBIC_GROWTH = 0.4  # segments per s³
SETTLING_ROUND_TRIPS = 4  # with full queues: a loss must be met, reported and repaired
UPLINK_QUEUES = 3  # an uplink fills its own queue, and the access point's with an ACK for two segments
AVERAGING_S = 0.5  # Minstrel's chances follow five updates behind
INDOOR_SQUARE_M = 50  # in a building, access points in one square of this size are taken to hear each other


class _Senders(NamedTuple):
    """The flows of one kind, as they are during the warm-up."""

    kind: Flow
    window: Window
    flows: int
    turns: float  # in a round, in which every node sends once
    turn_s: float  # a full frame, its answer and the gaps
    turn_packets: int
    packets_per_s: float  # offered by each flow; infinite if it is saturated
    control: str
    learning_turns: int  # of each flow, until its rate control has tried every rate

    @property
    def wanted_rounds_per_s(self) -> float:
        return self.flows * self.packets_per_s / self.turn_packets / self.turns

    @property
    def round_s(self) -> float:
        """Their part of a round."""
        return self.turns * self.turn_s


def default_warmup_s(scenario: Scenario) -> float:
    """The time that the slowest thing in the scenario needs to settle."""
    needs_s = [LEAST_S]
    for crowd in _crowds(scenario):
        for category in {senders.kind.category for senders in crowd}:
            backlogged, rounds_per_s = _backlogged(crowd, category)
            for window in {senders.window for senders in backlogged}:
                needs_s.append(_window_s(window, backlogged, scenario.mac.retry_limit))
            for senders in backlogged:
                needs_s.append(_queue_s(senders, rounds_per_s, scenario.lifetime_ms / 1000 or inf))
                needs_s.append(_learning_s(senders, rounds_per_s * senders.turns / senders.flows))
        for senders in crowd:
            if senders.control == "minstrel" and senders.packets_per_s:
                needs_s.append(_learning_s(senders, senders.packets_per_s))
    return round(max(needs_s), 1)


def _backlogged(crowd: list[_Senders], category: Category) -> tuple[list[_Senders], float]:
    """Those who want more than they get, and their rounds a second. The others' queues stay short.

    Lower categories give way, light flows take what they need, and the rest share what is left.
    """
    rivals = [senders for senders in crowd if senders.kind.category >= category]
    rivals.sort(key=lambda senders: senders.wanted_rounds_per_s)
    share, round_s = USABLE_SHARE, sum(senders.round_s for senders in rivals)
    for number, senders in enumerate(rivals):
        if senders.wanted_rounds_per_s * round_s > share:
            return rivals[number:], share / round_s
        share -= senders.wanted_rounds_per_s * senders.round_s
        round_s -= senders.round_s
    return [], 0.0


def _window_s(window: Window, backlogged: list[_Senders], retry_limit: int) -> float:
    """Until windows are as wide as they will be, too many attempts collide. A doubling takes a round."""
    least, widest = window.cw_min + 1, window.cw_max + 1
    doublings = min(ceil(log2(widest / least)), retry_limit - 1)
    # Each turn ends a slot of backoff, so a packet has been through all its windows after this many.
    all_windows_turns = sum(min(least * 2**stage, widest) / 2 for stage in range(doublings + 1))
    nodes = sum(senders.turns for senders in backlogged)
    if doublings and nodes * SLOTS_PER_NODE > widest:
        # So large a crowd reaches the widest window together, and sends too little until it has left it.
        turns = all_windows_turns
    else:
        turns = min(max(doublings, 1) * nodes, all_windows_turns)
    return turns * sum(senders.round_s for senders in backlogged) / nodes


def _queue_s(senders: _Senders, rounds_per_s: float, lifetime_s: float) -> float:
    """The queue must fill, and then a packet must pass through it or expire. A saturated one starts full."""
    packets = senders.kind.queue_packets
    served_per_s = rounds_per_s * senders.turn_packets * senders.turns / senders.flows
    if senders.kind.is_tcp:
        return _tcp_s(senders.kind, served_per_s, lifetime_s)
    if senders.kind.saturated:
        return lifetime_s + LEAST_S if packets > served_per_s * lifetime_s else 0.0
    if not 0 < served_per_s < senders.packets_per_s:
        return LONGEST_FILLING_S
    filling_s = min(packets, senders.packets_per_s * lifetime_s) / (senders.packets_per_s - served_per_s)
    return min(filling_s + min(packets / served_per_s, lifetime_s), LONGEST_FILLING_S)


def _tcp_s(kind: Flow, served_per_s: float, lifetime_s: float) -> float:
    """Slow start ends at one queue. From there CUBIC must grow until the wire and the queues are full."""
    wire_s, queues = kind.rtt_ms / 1000, 1 if kind.downlink else UPLINK_QUEUES
    window = served_per_s * wire_s + queues * kind.queue_packets
    window = min(window, kind.tcp_buffer_bytes / kind.payload_bytes)
    slow_start_s = log2(kind.queue_packets + 1) * wire_s
    growing_s = cbrt(max(window - kind.queue_packets, 0) / CUBIC_GROWTH)
    round_trip_s = min(window / served_per_s, wire_s + lifetime_s)
    return min(slow_start_s + growing_s + SETTLING_ROUND_TRIPS * round_trip_s, LONGEST_TCP_S)


def _learning_s(senders: _Senders, turns_per_s: float) -> float:
    trying_s = min(senders.learning_turns / turns_per_s, LONGEST_FILLING_S)
    return trying_s + AVERAGING_S if senders.control == "minstrel" else trying_s


def _crowds(scenario: Scenario) -> list[list[_Senders]]:
    """The flows that share the air, in each neighbourhood."""
    networks, controls = scenario.group_networks, scenario.rate_controls
    counts = [group.schedule[0].count if group.schedule else group.max_count for group in scenario.stations]
    # A trace begins when the warm-up ends.
    kinds = [kind for kind in scenario.flow_kinds if counts[kind.group] and not kind.trace]
    downlinks: dict[int, int] = defaultdict(int)
    for kind in kinds:
        if kind.downlink:
            downlinks[networks[kind.group]] += counts[kind.group]
    by_network = defaultdict(list)
    for kind in kinds:
        network, flows = networks[kind.group], counts[kind.group]
        turns = flows / downlinks[network] if kind.downlink else flows  # downlinks share their sender's turn
        by_network[network].append(_senders(scenario, kind, flows, turns, controls[kind.group]))
    return [[each for network in near for each in by_network[network]] for near in _neighbourhoods(scenario)]


def _neighbourhoods(scenario: Scenario) -> set[tuple[int, ...]]:
    """For each access point, the networks on its channel whose access points it senses."""
    networks, building = scenario.network_tables, scenario.building
    if len(networks) == 1:
        return {(0,)}
    levels = [(each.channel, each.tx_power_dbm, each.carrier_sense_dbm) for each in scenario.configs()]
    channels, tx_powers_dbm, carrier_senses_dbm = np.transpose(levels)
    senses = channels[:, None] == channels
    places = np.array([complex(*(network.position_m or (0, 0))[:2]) for network in networks])
    if building:
        count = ceil(building.width_m / INDOOR_SQUARE_M) * ceil(building.depth_m / INDOOR_SQUARE_M)
        squares = (places / INDOOR_SQUARE_M).round()
        for number, network in enumerate(networks):
            if network.position_m is None:  # not drawn yet: spread evenly
                squares[number] = number * count // len(networks)
        senses &= squares[:, None] == squares
    elif scenario.hears_by_position:
        loss_db = scenario.loss_model.loss_db(np.abs(places[:, None] - places))
        senses &= tx_powers_dbm - loss_db >= carrier_senses_dbm[:, None]
    np.fill_diagonal(senses, True)
    return {tuple(np.flatnonzero(row).tolist()) for row in senses}


def _likely_mode(scenario: Scenario, group: Group, phy: Phy) -> Mode:
    """Before places are drawn: the middle one, or a faster one that reaches to the edge of the area."""
    if not scenario.has_positions or group.given("rate_mbps", "mcs"):
        return phy.mode(group.rate_mbps, group.mcs)
    middle, *faster = phy.modes[len(phy.modes) // 2 :]
    if not scenario.area or scenario.building or group.positions_m:
        return middle
    network, radio = scenario.network_of(group), scenario.radio
    powers_dbm = (network.tx_power_dbm, network.station_tx_power_dbm, radio.tx_power_dbm)
    loss_db = scenario.loss_model.loss_db(np.array(scenario.area.reach_m)) + radio.shadowing_db
    weakest_dbm = min(dbm for dbm in powers_dbm if dbm is not None) - loss_db
    return next((mode for mode in reversed(faster) if mode.min_rx_dbm <= weakest_dbm), middle)


def _senders(scenario: Scenario, kind: Flow, flows: int, turns: float, control: str) -> _Senders:
    group = scenario.stations[kind.group]
    phy, aggregation = scenario.phy_of(group), scenario.aggregation_of(group, kind.category)
    mode = _likely_mode(scenario, group, phy)
    packet_bytes, packets = kind.packet_bytes + phy.overhead_bytes, 1
    if aggregation:
        most_bytes = min(aggregation.max_ampdu_bytes, mode.rate_mbps * MAX_PPDU_NS / 8000)
        packets = max(min(int(most_bytes / packet_bytes), aggregation.most_packets), 1)
    answer_ns = phy.sifs_ns + phy.control_mode(mode.control_rate_mbps).airtime_ns(ACK_BYTES)
    turn_s = (phy.difs_ns + mode.airtime_ns(packets * packet_bytes) + answer_ns) / 1e9
    load_mbps = kind.schedule[0][1] if kind.schedule else kind.load_mbps
    packets_per_s = load_mbps * 1e6 / (8 * kind.payload_bytes)
    turns_per_rate = TURNS_PER_AGGREGATED_RATE if packets > 1 else TURNS_PER_RATE
    window, learning_turns = scenario.window_of(kind), len(phy.modes) * turns_per_rate.get(control, 0)
    return _Senders(kind, window, flows, turns, turn_s, packets, packets_per_s, control, learning_turns)
