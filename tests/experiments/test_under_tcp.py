"""What is built on the engine, under TCP: warm-up, headline, rewards, datasets and the rest."""

import re

import numpy as np
import pandas as pd
import pytest

import dcfsim
from dcfsim.experiments.best_plan import _is_enumerable
from dcfsim.experiments.runs.result import unsettled
from dcfsim.report.summary import summary_table, who_table

UP = {"transport": "tcp", "payload_bytes": 1448}
DOWN = UP | {"load_mbps": 0, "downlink_mbps": "saturated"}
SLOW = {"rate_mbps": 6}  # so that a simulated second is cheap
BRIEF = {"warmup_s": 0.2, "duration_s": 0.5}


def test_the_default_warm_up_lets_cubic_fill_a_long_wire():
    # At 6 Mb/s a segment and half an ACK take about 2.4 ms. The wire holds 80, and slow start ends at 20.
    scenario = {"duration_s": 1, "stations": [DOWN | SLOW | {"rtt_ms": 200, "queue_packets": 20}]}
    assert dcfsim.run(scenario).summary["throughput_mbps"] > 4.2
    assert dcfsim.run(scenario | {"warmup_s": 2}).summary["throughput_mbps"] < 2.4


def test_the_default_warm_up_lets_uplinks_fill_the_access_point_s_queues():
    scenario = {"duration_s": 4, "stations": [UP | SLOW | {"count": 3, "queue_packets": 20}]}
    default, late = (dcfsim.run(scenario | keys) for keys in ({}, {"warmup_s": 30}))
    assert default.summary["mean_rtt_ms"] == pytest.approx(late.summary["mean_rtt_ms"], rel=0.25)
    assert "settled" not in default.answer + late.answer


def test_the_headline_says_that_young_uplinks_have_not_settled():
    # In ns-3 these get 13 Mb/s from 3 s to 10 s, and 23 after 40 s.
    young = {"warmup_s": 3, "duration_s": 10, "mac": {"cw": 255}, "stations": [UP | {"count": 20}]}
    assert "TCP has not settled: its goodput rose" in dcfsim.run(young).answer


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({}, None),
        ({"throughput_mbps": np.linspace(20, 22, 100)}, "goodput rose from 20.1 to 21.9 Mb/s"),
        ({"throughput_mbps": np.linspace(20, 20.4, 100)}, None),
        ({"throughput_mbps": np.repeat([20, 10, 25, 15, 25], 20)}, None),
        ({"throughput_mbps": np.linspace(20, 22, 100), "cw": np.repeat([15, 63], 50)}, None),
        ({"throughput_mbps": np.linspace(20, 22, 100), "width_mhz[a]": np.repeat([20, 40], 50)}, None),
        (
            {"throughput_mbps": np.linspace(20, 22, 100)}
            | {name: [36, 40] * 50 for name in ("seed", "channel[a]", "stations")},
            "goodput rose",
        ),
        ({"mean_rtt_ms": np.linspace(100, 199, 100)}, "round trip rose from 104 to 194 ms"),
        ({"mean_rtt_ms": np.linspace(70, 100, 100)}, None),  # one tooth of CUBIC's saw
        ({"mean_rtt_ms": np.linspace(100, 199, 100), "stations": np.repeat([1, 2], 50)}, None),
        ({"mean_rtt_ms": np.nan, "throughput_mbps": 0.0}, None),
    ],
)
def test_only_a_clear_and_large_rise_that_nothing_else_explains_is_reported(columns, said):
    steady = {"step": range(100), "stations": 1, "cw": 15, "throughput_mbps": 20.0, "mean_rtt_ms": 50.0}
    sentence = unsettled(dcfsim.load({"stations": [UP]}), pd.DataFrame(steady | columns))
    assert said in sentence if said else not sentence


