import numpy as np
import pandas as pd
import pytest

import dcfsim
from dcfsim_trees import Label, TreeError, rules, train


def noisy_sine(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 6, rows)
    return pd.DataFrame({"x": x, "y": np.sin(x) + rng.normal(0, 0.3, rows)})


@pytest.fixture
def noisy():
    return noisy_sine(400, seed=4)


@pytest.fixture
def networks():
    load = np.linspace(1, 40, 100)
    return pd.DataFrame({"Offered Mbps": load, "throughput_mbps": np.minimum(load, 20), "delay_ms": load**2})


def test_a_deep_tree_overfits_and_cross_validation_does_not(noisy):
    fresh = noisy_sine(5000, seed=5)
    deep, sized = train(noisy, "y", max_splits=None, test=fresh), train(noisy, "y", test=fresh)
    assert deep.train.error < 1e-9
    # Repeating one noisy neighbour doubles the variance of the noise.
    assert deep.test.error == pytest.approx(0.3 * 2**0.5, rel=0.07)
    assert sized.test.error < 0.87 * deep.test.error
    assert 3 <= sized.tree.size <= 25


def test_the_curve_is_the_error_of_each_smaller_tree(noisy):
    curve = train(noisy, "y", max_splits=3).curve
    assert len(curve) > 300
    for splits in (0, 3, 40):
        summary = train(noisy, "y", max_splits=splits).summary
        assert curve.loc[splits].tolist() == pytest.approx(
            [splits, summary["train_rmse"], summary["test_rmse"]]
        )


def test_scores_against_a_separate_table():
    table = pd.DataFrame({"x": [0, 0, 1, 1], "y": [1, 3, 9, 11]})
    summary = train(table, "y", max_splits=1, test=pd.DataFrame({"Y": [5, 6], " X ": [0, 1]})).summary
    assert summary["test_rmse"] == pytest.approx(((3**2 + 4**2) / 2) ** 0.5)
    assert summary["baseline_rmse"] == pytest.approx(0.5**0.5)


def test_the_confusion_matrix_has_the_actual_classes_as_rows():
    table = pd.DataFrame({"x": [0, 0, 1], "y": ["no", "no", "yes"]})
    test = pd.DataFrame({"x": [0, 1, 1, 1, 1], "y": ["no", "no", "no", "no", "yes"]})
    summary = train(table, "y", max_splits=1, test=test).summary
    assert (summary["classes"], summary["confusion"]) == (["no", "yes"], [[1, 3], [0, 1]])
    assert (summary["test_error_percent"], summary["baseline_error_percent"]) == (60, 20)


