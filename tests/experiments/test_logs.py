"""The logs of whole runs."""

import tracemalloc

import pandas as pd
import pytest

import dcfsim
from dcfsim_agents import Agent


def test_a_scripted_millisecond():
    """Both collide at 52 µs. They resume at 379, then send at 388 and 732; each exchange lasts 292 µs."""
    scenario = {"duration_s": 0.0011, "warmup_s": 0, "stations": [{"count": 2}]}
    result = dcfsim.run(scenario, attempts=True, script={"backoffs": [[2, 1, 15], [2, 3, 15]]})
    assert result.attempts.loc[:, "kind":].values.tolist() == [["DATA", 54, 20, 20]] * 4
    assert result.attempts.loc[:, :"outcome"].values.tolist() == [
        [52_000, 300_000, 0, 0, "uplink", "best_effort", 1, 1, "collision"],
        [52_000, 300_000, 1, 1, "uplink", "best_effort", 1, 1, "collision"],
        [388_000, 680_000, 0, 0, "uplink", "best_effort", 1, 2, "success"],
        [732_000, 1_024_000, 1, 1, "uplink", "best_effort", 1, 2, "success"],
    ]
    wanted = {
        "throughput_mbps": 24_000 / 1100,
        "collision_probability": 0.5,
        "collisions": 1,
        "success_share": 584 / 1100,
        "collision_share": 248 / 1100,
        "mean_access_delay_ms": (0.680 + 1.024) / 2,
        "p95_access_delay_ms": 0.680,
    }
    assert {name: result.summary[name] for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize("engine", ["packet", "analytic"])
def test_a_station_without_a_link_is_unsatisfied_and_its_load_was_offered(engine):
    near = {"name": "near", "positions_m": [[3, 0]], "load_mbps": 1.2, "traffic": "constant"}
    far = near | {"name": "far", "positions_m": [[500, 0], [0, 500], [-500, 0]]}
    if engine == "analytic":
        del near["traffic"], far["traffic"]
    radio = {"hidden_by_position": engine == "packet"}
    result = dcfsim.run({"duration_s": 1, "radio": radio, "stations": [near, far]}, engine=engine)
    wanted = {"offered_mbps": 4.8, "served_share": 0.25, "demand_fairness": 0.25, "unsatisfied_stations": 3}
    assert {name: result.summary[name] for name in wanted} == pytest.approx(wanted, rel=0.02)
    assert result.groups["satisfied"].tolist() == [True, False] and not result.summary["satisfied"]


def test_stations_that_are_served_in_full_are_treated_fairly_whatever_their_loads():
    groups = [{"load_mbps": mbps, "traffic": "constant"} for mbps in (1.2, 12)]
    summary = dcfsim.run({"duration_s": 1, "stations": groups}).summary
    assert summary["demand_fairness"] == pytest.approx(1, abs=1e-4) and summary["satisfied"]
    assert summary["jain_fairness"] == pytest.approx(11**2 / (2 * 101), rel=0.01)


class Changeable(Agent):
    """It logs a list that it goes on changing, a column only at times, and a name that is taken."""

    def start(self):
        self.seen = []

    def act(self, observation):
        self.seen.append(observation.last.get("p95_delay_ms"))
        return {"a": 7} if observation.step == 3 else 31

    def log(self):
        return {"seen": self.seen, "reward": "mine"} | ({"late": True} if len(self.seen) > 4 else {})


def test_the_log_is_the_same_however_it_is_cut_into_blocks(monkeypatch):
    groups = [{"name": "a", "load_mbps": 5}, {"name": "b", "count": 2}]
    scenario = {"duration_s": 0.07, "step_s": 0.01, "mac": {"cw": 15}, "stations": groups}
    whole = dcfsim.run(scenario, Changeable())
    monkeypatch.setattr("dcfsim.experiments.runs.steps.BLOCK_STEPS", 2)
    cut = dcfsim.run(scenario, Changeable())
    pd.testing.assert_frame_equal(cut.steps, whole.steps)
    pd.testing.assert_frame_equal(cut.flows, whole.flows)

    steps = cut.steps
    assert steps["cw[a]"].tolist() == [31, 31, 31, 7, 31, 31, 31]
    assert steps["cw_max[b]"].tolist() == [31, 31, 31, 15, 31, 31, 31]
    assert steps["seen"].map(len).tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert steps["seen"].iloc[-1][1:] == steps["p95_delay_ms"].tolist()[:-1]
    assert steps["late"].eq(True).tolist() == [False] * 4 + [True] * 3
    assert set(steps["agent_reward"]) == {"mine"}


def test_the_packets_of_an_a_mpdu_take_no_room_of_their_own():
    def peak_bytes(window):
        mac = {"block_ack_window": window, "cw": 0}
        scenario = {"duration_s": 0.2, "phy": {"standard": "802.11ax", "width_mhz": 160}, "mac": mac}
        tracemalloc.start()
        result = dcfsim.run(scenario | {"stations": [{"payload_bytes": 100}]})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert result.summary["packets_per_frame"] == window
        return peak

    peak_bytes(4)
    assert peak_bytes(256) < 1.2 * peak_bytes(4)


def test_a_scenario_without_stations_has_empty_tables_and_a_page():
    for stations in [], [{"count": 0}], [{"load_mbps": 0}]:
        result = dcfsim.run({"duration_s": 0.1, "stations": stations})
        assert len(result.groups) == len(stations) and result.networks["throughput_mbps"].tolist() == [0]
        assert result.page().blocks
