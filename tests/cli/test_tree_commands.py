import json
import re
import runpy
from html import unescape
from pathlib import Path
from string import Template

import numpy as np
import pandas as pd
import pytest

import dcfsim
from dcfsim.tables import read_table, write_table

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
STEPS = "stations,cw,reward\n" + "5,15,30\n5,255,20\n50,15,8\n50,255,29\n" * 10


@pytest.fixture(autouse=True)
def run(command):
    Path("steps.csv").write_text(STEPS)

    def run(line, code=0):
        found, printed, errors = command(*line.split())
        assert found == code, errors
        return errors if code else printed

    return run


def test_train_then_apply_by_column_name(run):
    summary = json.loads(run("tree steps.csv --target reward --max-splits none --out t --json"))
    assert (summary["features"], summary["splits"], summary["test_rmse"]) == (["stations", "cw"], 3, 0)
    assert {path.name for path in Path("t").iterdir()} == {
        "tree.json",
        "rules.txt",
        "summary.json",
        "report.html",
        "figures",
    }
    figures = {path.name for path in Path("t/figures").glob("[a-z]*")}
    assert figures == {
        f"{name}.{kind}" for name in ("tree", "importance", "error") for kind in ("png", "svg")
    }
    assert "dcfsim tree steps.csv --target reward --max-splits none<" in Path("t/report.html").read_text()
    Path("new.csv").write_text("Next week\n\nCW ;note;Stations\n255;=a;50\n15;b;5\n")
    run("apply t/tree.json new.csv --out predicted.csv")
    assert read_table("predicted.csv")["predicted_reward"].tolist() == [29, 30]
    assert "--force" in run("apply t/tree.json new.csv --out predicted.csv", code=2)
    assert "--force" in run("tree steps.csv --target reward --out t", code=2)


def test_the_satisfied_label_from_any_columns(run):
    Path("a.csv").write_text("asked,got\n" + "10,10\n20,19\n30,20\n" * 10)
    summary = json.loads(
        run("tree a.csv --throughput got --load asked --threshold 0.9 --test-share 0 --json")
    )
    assert (summary["features"], summary["confusion"]) == (["asked"], [[10, 0], [0, 20]])


def test_names_stay_text_on_the_page_and_in_the_terminal(run):
    name = "<b>$\\frac{$ [red]\x1b[2J"
    table = pd.DataFrame({name: ["<i>", "$x^$"] * 6, "y": ["<u>", "no"] * 6})
    write_table(table, "a.parquet")
    printed = run("tree a.parquet --target y --explain --out t")
    assert "[red]" in printed and "\x1b" not in printed
    assert "Entropy = - 5/10 log2(5/10) - 5/10 log2(5/10) = 1 bit." in printed
    page = Path("t/report.html").read_text(encoding="utf-8")
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>"))
    assert "<b>$\\frac{$" in unescape(page)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tree steps.csv", "--target"),
        ("tree steps.csv --target reward --max-splits ten", "whole number"),
        ("tree steps.csv --target reward --node 99", "no node 99"),
        ("tree steps.csv --target reward --features station", "Did you mean 'stations'"),
        ("policy steps.csv --reward delay", "no column 'delay'"),
        ("apply steps.csv steps.csv", "not JSON"),
    ],
)
def test_bad_input_writes_nothing(run, line, cause):
    assert cause in run(line, code=2)
    assert [path.name for path in Path().iterdir()] == ["steps.csv"]


def test_a_policy_from_a_run_plays_as_an_agent(run, monkeypatch):
    monkeypatch.setattr("dcfsim.experiments.trees.checks.OTHER_TRAFFIC", {})  # test_checks.py plays those
    churn = {"counts": [2, 50], "probability": 1}
    scenario = {"duration_s": 6, "step_s": 0.05, "stations": [{"rate_mbps": 54, "churn": churn}]}
    scenario["agent"] = {"windows": [15, 255]}
    Path("run").mkdir()
    write_table(dcfsim.run(scenario, "random").steps, "run/steps.parquet")
    assert "if stations <= 26 then cw = 15" in run("policy run --out p")
    assert "wmm_ac_be_cwmin=8" in Path("p/hostapd.conf").read_text()
    steps = dcfsim.run(scenario | {"duration_s": 1}, "tree:tree=p/policy.json", seed=2).steps
    assert steps["cw"].tolist() == np.where(steps["stations"] == 2, 15, 255).tolist()

    Path("odd.csv").write_text(STEPS.replace("255", "200"))
    assert "no hostapd.conf" in run("policy odd.csv --out p --force")
    assert not Path("p/hostapd.conf").exists()


