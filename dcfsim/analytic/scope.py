"""What the model cannot describe, as far as a scenario's keys tell."""

from collections.abc import Iterator

from dcfsim.core import Category
from dcfsim.errors import InputError
from dcfsim.scenario.schema import FIXED, Scenario

# The access point's queues are modelled as one, which hides what a short one loses by itself.
LEAST_DOWNLINK_QUEUE = 10
MAX_GROUPS = 500  # every pair of classes is compared
ADVICE = "Use the packet engine."


def refusal(scenario: Scenario) -> str | None:
    """Why the model cannot run this scenario; None if it can."""
    for key, what in _uncovered(scenario):
        return f"{key}: the analytical model does not cover {what}. {ADVICE}"
    return None


def _uncovered(scenario: Scenario) -> Iterator[tuple[str, str]]:
    """Each key, and what it asks for."""
    if len(scenario.network_tables) > 1:
        yield "networks", "several networks"
    if scenario.mac.on_window_change == "keep":
        yield "mac.on_window_change", 'counters that "keep" running when the window changes'
    if scenario.agent.reward == "on-time":
        yield "agent.reward", '"on-time", which needs the distribution of delays'
    if scenario.edca_of(Category.BEST_EFFORT).txop_us:
        yield "edca.best_effort.txop_us", "TXOPs"
    if scenario.has_downlink:
        if scenario.edca_of(Category.BEST_EFFORT, True)[1:] != scenario.edca_of(Category.BEST_EFFORT)[1:]:
            yield "access_point.best_effort", "an access point with its own AIFSN or TXOPs"
        if scenario.access_point.scheduler == "airtime":
            yield "access_point.scheduler", '"airtime"'
    if scenario.network_tables[0].station_tx_power_dbm is not None:
        yield "networks.0.station_tx_power_dbm", "stations with their own transmit power"
    if len(scenario.stations) > MAX_GROUPS:
        yield "stations", f"more than {MAX_GROUPS} groups"
    if scenario.radio.fading != "none":
        yield "radio.fading", f'"{scenario.radio.fading}" fading'
    for number, (group, control) in enumerate(zip(scenario.stations, scenario.rate_controls, strict=True)):
        if group.hidden_from:
            yield f"stations.{number}.hidden_from", "hidden stations"
        if scenario.max_amsdu_bytes_of(group, Category.BEST_EFFORT):
            yield "mac.max_amsdu_bytes", "A-MSDUs"
        if control not in (FIXED, "sensitivity", "ideal"):
            table = f"stations.{number}" if group.rate_control else "mac"
            yield f"{table}.rate_control", f'the rate control "{control}"'
    for flow in scenario.flow_kinds:
        key = f"stations.{flow.group}"
        if flow.category != Category.BEST_EFFORT:
            yield f"{key}.access_category", f"{flow.category.key}, or any category but best_effort"
        if flow.is_tcp:
            yield f"{key}.transport", "TCP"
        if flow.deadline_ms:
            yield f"{key}.deadline_ms", "deadlines, which need the distribution of delays"
        if flow.trace or flow.schedule:
            yield f"{key}.{'trace' if flow.trace else 'load_schedule'}", "a load that changes with time"
        if flow.arrivals in ("constant", "on-off"):
            yield f"{key}.traffic", f'"{flow.arrivals}" traffic'
        if flow.downlink and not flow.saturated and flow.queue_packets < LEAST_DOWNLINK_QUEUE:
            yield f"{key}.queue_packets", f"downlink queues of fewer than {LEAST_DOWNLINK_QUEUE} packets"


def check(scenario: Scenario) -> None:
    if reason := refusal(scenario):
        raise InputError(reason)


def layout_refusal(doubt: str | None) -> str | None:
    """For what only the stations' places tell."""
    return doubt and f"the analytical model does not cover this layout: {doubt}. {ADVICE}"


def check_steady(scenario: Scenario) -> None:
    """As `check`, and refuses what has no one steady state."""
    check(scenario)
    for what, present in (
        ("moving stations", scenario.moves),
        ("a count that changes", any(group.churn or group.schedule for group in scenario.stations)),
        ("an agent", scenario.agent.name or scenario.network_tables[0].agent),
        ("a [sweep]", scenario.sweep),
    ):
        if present:
            raise InputError(
                f"a prediction is one steady state, without {what}: run the scenario on the analytic engine"
            )
