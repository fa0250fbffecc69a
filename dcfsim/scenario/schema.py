"""A whole scenario, and what follows from its tables together."""

from typing import Annotated, Any, Literal

from pydantic import Field

from dcfsim.core import NO_REUSE_DBM, BssConfig, Category, Configs, Window
from dcfsim.phy.channels import band_ghz, default_channel
from dcfsim.phy.link import SUBFRAME_HEADER_BYTES, Phy
from dcfsim.phy.pathloss import LOG_DISTANCE, PATH_LOSSES, PathLoss, PathLossName
from dcfsim.scenario.agent import AgentTable
from dcfsim.scenario.building import Building
from dcfsim.scenario.capabilities import DEFAULT_AGGREGATION, Aggregation, largest_in, phy_of
from dcfsim.scenario.channel import AccessPoint, Edca, EdcaParameters, Mac, PhyTable, WindowTable
from dcfsim.scenario.fields import Keyword, Seconds, Span, Table, Whole, to_ns
from dcfsim.scenario.flows import Flow, Flows, flows_of
from dcfsim.scenario.group import Group
from dcfsim.scenario.migration import FORMAT
from dcfsim.scenario.space import Area, Network, Radio

ACCESS_POINT = "access_point"
QUEUE_PACKETS = 100
AGGREGATING_QUEUE_PACKETS = 500  # at 100, ten 802.11ax stations at half of capacity drop 4.6%
QOS_STANDARDS = ("802.11n", "802.11ac", "802.11ax")
LIFETIME_MS = 500.0  # in those, where nothing else ends a packet
FIXED = "fixed"  # in place of a rate control


