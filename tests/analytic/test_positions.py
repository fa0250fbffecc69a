"""Stations that all hear each other, at different powers."""

from math import isnan

import pytest

import dcfsim


def both(scenario):
    return (dcfsim.run(scenario, engine=engine) for engine in ("analytic", "packet"))


@pytest.mark.parametrize("name", ["capture", "rate-anomaly"])
def test_the_strong_win_their_collisions(name):
    model, packet = both(dcfsim.load(name, {"duration_s": 5, "step_s": 5}))
    assert model.summary["throughput_mbps"] == pytest.approx(packet.summary["throughput_mbps"], rel=0.05)
    assert model.groups["collision_probability"].tolist() == pytest.approx(
        packet.groups["collision_probability"].tolist(), abs=0.05
    )


def test_bystanders_that_wait_eifs_thin_the_contention():
    tables = {
        "area": {"radius_m": 10},
        "mac": {"cw": 63, "rate_control": "sensitivity"},
        "stations": [{"count": 40}],
        "duration_s": 3,
        "step_s": 3,
    }
    model, packet = (result.summary["throughput_mbps"] for result in both(tables))
    textbook = dcfsim.predict(tables | {"radio": {"hidden_by_position": False}}).throughput_mbps[0]
    assert model == pytest.approx(packet, rel=0.035)
    assert packet > 1.08 * textbook


def light_beside_saturated(light, **tables):
    near = [[0.2, -3.0], [-1.8, -9.8], [5.0, -8.7]]
    far = [[-9.7, 2.5], [-9.0, -4.4], [-4.1, -9.1], [2.8, -9.6]]
    return {"stations": [{"positions_m": near} | light, {"positions_m": far}], **tables}


@pytest.mark.parametrize(
    "scenario",
    [
        light_beside_saturated({"downlink_mbps": 0.5}),  # the equations give 12 ms, and packets take 6
        light_beside_saturated({"load_mbps": 0.5}),
        light_beside_saturated({"downlink_mbps": 0.5}, mac={"rts": True}),
        light_beside_saturated({"downlink_mbps": 0.5}, phy={"standard": "n"}),
        light_beside_saturated({"downlink_mbps": 0.5}, phy={"standard": "n"}, mac={"cw": 15}),
    ],
)
def test_a_delay_that_hangs_on_a_flows_own_collisions_is_left_empty(scenario):
    result = dcfsim.run(scenario, engine="analytic")
    assert isnan(result.summary["mean_delay_ms"]) and result.flows["mean_delay_ms"].isna().all()
    assert dcfsim.predict(scenario).mean_delay_ms.isna().all()


def test_at_a_fixed_window_that_delay_is_right():
    model, packet = both(light_beside_saturated({"downlink_mbps": 0.5}, mac={"cw": 63}, duration_s=5))
    assert model.summary["mean_delay_ms"] == pytest.approx(packet.summary["mean_delay_ms"], rel=0.2)


def test_a_wide_frame_is_sensed_by_its_power_in_the_primary_channel():
    pair = {"phy": {"standard": "ax"}, "stations": [{"positions_m": [[-11.5, 0], [11.5, 0]]}]}
    assert dcfsim.predict(pair, width_mhz=[20, 80]).rough.tolist() == [False, True]


@pytest.mark.parametrize(
    ("group", "cause"),
    [
        ({"positions_m": [[-20, 0], [20, 0]]}, "hidden from each other"),
        ({"positions_m": [[22, 0]], "rate_mbps": 54}, "too weak"),
    ],
)
def test_other_layouts_are_refused_by_name(group, cause):
    with pytest.raises(dcfsim.InputError, match=cause):
        dcfsim.run({"stations": [group]}, engine="analytic")
    assert dcfsim.predict({"stations": [group]}).rough[0]
