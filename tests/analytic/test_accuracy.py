"""The model is right, or it says that it is not."""

from math import isnan

import pytest

import dcfsim
from dcfsim.analytic.batch import evaluate
from dcfsim.analytic.engine import AnalyticEngine
from dcfsim.analytic.scope import refusal
from dcfsim.core import Window
from dcfsim.world.world import World

AX = {"phy": {"standard": "ax"}}

ENDLESS = {"block_ack_request": False, "lifetime_ms": 0}


def scenario(*groups, **tables):
    return dcfsim.load({"stations": list(groups), **tables})


@pytest.mark.parametrize(
    ("groups", "tables"),
    [
        (
            [
                {"count": 15, "load_mbps": 0, "downlink_mbps": "saturated"},
                {"load_mbps": 0, "downlink_mbps": 0.5},
            ],
            {},
        ),
        ([{"count": 20, "downlink_mbps": 0.2}], {}),
        ([{"count": 10, "mcs": 3, "load_mbps": 0.5, "downlink_mbps": 1.14}], {"phy": {"standard": "n"}}),
        ([{"count": 6, "load_mbps": 0, "downlink_mbps": 50}, {"load_mbps": 0, "downlink_mbps": 0.5}], AX),
    ],
)
def test_the_delay_with_a_downlink(groups, tables):
    model, packet = (
        dcfsim.run(scenario(*groups, **tables), engine=engine).flows for engine in ("analytic", "packet")
    )
    assert model["mean_delay_ms"].tolist() == pytest.approx(
        packet["mean_delay_ms"].tolist(), rel=0.3, nan_ok=True
    )


@pytest.mark.parametrize(
    ("groups", "tables"),
    [
        (
            [{"count": 10, "mcs": 3, "load_mbps": 0.5, "downlink_mbps": 1.14}],
            {"phy": {"standard": "n"}, "mac": {"cw": 7, "qos": False, "lifetime_ms": 0}},
        ),
        ([{"count": 2, "load_mbps": 15.5}], {}),
    ],
)
def test_a_delay_that_it_cannot_tell_is_left_empty(groups, tables):
    unsure = scenario(*groups, **tables)
    model, packet = (dcfsim.run(unsure, engine=engine).summary for engine in ("analytic", "packet"))
    assert model["throughput_mbps"] == pytest.approx(packet["throughput_mbps"], rel=0.03)
    assert isnan(model["mean_delay_ms"]) and dcfsim.predict(unsure).mean_delay_ms.isna().all()
    rewarded = dcfsim.run(dcfsim.load(unsure, {"agent.reward": "delay"}), engine="analytic")
    assert rewarded.steps["unreliable"].all() and rewarded.steps["reward"].notna().all()


@pytest.mark.parametrize(
    ("groups", "tables", "cause"),
    [
        (
            [
                {"count": 20, "rate_mbps": 6, "load_mbps": 0.1621, "queue_packets": 10},
                {"count": 15, "load_mbps": 0.0555, "frame_error_rate": 0.1},
            ],
            {"mac": {"cw": 15}},
            "may jam",
        ),
        ([{"count": 50, "load_mbps": 0.48}], {"mac": {"cw": 31}}, "may jam"),
        (
            [{"count": 50, "load_mbps": 0.56}],
            {"phy": {"standard": "n"}, "mac": {"cw": 31} | ENDLESS},
            "may jam",
        ),
        ([{}, {"rate_mbps": 6}], {"mac": {"cw_min": 3}}, "keeps the channel"),
        ([{"count": 3}, {"count": 3, "cw": 1}], {}, "too small"),
        ([{"count": 3, "load_mbps": 0.1}], {"mac": {"cw_min": 0}}, "too small"),
        ([{"count": 12, "load_mbps": 0.1}, {"count": 15}], {"mac": {"cw": 7}}, "fill and empty together"),
        ([{"count": 45}], AX | {"mac": {"cw": 15}, "area": {"radius_m": 8}}, "capture"),
        ([{"count": 43}], {"mac": {"cw": 31}, "area": {"radius_m": 3}}, "capture"),
        ([{"load_mbps": 50, "queue_packets": 2}], AX, "short queues"),
        (
            [{"payload_bytes": 100, "frame_error_rate": 0.02}],
            {"phy": {"standard": "ax", "width_mhz": 160}},
            "stall the Block Ack window",
        ),
        ([{"downlink_mbps": 1}, {"downlink_mbps": 1, "frame_error_rate": 0.6}], {}, "errors"),
        (
            [{"downlink_mbps": 1}, {"downlink_mbps": "saturated"}],
            {"access_point": {"scheduler": "oldest-first"}},
            "oldest-first",
        ),
        (
            [{"count": 7, "mcs": 4, "load_mbps": 5.7}, {"count": 20, "mcs": 0, "load_mbps": 0.31}],
            {"phy": {"standard": "n", "width_mhz": 40}, "mac": ENDLESS},
            "run is too short",
        ),
        ([{"count": 10}], AX | {"mac": {"lifetime_ms": 2}}, "lifetime is too short"),
        ([{"count": 20}], {"area": {"radius_m": 5}, "mac": {"lifetime_ms": 100}}, "Ideal starts over"),
    ],
)
def test_where_it_is_far_off_it_says_so(groups, tables, cause):
    unfit = scenario(*groups, **tables)
    with pytest.raises(dcfsim.InputError, match=cause):
        dcfsim.run(unfit, engine="analytic")
    assert evaluate([unfit]) == [None]
    assert dcfsim.predict(unfit).rough[0]