class Scenario(Table):
    """The checked, frozen description of a run. `dcfsim.load` makes one; docs/scenarios.md lists its keys."""

    format: Whole = FORMAT
    defaults: Annotated[Literal["dcfsim", "ns-3"], Keyword] = "dcfsim"
    description: str = ""
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 1
    duration_s: Span = 10.0
    warmup_s: Seconds = 0.1  # left out, `load` makes it as long as the scenario needs
    step_s: Span = 0.1
    phy: PhyTable = PhyTable()
    mac: Mac = Mac()
    edca: Edca | None = None
    access_point: AccessPoint = AccessPoint()
    building: Building | None = None
    area: Area | None = None
    radio: Radio = Radio()
    networks: Annotated[tuple[Network, ...], Field(min_length=1)] | None = None
    stations: tuple[Group, ...] = ()
    agent: AgentTable = AgentTable()
    sweep: dict[str, Any] | None = None

    @property
    def step_count(self) -> int:
        """The last step is shorter if `step_s` does not divide `duration_s`."""
        return -(-to_ns(self.duration_s) // to_ns(self.step_s))

    @property
    def station_count(self) -> int:
        """Of all who are ever present."""
        return sum(group.max_count for group in self.stations)

    @property
    def group_names(self) -> list[str]:
        return [group.name or f"group{number}" for number, group in enumerate(self.stations, 1)]

    @property
    def network_tables(self) -> tuple[Network, ...]:
        """Without [[networks]], the one network that every scenario has."""
        return self.networks or (_LONE_NETWORK,)

    @property
    def network_names(self) -> list[str]:
        return [network.name or f"network{number}" for number, network in enumerate(self.network_tables, 1)]

    @property
    def group_networks(self) -> list[int]:
        """By group, the number of its network."""
        numbers = {name: number for number, name in enumerate(self.network_names)}
        return [0 if group.network is None else numbers[group.network] for group in self.stations]

    @property
    def network_groups(self) -> list[list[int]]:
        """By network, the numbers of its groups."""
        groups: list[list[int]] = [[] for _ in self.network_tables]
        for group, network in enumerate(self.group_networks):
            groups[network].append(group)
        return groups

    @property
    def default_queue_packets(self) -> int:
        return AGGREGATING_QUEUE_PACKETS if self.aggregates else QUEUE_PACKETS

    @property
    def flow_kinds(self) -> list[Flow]:
        """By direction, and then in file order."""
        default, groups = self.default_queue_packets, enumerate(self.stations)
        kinds = (kind for n, group in groups for kind in flows_of(group, n, default, self.duration_s))
        return sorted(kinds, key=lambda kind: kind.downlink)

    @property
    def flows(self) -> Flows:
        """Worked out afresh at each call, so keep it."""
        return Flows(self.flow_kinds, [group.max_count for group in self.stations], self.group_networks)

    @property
    def peak_packets_per_s(self) -> float:
        """Offered by all flows that are not saturated, were they all on at once."""
        loaded = (kind for kind in self.flow_kinds if not kind.saturated)
        return sum(self.stations[k.group].max_count * k.packets_per_s / k.on_share for k in loaded)

    @property
    def has_downlink(self) -> bool:
        """Whether an access point sends, be it only TCP's ACKs."""
        return any(kind.downlink or kind.is_tcp for kind in self.flow_kinds)

    @property
    def has_tcp(self) -> bool:
        return any(kind.is_tcp for kind in self.flow_kinds)

    @property
    def has_deadline(self) -> bool:
        return any(kind.deadline_ms for kind in self.flow_kinds)

    @property
    def has_trace(self) -> bool:
        return any(kind.trace for kind in self.flow_kinds)

    @property
    def load_changes_s(self) -> list[float]:
        """When some load_schedule changes a load, from the end of the warm-up."""
        return sorted({at_s for kind in self.flow_kinds for at_s, _ in kind.schedule[1:]})

    @property
    def has_positions(self) -> bool:
        return bool(self.given("building", "area")) or any(g.positions_m is not None for g in self.stations)

    @property
    def has_numbered_networks(self) -> bool:
        return any(network.count for network in self.network_tables)

    @property
    def is_drawn(self) -> bool:
        """Whether it stands for many deployments, of which `dcfsim.deploy` must draw one before a run."""
        networks = self.network_tables
        if self.has_numbered_networks or any(isinstance(network.channel, tuple) for network in networks):
            return True
        return self.building is not None and (
            any(network.position_m is None for network in networks)
            or any(group.positions_m is None or group.network is None for group in self.stations)
        )

    @property
    def path_loss(self) -> PathLossName:
        return self.radio.path_loss or ("tgax-enterprise" if self.building else "tmb")

    @property
    def loss_model(self) -> PathLoss:
        """The model that `path_loss` names, in the scenario's band, and with what its keys change."""
        radio, model = self.radio, PATH_LOSSES[self.path_loss]
        if radio.exponent and model is LOG_DISTANCE:
            model = model._replace(exponent=radio.exponent)
        if self.building and self.building.wall_loss_db is not None:
            model = model._replace(wall_db=self.building.wall_loss_db)
        if radio.reference_loss_db is None:
            return model._replace(at_1m_db=model.at_1m_in_band_db(self.band_ghz))
        return model._replace(at_1m_db=radio.reference_loss_db)

    @property
    def band_ghz(self) -> float:
        """That of the first network."""
        return band_ghz(self.channel_of(self.network_tables[0]))

    @property
    def moves(self) -> bool:
        roams = self.area is not None and self.area.movement != "still"
        return roams or any(group.velocity_m_s for group in self.stations)

    @property
    def hears_by_position(self) -> bool:
        """Whether distance decides the power between any two nodes, and not only each station's rate."""
        return self.radio.hidden_by_position and self.has_positions

    @property
    def uses_sinr(self) -> bool:
        """Whether the radio rules decide who senses and receives what. If not, all hear all alike."""
        several = len(self.network_tables) > 1
        is_uneven = self.hears_by_position or self.radio.fading != "none"
        return several or is_uneven or any(group.hidden_from for group in self.stations)

    @property
    def qos(self) -> bool:
        """Whether stations use EDCA, and not plain DCF."""
        return self.phy.standard in QOS_STANDARDS if self.mac.qos is None else self.mac.qos

    @property
    def aggregates(self) -> bool:
        """Whether any frame may hold several packets."""
        if not (self.qos and self.phy.standard in QOS_STANDARDS):
            return False
        keys = "max_ampdu_bytes", "max_amsdu_bytes"
        return any(self._limit(category, key) for category in Category for key in keys)

    @property
    def lifetime_ms(self) -> float:
        """Of a packet; 0 for none."""
        if self.mac.lifetime_ms is not None:
            return self.mac.lifetime_ms
        return LIFETIME_MS if self.phy.standard in QOS_STANDARDS else 0.0

    @property
    def rate_control(self) -> str:
        """That of [mac]. Under fading, Ideal chases the last frame's luck and gets about half."""
        if self.mac.rate_control:
            return self.mac.rate_control
        if self.radio.fading != "none":
            return "minstrel"
        return "ideal" if self.hears_by_position else "sensitivity"

    @property
    def rate_controls(self) -> list[str]:
        """By group: its rate control, or FIXED."""
        default = self.rate_control
        return [
            FIXED if group.given("rate_mbps", "mcs") else group.rate_control or default
            for group in self.stations
        ]

    @property
    def adapts(self) -> list[bool]:
        """By group, whether its rates follow what becomes of its frames."""
        return [control not in (FIXED, "sensitivity") for control in self.rate_controls]

    @property
    def window(self) -> Window:
        """That of [mac]: the window of plain DCF, or of best effort."""
        link = self.phy.link
        return self.mac.window(Window(link.cw_min, link.cw_max))

    def edca_of(self, category: Category, downlink: bool = False) -> EdcaParameters:
        """How stations contend in `category`, or access points, unless a group or agent sets a window."""
        if downlink:
            return self.access_point.parameters(category, self.edca_of(category), self.qos)
        if not self.qos:
            return EdcaParameters(self.window, 2, 0)
        parameters = (self.edca or _DEFAULT_EDCA).parameters(category)
        return parameters._replace(window=self.window) if category is Category.BEST_EFFORT else parameters

    def window_table_of(self, kind: Flow) -> WindowTable:
        """The table in which the sender of these flows may have a window of its own."""
        if not kind.downlink:
            return self.stations[kind.group]
        return self.access_point.table_of(kind.category)

    def window_of(self, kind: Flow) -> Window:
        """Where no agent picks another."""
        return self.window_table_of(kind).window(self.edca_of(kind.category, kind.downlink).window)

    def channel_of(self, network: Network) -> int:
        """Of a list to draw from, the first."""
        return network.channels[0] if network.channels else default_channel(self.phy.standard)

    def network_of(self, group: Group) -> Network:
        for number, network in enumerate(self.network_tables, 1):
            if (network.name or f"network{number}") == group.network:
                return network
        return self.network_tables[0]

    def width_of(self, network: Network) -> int:
        return network.width_mhz or self.phy.link.occupied_mhz

    def phy_of(self, group: Group, width_mhz: int | None = None) -> Phy:
        """Between the stations of `group` and their access point, at its network's width or at this one."""
        if width_mhz is None and self.networks:
            width_mhz = self.network_of(group).width_mhz
        return phy_of(self.phy, group, self.qos, width_mhz)

    def band_of(self, group: Group) -> float:
        """In GHz."""
        return band_ghz(self.channel_of(self.network_of(group)))

    def aggregation_of(self, group: Group, category: Category = Category.BEST_EFFORT) -> Aggregation | None:
        """The limits of the Block Ack agreement of the group's flows in a category; None without one."""
        standard = group.standard or self.phy.standard
        if standard not in QOS_STANDARDS or not self.qos:
            return None
        most_bytes = self._limit(category, "max_ampdu_bytes")
        # In 802.11n an agreement serves only aggregation. Format 2 had one in any case.
        is_of_format_2 = self.format < FORMAT and self.mac.max_ampdu_bytes == 0
        if standard == "802.11n" and most_bytes == 0 and not is_of_format_2:
            return None
        window = min(self._limit(category, "block_ack_window"), largest_in(standard, "block_ack_window"))
        return Aggregation(min(most_bytes, largest_in(standard, "max_ampdu_bytes")), window)

    def max_amsdu_bytes_of(self, group: Group, category: Category) -> int:
        """0 if its flows in this category send no A-MSDUs."""
        wanted_bytes = self._limit(category, "max_amsdu_bytes") if self.qos else 0
        if not wanted_bytes:
            return 0
        standard = group.standard or self.phy.standard
        return min(wanted_bytes, largest_in(standard, "max_amsdu_bytes", self.band_of(group)))

    def most_frame_packets(self, kind: Flow) -> int:
        """The most packets of this kind that one frame may hold, whatever its airtime."""
        group = self.stations[kind.group]
        agreement = self.aggregation_of(group, kind.category)
        subframe_bytes = kind.packet_bytes + SUBFRAME_HEADER_BYTES
        per_mpdu = self.max_amsdu_bytes_of(group, kind.category) // subframe_bytes
        return (agreement.most_packets if agreement else 1) * max(per_mpdu, 1)

    def _limit(self, category: Category, key: str) -> int:
        """Of aggregation: the category's own, or else that of [mac], or else the default."""
        for table in (getattr(self.edca, category.key, None), self.mac):
            if table and (limit := vars(table).get(key)) is not None:
                return int(limit)
        return DEFAULT_AGGREGATION[key]

    def configs(self, shared: Window | None = None) -> Configs:
        """What an engine is given when all use the window `shared`, or that of [mac].

        A group or an access point that has a window of its own keeps it.
        """
        default = self.window
        windows = [
            group.window(default) if group.has_window else shared or default for group in self.stations
        ]
        follows = not self.access_point.table_of(Category.BEST_EFFORT).has_window
        stations = EdcaParameters(shared if shared and follows else default, 0, 0)
        windows.append(self.access_point.parameters(Category.BEST_EFFORT, stations, self.qos).window)
        radio = self.radio
        return tuple(
            BssConfig(
                (*(windows[group] for group in groups), windows[-1]),
                self.channel_of(network),
                radio.tx_power_dbm if network.tx_power_dbm is None else network.tx_power_dbm,
                radio.carrier_sense_dbm if network.carrier_sense_dbm is None else network.carrier_sense_dbm,
                self.width_of(network),
                network.obss_pd_dbm or NO_REUSE_DBM,
                network.station_tx_power_dbm,
            )
            for network, groups in zip(self.network_tables, self.network_groups, strict=True)
        )


_LONE_NETWORK, _DEFAULT_EDCA = Network(), Edca()
