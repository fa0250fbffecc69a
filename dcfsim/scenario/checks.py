"""The checks that span a scenario's tables. Each refusal names its key."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import product

from dcfsim.core import NO_REUSE_DBM, Category
from dcfsim.errors import InputError, suggest
from dcfsim.phy.channels import check_channels
from dcfsim.phy.link import make_phy
from dcfsim.phy.standards import CUSTOM
from dcfsim.scenario import limits
from dcfsim.scenario.capabilities import DEFAULT_AGGREGATION, STANDARDS_IN_BAND, largest_in
from dcfsim.scenario.effects import check_effects
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.flows import Flow, check_traffic, flows_of
from dcfsim.scenario.group import Group
from dcfsim.scenario.migration import FORMAT
from dcfsim.scenario.schema import ACCESS_POINT, Scenario


def check(scenario: Scenario) -> None:
    """Raises InputError for the first thing that cannot be honoured."""
    _check_names(scenario)
    _check_qos(scenario)
    _check_spectrum(scenario)
    needs_places = scenario.has_positions and not scenario.given("building", "area")
    first_parts: dict[str, int] = {}  # the parts of a group were written as one table
    kinds: list[Flow] = []
    for number, (name, group) in enumerate(zip(scenario.group_names, scenario.stations, strict=True)):
        with _blaming(f"stations.{number if first_parts.setdefault(name, number) == number else name}"):
            flows = list(flows_of(group, number, 1, scenario.duration_s))
            _check_group(scenario, group, flows, needs_places)
        kinds += flows
    _check_windows(scenario, kinds)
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
        for name in group.hidden_from:
            check_known(f"stations.{number}.hidden_from", name, "group", groups)
        if group.network is not None or len(networks) > 1:
            check_known(f"stations.{number}.network", group.network, "network", networks)
    for name in scenario.agent.networks or ():
        check_known("agent.networks", name, "network", networks)


def check_known(key: str, name: str | None, what: str, names: Collection[str]) -> None:
    if name not in names:
        fault = "is missing" if name is None else f"no {what} is named {name!r}"
        raise InputError(f"{key}: {fault}. {suggest(name or '', names)}")


def check_limit(key: str, size: float, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{key}: this makes {size:,.0f} {what}; the limit is {limit:,}")


def _check_qos(scenario: Scenario) -> None:
    standard = scenario.phy.standard
    if scenario.qos and standard in ("802.11b", CUSTOM):
        raise InputError(f"mac.qos: {standard} has no EDCA; it needs 802.11a, g, n, ac or ax")
    tables = {"mac": scenario.mac, **{f"edca.{name}": table for name, table in scenario.edca or ()}}
    for (name, table), key in product(tables.items(), DEFAULT_AGGREGATION):
        if value := getattr(table, key, None):
            with _blaming(f"{name}.{key}"):
                _check_aggregation(scenario, key, value)


def _check_aggregation(scenario: Scenario, key: str, value: int) -> None:
    standard, band = scenario.phy.standard, scenario.band_ghz
    most = largest_in(standard, key, band)
    if most and value > most:
        raise ValueError(f"must be at most {most:,} in {standard} at {band:g} GHz, not {value:,}")
    if value != DEFAULT_AGGREGATION[key] and scenario.format == FORMAT:
        if not most:
            raise ValueError(f"{standard} has no aggregation; it needs 802.11n, ac or ax")
        if not scenario.qos:
            raise ValueError("has no effect without mac.qos = true")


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


def check_sizes(scenario: Scenario, run_s: float) -> None:
    """Apart from `check`, since the default warm-up needs a checked scenario and counts in `run_s`."""
    kinds = scenario.flow_kinds
    counts = [scenario.stations[kind.group].max_count for kind in kinds]
    has_ages = scenario.lifetime_ms > 0  # a saturated flow then keeps its queue too
    queued = sum(
        count * min(kind.queue_packets, kind.packets_per_s * run_s)
        for count, kind in zip(counts, kinds, strict=True)
        if not kind.saturated
        or has_ages
        or (kind.downlink and scenario.access_point.scheduler == "oldest-first")
    )
    stations, networks = scenario.station_count, len(scenario.network_tables)
    offered = scenario.peak_packets_per_s
    logged = networks + sum(group.has_window for group in scenario.stations)
    crossings = len(scenario.building.walls) * (stations + networks) ** 2 if scenario.building else 0
    by_step = "entries in the step log: its steps, times the networks and the groups with their own window"
    at_once = "packets that may be queued at once"
    by_sinr = "stations under the SINR rules (radio.hidden_by_position = false is the textbook channel)"
    check_limit("duration_s", scenario.step_count, limits.MAX_STEPS, "steps of step_s")
    check_limit("networks", networks, limits.MAX_NETWORKS, "networks")
    check_limit("duration_s", scenario.step_count * logged, limits.MAX_STEP_ENTRIES, by_step)
    check_limit("stations.count", stations, limits.MAX_STATIONS, "stations in all")
    check_limit("stations.count", stations if scenario.uses_sinr else 0, limits.MAX_RADIO_STATIONS, by_sinr)
    check_limit("building.walls", crossings, limits.MAX_WALL_CROSSINGS, "walls times pairs of nodes")
    check_limit("stations.flows", sum(counts), limits.MAX_FLOWS, "flows in all")
    check_limit("stations.load_mbps", offered, limits.MAX_PACKETS_PER_S, "packets a second")
    check_limit("stations.queue_packets", queued, limits.MAX_QUEUED_PACKETS, at_once)


def _check_windows(scenario: Scenario, kinds: list[Flow]) -> None:
    windows = {"mac": scenario.window, ACCESS_POINT: scenario.edca_of(Category.BEST_EFFORT, True).window}
    for category in Category:
        if scenario.edca:
            windows[f"edca.{category.key}"] = scenario.edca_of(category).window
        if getattr(scenario.access_point, category.key):
            windows[f"{ACCESS_POINT}.{category.key}"] = scenario.edca_of(category, True).window
    uplinks = [kind for kind in kinds if not kind.downlink and scenario.stations[kind.group].has_window]
    own = [(f"stations.{kind.group}", scenario.window_of(kind)) for kind in uplinks]
    for table, (cw_min, cw_max) in (*windows.items(), *own):
        if cw_min > cw_max:
            raise InputError(f"{table}.cw_min: {cw_min} must not be above cw_max, {cw_max}")


def _check_radio(scenario: Scenario) -> None:
    if scenario.has_positions and not scenario.hears_by_position:
        textbook = "radio.hidden_by_position = false, under which no frame is too weak"
        if scenario.radio.fading != "none":
            raise InputError(f"radio.fading: has no effect with {textbook}")
        if any(scenario.adapts):
            raise InputError(f'rate_control: only "sensitivity" works with {textbook}')
    if scenario.mac.after_collision != "ack-timeout" and scenario.uses_sinr:
        raise InputError(
            'mac.after_collision: hidden stations cannot resume together; use "ack-timeout"'
            + (", or radio.hidden_by_position = false" if scenario.hears_by_position else "")
        )


def _check_spectrum(scenario: Scenario) -> None:
    standard, agent, networks = scenario.phy.standard, scenario.agent, scenario.network_tables
    widths = [(f"networks.{number}.width_mhz", each.width_mhz) for number, each in enumerate(networks)]
    for key, width_mhz in widths + [("agent.widths_mhz", each) for each in agent.widths_mhz or ()]:
        if width_mhz is not None:
            with _blaming(key):
                make_phy(standard, width_mhz=width_mhz)
    levels = [(f"networks.{number}.obss_pd_dbm", each.obss_pd_dbm) for number, each in enumerate(networks)]
    for key, level_dbm in levels + [("agent.obss_pds_dbm", each) for each in agent.obss_pds_dbm or ()]:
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