def test_the_seed_decides_the_test_rows(noisy):
    first, again, other = (
        train(noisy, "y", max_splits=1, seed=seed).test_rows.tolist() for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(first) == 80


@pytest.mark.parametrize("named", [True, False])
def test_replications_stay_on_one_side(noisy, named):
    table = noisy.assign(network=np.arange(400) % 40)
    table.attrs = {} if named else {"dcfsim": {"groups": "network"}}
    fitted = train(table, "y", max_splits=1, group="network" if named else None)
    assert table["network"][fitted.test_rows].value_counts().tolist() == [10] * 8
    assert fitted.summary["features"] == ["x"]


def test_cross_validation_is_not_fooled_by_replications():
    rng = np.random.default_rng(5)
    table = pd.DataFrame({"x": rng.random(100), "y": rng.normal(size=100), "network": range(100)})
    assert train(table.loc[table.index.repeat(5)], "y", group="network").tree.size < 10


def test_a_lone_run_is_held_out_in_stretches(noisy):
    noisy.attrs = {"dcfsim": {"kind": "steps", "inputs": ["x"]}}
    assert np.unique(train(noisy, "y", max_splits=1).test_rows // 40, return_counts=True)[1].tolist() == [
        40,
        40,
    ]


def test_the_satisfied_label_does_not_see_its_throughput(networks):
    fitted = train(networks, "satisfied", max_splits=1, test_share=0)
    assert fitted.summary["features"] == ["Offered Mbps"]
    assert fitted.tree.splits.threshold[0] == pytest.approx(20 / 0.975, abs=0.2)
    renamed = networks.set_axis(["asked", "got", "delay_ms"], axis=1)
    fitted = train(renamed, "satisfied", label=Label("got", "asked", 0.8), max_splits=1, test_share=0)
    assert fitted.summary["features"] == ["asked"]
    assert fitted.tree.splits.threshold[0] == pytest.approx(25, abs=0.2)


def test_outcomes_are_features_only_when_named(noisy):
    table = noisy.assign(echo=noisy["y"])
    table.attrs = {"dcfsim": {"inputs": ["x"]}}
    assert train(table, "y", max_splits=1).summary["features"] == ["x"]
    assert train(table, "y", ["echo"], max_splits=1).summary["features"] == ["echo"]


def test_what_is_left_out_of_a_strange_table_is_said(noisy):
    table = noisy.assign(name=[f"row {n}" for n in range(400)], blank=np.nan, mean_delay_ms=1, id=range(400))
    table = table.assign(
        day="2024-05-01", took=pd.Timedelta(1, "s"), samples=[[n] * 2 + ["a"] for n in range(400)]
    )
    fitted = train(table, "y", max_splits=1)
    assert fitted.summary["features"] == ["x"]
    assert all(f"{name} (" in fitted.notes[0] for name in table.columns[2:])


def test_one_station_s_load_is_not_taken_for_the_network_s(networks):
    table = networks.assign(load_mbps=1)
    table.attrs = {"dcfsim": {"inputs": ["load_mbps"]}}
    with pytest.raises(TreeError, match="offered_mbps"):
        train(table, "satisfied", label=Label(load="load_mbps"))


def test_one_class_and_missing_targets(noisy):
    fitted = train(noisy.assign(y=["up", None] * 200), "y")
    assert (fitted.tree.size, fitted.test.error, fitted.train.rows + fitted.test.rows) == (0, 0, 200)
    assert "200" in " ".join(fitted.notes) and "nothing to split" in " ".join(fitted.notes)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1.5", "2.5", "tbd"], "row 3: 'tbd' is not a number"),
        (["1,5", "2,5", "x"], "row 3: 'x' is not a number"),
        (["5 ms", "6 ms", "7 ms"], "row 1: '5 ms'"),
        (["1.234", "2.500", "12"], "decimal mark or a thousands separator"),
        (["1", "2", "3"], "stored as text"),
    ],
)
def test_numbers_are_never_taken_for_categories(cells, cause):
    table = pd.DataFrame({"x": cells, "y": [2, 3, 4]})
    for target in "xy":
        with pytest.raises(TreeError, match=cause):
            train(table, target)
    assert train(table, "y", categorical=["x"], max_splits=None).train.error == 0


def test_standards_are_categories():
    table = pd.DataFrame({"standard": ["802.11a", "802.11ax"], "y": [2, 3]})
    tree = train(table, "y", max_splits=1).tree
    assert tree.predict(pd.DataFrame({"Standard": ["802.11AX"]})).tolist() == [3]
    with pytest.raises(TreeError, match="never saw"):
        tree.predict(pd.DataFrame({"standard": ["802.11b"]}))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"target": "yy"}, "Did you mean 'y'"),
        ({"features": ["x", "y"]}, "is the target"),
        ({"features": []}, "no column to learn from"),
        ({"max_splits": -1}, "number of splits"),
        ({"max_depth": 0}, "depth"),
        ({"test_share": 20}, "fraction"),
        ({"test_share": 0.5, "test": pd.DataFrame()}, "not both"),
        ({"test": pd.DataFrame({"y": [1]})}, "In the test table: There is no column 'x'"),
        ({"label": Label()}, "define the target satisfied"),
        ({"target": "satisfied"}, "Name the throughput and load"),
        ({"task": "classification"}, "limit of 100 classes"),
        ({"frame": pd.DataFrame({"x": [1], "y": [1]})}, "the table has 1"),
        ({"frame": pd.DataFrame({"x": [1, 2], "y": [1, np.inf]})}, "row 2: inf"),
        ({"frame": pd.DataFrame({"x": ["a", "A"], "y": [1, 2]})}, "Spell them alike"),
    ],
)
def test_what_cannot_be_honoured_is_refused(noisy, settings, cause):
    with pytest.raises(TreeError, match=cause):
        train(**{"frame": noisy, "target": "y"} | settings)


@pytest.mark.parametrize("offset", [0, 20, 1e9])
def test_a_tree_that_fits_every_row_has_no_error_and_prints_as_its_rules(offset):
    x = np.arange(60) % 20
    frame = pd.DataFrame({"x": x, "y": offset + np.random.default_rng(1).normal(0, 9, 20)[x]})
    result = dcfsim.train_tree(frame, "y", max_splits=None, test_share=0)
    assert result.summary["train_rmse"] == 0 < result.training.curve["training"].iloc[-2]
    assert not result.tree.nodes.measure[result.tree.splits.by_node() < 0].any()
    assert repr(result) == repr(result.training) == repr(result.tree) == rules(result.tree)
