"""Every logged column, worked out by hand from one step's tallies."""

import pickle
from math import nan
from types import SimpleNamespace

import numpy as np
import pytest

import dcfsim
from dcfsim.core import ChannelTally, Delays, Measurement, Tally
from dcfsim.experiments.runs.logs import RunLog
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.rows import Row

PHONES = {"name": "phones", "network": "home", "access_category": "voice", "positions_m": [[3, 4], [0, 9]]}
TV = {"name": "tv", "network": "home", "positions_m": [[1, 1]], "load_mbps": 0, "downlink_mbps": 1}
SHED = {"name": "shed", "network": "next", "positions_m": [[900, 0]], "load_mbps": 1}
SCENARIO = {
    "phy": {"standard": "802.11n"},
    "mac": {"max_ampdu_bytes": 0},  # so that one packet at a time is in flight
    "networks": [
        {"name": "home", "position_m": [0, 0], "channel": 36, "tx_power_dbm": 10, "carrier_sense_dbm": -80},
        {"name": "next", "position_m": [50, 5], "channel": 40, "tx_power_dbm": 12, "carrier_sense_dbm": -70},
    ],
    "stations": [PHONES | {"load_mbps": 1}, TV, SHED],
}
# The flows are the two phones, the shed and the TV. The step lasts 2 ms, so 2,000 bits are 1 Mb/s.
TALLIES = {
    Tally.OFFERED: [4, 6, 3, 3],
    Tally.OFFERED_BITS: [4000, 6000, 3000, 6000],
    Tally.DELIVERED: [4, 2, 0, 2],
    Tally.DELIVERED_BITS: [4000, 2000, 0, 4000],
    Tally.RETRY_DROPS: [0, 1, 0, 0],
    Tally.QUEUE_DROPS: [0, 1, 0, 0],
    Tally.DEPARTURE_DROPS: [0, 0, 1, 0],
    Tally.LIFETIME_DROPS: [0, 0, 1, 0],
    Tally.NO_LINK_DROPS: [0, 0, 2, 0],
    Tally.QUEUED: [0, 2, 0, 1],
    Tally.SUCCEEDED: [2, 2, 0, 1],
    Tally.FAILED: [1, 3, 0, 0],
    Tally.REQUESTS: [0, 1, 0, 0],
    Tally.SENT: [6, 4, 0, 2],
    Tally.RATE_MBPS: [3 * 65, 4 * 13, 0, 65],
    Tally.AIRTIME_NS: [0.5e6, 0.9e6, 0, 0.2e6],
    Tally.ACCESS_NS: [0.6e6, 0.8e6, 0, 0.8e6],
    Tally.QUEUEING_NS: [0.4e6, 0.8e6, 0, 0.2e6],
}
CHANNEL = {
    ChannelTally.COLLISIONS: [2, 0],
    ChannelTally.FRAME_ERRORS: [1, 0],
    ChannelTally.HIDDEN_LOSSES: [3, 0],
    ChannelTally.IDLE_SLOTS: [10, 20],
    ChannelTally.SUCCESS_NS: [1e6, 0],
    ChannelTally.COLLISION_NS: [0.4e6, 0],
    ChannelTally.ERROR_NS: [0.2e6, 0],
    ChannelTally.NEIGHBOUR_NS: [0, 0.8e6],
}
# Total delays, in tenths of a ms: 1, 2, 2, 5; 4, 12; none; 4, 6.
DELAYS = Delays(
    np.array([0, 0, 0, 0, 1, 1, 3, 3]),
    100_000 * np.array([1, 1, 2, 2, 3, 5, 4, 4]),
    100_000 * np.array([0, 1, 0, 3, 1, 7, 0, 2]),
)

