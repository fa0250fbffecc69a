import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcfsim_trees import TreeError, from_json, load, to_json, train

STORED = Path(__file__).parent / "stored"


def test_stored_trees_still_open():
    sites = pd.DataFrame({"site": ["lab", "hall", "hall", "hall"], "stations": [1, 10, 11, np.nan]})
    assert load(STORED / "classes-1.json").predict(sites).tolist() == ["good", "good", "poor", "poor"]
    assert load(STORED / "policy-1.json").predict(sites).tolist() == [15, 15, 255, 255]
    network = {"stations": 2, "cw": 16, "load_mbps": [3, 90], "payload_bytes": 1500, "exchange_us": 364}
    table = pd.DataFrame(network | {"slot_us": 9})
    assert load(STORED / "derived-1.json").predict(table).tolist() == [6, 0.75 * 30]


@pytest.mark.parametrize("target", ["number", "truth", "word"])
def test_a_saved_tree_predicts_the_same(target):
    rng = np.random.default_rng(6)
    table = pd.DataFrame({"x": rng.normal(size=200), "site": rng.choice(["a", "b", "é"], 200)})
    table = table.mask(rng.random((200, 2)) < 0.2)
    table = table.assign(
        number=rng.random(200), truth=rng.random(200) < 0.5, word=rng.choice(list("pqr"), 200)
    )
    tree = train(table, target, ["x", "site"], max_splits=None).tree
    edges = pd.DataFrame({"x": tree.splits.threshold, "site": "a"})
    for rows in (table, edges):
        assert from_json(to_json(tree)).predict(rows).tolist() == tree.predict(rows).tolist()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:50], "not JSON"),
        (lambda text: "[]", "not a saved tree"),
        (lambda text: text.replace('"dcfsim_tree": 1', '"dcfsim_tree": 2'), "Upgrade"),
        (lambda text: text.replace('"node": [0, 2]', '"node": [0, 3]'), "do not form a tree"),
        (lambda text: text.replace('"feature": [0, 1]', '"feature": [0, 7]'), "no feature"),
        (lambda text: text.replace('"nodes"', '"knots"'), "'nodes' is missing"),
    ],
)
def test_a_damaged_tree_is_refused(change, cause):
    with pytest.raises(TreeError, match=cause):
        from_json(change((STORED / "classes-1.json").read_text()))


@given(st.data())
def test_any_edit_is_refused_or_still_predicts(data):
    fields = parent = json.loads((STORED / "classes-1.json").read_text())
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        if not isinstance(parent[key], dict | list) or not parent[key] or data.draw(st.booleans()):
            break
        parent = parent[key]
    parent[key] = data.draw(st.sampled_from([None, -1, 2.5, 10**30, "x", [], [[1]], {}, True]))
    try:
        predicted = from_json(json.dumps(fields)).predict(pd.DataFrame({"site": ["hall"], "stations": [3]}))
    except TreeError:
        return
    assert predicted.shape == (1,)
