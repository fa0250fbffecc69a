"""A leaf reaches hostapd.conf only if it beats the defaults under EDCA, and holds up when saturated."""

import re

import numpy as np
import pandas as pd
import pytest

import dcfsim
from dcfsim.core import Category
from dcfsim.experiments.trees import checks, wmm
from dcfsim.scenario.saving import to_toml

DEFAULTS = ("4", "10")


@pytest.fixture(autouse=True)
def short(monkeypatch):
    monkeypatch.setattr(wmm, "WARMUP_S", 0.1)
    monkeypatch.setattr(wmm, "DURATION_S", 0.3)
    monkeypatch.setattr(wmm, "TCP_WARMUP_S", 0.2)
    monkeypatch.setattr(checks, "SEEDS", 4)
    monkeypatch.setattr(checks, "MOST_SEEDS", 3)


def favouring(cw, scenario, **settings):
    """The policy from a log of the scenario in which `cw` earned most."""
    scenario = dcfsim.load(scenario)
    log = pd.DataFrame(
        {"step": [0, 1], "stations": scenario.station_count, "cw": [cw, 4095], "reward": [2, 1]}
    )
    log.attrs = {"dcfsim": {"kind": "steps", "scenario": to_toml(scenario)}}
    return dcfsim.train_policy(log, **settings)


def pairs(result):
    return re.findall(r"wmm_ac_be_cwmin=(\d+)\nwmm_ac_be_cwmax=(\d+)", result.exports["hostapd.conf"])


def test_a_wide_window_for_many_saturated_stations_is_exported():
    result = favouring(127, {"stations": [{"count": 30}]})
    assert pairs(result) == [("7", "7")] and result.summary["checked"]
    assert re.search(
        r"saturated, it has 11.\..%.*TCP uplinks, it has.*TCP downlinks", result.verdicts[0].reason
    )
    assert "UNCHECKED" not in result.exports["hostapd.conf"]


def test_a_window_that_gains_nothing_keeps_the_defaults():
    result = favouring(3, {"stations": [{"count": 40, "load_mbps": 0.1}]})
    assert pairs(result) == [DEFAULTS] and "no clear gain" in result.verdicts[0].reason


def test_a_window_that_wins_under_a_light_load_and_collapses_under_a_heavy_one_keeps_the_defaults():
    scenario = {"stations": [{"count": 20, "load_mbps": 0.005}, {"count": 1}]}
    result = favouring(3, scenario)
    assert pairs(result) == [DEFAULTS] and "When saturated, it falls to" in result.verdicts[0].reason


def test_a_window_that_wins_when_saturated_and_loses_under_tcp_keeps_the_defaults():
    result = favouring(255, {"stations": [{"count": 20}]})
    assert pairs(result) == [DEFAULTS]
    assert re.search("When saturated, it has.*With TCP uplinks, it falls to", result.verdicts[0].reason)


def test_the_same_stations_are_put_on_tcp_beside_their_other_categories():
    call = {"access_category": "voice", "load_mbps": 0.1, "downlink_mbps": 0.1, "transport": "udp"}
    far = {"transport": "tcp", "rtt_ms": 80, "payload_bytes": 200, "queue_packets": 20}
    groups = [{"count": 2, "flows": [call, {"load_mbps": 1}]}, far, {"load_mbps": 1, "payload_bytes": 60}]
    held = wmm.held_at(
        dcfsim.load({"mac": {"qos": True}, "stations": groups, "access_point": {"scheduler": "airtime"}}), {0}
    )[0]
    for downlink in (False, True):
        kinds = wmm.on_tcp(held, downlink).flow_kinds
        assert [(k.downlink, k.payload_bytes, k.rtt_ms, k.queue_packets) for k in kinds if k.is_tcp] == [
            (downlink, 1448, 10, 100),
            (downlink, 200, 80, 20),
            (downlink, 536, 10, 100),
        ]
        assert [(k.load_mbps, k.transport) for k in kinds if not k.is_tcp] == [(0.1, "udp")] * 2
    assert not wmm.saturated(held).has_tcp