# Columns: the two phones, the TV, the shed; then both phones; then the home network; then all.
# Due are 4, 5, 2 and 4 packets: one that is queued at the end is not, and the shed's from before is.
EXPECTED = {
    "throughput_mbps": (2, 1, 2, 0, 3, 5, 5),
    "uplink_mbps": (2, 1, 0, 0, 3, 3, 3),
    "downlink_mbps": (0, 0, 2, 0, 0, 2, 2),
    "voice_mbps": (2, 1, 0, 0, 3, 3, 3),
    "best_effort_mbps": (0, 0, 2, 0, 0, 2, 2),
    "offered_mbps": (2, 3, 3, 1.5, 5, 8, 9.5),
    "due_mbps": (2, 2.5, 2, 2, 4.5, 6.5, 8.5),
    "served_share": (1, 0.4, 1, 0, 3 / 4.5, 5 / 6.5, 5 / 8.5),
    "satisfied": (True, False, True, False, False, False, False),
    "drop_rate": (0, 2 / 4, 0, 1, 2 / 8, 2 / 10, 6 / 14),
    "collision_probability": (1 / 3, 3 / 5, 0, 0, 4 / 8, 4 / 9, 4 / 9),
    "mean_delay_ms": (0.25, 0.8, 0.5, nan, 2.6 / 6, 0.45, 0.45),
    "mean_queueing_delay_ms": (0.1, 0.4, 0.1, nan, 0.2, 0.175, 0.175),
    "mean_access_delay_ms": (0.15, 0.4, 0.4, nan, 1.4 / 6, 0.275, 0.275),
    "p50_delay_ms": (0.2, 0.4, 0.4, nan, 0.2, 0.4, 0.4),
    "p95_delay_ms": (0.2, 0.4, 0.4, nan, 0.5, 0.6, 0.6),
    "p99_delay_ms": (0.2, 0.4, 0.4, nan, 0.5, 0.6, 0.6),
    "p95_access_delay_ms": (0.2, 0.3, 0.4, nan, 0.3, 0.4, 0.4),
    "packets_per_frame": (2, 1, 2, nan, 10 / 7, 12 / 8, 12 / 8),
    "mean_rate_mbps": (65, 13, 65, nan, 247 / 7, 312 / 8, 312 / 8),
    "attempts": (3, 5, 1, 0, 8, 9, 9),
    "successes": (2, 2, 1, 0, 4, 5, 5),
    "offered_packets": (4, 6, 3, 3, 10, 13, 16),
    "delivered_packets": (4, 2, 2, 0, 6, 8, 8),
    "retry_drops": (0, 1, 0, 0, 1, 1, 1),
    "queue_drops": (0, 1, 0, 0, 1, 1, 1),
    "departure_drops": (0, 0, 0, 1, 0, 0, 1),
    "lifetime_drops": (0, 0, 0, 1, 0, 0, 1),
    "no_link_drops": (0, 0, 0, 2, 0, 0, 2),
    "queued_packets": (0, 2, 1, 0, 2, 3, 3),
    "unsatisfied_stations": (1, 1, 2),
    "demand_fairness": (1.4**2 / (2 * 1.16), 2.4**2 / (3 * 2.16), 2.4**2 / (4 * 2.16)),
    "jain_fairness": (9 / (2 * 5), 25 / (3 * 9), 25 / (3 * 9)),
    "success_share": (0.5, 0.25),
    "collision_share": (0.2, 0.1),
    "error_share": (0.1, 0.05),
    "idle_share": (0.2, 0.6),
    "neighbour_share": (0, 0.2),
    "free_share": (0.2, 0.4),
    "idle_slots": (10, 30),
    "collisions": (2, 2),
    "frame_errors": (1, 1),
    "hidden_losses": (3, 3),
    "throughput_mbps[home]": (5,),
    "throughput_mbps[next]": (0,),
}
FIRST_PHONE, BOTH_PHONES, HOME, ALL = -7, -3, -2, -1
RADIO = {"out_of_range": 1, "min_rx_power_dbm": -110, "mean_rx_power_dbm": -65, "max_rx_power_dbm": -40}
GIVEN = {"step": 0, "time_s": 0.0, "stations": 3, "cw": 15, "cw_max": 1023, "reward": 7.0}