def test_each_step_log_stays_on_one_side():
    logs = [read_table("steps.csv") for _ in range(5)]
    for log in logs:
        log.attrs = {"dcfsim": {"kind": "steps", "inputs": ["stations", "cw"], "groups": None}}
    held = dcfsim.train_tree(logs, "reward", max_splits=3).training.test_rows
    assert (len(held), len(set(held // 40))) == (40, 1)


def test_tables_that_do_not_match_are_refused():
    with pytest.raises(dcfsim.InputError, match="Table 2 has no column 'cw'"):
        dcfsim.train_tree(["steps.csv", read_table("steps.csv").drop(columns="cw")], "reward")


def test_the_worked_example(capsys):
    runpy.run_path(str(EXAMPLES / "tree_by_hand.py"))
    assert capsys.readouterr().out.endswith(
        "= 1 bit.\nGiven f1 the entropy is 0, and the gain 1.\nGiven f2 the entropy is 1, and the gain 0.\n"
    )


def test_the_overfitting_example():
    results = runpy.run_path(str(EXAMPLES / "tree_overfitting.py"))["results"]
    deep, small = results[None].summary, results[10].summary
    assert deep["train_rmse"] < 1e-9
    assert 0.3 < small["test_rmse"] < deep["test_rmse"]


def test_the_seminar_of_the_manual(run):
    text = (EXAMPLES.parent / "trees.md").read_text(encoding="utf-8")
    table = np.random.default_rng(1).uniform(1, 2, (200, 16))
    table[:, 12] = np.minimum(table[:, 1], 1.5)  # the load, up to a capacity
    np.savetxt("course.txt", table, "%16.7e", delimiter="")
    shell = dict(re.findall(r"^    (\w+)=(.*)", text, re.M))
    lines = re.findall(r"^    dcfsim (tree course.*)", text, re.M)
    for line in (lines[0], lines[-1]):
        summary = json.loads(run(Template(line).substitute(shell) + " --json"))
        assert summary["importances"]["load"] == pytest.approx(1)
    assert (summary["target"], summary["splits"]) == ("satisfied", 1)


def test_a_tree_is_drawn_whole_from_the_root_down():
    table = pd.DataFrame({"x": np.arange(890), "y": np.random.default_rng(1).random(890)})
    small, large = (dcfsim.train_tree(table, "y", max_splits=size, test_share=0) for size in (10, None))
    (axes,) = small.plot().axes
    heights = {
        t.get_text().split()[1]: t.get_position()[1] for t in axes.texts if t.get_text().startswith("node")
    }
    assert len(heights) == 21 and min(heights, key=heights.get) == "0" and axes.yaxis_inverted()
    (axes,) = large.plot().axes
    assert len(axes.collections[0].get_offsets()) == 890
    assert np.isnan(axes.lines[0].get_xdata()).sum() == 2 * 889


def test_the_fit_on_one_feature_is_drawn_at_several_depths():
    table = pd.DataFrame({"x": np.arange(8), "y": np.arange(8)})
    (axes,) = dcfsim.train_tree(table, "y", max_splits=None).plot(1).axes
    steps = {line.get_label(): sorted(set(line.get_ydata())) for line in axes.lines}
    assert steps["depth 1"] == [1.5, 5.5] and steps["depth 2"] == [0.5, 2.5, 4.5, 6.5]
    assert steps["depth 3: this tree"] == steps["training rows"]


def test_the_commands_of_the_manual(run, monkeypatch):
    monkeypatch.setattr("dcfsim.experiments.trees.checks.OTHER_TRAFFIC", {})  # TCP takes most of the time
    text = (EXAMPLES.parent / "trees.md").read_text(encoding="utf-8")
    lines = [line.removeprefix("dcfsim ") for line in text.splitlines() if line.startswith("dcfsim ")]
    smaller = "\n".join(lines).replace("--rows 1000", "--rows 20").replace("--seeds 5", "--seeds 2")
    for line in smaller.replace("duration_s=100", "duration_s=10").splitlines():
        run(line)
    assert json.loads(Path("deep/summary.json").read_text())["train_rmse"] < 1e-6
    assert len(read_table("predicted.csv")["predicted_satisfied"]) == 20
