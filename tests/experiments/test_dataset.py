import hashlib
import math
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dcfsim
from dcfsim.errors import InputError
from dcfsim.experiments.datasets import plan
from dcfsim.experiments.datasets.checkpoint import open_checkpoint
from dcfsim.tables import read_table

SHORT = dcfsim.load("wifi-dataset", {"duration_s": 0.05, "warmup_s": 0.01})
GRID = {"duration_s": 0.05, "stations": [{}], "sweep": {"stations.count": [1, 2, 3], "replications": 2}}


def assert_same(frame, other):
    pd.testing.assert_frame_equal(pd.DataFrame(frame), pd.DataFrame(other), check_exact=True)


def one_row(engine="packet", **scenario):
    return dcfsim.dataset(scenario, rows=1, engine=engine).iloc[0]


@pytest.fixture
def measured(monkeypatch):
    """The seeds that this process goes on to measure, in batches of two rows."""
    seeds, measure = [], plan.measure
    monkeypatch.setattr(plan, "BATCH_CPU_S", 0.004)
    monkeypatch.setattr(plan, "measure", lambda s, *e: seeds.extend(x.seed for x in s) or measure(s, *e))
    return seeds


def interrupt(share):
    if share > 0.5:
        raise KeyboardInterrupt


@pytest.mark.parametrize("engine", ["packet", "analytic"])
def test_one_saturated_station_by_hand(engine):
    row = one_row(engine, duration_s=1, mac={"cw": 15}, stations=[{"rate_mbps": 54}])
    exchange_us = 248 + 16 + 28 + 34
    assert (row["stations"], row["cw"], row["slot_us"], row["exchange_us"]) == (1, 15, 9, exchange_us)
    assert row["capacity_mbps"] == pytest.approx(12000 / (exchange_us + 7.5 * 9))
    assert row["throughput_mbps"] == pytest.approx(row["capacity_mbps"], rel=0.01)
    assert row["load_mbps"] == math.inf and math.isnan(row["offered_mbps"]) and not row["satisfied"]


def test_inputs_are_means_over_stations_and_over_time():
    groups = [{"count": 3, "load_mbps": 1, "payload_bytes": 100}, {"count": 1, "load_mbps": 5}]
    row = one_row(duration_s=0.01, stations=groups, area={"width_m": 2, "height_m": 3})
    assert (row["load_mbps"], row["payload_bytes"], row["area_m2"], row["total_load_mbps"]) == (2, 450, 6, 8)
    schedule = [{"at_s": 0, "count": 1}, {"at_s": 0.3, "count": 5}]
    assert one_row("analytic", duration_s=0.4, stations=[{"schedule": schedule}])["stations"] == 2


@pytest.mark.parametrize("engine", ["packet", "analytic"])
def test_a_row_is_what_run_gives_for_its_seed_and_values(engine):
    scenario = dcfsim.load(
        SHORT,
        {"step_s": 0.01} if engine == "packet" else {"sweep.mac.cw": [255, 1023]},
    )
    frame = dcfsim.dataset(scenario, rows=3, engine=engine)
    for row in frame.to_dict("records"):
        values = {key: row[key] for key in frame.attrs["dcfsim"]["swept"]}
        summary = dcfsim.run(dcfsim.load(scenario, values), engine=engine, seed=row["seed"]).summary
        for name in (
            "throughput_mbps",
            "collision_probability",
            "jain_fairness",
            "offered_mbps",
            "satisfied",
        ):
            assert row[name] == pytest.approx(summary[name], rel=1e-3, nan_ok=True)


def test_a_packet_in_flight_fails_nobody_but_a_growing_backlog_does():
    # At 6 Mb/s a packet takes 2.2 ms. One every 4 ms is often in flight at the end, and never waits.
    group = {"rate_mbps": 6, "traffic": "constant", "load_mbps": 3, "queue_packets": 10_000}
    light = dcfsim.dataset({"duration_s": 0.021, "stations": [group]}, rows=12)
    assert light["satisfied"].all()
    assert light["throughput_mbps"].min() < 0.975 * 3
    heavy = dcfsim.dataset({"duration_s": 0.5, "stations": [group | {"load_mbps": 6}]}, rows=2)
    assert not heavy["satisfied"].any() and not heavy["queue_drops"].any()


@pytest.mark.parametrize("engine", ["packet", "analytic"])
def test_stranded_stations_were_offered_their_load_and_are_not_satisfied(engine):
    row = one_row(engine, duration_s=2, area={"radius_m": 60}, stations=[{"count": 20, "load_mbps": 0.1}])
    assert row["out_of_range"] > 10 and not row["satisfied"]
    assert row["offered_mbps"] == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize("engine", ["analytic", "analytic-noise"])