@pytest.mark.parametrize("format", [2, 3])
def test_every_category_has_hostapd_s_parameters_whatever_was_logged(format):
    flows = [{"access_category": each.key, "transport": "tcp"} for each in Category]
    logged = {
        "format": format,
        "mac": {"qos": True},
        "edca": {"voice": {"aifsn": 5, "txop_us": 0}, "background": {"cw": 3}},
        "access_point": {"edca": "stations", "video": {"cw": 63}, "scheduler": "airtime"},
        "stations": [{"flows": flows}],
    }
    held = wmm.held_at(dcfsim.load(logged), {0})[0]
    # From hostapd.conf, by category from background up: window, AIFSN and TXOP limit.
    stations = [((15, 1023), 7, 0), ((15, 1023), 3, 0), ((7, 15), 2, 3008), ((3, 7), 2, 1504)]
    access_point = [((15, 1023), 7, 0), ((15, 63), 3, 0), ((7, 15), 1, 3008), ((3, 7), 1, 1504)]
    assert [held.edca_of(each) for each in Category] == stations
    assert [held.edca_of(each, downlink=True) for each in Category] == access_point
    # The access point sends only ACKs here, and keeps its window when the stations' changes.
    assert dcfsim.load(held, {"mac.cw": 255}).configs()[0].windows == ((255, 255), (15, 63))


def test_a_standard_without_edca_keeps_the_defaults():
    result = favouring(255, {"phy": {"standard": "802.11b"}, "stations": [{"count": 30}]})
    assert pairs(result) == [DEFAULTS] and "has no EDCA" in result.verdicts[0].reason


def test_without_a_scenario_or_a_check_the_export_is_marked():
    log = pd.DataFrame({"stations": 5, "cw": [3, 63], "reward": [2, 1]})
    for result in (dcfsim.train_policy(log), favouring(3, {"stations": [{"count": 40}]}, check=False)):
        assert result.exports["hostapd.conf"].startswith("# UNCHECKED") and not result.summary["checked"]


def test_a_step_is_held_with_its_own_stations_and_load_and_hostapd_s_settings():
    moving = {
        "schedule": [{"at_s": 0, "count": 3}, {"at_s": 0.2, "count": 2}],
        "load_schedule": [{"at_s": 0, "load_mbps": 1}, {"at_s": 0.3, "load_mbps": 4}],
        "cw": 7,
    }
    logged = {
        "mac": {"cw": 31},
        "access_point": {"cw_min": 3},
        "stations": [moving, {"load_mbps": 0, "downlink_mbps": 2}],
    }
    held = wmm.held_at(dcfsim.load(logged), {1, 3})
    assert [held[step].stations[0].count for step in (1, 3)] == [3, 2]
    assert [held[step].stations[0].load_mbps for step in (1, 3)] == [1, 4]
    assert held[3].configs()[0].windows == ((15, 1023), (15, 1023), (15, 63))
    assert held[3].edca_of(Category.BEST_EFFORT).aifsn == 3
    flows = [(kind.group, kind.downlink, kind.saturated) for kind in wmm.saturated(held[3]).flow_kinds]
    assert flows == [(0, False, True), (1, False, True), (1, True, True)]


def test_a_walker_is_held_where_it_was_and_its_rate_control_has_time_to_learn():
    held = wmm.held_at(dcfsim.load("rate-control", {"warmup_s": 3}), {100})[100]
    assert (held.stations[0].positions_m, held.moves, held.warmup_s) == (((13, 0),), False, 3)


@pytest.mark.parametrize(("crowded_mbps", "is_safe"), [(30, True), (15, False)])
def test_a_collapse_in_one_case_is_enough_to_keep_the_defaults(crowded_mbps, is_safe):
    cases = [dcfsim.load({"stations": [{"count": count}]}) for count in (2, 40)]

    def play(scenario, window, measure, seeds):
        if window != (3, 3):
            return np.full(4, 25.0)
        return np.full(
            4, crowded_mbps if (measure, scenario.station_count) == ("throughput_mbps", 40) else 30.0
        )

    passed, reason = checks._judge((3, 3), cases, "reward", play)
    assert passed is is_safe and f"{crowded_mbps / 25:.1%} of the defaults'" in reason


def test_no_case_is_played_after_the_first_collapse():
    cases, asked = [dcfsim.load({"stations": [{"count": count}]}) for count in (2, 40)], set()

    def play(scenario, window, measure, seeds):
        if measure == "reward":
            return np.full(seeds, 30.0 if window == (3, 3) else 25.0)
        asked.add(scenario.station_count)
        return np.full(seeds, 20.0 if window == (3, 3) else 25.0)

    passed, reason = checks._judge((3, 3), cases, "reward", play)
    assert not passed and "falls to 80.0%" in reason and asked == {2}
