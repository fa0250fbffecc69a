"""What the model cannot describe, as far as a scenario's keys tell."""

from dcfsim.core import Category
from dcfsim.errors import InputError
from dcfsim.scenario.schema import FIXED, Scenario

# The access point's queues are modelled as one, which hides what a short one loses by itself.
LEAST_DOWNLINK_QUEUE = 10
MAX_GROUPS = 500  # every pair of classes is compared


def refusal(scenario: Scenario) -> str | None:
    """Why the model cannot run this scenario; None if it can."""
    if len(scenario.network_tables) > 1:
        return _cannot("networks", "several networks")
    if scenario.mac.on_window_change == "keep":
        return _cannot("mac.on_window_change", 'counters that "keep" running when the window changes')
    if scenario.agent.reward == "on-time":
        return _cannot("agent.reward", '"on-time", which needs the distribution of delays')
    if scenario.edca_of(Category.BEST_EFFORT).txop_us:
        return _cannot("edca.best_effort.txop_us", "TXOPs")
    if scenario.has_downlink:
        if scenario.edca_of(Category.BEST_EFFORT, True)[1:] != scenario.edca_of(Category.BEST_EFFORT)[1:]:
            return _cannot("access_point.best_effort", "an access point with its own AIFSN or TXOPs")
        if scenario.access_point.scheduler == "airtime":
            return _cannot("access_point.scheduler", '"airtime"')
    if scenario.network_tables[0].station_tx_power_dbm is not None:
        return _cannot("networks.0.station_tx_power_dbm", "stations with their own transmit power")
    if len(scenario.stations) > MAX_GROUPS:
        return _cannot("stations", f"more than {MAX_GROUPS} groups")
    if scenario.radio.fading != "none":
        return _cannot("radio.fading", f'"{scenario.radio.fading}" fading')
    for number, (group, control) in enumerate(zip(scenario.stations, scenario.rate_controls, strict=True)):
        if group.hidden_from:
            return _cannot(f"stations.{number}.hidden_from", "hidden stations")
        if scenario.max_amsdu_bytes_of(group, Category.BEST_EFFORT):
            return _cannot("mac.max_amsdu_bytes", "A-MSDUs")
        if control not in (FIXED, "sensitivity", "ideal"):
            table = f"stations.{number}" if group.rate_control else "mac"
            return _cannot(f"{table}.rate_control", f'the rate control "{control}"')
    for flow in scenario.flow_kinds:
        group_key = f"stations.{flow.group}"
        if flow.category != Category.BEST_EFFORT:
            return _cannot(
                f"{group_key}.access_category", f"{flow.category.key}, or any category but best_effort"
            )
        if flow.is_tcp:
            return _cannot(f"{group_key}.transport", "TCP")
        if flow.deadline_ms:
            return _cannot(f"{group_key}.deadline_ms", "deadlines, which need the distribution of delays")
        if flow.trace or flow.schedule:
            return _cannot(
                f"{group_key}.{'trace' if flow.trace else 'load_schedule'}", "a load that changes with time"
            )
        if flow.arrivals in ("constant", "on-off"):
            return _cannot(f"{group_key}.traffic", f'"{flow.arrivals}" traffic')
        if flow.downlink and not flow.saturated and flow.queue_packets < LEAST_DOWNLINK_QUEUE:
            return _cannot(
                f"{group_key}.queue_packets", f"downlink queues of fewer than {LEAST_DOWNLINK_QUEUE} packets"
            )
    return None


def check(scenario: Scenario) -> None:
    if reason := refusal(scenario):
        raise InputError(reason)


def layout_refusal(doubt: str | None) -> str | None:
    """For what only the stations' places tell."""
    return doubt and f"the analytical model does not cover this layout: {doubt}. Use the packet engine."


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


def _cannot(key: str, what: str) -> str:
    return f"{key}: the analytical model does not cover {what}. Use the packet engine."