def test_rows_that_the_model_refuses_or_gets_wrong_are_simulated(engine):
    # The model has no on-off traffic, and with two rates it is a quarter off at CW 3.
    groups = [{"rate_mbps": 54}, {"rate_mbps": 6, "load_mbps": 1}]
    on_off = [groups[0] | {"load_mbps": 1, "traffic": "on-off", "on_s": 0.01, "off_s": 0.01}]
    cases = [[groups[0]], on_off, [groups[0], {"rate_mbps": 6}]]
    scenario = {"duration_s": 0.2, "mac": {"cw_min": 3}, "sweep": {"stations": cases}}
    mixed, simulated = (dcfsim.dataset(scenario, engine=each) for each in (engine, "packet"))
    assert mixed["engine"].tolist() == [engine, "packet", "packet"]
    assert mixed["throughput_mbps"][1:].tolist() == simulated["throughput_mbps"][1:].tolist()
    assert "engine" not in mixed.attrs["dcfsim"]["inputs"]


def test_under_aggregation_a_packets_airtime_is_its_share_of_a_full_frame():
    row = one_row(duration_s=0.3, phy={"standard": "11ax"}, mac={"cw": 15}, stations=[{"mcs": 9}])
    # 42 subframes of 1,544 bytes fit into 65,535.
    assert row["ampdu_packets"] == row["packets_per_frame"] == 42
    assert row["throughput_mbps"] == pytest.approx(12_000 / (row["exchange_us"] + 7.5 * 9 / 42), rel=0.02)


def test_expired_packets_and_the_rate_are_outcomes_where_they_apply():
    near = {"duration_s": 0.1, "stations": [{"positions_m": [[1, 0]], "load_mbps": 60}]}
    row = one_row(**near, mac={"lifetime_ms": 5})
    assert row["lifetime_drops"] > 0 and row["mean_rate_mbps"] == 54
    assert not {"lifetime_drops", "mean_rate_mbps"} & set(one_row(duration_s=0.1, stations=[{}]).index)


def test_a_schedule_is_given_as_its_mean_and_each_category_has_its_outcomes():
    schedule = [{"at_s": 0, "load_mbps": 1}, {"at_s": 0.3, "load_mbps": 5}, {"at_s": 9, "load_mbps": 50}]
    flows = [
        {"load_schedule": schedule},
        {"access_category": "voice", "load_mbps": 0.4, "payload_bytes": 100},
    ]
    row = one_row(duration_s=0.4, mac={"qos": True}, stations=[{"flows": flows, "traffic": "constant"}])
    assert row["load_mbps"] == pytest.approx(2.4)
    assert row["payload_bytes"] == pytest.approx(2.4 / (2 / 1500 + 0.4 / 100))
    assert row[["voice_throughput_mbps", "best_effort_offered_mbps"]].tolist() == pytest.approx(
        [0.4, 2], rel=0.03
    )
    assert row["voice_satisfied"] and row["voice_p95_delay_ms"] < 1


def test_a_traces_load_is_what_it_offers_during_the_run(tmp_path):
    (trace := tmp_path / "call.csv").write_text("time_s,size_bytes\n0.01,100\n0.02,400\n7,1500")
    frame = dcfsim.dataset({"duration_s": 0.1, "stations": [{"trace": trace}]}, 1, "analytic")
    assert frame.loc[0, ["load_mbps", "payload_bytes", "offered_mbps"]].tolist() == pytest.approx(
        [0.04, 250, 0.04]
    )
    assert frame.attrs["dcfsim"]["files"] == {"call.csv": hashlib.sha256(trace.read_bytes()).hexdigest()}


def test_each_network_has_its_columns():
    networks = [{"name": "a", "channel": 36}, {"name": "b", "channel": 40}]
    groups = [{"network": "a", "count": 2, "load_mbps": 1, "traffic": "constant"}, {"network": "b"}]
    frame = dcfsim.dataset({"duration_s": 0.3, "mac": {"cw": 0}, "networks": networks, "stations": groups}, 1)
    row, about = frame.iloc[0], frame.attrs["dcfsim"]
    assert row[["networks", "stations[a]", "stations[b]"]].tolist() == [2, 2, 1]
    assert row["throughput_mbps[b]"] == pytest.approx(12_000 / 326, rel=0.01)
    assert row["offered_mbps[a]"] == pytest.approx(2, rel=0.03) and not row["satisfied[b]"]
    assert "stations[a]" in about["inputs"] and "satisfied[a]" in about["outcomes"] and not about["derived"]


