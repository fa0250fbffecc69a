"""The rate controls by themselves, against their rules; and in networks, against theory and ns-3."""

import json
from math import exp
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import dcfsim
from dcfsim.mac.link import LinkKind
from dcfsim.mac.rate_control import RATE_CONTROLS
from dcfsim.packet import media
from dcfsim.phy.link import make_phy
from dcfsim.phy.thresholds import threshold_db
from dcfsim_agents import Agent, Config

CASES = json.loads((Path(__file__).parents[2] / "benchmarks/ns3/rates_cases.json").read_text())


def control(name, standard="a", seed=1):
    scenario = dcfsim.load({"phy": {"standard": standard}, "stations": [{}]})
    kind = LinkKind(scenario, scenario.stations[0], RATE_CONTROLS[name])
    return RATE_CONTROLS[name](kind.ladder(20), np.random.default_rng(seed))


def rates_after(link, results, time_s=0.0):
    rates = []
    for acknowledged in results:
        link.on_data(1, acknowledged, time_s)
        rates.append(link.rate)
    return rates


def one_link(distance_m, standard="a", **tables):
    group = {"positions_m": [[distance_m, 0]]} | tables.pop("group", {})
    return {
        "duration_s": 0.3,
        "phy": {"standard": standard} | tables.pop("phy", {}),
        "stations": [group],
    } | tables


def test_the_nist_thresholds_are_ns3s():
    ours = [threshold_db(mode, "nist") for mode in make_phy("ax").modes]
    theirs = [4.54, 7.55, 10.48, 14.14, 17.26, 22.01, 23.30, 24.46, 29.20, 30.40, 35.07, 36.31]
    assert ours == pytest.approx(theirs, abs=0.011)


def test_ideal_follows_responses_alone_and_forgets_at_a_drop():
    link = control("ideal")
    link.on_link(30)
    assert link.rate == 0
    link.on_response(13.5)  # 36 Mb/s needs 13.47
    assert rates_after(link, [0, 0, 0]) == [5, 5, 5]
    link.on_link(10)  # it has moved, and 18 Mb/s is the most that can arrive
    assert link.rate == 3
    link.on_drop()
    assert link.rate == 0


def test_arf_steps_up_after_ten_successes_or_fifteen_attempts_and_down_after_failures():
    link = control("arf")
    assert rates_after(link, [1] * 20) == [0] * 9 + [1] * 10 + [2]
    assert rates_after(link, [0]) == [1]  # the first attempt after a step up
    assert rates_after(link, [1, 0] * 7 + [1]) == [1] * 14 + [2]
    assert rates_after(link, [1, 0, 0, 0, 0]) == [2, 2, 1, 1, 0]


def test_minstrel_goes_down_its_chain_and_then_gives_up():
    link = control("minstrel")
    for frame in range(3000):  # 48 and 54 Mb/s never arrive
        link.on_data(1, int(link.rate < 6), frame / 1000)
    while link._chain is not link._usual_chain:
        link.on_data(1, 1, 0)
    # 36 Mb/s is best and safe, and 24 second. All are sure, and so have two tries.
    assert [link.rate, *rates_after(link, [0] * 7)] == [5, 5, 4, 4, 4, 5, 5, 0]
    assert not link.gives_up(7, retry_limit=7)
    link.on_data(1, 0, 0)
    assert link.gives_up(8, retry_limit=7)


def test_minstrel_probes_every_third_a_mpdu_with_one_mpdu():
    link = control("minstrel", "ax")
    probes = []
    for _ in range(36):
        link.on_data(1, 1, 0)
        probes += [link.rate] if link.sends_one_mpdu else []
    assert sorted(probes) == list(range(12))


def test_thompson_forgets_within_seconds():
    link = control("thompson")
    link.rate = 7
    link.on_data(1000, 0, 0)
    assert 7 not in rates_after(link, [1] * 50)
    assert 7 in rates_after(link, [1] * 200, time_s=8)  # 1000·exp(−8) is under one MPDU


@pytest.mark.parametrize(
    "name",
    [
        *("bar-hidden", "lifetime-a-overload", "fading-a-link-m3", "ideal-a-hidden-rts", "ideal-ax-hidden"),
        *("ideal-a-cell10", "minstrel-a-link-23m", "minstrel-ax-link-20m", "thompson-a-link-21m"),
    ],
)
def test_long_runs_against_ns3(name):
    (case,) = (case for case in CASES if case["name"] == name)
    summary = dcfsim.run(
        case["scenario"] | {"duration_s": min(case["scenario"]["duration_s"], 3) / 1.5}
    ).summary
    for measure in {"throughput_mbps", "mean_rate_mbps", "mean_delay_ms"} & case["ns3"].keys():
        assert summary[measure] == pytest.approx(case["ns3"][measure], rel=0.08)