class Topology(SimpleNamespace):
    __hash__ = object.__hash__


def topology(active=(True, True, True, False)):
    return Topology(
        group=np.array([0, 0, 1, 2]),
        present=np.ones(4, bool),
        active=np.array(active),
        rate_mbps=np.array([65, 13, 65, nan]),
        position_m=np.array([[3, 4], [0, 9], [1, 1], [900, 0]]),
        rx_power_dbm=np.array([-50.0, -60, -40, -110]),
    )


def measurement(tallies=TALLIES):
    flows = np.array([tallies.get(tally, [0] * 4) for tally in Tally], float)
    networks = np.array([CHANNEL.get(tally, [0, 0]) for tally in ChannelTally], float)
    return Measurement(2_000_000, flows, networks, DELAYS)


def expected(column):
    return {name: values[column] for name, values in EXPECTED.items() if len(values) >= -column}


def same(got, wanted):
    numbers = {name: float(value) for name, value in got.items() if not isinstance(value, str)}
    return dict(got) | numbers == pytest.approx(
        {name: value if isinstance(value, str) else float(value) for name, value in wanted.items()},
        nan_ok=True,
    )


def logs_of(scenario, *steps):
    scenario = dcfsim.load(scenario)
    log, metrics = RunLog(scenario, counted=True), Metrics(scenario)
    for step in steps:
        log.add(Row(metrics, *step, GIVEN))
    return log.finish()


@pytest.fixture(scope="module")
def logs():
    return logs_of(SCENARIO, (topology(), measurement()))


def test_the_summary_and_the_step_log(logs):
    assert same(logs.summary, expected(ALL) | {"mean_reward": 7})
    assert same(logs.steps.iloc[0].to_dict(), GIVEN | expected(ALL) | RADIO)
    assert type(logs.summary["attempts"]) is int and logs.steps["attempts"].dtype == np.int64
    assert logs.summary["satisfied"] is False and logs.steps["satisfied"].dtype == bool


def test_what_an_agent_sees():
    metrics = Metrics(dcfsim.load(SCENARIO))
    row = Row(metrics, topology(), measurement(), GIVEN)
    assert same(row, GIVEN | expected(ALL) | RADIO) and same(row.as_dict(), row)
    assert row.per_station["throughput_mbps"].tolist() == [2, 1, 2, 0]
    kept, by_station = pickle.loads(pickle.dumps((row, row.per_station)))
    assert same(kept, row) and by_station["attempts"].tolist() == [3, 5, 1, 0]
    assert "unreliable" not in row and row.get("nonsense") is None
    home = Row(metrics.of_network(0), topology(), measurement(), {})
    assert same(home, expected(HOME) | dict(zip(RADIO, (0, -60, -50, -40), strict=True)))
    assert Row(metrics.of_network(1), topology(), measurement(), {}).per_station["station"].tolist() == [3]


@pytest.mark.parametrize(
    ("station", "labels"),
    [
        (0, ("phones", "home", 65, 0.002, 0, 3, 4, -50)),
        (1, ("phones", "home", 13, 0.002, 0, 0, 9, -60)),
        (2, ("tv", "home", 65, 0.002, 0, 1, 1, -40)),
        (3, ("shed", "next", nan, 0, 0.002, 900, 0, -110)),
    ],
)
def test_the_station_log(logs, station, labels):
    names = "group", "network", "rate_mbps", "active_s", "out_of_range_s", "x_m", "y_m", "rx_power_dbm"
    wanted = {"station": station, **dict(zip(names, labels, strict=True)), **expected(FIRST_PHONE + station)}
    wanted["airtime_share"] = (0.25, 0.45, 0.1, 0)[station]
    assert same(logs.stations.iloc[station].to_dict(), wanted)


