import json
import tomllib
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

import dcfsim
from dcfsim.tables import read_table
from dcfsim_agents import Agent

TWO_GROUPS = {"duration_s": 0.2, "stations": [{"name": "a", "count": 2}, {"name": "b", "count": 2}]}


class Always(Agent):
    def __init__(self, action):
        self.action = action

    def act(self, observation):
        self.seen = observation
        return self.action


def test_the_last_step_is_shorter_and_the_warm_up_is_no_step():
    steps = dcfsim.run({"duration_s": 0.25, "warmup_s": 1, "mac": {"cw": 0}, "stations": [{}]}).steps
    assert steps["time_s"].tolist() == [0, 0.1, 0.2]
    # A round ends at every multiple of 326 µs.
    assert steps["successes"].tolist() == [
        b // 326 - a // 326 for a, b in [(1e6, 1.1e6), (1.1e6, 1.2e6), (1.2e6, 1.25e6)]
    ]


def test_a_fixed_agent_plays_the_scenarios_window_exactly_as_no_agent_does():
    scenario = TWO_GROUPS | {"mac": {"cw": 31}}
    pd.testing.assert_frame_equal(
        *(dcfsim.run(scenario, agent, attempts=True).attempts for agent in (None, "fixed"))
    )


def test_every_agent_and_engine_meets_the_same_stations():
    runs = [("random", "packet"), ("fixed", "packet"), (None, "analytic")]
    scenario = dcfsim.load("dynamic-wifi", {"step_s": 0.002, "duration_s": 0.4})
    counts = [
        dcfsim.run(scenario, agent, engine, seed=4).steps["stations"].tolist() for agent, engine in runs
    ]
    assert counts[0] == counts[1] == counts[2]
    assert len(set(counts[0][:21])) == 1 < len(set(counts[0]))


def test_a_window_per_group():
    agent = Always({"a": 7, "b": (255, 511)})
    result = dcfsim.run(TWO_GROUPS, agent)
    assert result.steps.loc[0, ["cw[a]", "cw[b]", "cw_max[b]"]].tolist() == [7, 255, 511]
    by_group = result.stations.groupby("group")["throughput_mbps"].sum()
    assert by_group["a"] > 10 * by_group["b"]
    assert agent.seen.per_station["throughput_mbps"].sum() == pytest.approx(
        result.steps["throughput_mbps"][0]
    )
    assert len(result.plot().axes) == 3


@pytest.mark.parametrize("action", [-1, 2.5, True, "15", (31, 15), (1, 2, 3), 40_000, {"c": 3}])
def test_an_impossible_action_is_refused(action):
    with pytest.raises(dcfsim.InputError, match="The agent"):
        dcfsim.run(TWO_GROUPS, Always(action))


@pytest.mark.parametrize("step_s", [2, 1000])
def test_memory_does_not_grow_with_simulated_time(step_s, monkeypatch):
    for module in ("metrics.totals", "experiments.runs.steps"):
        monkeypatch.setattr(f"dcfsim.{module}.EXACT_DELAYS", 500)
    monkeypatch.setattr("dcfsim.experiments.runs.logs.ATTEMPT_BLOCK_ROWS", 500)

    def peak_bytes(duration_s):
        scenario = {
            "duration_s": duration_s,
            "step_s": step_s,
            "stations": [{"count": 2, "rate_mbps": 6, "load_mbps": 4}],
        }
        tracemalloc.start()
        dcfsim.run(scenario, attempts=len)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(0.1)  # pays for imports and caches
    assert peak_bytes(60) < 1.3 * peak_bytes(20)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_the_saved_scenario_alone_repeats_the_run(tmp_path, suffix):
    first = dcfsim.run(
        dcfsim.load("office", {"duration_s": 0.3}), "epsilon-greedy:epsilon=0.5", seed=9, attempts=True
    )
    first.save(tmp_path, suffix)
    pd.testing.assert_frame_equal(dcfsim.run(tmp_path / "scenario.toml").steps, first.steps)
    assert (
        read_table(tmp_path / f"attempts.{suffix}")["start_ns"].tolist()
        == first.attempts["start_ns"].tolist()
    )
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["seed"], record["summary"]["successes"]) == (9, first.summary["successes"])
    assert {"dcfsim", "numpy", "simpy", "python"} <= set(record["versions"])
    with pytest.raises(dcfsim.InputError, match="--force"):
        first.save(tmp_path)


def test_a_stored_format_1_run_opens():
    stored = Path(__file__).with_name("stored") / "run-1"
    summary = json.loads((stored / "run.json").read_text())["summary"]
    steps, stations, attempts = (
        read_table(stored / f"{log}.csv") for log in ("steps", "stations", "attempts")
    )
    assert steps["successes"].sum() == stations["successes"].sum() == summary["successes"]
    assert len(attempts) == summary["attempts"]
    assert dcfsim.load(stored / "scenario.toml").station_count == len(stations)


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({}, ""),
        ({"phy.standard": "11ax"}, ""),
        ({"phy.standard": "11ax", "mac.qos": False}, "without aggregation, as mac.qos is false"),
        ({"area.radius_m": 5, "radio.hidden_by_position": False}, "Positions set only the rates"),
    ],
)
def test_notes_name_what_real_devices_would_do_otherwise(changes, note):
    notes = dcfsim.run(dcfsim.load(TWO_GROUPS, {"duration_s": 0.01, **changes})).notes
    assert note in notes[0] if note else not notes


def test_the_answer_names_a_window_only_if_all_use_it():
    assert " at CW 15..1023," in dcfsim.run(TWO_GROUPS).answer
    assert "CW" not in dcfsim.run(dcfsim.load(TWO_GROUPS, {"stations.a.cw": 7})).answer


def test_a_scenario_that_the_model_gets_wrong_is_refused():
    with pytest.raises(dcfsim.InputError, match="packet engine"):
        dcfsim.run(
            {"mac": {"cw_min": 3}, "stations": [{"rate_mbps": 54}, {"rate_mbps": 6}]}, engine="analytic"
        )


def test_a_step_log_carries_a_scenario_that_repeats_it():
    steps = dcfsim.run(TWO_GROUPS, "random", seed=4).steps
    pd.testing.assert_frame_equal(dcfsim.run(tomllib.loads(steps.attrs["dcfsim"]["scenario"])).steps, steps)


def test_the_model_has_no_attempts():
    with pytest.raises(dcfsim.InputError, match="Only the packet engine"):
        dcfsim.run(TWO_GROUPS, engine="analytic", attempts=True)


@pytest.mark.parametrize(("downlink_mbps", "is_named"), [(0, True), (1, False)])
def test_the_headline_names_the_window_if_every_sender_has_it(downlink_mbps, is_named):
    source = {"duration_s": 0.01, "phy": {"standard": "ax"}, "stations": [{"downlink_mbps": downlink_mbps}]}
    assert ("at CW 15..1023" in dcfsim.run(source).answer) == is_named  # the access point's is 15..63