@pytest.mark.parametrize("name", RATE_CONTROLS)
@pytest.mark.parametrize(
    ("phy", "distance_m", "best"),
    [
        # At 16 m there are −71.25 dBm: an SNR of 22.7 dB at 20 MHz, and 16.7 at 80.
        ({"standard": "b"}, 16, {"rate_mbps": 11}),
        ({"standard": "g"}, 16, {"rate_mbps": 54}),
        ({"standard": "n", "streams": 2}, 16, {"mcs": 7}),
        ({"standard": "ac", "streams": 2, "width_mhz": 80}, 16, {"mcs": 4}),
    ],
    ids=lambda value: value.get("standard") if isinstance(value, dict) else None,
)
def test_each_control_comes_near_the_best_fixed_rate_in_every_standard(name, phy, distance_m, best):
    source = one_link(distance_m, phy=phy, warmup_s=0.8)
    fixed = dcfsim.run(one_link(distance_m, phy=phy, group=best)).summary["throughput_mbps"]
    assert (
        0.8 < dcfsim.run(source | {"mac": {"rate_control": name}}).summary["throughput_mbps"] / fixed < 1.15
    )


@pytest.mark.parametrize("name", RATE_CONTROLS)
@pytest.mark.parametrize("mac", [{}, {"rts": True}, {"qos": False}], ids=["a-mpdu", "rts", "dcf"])
def test_a_link_recovers_when_its_power_falls_and_after_it_has_died(name, mac):
    class Dimming(Agent):
        def act(self, observation):
            return Config(tx_power_dbm=[20, -10, -10, -10, -10, -30, 20][observation.step])

        def learn(self, *_):
            pass

    # At 5 m the loss is 72.4 dB, so the SNR is 41.6 dB, then 11.6, then nothing.
    source = one_link(5, "ax", radio={"carrier_sense_dbm": -90}, duration_s=7, step_s=1, warmup_s=0)
    source |= {"mac": mac | {"rate_control": name}, "agent": {"tx_powers_dbm": [-30, -10, 20]}}
    strong, *_, weak, dead, back = dcfsim.run(source, Dimming()).steps["throughput_mbps"]
    assert 10 < weak < 34.4  # MCS 3's
    assert dead < 0.5
    assert back == pytest.approx(strong, rel=0.2)


@pytest.mark.parametrize("load_mbps", ["saturated", 0.5])
def test_ideal_keeps_up_with_a_station_that_jumps(load_mbps):
    area = {"radius_m": 20, "movement": "redraw", "redraw_probability": 1}
    source = {
        "duration_s": 2,
        "phy": {"standard": "ax"},
        "area": area,
        "stations": [{"load_mbps": load_mbps}],
    }
    summary = dcfsim.run(source).summary
    assert summary["collision_probability"] < 0.05
    assert summary["lifetime_drops"] == 0


def test_the_categories_of_a_link_share_its_control():
    flows = [{"access_category": "voice", "load_mbps": 0.05}, {"access_category": "best_effort"}]
    source = one_link(16, mac={"qos": True}, group={"flows": flows}, duration_s=1, warmup_s=0)
    attempts = dcfsim.run(source, attempts=True).attempts
    assert attempts["access_category"].nunique() == 2
    assert attempts["rate_mbps"].tolist() == [6] + [54] * (len(attempts) - 1)


@pytest.mark.parametrize(("standard", "name"), [("a", "minstrel"), ("ax", "thompson")])
def test_whole_rounds_draw_the_errors_of_a_rate_that_is_too_fast(standard, name):
    source = one_link(20, standard, mac={"rate_control": name}, duration_s=1.5, warmup_s=0.5)
    with patch.object(media, "Frames", None):
        by_round = dcfsim.run(source).summary
    with patch.object(media, "has_plain_rounds", return_value=False):
        by_frame = dcfsim.run(source).summary
    assert by_round["collisions"] == 0
    assert by_round["delivered_packets"] < by_round["attempts"] * by_round["packets_per_frame"]
    for measure in ("throughput_mbps", "mean_rate_mbps", "success_share"):
        assert by_round[measure] == pytest.approx(by_frame[measure], rel=0.06)


