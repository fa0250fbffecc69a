"""What each release stored still opens, and means the same.

The releases themselves wrote the files in stored/. The networks of 0.1 have no EDCA, no aggregation and no
SINR, and those of 0.2 no rate control, BlockAckReq or lifetime, whatever today's defaults are: with any of
those, the figures here would be far off.
"""

import json
from pathlib import Path

import pandas as pd
import pytest

import dcfsim
from dcfsim.tables import read_table

STORED = Path(__file__).with_name("stored")
RUN = STORED / "0.1/run-ax"
each_dataset = pytest.mark.parametrize("dataset", ["0.1/sweep.csv", "0.2/sweep.parquet"])


def test_a_runs_scenario_gives_the_same_network_and_figures():
    again = dcfsim.run(RUN / "scenario.toml")
    steps, stations = (read_table(RUN / f"{log}.parquet") for log in ("steps", "stations"))
    summary = json.loads((RUN / "run.json").read_text())["summary"]
    assert again.steps["cw"].tolist() == steps["cw"].tolist()
    for column in ("rate_mbps", "rx_power_dbm", "x_m"):
        assert again.stations[column].tolist() == pytest.approx(stations[column].tolist())
    assert again.summary["throughput_mbps"] == pytest.approx(summary["throughput_mbps"], rel=0.03)
    assert again.summary["collision_probability"] == pytest.approx(summary["collision_probability"], abs=0.02)
    assert again.summary["hidden_losses"] == 0
    assert set(summary) <= set(again.summary)
    assert set(steps) <= set(again.steps) and set(stations) <= set(again.stations)


def test_a_run_of_several_networks_does_too():
    run = STORED / "0.2/run-networks"
    again = dcfsim.run(run / "scenario.toml")
    stations, flows = (read_table(run / f"{log}.parquet") for log in ("stations", "flows"))
    summary = json.loads((run / "run.json").read_text())["summary"]
    for column in ("rate_mbps", "rx_power_dbm", "x_m"):
        assert again.stations[column].tolist() == pytest.approx(stations[column].tolist())
    assert again.flows["throughput_mbps"].tolist() == pytest.approx(
        flows["throughput_mbps"].tolist(), rel=0.1
    )
    assert again.summary["packets_per_frame"] == pytest.approx(summary["packets_per_frame"], rel=0.1)
    assert set(summary) <= set(again.summary) and set(flows) <= set(again.flows)
    assert set(read_table(run / "steps.parquet")) <= set(again.steps)


@each_dataset
def test_a_dataset_is_made_again_from_what_it_carries(dataset):
    stored = read_table(STORED / dataset)
    about = stored.attrs["dcfsim"]
    again = dcfsim.dataset(about["scenario"], engine=about["engine"], jobs=1)
    exact = ["seed", "satisfied", *about["inputs"], *about["derived"], *about["swept"]]
    pd.testing.assert_frame_equal(again[exact], stored[exact], check_dtype=False)
    assert again["throughput_mbps"].tolist() == pytest.approx(stored["throughput_mbps"].tolist(), rel=0.08)
    assert set(stored) <= set(again)


@each_dataset
def test_stored_datasets_and_trees_can_be_used(dataset):
    stored = read_table(STORED / dataset)
    # The tree has a leaf for each of the four rows.
    for tree in (
        (STORED / dataset).with_name("tree.json"),
        dcfsim.train_tree(STORED / dataset, "throughput_mbps", max_splits=3, test_share=0).tree,
    ):
        predicted = dcfsim.apply_tree(tree, stored).iloc[:, -1]
        assert predicted.tolist() == pytest.approx(stored["throughput_mbps"].tolist())


def test_stored_logs_and_policies_can_be_used():
    steps = read_table(RUN / "steps.parquet")
    best = steps.groupby("cw")["reward"].mean().idxmax()
    assert dcfsim.train_policy(RUN).tree.predict(pd.DataFrame({"stations": [5]})).tolist() == [best]
    short = dcfsim.load(RUN / "scenario.toml", {"duration_s": 0.1})
    for agent in (
        {"name": "tree", "tree": STORED / "0.1/policy.json"},
        {"name": "epsilon-greedy", "epsilon": 0, "warm_start": RUN / "steps.parquet"},
    ):
        assert dcfsim.run(short, agent).steps["cw"].tolist() == [best]