def test_only_the_steps_that_go_there_are_marked():
    mixed = scenario({}, {"rate_mbps": 6})
    engine, topology = AnalyticEngine(mixed, 1), World(mixed, 1).advance()
    windows = Window(15, 1023), Window(3, 1023), Window(63, 63)
    assert [engine.step(topology, mixed.configs(each), 10**8).unreliable for each in windows] == [
        False,
        True,
        False,
    ]


def test_a_later_step_of_the_scenario_is_refused_before_the_run():
    growing = [{"at_s": 0, "count": 2}, {"at_s": 5, "count": 45}]
    with pytest.raises(dcfsim.InputError, match="capture"):
        dcfsim.run(
            scenario({"schedule": growing}, mac={"cw": 15}, area={"radius_m": 8}, **AX), engine="analytic"
        )


def test_the_time_to_a_jam_is_left_empty():
    row = dcfsim.predict(stations=50, cw=31, load_mbps=0.48).iloc[0]
    assert row.bistable and isnan(row.time_to_jam_s)


@pytest.mark.parametrize(
    ("groups", "tables", "named"),
    [
        ([{"name": "a", "count": 2, "hidden_from": ["a"]}], {}, "hidden stations"),
        ([{}], {"mac": {"rate_control": "minstrel"}}, 'mac.rate_control.*"minstrel"'),
        ([{}, {"rate_control": "arf"}], {}, 'stations.1.rate_control.*"arf"'),
        ([{"mcs": 3}], AX | {"area": {"radius_m": 5}, "radio": {"fading": "rayleigh"}}, '"rayleigh" fading'),
        ([{}], AX | {"mac": {"max_amsdu_bytes": 3839}}, "A-MSDUs"),
        ([{"downlink_mbps": 1}], AX | {"access_point": {"best_effort": {"aifsn": 1}}}, "own AIFSN"),
        ([{"count": 2, "downlink_mbps": 1}], {"access_point": {"scheduler": "airtime"}}, '"airtime"'),
        ([{"network": "a"}], {"networks": [{"name": "a"}, {"name": "b"}]}, "several networks"),
        ([{}, {"access_category": "video"}], AX, "stations.1.access_category.*video"),
        ([{"flows": [{}, {"access_category": "voice"}]}], AX, "voice"),
        ([{}], AX | {"edca": {"best_effort": {"txop_us": 2528}}}, "TXOPs"),
        ([{"load_mbps": 1, "traffic": "constant"}], {}, '"constant" traffic'),
        ([{"load_mbps": 1, "traffic": "on-off", "on_s": 1, "off_s": 1}], {}, '"on-off" traffic'),
        (
            [{"load_schedule": [{"at_s": 0, "load_mbps": 1}, {"at_s": 1, "load_mbps": 2}]}],
            {},
            "load_schedule",
        ),
        ([{"load_mbps": 1}], {"agent": {"reward": "on-time", "deadline_ms": 5}}, "on-time"),
        ([{}] * 501, {}, "500 groups"),
        ([{}], {"mac": {"on_window_change": "keep"}}, "on_window_change"),
        ([{"downlink_mbps": 1, "queue_packets": 2}], {}, "downlink queues"),
    ],
)
def test_what_it_cannot_model_is_refused_by_name(groups, tables, named):
    unfit = scenario(*groups, **tables)
    with pytest.raises(dcfsim.InputError, match=named) as refused:
        AnalyticEngine(unfit, 1)
    assert str(refused.value) == refusal(unfit)
    assert evaluate([unfit]) == [None]
