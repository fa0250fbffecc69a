"""The checks that span a scenario's tables. Each refusal names its key."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product

from dcfsim.core import NO_REUSE_DBM, Category, Window
from dcfsim.errors import InputError, suggest
from dcfsim.phy.channels import band_ghz, check_channels
from dcfsim.phy.link import make_phy
from dcfsim.phy.pathloss import LOG_DISTANCE
from dcfsim.phy.standards import CUSTOM
from dcfsim.scenario import limits
from dcfsim.scenario.capabilities import LARGEST_AGGREGATION, STANDARDS_IN_BAND, largest_amsdu_bytes
from dcfsim.scenario.effects import check_effects
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.flows import Flow, check_traffic, flows_of
from dcfsim.scenario.group import Group
from dcfsim.scenario.migration import FORMAT
from dcfsim.scenario.schema import ACCESS_POINT, Scenario
from dcfsim.scenario.space import Radio

_DEFAULT_RADIO = Radio(path_loss="tmb")
_NEED_POSITIONS = ("path_loss", "exponent", "reference_loss_db", "shadowing_db", "tx_power_dbm")
_NEED_A_RADIO = ("carrier_sense_dbm", "error_model", "noise_figure_db")


def check(scenario: Scenario) -> None:
    """Raises InputError for the first thing that cannot be honoured."""
    _check_names(scenario)
    _check_qos(scenario)
    _check_spectrum(scenario)
    needs_places = scenario.has_positions and not scenario.given("building", "area")
    first_parts: dict[str, int] = {}  # the parts of a group were written as one table
    for number, (name, group) in enumerate(zip(scenario.group_names, scenario.stations, strict=True)):
        with _blaming(f"stations.{number if first_parts.setdefault(name, number) == number else name}"):
            _check_group(scenario, group, list(flows_of(group, number, 1, scenario.duration_s)), needs_places)
    kinds = scenario.flow_kinds
    _check_access(scenario, kinds)
    check_effects(scenario, kinds)
    _check_radio(scenario)


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{key}: {error}") from None


def _check_names(scenario: Scenario) -> None:
    groups, networks = scenario.group_names, scenario.network_names
    # Both kinds of name stand in the step log's `cw[NAME]`. A group may have a part in each network.
    taken = "is taken; each group and network needs its own"
    parts: set[tuple[str, str | None]] = set()
    for number, (name, group) in enumerate(zip(groups, scenario.stations, strict=True)):
        part = name, group.network if len(networks) > 1 else None
        if name == ACCESS_POINT or part in parts:
            raise InputError(f"stations.{number}.name: {name!r} {taken}")
        parts.add(part)
    names = {ACCESS_POINT, *groups}
    for number, name in enumerate(networks if scenario.networks else ()):
        if name in names:
            raise InputError(f"networks.{number}.name: {name!r} {taken}")
        names.add(name)
    for number, group in enumerate(scenario.stations):
        _check_known(f"stations.{number}.hidden_from", group.hidden_from, "group", groups)
        if group.network is not None:
            _check_known(f"stations.{number}.network", [group.network], "network", networks)
        elif len(networks) > 1:
            raise InputError(f"stations.{number}.network: is missing. {suggest('', networks)}")
    _check_known("agent.networks", scenario.agent.networks or (), "network", networks)


def _check_known(key: str, given: Sequence[str], what: str, names: list[str]) -> None:
    for name in given:
        if name not in names:
            raise InputError(f"{key}: no {what} is named {name!r}. {suggest(name, names)}")


def _check_qos(scenario: Scenario) -> None:
    standard = scenario.phy.standard
    if scenario.qos and standard in ("802.11b", CUSTOM):
        raise InputError(f"mac.qos: {standard} has no EDCA; it needs 802.11a, g, n, ac or ax")
    if standard in LARGEST_AGGREGATION:
        largest = LARGEST_AGGREGATION[standard]._asdict()
        band = band_ghz(scenario.channel_of(scenario.network_tables[0]))
        largest["max_amsdu_bytes"] = largest_amsdu_bytes(standard, band)
        tables = {"mac": scenario.mac, **{f"edca.{name}": table for name, table in scenario.edca or ()}}
        for (name, table), (key, most) in product(tables.items(), largest.items()):
            if (value := getattr(table, key, None) or 0) > most:
                raise InputError(
                    f"{name}.{key}: must be at most {most:,} in {standard} at {band:g} GHz, not {value:,}"
                )


def _check_group(scenario: Scenario, group: Group, flows: list[Flow], needs_places: bool) -> None:
    phy = scenario.phy_of(group)
    phy.mode(group.rate_mbps, group.mcs)
    if (group.width_mhz or 0) > max([phy.width_mhz, *(scenario.agent.widths_mhz or ())]):
        raise ValueError(f"width_mhz = {group.width_mhz} is more than the access point's {phy.width_mhz}")
    band = scenario.band_of(group)
    allowed = [None, scenario.phy.standard, *STANDARDS_IN_BAND[band]]
    if scenario.format < FORMAT:  # format 2 ignored the band
        allowed += STANDARDS_IN_BAND[5]
    if group.standard not in allowed:
        channel = scenario.channel_of(scenario.network_of(group))
        raise ValueError(
            f"standard: {group.standard} does not exist at {band:g} GHz, on its network's channel {channel}"
        )
    check_traffic(group, flows)
    for table in (group, *(group.flows or ())):
        if table.access_category not in (None, "best_effort") and not scenario.qos:
            raise ValueError(f'access_category = "{table.access_category}" needs mac.qos = true')
    for flow in flows:
        if flow.packet_bytes > phy.max_payload_bytes:
            what = "payload_bytes" if flow.trace is None else f"the trace's {flow.payload_bytes:,} B packet"
            raise ValueError(
                f"{what} must be at most {phy.max_payload_bytes - flow.header_bytes:,} on {phy.standard.name}"
            )
    if needs_places and group.positions_m is None:
        raise ValueError("other groups have positions: give this one positions_m too, or add an [area]")
    for change in group.schedule or ():
        if to_ns(change.at_s) % to_ns(scenario.step_s):
            raise ValueError(
                f"schedule: at_s = {change.at_s:g} is no multiple of step_s = {scenario.step_s:g}"
            )


def check_sizes(scenario: Scenario) -> None:
    """Apart from `check`, since the default warm-up needs a checked scenario and counts here."""
    kinds = scenario.flow_kinds
    counts = [scenario.stations[kind.group].max_count for kind in kinds]
    run_s = scenario.warmup_s + scenario.duration_s
    has_ages = scenario.lifetime_ms > 0  # a saturated flow then keeps its queue too
    queued = sum(
        count * min(kind.queue_packets, kind.packets_per_s * run_s)
        for count, kind in zip(counts, kinds, strict=True)
        if not kind.saturated
        or has_ages
        or (kind.downlink and scenario.access_point.scheduler == "oldest-first")
    )
    stations, networks = scenario.station_count, len(scenario.network_tables)
    logged = networks + sum(group.has_window for group in scenario.stations)
    crossings = len(scenario.building.walls) * (stations + networks) ** 2 if scenario.building else 0
    by_step = "entries in the step log: its steps, times the networks and the groups with their own window"
    by_sinr = "stations under the SINR rules (radio.hidden_by_position = false is the textbook channel)"
    for key, size, limit, what in (
        ("duration_s", scenario.step_count, limits.MAX_STEPS, "steps of step_s"),
        ("networks", networks, limits.MAX_NETWORKS, "networks"),
        ("duration_s", scenario.step_count * logged, limits.MAX_STEP_ENTRIES, by_step),
        ("stations.count", stations, limits.MAX_STATIONS, "stations in all"),
        ("stations.count", stations if scenario.uses_sinr else 0, limits.MAX_RADIO_STATIONS, by_sinr),
        ("building.walls", crossings, limits.MAX_WALL_CROSSINGS, "walls times pairs of nodes"),
        ("stations.flows", sum(counts), limits.MAX_FLOWS, "flows in all"),
        ("stations.load_mbps", scenario.peak_packets_per_s, limits.MAX_PACKETS_PER_S, "packets a second"),
        ("stations.queue_packets", queued, limits.MAX_QUEUED_PACKETS, "packets that may be queued at once"),
    ):
        if size > limit:
            raise InputError(f"{key}: this makes {size:,.0f} {what}; the limit is {limit:,}")


def _check_access(scenario: Scenario, kinds: list[Flow]) -> None:
    _check_rising("mac", scenario.window)
    _check_rising(ACCESS_POINT, scenario.edca_of(Category.BEST_EFFORT, downlink=True).window)
    for category in Category:
        if getattr(scenario.access_point, category.key):
            _check_rising(f"{ACCESS_POINT}.{category.key}", scenario.edca_of(category, downlink=True).window)
    if scenario.edca:
        for category in Category:
            _check_rising(f"edca.{category.key}", scenario.edca_of(category).window)
    for kind in kinds:
        if not kind.downlink and scenario.stations[kind.group].has_window:
            _check_rising(f"stations.{kind.group}", scenario.window_of(kind))


def _check_rising(table: str, window: Window) -> None:
    if window.cw_min > window.cw_max:
        raise InputError(f"{table}.cw_min: {window.cw_min} must not be above cw_max, {window.cw_max}")


def _check_radio(scenario: Scenario) -> None:
    if scenario.has_positions and not scenario.hears_by_position:
        textbook = "radio.hidden_by_position = false, under which no frame is too weak"
        if scenario.radio.fading != "none":
            raise InputError(f"radio.fading: has no effect with {textbook}")
        if any(scenario.adapts):
            raise InputError(f'rate_control: only "sensitivity" works with {textbook}')
    if scenario.uses_sinr and scenario.mac.after_collision != "ack-timeout":
        raise InputError(
            'mac.after_collision: hidden stations cannot resume together; use "ack-timeout"'
            + (", or radio.hidden_by_position = false" if scenario.hears_by_position else "")
        )
    if not scenario.has_positions:
        for key in _NEED_POSITIONS if scenario.uses_sinr else _NEED_POSITIONS + _NEED_A_RADIO:
            if getattr(scenario.radio, key) not in (None, getattr(_DEFAULT_RADIO, key)):
                raise InputError(f"radio.{key}: has no effect without [area] or positions_m")
        for number, network in enumerate(scenario.network_tables):
            given = network.given("position_m", "tx_power_dbm", "station_tx_power_dbm")
            if given and scenario.stations:
                raise InputError(f"networks.{number}.{given[0]}: has no effect without [area] or positions_m")
        if scenario.agent.tx_powers_dbm:
            raise InputError("agent.tx_powers_dbm: has no effect without [area] or positions_m")
    if scenario.path_loss != "log-distance" and scenario.radio.exponent not in (None, LOG_DISTANCE.exponent):
        raise InputError('radio: exponent has no effect without path_loss = "log-distance"')


def _check_spectrum(scenario: Scenario) -> None:
    standard, agent, networks = scenario.phy.standard, scenario.agent, scenario.network_tables
    widths = {
        f"networks.{number}.width_mhz": [each.width_mhz]
        for number, each in enumerate(networks)
        if each.given("width_mhz")
    }
    for key, widths_mhz in (widths | {"agent.widths_mhz": list(agent.widths_mhz or ())}).items():
        for width_mhz in widths_mhz:
            with _blaming(key):
                make_phy(standard, width_mhz=width_mhz)
    levels = {f"networks.{number}.obss_pd_dbm": each.obss_pd_dbm for number, each in enumerate(networks)}
    levels["agent.obss_pds_dbm"] = max(agent.obss_pds_dbm or [NO_REUSE_DBM])
    for key, level_dbm in levels.items():
        if level_dbm not in (None, NO_REUSE_DBM) and standard != "802.11ax":
            raise InputError(f"{key}: spatial reuse needs 802.11ax, not {standard}")
    if scenario.networks or agent.channels or agent.widths_mhz:
        own = {(scenario.channel_of(each), scenario.width_of(each)) for each in networks}
        with _blaming("networks.channel"):
            check_channels(own, standard)
        chosen: set[tuple[int, int]] = set()
        for channel, mhz in own:
            chosen.update(product(agent.channels or [channel], agent.widths_mhz or [mhz]))
        with _blaming("agent.channels" if agent.channels else "agent.widths_mhz"):
            check_channels(own | chosen, standard)