def test_under_rayleigh_fading_frames_are_lost_as_the_exponential_distribution_says():
    # At 6 Mb/s the threshold of −82 dBm decides, for the DATA and again for its ACK. The mean is −71.25 dBm.
    source = one_link(16, radio={"fading": "rayleigh"}, group={"rate_mbps": 6, "payload_bytes": 50})
    arrives = exp(-(10 ** ((-82 + 71.25) / 10)))
    summary = dcfsim.run(source | {"duration_s": 1}).summary
    assert summary["collision_probability"] == pytest.approx(1 - arrives**2, abs=0.02)


@pytest.mark.parametrize(("noise_figure_db", "rate_mbps"), [(7, 54), (12, 36), (17, 24)])
def test_a_noise_figure_takes_as_much_from_the_snr(noise_figure_db, rate_mbps):
    summary = dcfsim.run(one_link(16, radio={"noise_figure_db": noise_figure_db})).summary
    assert summary["mean_rate_mbps"] == rate_mbps
    too_fast = one_link(16, radio={"noise_figure_db": noise_figure_db}, group={"rate_mbps": 54})
    assert (dcfsim.run(too_fast).summary["throughput_mbps"] > 25) == (rate_mbps == 54)


def test_a_neighbour_that_the_access_point_cannot_hear_does_not_starve_the_station():
    down = {"load_mbps": 0, "downlink_mbps": "saturated"}
    source = {
        "duration_s": 0.5,
        "phy": {"standard": "ax"},
        "networks": [{"name": "a"}, {"name": "b", "position_m": [26, 0]}],
        "stations": [
            down | {"network": name, "positions_m": [[x_m, 0]]} for name, x_m in (("a", 8), ("b", 29))
        ],
    }
    assert dcfsim.run(source).networks["throughput_mbps"][0] > 45  # MCS 4 is 51.6 Mb/s


def test_a_weak_link_carries_its_load():
    source = one_link(26.5, "n", radio={"carrier_sense_dbm": -92}, group={"load_mbps": 10})
    assert dcfsim.run(source).summary["satisfied"]


class Third(dcfsim.RateControl):
    rate = 2


def test_your_own_control_plays_on_every_link_that_fixes_no_rate(tmp_path):
    source = {"duration_s": 0.1, "stations": [{"rate_control": "arf"}, {"rate_mbps": 48}]}
    result = dcfsim.run(source, rate_control=Third)
    assert result.groups["mean_rate_mbps"].tolist() == [12, 48]
    result.save(tmp_path / "run")
    with pytest.raises(dcfsim.InputError, match="needs the class"):
        dcfsim.run(tmp_path / "run/scenario.toml")


@pytest.mark.parametrize(
    ("changes", "control", "message"),
    [
        ({}, "minstrel", "subclass of dcfsim.RateControl"),
        ({}, type("Wild", (dcfsim.RateControl,), {"rate": 54}), "Wild set rate = 54.*from 0 to 7"),
        ({"agent.name": "oracle"}, Third, "only the built-in rate controls"),
        ({"radio.fading": "nakagami"}, None, "needs nakagami_m"),
        ({"radio.nakagami_m": 2}, None, "nakagami_m"),
        ({"radio.hidden_by_position": False, "mac.rate_control": "arf"}, None, 'only "sensitivity"'),
        ({"radio.hidden_by_position": False, "radio.fading": "rayleigh"}, None, "fading: has no effect"),
    ],
)
def test_what_cannot_work_is_refused_by_name(changes, control, message):
    with pytest.raises(dcfsim.InputError, match=message):
        dcfsim.run(dcfsim.load(one_link(5), changes), rate_control=control)


@pytest.mark.parametrize(
    ("changes", "defaults"),
    [
        ({}, ("ideal", True, 500)),
        ({"radio": {"fading": "rayleigh"}, "phy": {"standard": "a"}}, ("minstrel", True, 0)),
        ({"radio": {"hidden_by_position": False}}, ("sensitivity", True, 500)),
        ({"format": 2}, ("sensitivity", False, 0)),
        ({"format": 2, "mac": {"lifetime_ms": 20}}, ("sensitivity", False, 20)),
    ],
)
def test_the_defaults(changes, defaults):
    scenario = dcfsim.load(one_link(5, "ax") | changes)
    assert (scenario.rate_control, scenario.mac.block_ack_request, scenario.lifetime_ms) == defaults
