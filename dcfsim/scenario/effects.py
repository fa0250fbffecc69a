"""Refuses settings that nothing would feel. A key at its default is never refused."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from dcfsim.core import Category, Window
from dcfsim.errors import InputError
from dcfsim.phy.pathloss import LOG_DISTANCE
from dcfsim.scenario.channel import EDCA_DEFAULTS, WindowTable
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.migration import FORMAT
from dcfsim.scenario.schema import ACCESS_POINT, Scenario
from dcfsim.scenario.space import Radio

_DEFAULT_RADIO = Radio(path_loss="tmb")
_NEED_POSITIONS = ("path_loss", "exponent", "reference_loss_db", "shadowing_db", "tx_power_dbm")
_NEED_A_RADIO = ("carrier_sense_dbm", "error_model", "noise_figure_db")
_WITHOUT_POSITIONS = "has no effect without [area] or positions_m"


class _Sender(NamedTuple):
    """The stations of a group, or their access point, in one access category."""

    group: int
    category: Category
    downlink: bool
    own: WindowTable  # what it changes of its category's window


def check_effects(scenario: Scenario, kinds: list[Flow]) -> None:
    if scenario.format == FORMAT:  # older formats let these pass
        senders = _senders(scenario, kinds)
        for category in Category:
            if scenario.edca or getattr(scenario.access_point, category.key):
                _check_category(scenario, category, [each for each in senders if each.category is category])
        _check_windows(scenario, senders)
    if not scenario.has_positions:
        _check_radio_without_positions(scenario)
    if scenario.path_loss != "log-distance" and scenario.radio.exponent not in (None, LOG_DISTANCE.exponent):
        raise InputError('radio: exponent has no effect without path_loss = "log-distance"')


def _check_radio_without_positions(scenario: Scenario) -> None:
    for key in _NEED_POSITIONS if scenario.uses_sinr else _NEED_POSITIONS + _NEED_A_RADIO:
        if getattr(scenario.radio, key) not in (None, getattr(_DEFAULT_RADIO, key)):
            raise InputError(f"radio.{key}: {_WITHOUT_POSITIONS}")
    for number, network in enumerate(scenario.network_tables):
        given = network.given("position_m", "tx_power_dbm", "station_tx_power_dbm")
        if given and scenario.stations:
            raise InputError(f"networks.{number}.{given[0]}: {_WITHOUT_POSITIONS}")
    if scenario.agent.tx_powers_dbm:
        raise InputError(f"agent.tx_powers_dbm: {_WITHOUT_POSITIONS}")


def _check_category(scenario: Scenario, category: Category, senders: list[_Sender]) -> None:
    """Its tables under [access_point] and [edca]."""
    key, own_key = f"edca.{category.key}", f"{ACCESS_POINT}.{category.key}"
    needs = f'access_category = "{category.key}"'
    stations, own = scenario.edca_of(category), scenario.edca_of(category, downlink=True)
    without_table = scenario.access_point.model_copy(update={category.key: None})
    has_own = own != without_table.parameters(category, stations, scenario.qos)
    default = EDCA_DEFAULTS[category]
    given = scenario.edca.parameters(category) if scenario.edca else default
    if not scenario.qos and (has_own or given != default):
        raise InputError(f"{own_key if has_own else key}: has no effect without mac.qos = true")
    if has_own and not any(each.downlink for each in senders):
        raise InputError(f"{own_key}: has no effect without a downlink of {needs}")
    if given == default:
        return
    if not senders:
        raise InputError(f"{key}: has no effect, as no flow has {needs}")
    if all(each.downlink for each in senders) and given.aifsn not in (own.aifsn, default.aifsn):
        raise InputError(f"{key}.aifsn: has no effect, as no station sends that. Set it under [{own_key}]")
    if not _is_felt(given.window, default.window, senders):
        raise InputError(f"{key}: its window has no effect, {_why(senders)}")


def _check_windows(scenario: Scenario, senders: list[_Sender]) -> None:
    """Those of [mac], of the groups and of [access_point], and its scheduler."""
    link, window, access_point = scenario.phy.link, scenario.window, scenario.access_point
    best_effort = [each for each in senders if each.category is Category.BEST_EFFORT]
    if senders and not _is_felt(window, Window(link.cw_min, link.cw_max), best_effort):
        raise InputError(f"mac.{scenario.mac.window_key}: has no effect, {_why(best_effort)}")
    uplinks = {each.group for each in senders if not each.downlink}
    for number, group in enumerate(scenario.stations):
        if number not in uplinks and group.window(window) != window:
            raise InputError(
                f"stations.{number}.{group.window_key}: has no effect, as the group only receives. "
                f"The downlink's window belongs under [{ACCESS_POINT}]"
            )
    needs = "has no effect unless some stations have downlink_mbps"
    if access_point.window(window) != window and not any(each.downlink for each in best_effort):
        raise InputError(f"{ACCESS_POINT}.{access_point.window_key}: {needs}, in best effort")
    if access_point.scheduler != "round-robin" and not any(each.downlink for each in senders):
        raise InputError(f"{ACCESS_POINT}: a scheduler {needs}")


class AgentReach:
    """The networks in which a window that an agent chooses is some flow's window."""

    def __init__(self, scenario: Scenario) -> None:
        senders, networks = _senders(scenario, scenario.flow_kinds), scenario.group_networks
        self._is_exempt = scenario.format < FORMAT or not senders
        self._names = scenario.network_names
        self._best_effort: list[list[_Sender]] = [[] for _ in self._names]
        for each in senders:
            if each.category is Category.BEST_EFFORT:
                self._best_effort[networks[each.group]].append(each)

    def check(self, windows: Mapping[int, Any]) -> None:
        """`windows` has one agent's choice for each of its networks: one for all, or a dict by group."""
        if self._is_exempt:
            return
        for network, window in windows.items():
            for each in self._best_effort[network]:
                if isinstance(window, Mapping) or not each.own.has_window:
                    return
        where = "" if len(self._names) == 1 else f" in {', '.join(self._names[n] for n in windows):.100}"
        senders = [each for network in windows for each in self._best_effort[network]]
        raise InputError(f"agent: the window that it picks has no effect{where}, {_why(senders)}")


def _senders(scenario: Scenario, kinds: list[Flow]) -> list[_Sender]:
    """A group without any traffic counts as sending, since a load may be swept to 0."""
    kinds = kinds + [kind.opposite() for kind in kinds if kind.is_tcp]
    senders = [_Sender(k.group, k.category, k.downlink, scenario.window_table_of(k)) for k in kinds]
    heard = {kind.group for kind in kinds}
    for number, group in enumerate(scenario.stations):
        if number not in heard:
            senders += [_Sender(number, group.category_of(each), False, group) for each in group.flow_tables]
    return senders


def _is_felt(window: Window, default: Window, senders: Collection[_Sender]) -> bool:
    return window == default or any(each.own.window(window) != each.own.window(default) for each in senders)


def _why(senders: Collection[_Sender]) -> str:
    if senders:
        return "as all who would use it have a window of their own"
    return "as it is best effort's, and no flow is in best effort. The other windows belong under [edca]"