def test_the_file_says_what_each_column_is(tmp_path):
    frame = dcfsim.dataset(SHORT, rows=4, seed=5, engine="analytic", out=tmp_path / "a.parquet")
    about = read_table(tmp_path / "a.parquet").attrs["dcfsim"]
    assert (about["format"], about["seed"], about["groups"]) == (1, 5, "network")
    assert {"stations", "cw", "load_mbps", "width_mhz", "area_m2", "min_rx_power_dbm"} <= set(about["inputs"])
    assert {"throughput_mbps", "offered_mbps", "satisfied"} <= set(about["outcomes"])
    roles = about["inputs"] + about["derived"] + about["outcomes"] + about["swept"]
    assert sorted(frame) == sorted([*roles, "row", "network", "replication", "seed", "engine"])
    assert_same(dcfsim.dataset(about["scenario"], engine="analytic"), frame)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.parquet", "figures", "report.html"]
    assert (tmp_path / "figures/a.parquet.spread-of-throughput.pdf").exists()


def test_where_groups_differ_in_their_windows_the_swept_one_is_the_input():
    frame = dcfsim.dataset(GRID | {"stations": [{"cw": 7}, {}], "sweep": {"mac.cw": [15, 63]}})
    assert "cw" not in frame and "mac.cw" in frame.attrs["dcfsim"]["inputs"]


def test_swept_keys_are_inputs_and_an_agents_window_is_not():
    sweep = {"agent.epsilon": [0, 0.5], "mac.rts": [False, True], "mac.after_collision": ["difs"]}
    frame = dcfsim.dataset(GRID | {"agent": {"name": "epsilon-greedy"}, "sweep": sweep})
    about = frame.attrs["dcfsim"]
    assert set(sweep) <= set(about["inputs"]) and "cw" in about["outcomes"]
    assert not {"stations_per_slot", "capacity_mbps"} & set(frame)
    assert frame["mac.rts"].tolist() == [False, True, False, True]


@pytest.mark.parametrize("engine", ["packet", "analytic"])
def test_the_same_rows_whatever_the_workers(engine, monkeypatch):
    monkeypatch.setattr(plan, "BATCH_CPU_S", 0.004)
    monkeypatch.setattr(plan, "MODEL_BATCH_ROWS", 4)
    alone = dcfsim.dataset(SHORT, rows=10, engine=engine, jobs=1)
    assert_same(dcfsim.dataset(SHORT, rows=10, engine=engine, jobs=3), alone)


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_the_same_call_makes_only_what_is_missing(tmp_path, measured, name):
    with pytest.raises(KeyboardInterrupt):
        dcfsim.dataset(GRID, out=tmp_path / name, progress=interrupt)
    assert [path.name for path in tmp_path.iterdir()] == [f"{name}.unfinished"]
    assert 0 < len(measured) < 6
    (stale := tmp_path / f".{name}.partial").mkdir()
    resumed = dcfsim.dataset(GRID, out=tmp_path / name)
    assert measured == resumed["seed"].tolist()
    assert resumed["throughput_mbps"].tolist() == dcfsim.dataset(GRID)["throughput_mbps"].tolist()
    assert not stale.exists() and not (tmp_path / f"{name}.unfinished").exists()


def test_a_changed_scenario_is_never_mixed_in(tmp_path, measured):
    out, changed = tmp_path / "a.parquet", GRID | {"mac": {"cw": 3}}
    with pytest.raises(KeyboardInterrupt):
        dcfsim.dataset(GRID, out=out, progress=interrupt)
    for scenario, options in ((changed, {}), (GRID, {"seed": 2}), (GRID, {"engine": "analytic"})):
        with pytest.raises(InputError, match="unfinished work from another"):
            dcfsim.dataset(scenario, out=out, **options)
    assert_same(dcfsim.dataset(changed, out=out, force=True), dcfsim.dataset(changed))


@pytest.mark.parametrize(
    "spelling",
    [
        {"agent": {"name": "tree", "tree": "p.json"}},
        {"agent": {"name": "tree: tree = p.json"}},
        {"agent": {"name": "tree"}, "sweep": {"agent.tree": ["p.json"], "replications": 6}},
    ],
)
def test_a_file_that_the_scenario_names_is_part_of_its_identity(tmp_path, monkeypatch, measured, spelling):
    monkeypatch.chdir(tmp_path)

    def write_policy(cw):
        log = pd.DataFrame({"stations": 1, "cw": [15, 63] * 20})
        log["reward"] = (log["cw"] == cw) + log.index % 3 / 10
        (dcfsim.train_policy(log).save(tmp_path / str(cw), force=True) / "policy.json").replace("p.json")

    write_policy(15)
    with pytest.raises(InputError, match=r"p\.json changed during"):
        dcfsim.dataset(GRID | spelling, out="a.parquet", progress=lambda _: write_policy(63))
    with pytest.raises(InputError, match="unfinished work from another"):
        dcfsim.dataset(GRID | spelling, out="a.parquet")
    assert set(dcfsim.dataset(GRID | spelling, out="a.parquet", force=True)["cw"]) == {63}