@pytest.mark.parametrize("reward", ["delay", "on-time"])
def test_lost_acks_are_not_charged_to_the_call_that_shares_their_queue(reward):
    call = {"transport": "udp", "load_mbps": 0, "downlink_mbps": 0.08, "payload_bytes": 200}
    group = UP | {"flows": [{}, call | {"queue_packets": 3}], "count": 6}
    agent = {"reward": reward} | ({"deadline_ms": 1e4} if reward == "on-time" else {})
    result = dcfsim.run({"warmup_s": 0, "duration_s": 1, "step_s": 1, "stations": [group], "agent": agent})
    own, tcp = (result.flows.set_index("direction").loc[way] for way in ("downlink", "uplink"))
    lost = own.filter(like="_drops").sum()
    assert own["offered_packets"] == own["delivered_packets"] + lost + own["queued_packets"] and lost > 0
    if reward == "on-time":
        expected = own["delivered_packets"] / (own["delivered_packets"] + lost)
    else:  # a lost packet and each connection wait for the whole second
        waited_ms = own["mean_delay_ms"] * own["delivered_packets"] + 1000 * (
            lost + result.steps["stations"][0]
        )
        expected = -waited_ms / (own["offered_packets"] + tcp["delivered_packets"])
    assert result.summary["mean_reward"] == pytest.approx(expected, rel=0.02)


def test_the_throughput_reward_is_goodput_whatever_the_agent_and_the_stations_do():
    group = DOWN | SLOW | {"churn": {"counts": [1, 2, 5], "probability": 0.3}}
    steps = dcfsim.run({"warmup_s": 0, "duration_s": 3, "stations": [group]}, "random").steps
    assert steps["reward"].tolist() == pytest.approx((steps["delivered_packets"] * 8 * 1448 / 1e5).tolist())
    assert steps["reward"].max() > 4


def test_a_dataset_sweeps_the_transport_and_simulates_what_the_model_refuses():
    sweep = {"stations.0.transport": ["none", "udp", "tcp"]}
    scenario = BRIEF | {"stations": [{"payload_bytes": 1448}], "sweep": sweep}
    rows = dcfsim.dataset(scenario, engine="analytic", jobs=1).set_index("stations.0.transport")
    assert rows["engine"].tolist() == ["analytic", "analytic", "packet"]
    assert rows["mean_rtt_ms"].notna().tolist() == [False, False, True]
    # At 54 Mb/s, with SIFS, ACK and DIFS: 56 and 57 symbols, and for TCP 57 and half of an ACK's 4.
    assert rows["exchange_us"].tolist() == [98 + 4 * 56, 98 + 4 * 57, 98 + 4 * 57 + (98 + 4 * 4) / 2]
    assert dcfsim.dataset(scenario, per="station", jobs=1)["mean_rtt_ms"].notna().tolist() == [
        False,
        False,
        True,
    ]


def test_the_best_plan_does_not_trust_trials_that_end_in_slow_start():
    scenario = {"agent": {"channels": [36, 40]}, "stations": [{}]}
    assert _is_enumerable(dcfsim.load(scenario))
    assert not _is_enumerable(dcfsim.load(scenario | {"stations": [UP]}))


def test_the_summary_and_the_flows_show_the_round_trip():
    result = dcfsim.run(BRIEF | {"stations": [DOWN | {"rtt_ms": 50, "tcp_buffer_bytes": 4 * 1448}]})
    line = summary_table(result.summary).set_index("measure")["value"]["TCP"]
    assert re.fullmatch(r"5[0-2]\.\d ms a round trip, 0 timeouts", line)
    assert 50 <= int(who_table(result.flows)["RTT ms"].item()) <= 53


def test_saturated_stations_want_a_wide_window_and_the_same_ones_downloading_a_narrow_one():
    def mbps(cw, **group):
        keys = {f"stations.0.{key}": value for key, value in group.items()}
        scenario = dcfsim.load("downloads", {"mac.cw": cw, "warmup_s": 0.5, "duration_s": 0.5, **keys})
        return dcfsim.run(scenario).summary["throughput_mbps"]

    saturated = {"transport": "udp", "rtt_ms": None, "load_mbps": "saturated", "downlink_mbps": 0}
    assert mbps(7) > 2 * mbps(127)
    assert mbps(127, **saturated) > 2 * mbps(7, **saturated)
