"""Refuses settings of channel access that no flow would feel. A key at its default is never refused."""

from collections.abc import Collection, Mapping
from itertools import product
from typing import Any, NamedTuple

from dcfsim.core import Category, Window
from dcfsim.errors import InputError
from dcfsim.scenario.capabilities import DEFAULT_AGGREGATION
from dcfsim.scenario.channel import Edca, WindowTable
from dcfsim.scenario.flows import Flow
from dcfsim.scenario.migration import FORMAT
from dcfsim.scenario.schema import ACCESS_POINT, QOS_STANDARDS, Scenario


class _WindowUser(NamedTuple):
    """The stations of a group, or their access point, in one access category."""

    group: int
    category: Category
    downlink: bool
    own: WindowTable  # what it changes of its category's window


def check_effects(scenario: Scenario, kinds: list[Flow]) -> None:
    if scenario.format < FORMAT:
        return
    _check_aggregation(scenario)
    contenders = _contenders(scenario, kinds)
    _check_access_point(scenario, contenders)
    if scenario.edca:
        for category in Category:
            _check_category(scenario, category, [each for each in contenders if each.category is category])
    link = scenario.phy.link
    best_effort = [each for each in contenders if each.category is Category.BEST_EFFORT]
    if contenders and not _is_felt(scenario.window, Window(link.cw_min, link.cw_max), best_effort):
        raise InputError(f"{_window_key('mac', scenario.mac)}: has no effect, {_why(best_effort)}")
    uplinks = {each.group for each in contenders if not each.downlink}
    for number, group in enumerate(scenario.stations):
        if group.has_window and number not in uplinks and group.window(scenario.window) != scenario.window:
            raise InputError(
                f"{_window_key(f'stations.{number}', group)}: has no effect, as the group only receives. "
                f"The downlink's window belongs under [{ACCESS_POINT}]"
            )
    access_point = scenario.access_point
    if access_point.window(scenario.window) != scenario.window and not any(e.downlink for e in best_effort):
        raise InputError(
            f"{_window_key(ACCESS_POINT, access_point)}: has no effect unless some stations have "
            "downlink_mbps, in best effort"
        )
    if access_point.scheduler != "round-robin" and not any(each.downlink for each in contenders):
        raise InputError(f"{ACCESS_POINT}: a scheduler has no effect unless some stations have downlink_mbps")


def _check_aggregation(scenario: Scenario) -> None:
    tables = {"mac": scenario.mac, **{f"edca.{name}": table for name, table in scenario.edca or ()}}
    defaults = DEFAULT_AGGREGATION._asdict() | {"max_amsdu_bytes": 0}
    for (name, table), (key, default) in product(tables.items(), defaults.items()):
        if getattr(table, key, None) in (None, 0, default):
            continue
        if scenario.phy.standard not in QOS_STANDARDS:
            raise InputError(
                f"{name}.{key}: {scenario.phy.standard} has no aggregation; it needs 802.11n, ac or ax"
            )
        if not scenario.qos:
            raise InputError(f"{name}.{key}: has no effect without mac.qos = true")


def _check_access_point(scenario: Scenario, senders: list[_WindowUser]) -> None:
    for category in Category:
        downlinks = {each.downlink for each in senders if each.category is category}
        if not (scenario.edca or getattr(scenario.access_point, category.key)):
            continue
        stations, own = scenario.edca_of(category), scenario.edca_of(category, downlink=True)
        key = f"{ACCESS_POINT}.{category.key}"
        without = scenario.access_point.model_copy(update={category.key: None})
        if own != without.parameters(category, stations, scenario.qos):
            if not scenario.qos:
                raise InputError(f"{key}: has no effect without mac.qos = true")
            if True not in downlinks:
                raise InputError(
                    f'{key}: has no effect without a downlink of access_category = "{category.key}"'
                )
        if downlinks == {True} and own.aifsn != stations.aifsn != Edca().parameters(category).aifsn:
            raise InputError(
                f"edca.{category.key}.aifsn: has no effect, as no station sends that. Set it under [{key}]"
            )


def _check_category(scenario: Scenario, category: Category, contenders: list[_WindowUser]) -> None:
    assert scenario.edca
    given, default = scenario.edca.parameters(category), Edca().parameters(category)
    key = f"edca.{category.key}"
    if given == default:
        return
    if not scenario.qos:
        raise InputError(f"{key}: has no effect without mac.qos = true")
    if not contenders:
        raise InputError(f'{key}: has no effect, as no flow has access_category = "{category.key}"')
    if not _is_felt(given.window, default.window, contenders):
        raise InputError(f"{key}: its window has no effect, {_why(contenders)}")


class AgentReach:
    """The networks in which a window that an agent chooses is some flow's window."""

    def __init__(self, scenario: Scenario) -> None:
        contenders, networks = _contenders(scenario, scenario.flow_kinds), scenario.group_networks
        self._is_exempt = scenario.format < FORMAT or not contenders
        self._names = scenario.network_names
        self._best_effort: list[list[_WindowUser]] = [[] for _ in self._names]
        for each in contenders:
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
        contenders = [each for network in windows for each in self._best_effort[network]]
        raise InputError(f"agent: the window that it picks has no effect{where}, {_why(contenders)}")


def _contenders(scenario: Scenario, kinds: list[Flow]) -> list[_WindowUser]:
    """A group without any traffic counts as sending, since a load may be swept to 0."""
    kinds = kinds + [kind.opposite() for kind in kinds if kind.is_tcp]
    contenders = [_WindowUser(k.group, k.category, k.downlink, scenario.window_table_of(k)) for k in kinds]
    heard = {kind.group for kind in kinds}
    for number, group in enumerate(scenario.stations):
        if number not in heard:
            for table in group.flows or (group,):
                category = Category[(table.access_category or group.access_category).upper()]
                contenders.append(_WindowUser(number, category, False, group))
    return contenders


def _is_felt(window: Window, default: Window, contenders: Collection[_WindowUser]) -> bool:
    changes = (each.own.window(window) != each.own.window(default) for each in contenders)
    return window == default or any(changes)


def _why(contenders: Collection[_WindowUser]) -> str:
    if contenders:
        return "as all who would use it have a window of their own"
    return "as it is best effort's, and no flow is in best effort. The other windows belong under [edca]"


def _window_key(name: str, table: WindowTable) -> str:
    return f"{name}.{table.given('cw', 'cw_min', 'cw_max')[0]}"
