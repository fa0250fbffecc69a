"""Defaults that are filled in as a scenario is loaded: ns-3's, and the slot beside 802.11b."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from dcfsim.errors import InputError
from dcfsim.phy.channels import band_ghz, check_channels
from dcfsim.phy.standards import STANDARDS
from dcfsim.scenario.channel import CategoryTable, Edca
from dcfsim.scenario.fields import Table
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.space import Network

AnyTable = TypeVar("AnyTable", bound=Table)


def _named_channels(scenario: Scenario) -> list[int]:
    return [*(c for each in scenario.network_tables for c in each.channels), *(scenario.agent.channels or ())]


def _allows_2_4_ghz(scenario: Scenario) -> bool:
    has_802_11a = any(group.standard == "802.11a" for group in scenario.stations)
    return not has_802_11a and all(band_ghz(channel) == 2.4 for channel in _named_channels(scenario))


def _allows_80_mhz(scenario: Scenario) -> bool:
    with suppress(InputError):
        check_channels(((channel, 80) for channel in _named_channels(scenario)), scenario.phy.standard)
        return scenario.phy.standard in ("802.11ac", "802.11ax")
    return False


# Where stock ns-3 3.44 differs from dcfsim. Each row says where it applies, given the rows above it.
NS3_DEFAULTS: list[tuple[Callable[[Scenario], bool], dict[str, Any]]] = [
    (lambda s: True, {"warmup_s": 0.1, "mac.lifetime_ms": 500.0, "mac.nav": "txop"}),
    (lambda s: True, {"access_point.edca": "stations", "stations.queue_packets": 500}),
    (lambda s: True, {"stations.tcp_buffer_bytes": lambda group: 131_072 if group.has_tcp else None}),
    (lambda s: s.has_downlink, {"access_point.scheduler": "oldest-first"}),
    (lambda s: s.has_positions, {"radio.tx_power_dbm": 16.0206}),
    (lambda s: s.has_positions and not s.building, {"radio.path_loss": "log-distance"}),  # it knows no walls
    (lambda s: s.has_positions and s.path_loss == "log-distance", {"radio.reference_loss_db": 46.6777}),
    (lambda s: s.hears_by_position or not s.has_positions, {"mac.rate_control": "ideal"}),
    (
        lambda s: s.phy.standard == "802.11n" and _allows_2_4_ghz(s),
        {"networks": (Network(),), "networks.channel": 1},
    ),
    (_allows_80_mhz, {"phy.width_mhz": 80}),
    (lambda s: s.phy.standard == "802.11ax", {"phy.guard_ns": 3200}),
    (lambda s: s.phy.standard == "802.11ax" and s.qos, {"mac.block_ack_window": 256}),
    (
        lambda s: s.aggregates and s.mac.max_ampdu_bytes is None,
        {"edca": Edca(), "edca.voice": CategoryTable(), "edca.background": CategoryTable()}
        | {"edca.voice.max_ampdu_bytes": 0, "edca.background.max_ampdu_bytes": 0},
    ),
]


def with_filled_defaults(scenario: Scenario) -> Scenario:
    for applies, values in NS3_DEFAULTS if scenario.defaults == "ns-3" else ():
        if applies(scenario):
            for key, value in values.items():
                scenario = with_default(scenario, key, value)
    # A network that admits 802.11b stations gives up its short slot.
    if scenario.phy.standard != "802.11b" and any(group.standard == "802.11b" for group in scenario.stations):
        scenario = with_default(scenario, "phy.slot_us", STANDARDS["802.11b"].slot_ns / 1000)
    return scenario


def with_default(table: AnyTable, key: str, default: Any) -> AnyTable:
    """A copy that has `default` at a dotted key, unless that was given. In a list, each table gets it.

    A default may be a function of its table. It stays out of the fields that are set, by which `to_dict`
    tells it from what was given.
    """
    name, _, inner = key.partition(".")
    value, given = getattr(table, name), table.model_fields_set
    if inner and isinstance(value, tuple):
        value = tuple(with_default(each, inner, default) for each in value)
    elif inner:
        value = with_default(value, inner, default)
    elif name not in given or value is None:
        value, given = default(table) if callable(default) else default, given - {name}
    return table.model_construct(given, **dict(table) | {name: value})