def test_results_are_not_overwritten_and_neither_are_their_pages(tmp_path):
    dcfsim.dataset(GRID, out=tmp_path / "a.parquet")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(InputError, match="--force"):
        dcfsim.dataset(GRID, seed=2, out=tmp_path / "a.parquet")
    dcfsim.dataset(GRID, out=tmp_path / "b.parquet")
    assert {path: path.read_bytes() for path in before} == before
    assert (tmp_path / "b.parquet.report.html").exists()


def test_two_commands_cannot_make_one_dataset(tmp_path):
    with open_checkpoint(tmp_path / "a.parquet.unfinished", "", force=False):
        with pytest.raises(InputError, match="Another command"):
            dcfsim.dataset(GRID, out=tmp_path / "a.parquet", force=True)
        assert (tmp_path / "a.parquet.unfinished").exists()


@pytest.mark.parametrize(
    ("change", "engine", "message"),
    [
        ({"sweep": {"phy.standard": ["11ax", "11a"], "phy.width_mhz": [20, 80]}}, "packet", '"11a".* = 80'),
        ({"sweep": {"agent.reward": ["throughput", "satisfied"]}}, "analytic", "never .satisfied"),
        ({"agent": {"name": "epsilon-greedy"}, "sweep": {"agent.epsilon": [0, 2]}}, "packet", "epsilon = 2"),
        ({"sweep": {"mac.cw_min": [3], "mac.cw": [7]}}, "packet", "no effect"),
        ({"sweep": None}, "packet", r"no \[sweep\]"),
    ],
)
def test_a_bad_combination_is_found_before_anything_runs(tmp_path, measured, change, engine, message):
    with pytest.raises(InputError, match=message):
        dcfsim.dataset(GRID | change, engine=engine, out=tmp_path / "a.parquet")
    assert not measured and not list(tmp_path.iterdir())


@pytest.mark.parametrize("fail", [lambda: 1 / 0, lambda: os._exit(1)], ids=["raises", "kills"])
def test_a_row_that_fails_is_named_and_the_rest_are_kept(tmp_path, monkeypatch, fail):
    class Failing(plan.Plan):
        def make(self, *batch):
            real = plan.measure
            plan.measure = lambda s, *e: fail() if any(x.station_count == 2 for x in s) else real(s, *e)
            try:
                return super().make(*batch)
            finally:
                plan.measure = real

    out = tmp_path / "a.parquet"
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match=r"row 2 \(stations.count = 2, seed"):
        patch.setattr(plan, "BATCH_CPU_S", 0.007)
        patch.setattr("dcfsim.experiments.datasets.dataset.Plan", Failing)
        frame = dcfsim.dataset(GRID, out=out, jobs=2)
    assert frame["row"].tolist() == [0, 1, 4, 5]
    assert [failure["row"] for failure in frame.attrs["dcfsim"]["failed"]] == [2, 3]
    assert_same(dcfsim.dataset(GRID, out=out), dcfsim.dataset(GRID))


def test_wifi_dataset_is_balanced_and_the_engines_agree():
    """On few rows, as jams are slow to simulate. benchmarks/datasets.py checks 500."""
    packet, model = (dcfsim.dataset("wifi-dataset", 16, engine, jobs=1) for engine in ("packet", "analytic"))
    assert 0.3 <= packet["satisfied"].mean() <= 0.7 and not packet["out_of_range"].any()
    solved = model["engine"] == "analytic"
    assert solved.mean() >= 0.5 and (packet["satisfied"] == model["satisfied"])[solved].mean() >= 0.9
    inputs = packet.attrs["dcfsim"]["inputs"] + packet.attrs["dcfsim"]["derived"]
    assert np.allclose(packet[inputs], model[inputs], rtol=1e-12)
    assert packet.plot().get_supylabel() == "Throughput (Mb/s)"


def test_all_hear_each_other_in_the_largest_room_of_wifi_dataset():
    """Otherwise the model would leave the row to the slowest kind of simulation."""
    radius_m = dcfsim.load("wifi-dataset").sweep["area"]["radius_m"]["max"]
    light = {"stations.count": 40, "stations.load_mbps": 0.5, "mac.cw": 1023}
    scenario = dcfsim.load("wifi-dataset", light | {"area.radius_m": radius_m, "phy.width_mhz": 160})
    assert set(dcfsim.dataset(scenario, 5, "analytic", jobs=1)["engine"]) == {"analytic"}


def test_a_stored_dataset_still_opens_and_its_networks_are_drawn_again():
    stored = read_table(Path(__file__).with_name("stored") / "dataset-format-1.parquet")
    about = stored.attrs["dcfsim"]
    again = dcfsim.dataset(about["scenario"], engine=about["engine"])
    kept = ["seed", *about["inputs"], *about["swept"]]
    pd.testing.assert_frame_equal(again[kept], stored[kept])
