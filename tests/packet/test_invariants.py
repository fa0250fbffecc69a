"""What must hold in every run, whatever the scenario."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dcfsim
from dcfsim.packet import engine, frames
from strategies import scenarios

SHARES = ["success_share", "collision_share", "error_share", "idle_share"]
FATES = ["successes", "retry_drops", "queue_drops", "departure_drops", "queued_packets"]


@settings(max_examples=250)
@given(scenarios(), st.sampled_from([None, "random"]))
def test_every_run_keeps_its_books(source, agent):
    scenario = dcfsim.load(source)
    result = dcfsim.run(scenario, agent, attempts=True)
    steps, stations, attempts, summary = result.steps, result.stations, result.attempts, result.summary

    queued = stations[stations["offered_mbps"].notna()]
    assert queued["offered_packets"].tolist() == queued[FATES].sum(axis=1).tolist()
    assert steps[SHARES].sum(axis=1).to_numpy() == pytest.approx(1)
    assert (steps[[*SHARES, "idle_slots"]] >= 0).all(axis=None)
    assert stations["throughput_mbps"].sum() == pytest.approx(summary["throughput_mbps"])
    assert steps["throughput_mbps"].mean() == pytest.approx(summary["throughput_mbps"])
    assert not (steps.filter(like="delay") < 0).any(axis=None)

    assert attempts["start_ns"].is_monotonic_increasing
    assert (attempts["end_ns"] > attempts["start_ns"]).all()
    assert attempts["attempt"].between(1, scenario.mac.retry_limit).all()
    outcomes = attempts["outcome"].value_counts()
    assert len(attempts) == summary["attempts"]
    assert (outcomes["success"], outcomes["hidden"]) == (summary["successes"], summary["hidden_losses"])
    # Nobody makes two attempts at once, and the access point completes one exchange at a time.
    sender = attempts["station"].where(attempts["direction"] == "uplink", -1)
    for _, rows in [*attempts.groupby(sender), (None, attempts[attempts["outcome"] == "success"])]:
        assert np.all(rows["start_ns"].to_numpy()[1:] >= rows["end_ns"].to_numpy()[:-1])


@settings(max_examples=100)
@given(scenarios(still=True), st.sampled_from([0.000037, 0.0011, 1]))
def test_the_length_of_a_step_does_not_change_the_attempts(source, step_s):
    source |= {"duration_s": 0.008}
    first, second = (dcfsim.run(source | {"step_s": each}, attempts=True) for each in (0.002, step_s))
    pd.testing.assert_frame_equal(first.attempts, second.attempts)


@settings(max_examples=15)
@given(scenarios())
def test_the_same_seed_gives_the_same_logs(source):
    first, second = (dcfsim.run(source, "epsilon-greedy", attempts=True) for _ in range(2))
    for log in ("steps", "stations", "attempts"):
        pd.testing.assert_frame_equal(getattr(first, log), getattr(second, log))


@settings(max_examples=100)
@given(scenarios(still=True, hidden=False))
def test_whole_rounds_are_what_single_frames_give_with_one_clock(source):
    scenario, rng = dcfsim.load(source), np.random.default_rng(source["seed"])
    if scenario.has_downlink:
        # A drop is settled at different moments before its timeout, which can swap two of the access
        # point's turns. And a script has no frame errors for the downlink.
        source["mac"]["retry_limit"] = 255
        source["stations"] = [group | {"frame_error_rate": 0} for group in source["stations"]]
    # Scripted, because the two take numbers from the shared streams in different orders.
    script = {"backoffs": rng.integers(0, 8, (scenario.station_count + scenario.has_downlink, 1000)).tolist()}
    script["frame_errors"] = (rng.random((scenario.station_count, 1000)) < 0.2).tolist()
    by_round = dcfsim.run(source, attempts=True, script=script).attempts
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "Rounds", frames.Frames)
        by_frame = dcfsim.run(source, attempts=True, script=script).attempts
    last_ns = by_round["start_ns"].max() - 4_000  # the last round may have ended in only one of them
    pd.testing.assert_frame_equal(*(log[log["start_ns"] < last_ns] for log in (by_round, by_frame)))
