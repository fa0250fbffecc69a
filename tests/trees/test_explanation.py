import numpy as np
import pandas as pd
import pytest

from dcfsim_trees import TreeError, train

WORKED = pd.DataFrame({"f1": [0, 0, 1, 1], "f2": [0, 1, 0, 1], "y": [0, 0, 1, 1]})


def test_the_worked_example():
    fitted = train(WORKED, "y")
    root = fitted.explain()
    assert (root.measure, root.impurity, root.counts) == ("entropy", 1, {0: 2, 1: 2})
    assert root.candidates[["feature", "weighted_entropy", "gain", "chosen"]].to_numpy().tolist() == [
        ["f1", 0, 1, True],
        ["f2", 1, 0, False],
    ]
    assert root.headline().endswith("Entropy = - 2/4 log2(2/4) - 2/4 log2(2/4) = 1 bit.")
    leaf = fitted.explain(2)
    assert (leaf.condition, leaf.rows, leaf.impurity) == ("f1 > 0.5", 2, 0)
    with pytest.raises(TreeError, match="nodes 0 to 2"):
        fitted.explain(3)


def test_variance_by_hand():
    # Mean 5, squared deviations 16 + 4 + 1 + 49; the first three have mean 8/3 and variance 14/9.
    root = train(pd.DataFrame({"x": [1, 2, 3, 4], "y": [1, 3, 4, 12]}), "y", max_splits=1).explain()
    best = root.candidates.iloc[0]
    assert (root.impurity, best["split"], best["yes_rows"], best["no_rows"]) == (17.5, "x <= 3.5", 3, 1)
    assert best["weighted_variance"] == pytest.approx(3 / 4 * 14 / 9)
    assert best["gain"] == pytest.approx(17.5 - 7 / 6)


@pytest.mark.parametrize("target", ["number", "label"])
def test_every_split_made_is_the_best_that_is_explained(target):
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"a": rng.random(300), "b": rng.random(300), "c": rng.choice(list("pqrs"), 300)})
    table["number"] = table["a"] + table["b"] * (table["c"] < "r") + rng.normal(0, 0.1, 300)
    table["label"] = pd.cut(table["number"], 3, labels=["low", "mid", "high"])
    table.loc[::7, "a"] = np.nan
    fitted = train(table, target, ["a", "b", "c"], max_splits=8)
    for node, gain in zip(fitted.tree.splits.node, fitted.tree.splits.gain, strict=True):
        found = fitted.explain(node)
        assert found.candidates["gain"][0] * found.rows / fitted.train.rows == pytest.approx(gain)
