"""Each key either has the same effect in the model as in the packet engine, or is refused by name."""

import math

import pytest

import dcfsim
from dcfsim.errors import InputError

AX, WIDE = {"phy": {"standard": "ax"}}, {"phy": {"standard": "ax", "width_mhz": 80}}
N = {"phy": {"standard": "n"}, "networks": [{"channel": 1}]}
THREE, DSSS = {"count": 3}, {"standard": "b"}
DOWN = {"load_mbps": 0, "downlink_mbps": "saturated"}
LONG = {"duration_s": 40}  # for frames of several milliseconds
LATE = {"schedule": [{"at_s": 0, "count": 0}, {"at_s": 2, "count": 1}], "load_mbps": 0}


def scenario_of(tables, *groups):
    return dcfsim.load({"stations": groups, "duration_s": 4, "step_s": 2, **tables})


AGREEING = {
    "a network's width": (AX | {"networks": [{"width_mhz": 80}]}, THREE),
    "a weak link falls back": (WIDE, {"positions_m": [[20, 0], [20, 1]]}),
    "downlinks of two widths": (WIDE, {"positions_m": [[23, 0], [2, 0]], **DOWN}),
    "a narrower station": (WIDE | {"mac": {"cw": 31}}, THREE, {"width_mhz": 40}),
    "static bonding": (WIDE | {"networks": [{"bonding": "static"}]}, THREE),
    "OBSS-PD": (AX | {"networks": [{"obss_pd_dbm": -62}]}, {"positions_m": [[10, 0], [10, 1]]}),
    "nav": (AX | {"mac": {"nav": "txop"}}, THREE),
    "802.11b": (N | LONG, THREE, DSSS),
    "no protection": (N | LONG | {"mac": {"protection": False}}, THREE, DSSS),
    "protection begins": ({"phy": {"standard": "g"}}, THREE, DSSS | LATE),
    "802.11g": (N, THREE, {"standard": "g"}),
    "a category's limit": (AX | {"edca": {"best_effort": {"max_ampdu_bytes": 16_000}}}, THREE),
    "no agreement": (N | {"mac": {"max_ampdu_bytes": 0, "rts": True}}, THREE | {"frame_error_rate": 0.2}),
    "UDP": ({}, THREE | {"transport": "udp", "payload_bytes": 200, "load_mbps": 1}),
    "a building": (AX | {"building": {"width_m": 16, "depth_m": 8, "rooms": [2, 1]}}, THREE),
    "ns-3's defaults": (AX | {"defaults": "ns-3"}, THREE),
    "the access point's window": (AX, THREE | {"downlink_mbps": "saturated"}),
    "a slow downlink": ({}, THREE, {"rate_mbps": 6, **DOWN}),
}


@pytest.mark.parametrize("case", AGREEING)
def test_the_model_agrees_with_the_packet_engine(case):
    scenario = scenario_of(*AGREEING[case])
    model, packet = (dcfsim.run(scenario, engine=engine) for engine in ("analytic", "packet"))
    for name in {"throughput_mbps", "mean_rate_mbps", "mean_width_mhz"} & set(packet.summary):
        assert model.summary[name] == pytest.approx(packet.summary[name], rel=0.04), name
    assert model.stations.airtime_share.sum() == pytest.approx(packet.stations.airtime_share.sum(), rel=0.04)


@pytest.mark.parametrize(
    ("name", "tables", "groups"),
    [
        ("different widths", WIDE, [{"positions_m": [[2, 0]]}, {"positions_m": [[3, 0]], "width_mhz": 20}]),
        ("deadline_ms", {}, [{"load_mbps": 1, "deadline_ms": 5}]),
        ("max_amsdu_bytes", AX | {"edca": {"best_effort": {"max_amsdu_bytes": 4000}}}, [THREE]),
        ("hidden", {"building": {"width_m": 90, "depth_m": 4, "rooms": [5, 1]}}, [{"count": 9}]),
    ],
)
def test_the_rest_is_refused_by_name(name, tables, groups):
    with pytest.raises(InputError, match=name):
        dcfsim.run(scenario_of(tables, *groups), engine="analytic")


def test_a_row_without_802_11b_stations_is_not_protected():
    groups = [{"count": 1}, DSSS | {"count": [0, 1], "load_mbps": 0}]
    # DIFS, 7.5 long slots, DATA, SIFS and the ACK; a CTS-to-self and its SIFS add 314 µs.
    cycle_us = 50 + 150 + 254 + 10 + 34
    table = dcfsim.predict(stations=groups, standard="g")
    assert table.throughput_mbps.tolist() == pytest.approx(
        [12e3 / cycle_us, 12e3 / (cycle_us + 314)], rel=1e-4
    )


@pytest.mark.parametrize("engine", ["analytic", "analytic-noise"])
def test_airtime_runs_to_the_end_of_the_ack_or_timeout(engine):
    # DATA takes 248 µs, and then either SIFS and the ACK 44 µs or the timeout 45 µs.
    result = dcfsim.run(scenario_of({}, {"count": 10}), engine=engine)
    stations = result.stations
    airtime_us = 292 * stations.successes + 293 * (stations.attempts - stations.successes)
    assert stations.airtime_share.tolist() == pytest.approx((airtime_us / 4e6).tolist())
    assert dcfsim.run(scenario_of(WIDE, THREE), engine=engine).summary["mean_width_mhz"] == pytest.approx(80)


@pytest.mark.parametrize("engine", ["analytic", "analytic-noise"])
def test_a_saturated_flows_expiries_are_left_empty_and_spoil_nothing_else(engine):
    scenario = scenario_of(AX | {"agent": {"reward": "delay"}}, {"count": 10}, {"load_mbps": 0.5})
    result = dcfsim.run(scenario, engine=engine)
    for name in ("lifetime_drops", "drop_rate"):
        assert result.groups[name].isna().tolist() == [True, False]
        assert math.isnan(result.summary[name])
    assert result.steps[["served_share", "demand_fairness", "reward"]].notna().all(axis=None)


def test_a_prediction_leaves_them_empty_unless_none_expire():
    alone, many = dcfsim.predict(stations=[1, 10], standard="ax").itertuples()
    assert (alone.lifetime_drops, alone.drop_rate) == pytest.approx((0, 0), abs=1e-6)
    assert math.isnan(many.lifetime_drops) and math.isnan(many.drop_rate)