def test_groups_flows_and_networks(logs):
    phones = {"group": "phones", "network": "home", "stations": 2} | expected(BOTH_PHONES)
    assert same(logs.groups.iloc[0].to_dict(), phones)
    for part in ("uplink", "downlink", "voice", "best_effort"):
        del phones[f"{part}_mbps"]
    assert same(logs.flows.iloc[0].to_dict(), phones | {"access_category": "voice", "direction": "uplink"})
    assert logs.flows[["group", "direction", "due_mbps", "throughput_mbps"]][1:].values.tolist() == [
        ["tv", "downlink", 2, 2],
        ["shed", "uplink", 2, 0],
    ]
    home = {"network": "home", "stations": 3, "channel": 36, "tx_power_dbm": 10, "carrier_sense_dbm": -80}
    assert same(logs.networks.iloc[0].to_dict(), home | {"x_m": 0, "y_m": 0} | expected(HOME))
    assert logs.networks.loc[1, ["channel", "x_m", "y_m", "neighbour_share"]].tolist() == [40, 50, 5, 0.4]


def test_fairness_is_of_throughput_while_active():
    alike = {Tally.DELIVERED_BITS: [2000, 2000, 0, 2000]}
    later = {Tally.DELIVERED_BITS: [2000, 0, 0, 2000]}
    logs = logs_of(
        SCENARIO, (topology(), measurement(alike)), (topology((True, False, True, False)), measurement(later))
    )
    assert logs.steps["jain_fairness"].tolist() == [1, 1]
    assert logs.summary["jain_fairness"] == 1  # of 4, 2 and 4 kb alone it would be 100/108
    assert logs.stations["active_s"].tolist() == [0.004, 0.002, 0.004, 0]


def test_steps_add_up_and_a_level_is_the_last_ones():
    logs = logs_of(SCENARIO, *[(topology(), measurement())] * 3)
    assert [logs.summary[name] for name in ("attempts", "queued_packets", "throughput_mbps")] == [27, 3, 5]


@pytest.mark.parametrize("all_saturated", [False, True])
def test_a_saturated_flow_has_no_load_and_is_never_satisfied(all_saturated):
    others = [TV | {"downlink_mbps": "saturated"}, SHED | {"load_mbps": "saturated"}]
    logs = logs_of(
        SCENARIO | {"stations": [PHONES, *(others if all_saturated else [TV, SHED])]},
        (topology(), measurement()),
    )
    names = "offered_mbps", "served_share", "satisfied", "unsatisfied_stations", "mean_delay_ms"
    wanted = (nan, nan, False, 0, nan) if all_saturated else (nan, 0.5, False, 1, 0.5)
    assert same({name: logs.summary[name] for name in names}, dict(zip(names, wanted, strict=True)))
    assert logs.groups["satisfied"].tolist() == [False, not all_saturated, False]


@pytest.mark.parametrize(("window", "due"), [(64, [200, 212, 90, 29]), (4, [206, 216, 96, 29])])
def test_the_next_a_mpdu_is_in_flight_but_a_starved_flow_is_not_excused(window, due):
    """In flight are up to 40 (four frames), 8 (four frames), 10 (a quarter of those delivered) and 1."""
    offered, delivered = np.array([[210, 220, 100, 30], [200, 200, 40, 0]])
    tallies = {Tally.OFFERED: offered, Tally.DELIVERED: delivered, Tally.QUEUED: offered - delivered}
    tallies |= {Tally.OFFERED_BITS: 2000 * offered, Tally.DELIVERED_BITS: 2000 * delivered}
    tallies[Tally.SUCCEEDED] = [20, 100, 1, 0]
    logs = logs_of(SCENARIO | {"mac": {"block_ack_window": window}}, (topology(), measurement(tallies)))
    assert logs.stations["due_mbps"][[0, 1, 3, 2]].tolist() == due
