"""What must hold in every run, whatever the scenario."""

from operator import or_

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import dcfsim
from dcfsim.phy.standards import STANDARDS
from strategies import RATE_CONTROLS, scenarios, some

SHARES = ["success_share", "collision_share", "error_share", "idle_share"]


@st.composite
def neighbourhoods(draw):
    source = draw(scenarios(hidden=False))
    channels = [1, 6] if source["phy"]["standard"] in ("802.11b", "802.11g") else [36, 40]
    widths_mhz = STANDARDS[source["phy"]["standard"]].widths_mhz
    bands = some(
        width_mhz=st.sampled_from(widths_mhz), bonding=st.just("static"), channel=st.sampled_from(channels)
    )
    if source["phy"]["standard"] == "802.11ax":
        bands = st.builds(
            or_, bands, some(obss_pd_dbm=st.sampled_from([-72, -62]), station_tx_power_dbm=st.just(12))
        )
    spacing_m, groups = draw(st.sampled_from([5, 25, 60])), source["stations"]
    return source | {
        "area": source.get("area", {}) | {"radius_m": draw(st.sampled_from([4, 20]))},
        "mac": source["mac"] | draw(some(rate_control=st.sampled_from(RATE_CONTROLS))),
        "radio": draw(some(fading=st.just("rayleigh"))),
        "networks": [
            {"name": f"n{n}", "position_m": [n * spacing_m, 0]} | draw(bands) for n in range(len(groups))
        ],
        "stations": [group | {"network": f"n{n}"} for n, group in enumerate(groups)],
        "agent": {
            "windows": [3, 31],
            "channels": channels,
            "tx_powers_dbm": [5, 20],
            "carrier_senses_dbm": [-82, -62],
        },
    }


def agent_for(source, agent):
    """An agent sets best effort's window, and is refused without it."""
    return (
        agent if any(kind.category.key == "best_effort" for kind in dcfsim.load(source).flow_kinds) else None
    )


BRIEFLY = {"seed": 0, "duration_s": 0.024, "step_s": 0.0002, "warmup_s": 0}
JOINING_WITHIN_A_TXOP = BRIEFLY | {
    "mac": {"qos": True},
    "stations": [
        {"count": 1, "access_category": "video", "payload_bytes": 100},
        {"churn": {"counts": [0, 3], "probability": 0.2}},
    ],
}
CHANGING_RATE_AND_MEDIUM = BRIEFLY | {
    "area": {"radius_m": 28, "movement": "redraw", "redraw_probability": 0.8},
    "stations": [{"count": 2}],
}


@settings(max_examples=120)
@example(JOINING_WITHIN_A_TXOP, None)
@example(CHANGING_RATE_AND_MEDIUM, None)
@given(scenarios() | neighbourhoods(), st.sampled_from([None, "random"]))
def test_every_run_keeps_its_books(source, agent):
    scenario = dcfsim.load(source)
    result = dcfsim.run(scenario, agent_for(scenario, agent), attempts=True)
    steps, stations, attempts, summary = result.steps, result.stations, result.attempts, result.summary

    queued = result.flows[result.flows["offered_mbps"].notna()]
    fates = ["delivered_packets", "queued_packets", *queued.filter(like="_drops")]
    assert queued["offered_packets"].tolist() == queued[fates].sum(axis=1).tolist()
    assert steps[SHARES].sum(axis=1).to_numpy() == pytest.approx(1)
    assert (steps[[*SHARES, "idle_slots"]] >= -1e-12).all(axis=None)
    assert stations["throughput_mbps"].sum() == pytest.approx(summary["throughput_mbps"])
    assert steps["throughput_mbps"].mean() == pytest.approx(summary["throughput_mbps"])
    assert not (steps.filter(like="delay") < 0).any(axis=None)

    assert attempts["start_ns"].is_monotonic_increasing
    assert (attempts["end_ns"] > attempts["start_ns"]).all()
    if not scenario.qos and "minstrel" not in scenario.rate_controls:
        assert attempts["attempt"].between(1, scenario.mac.retry_limit).all()
    data = attempts[attempts["kind"] == "DATA"]
    if len(data):
        assert summary["packets_per_frame"] == pytest.approx(data["packets"].mean())
    if len(data) and all(
        scenario.adapts
    ):  # otherwise an attempt counts at the rate of the step that it ends in
        assert summary["mean_rate_mbps"] == pytest.approx(data["rate_mbps"].mean())
    outcomes = attempts["outcome"].value_counts()
    assert (len(attempts), outcomes["success"]) == (summary["attempts"], summary["successes"])
    assert outcomes["hidden"] == summary["hidden_losses"]
    assert outcomes["frame-error"] + outcomes["weak-signal"] == summary["frame_errors"]
    # Nobody makes two attempts at once, and an access point completes one exchange at a time.
    successes = attempts[attempts["outcome"] == "success"]
    for _, rows in [*attempts.groupby("sender"), *[(None, successes)] * (len(result.networks) == 1)]:
        assert np.all(rows["start_ns"].to_numpy()[1:] >= rows["end_ns"].to_numpy()[:-1])


@settings(max_examples=40)
@given(scenarios(still=True), st.sampled_from([0.000037, 0.0011, 1]))
def test_the_length_of_a_step_does_not_change_the_attempts(source, step_s):
    source |= {"duration_s": 0.008}
    first, second = (dcfsim.run(source | {"step_s": each}, attempts=True) for each in (0.002, step_s))
    pd.testing.assert_frame_equal(first.attempts, second.attempts)


@settings(max_examples=12)
@given(scenarios() | neighbourhoods())
def test_the_same_seed_gives_the_same_logs(source):
    first, second = (dcfsim.run(source, agent_for(source, "epsilon-greedy"), attempts=True) for _ in range(2))
    for log in ("steps", "stations", "attempts"):
        pd.testing.assert_frame_equal(getattr(first, log), getattr(second, log))
