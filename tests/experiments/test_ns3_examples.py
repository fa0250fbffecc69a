"""A few of ns-3's own examples. `dcfsim validate ns3-examples` runs them all."""

import json
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import dcfsim
from dcfsim.experiments.validations import examples

ALL = {case["point"]: case for case in examples.examples()}
QUICK = [
    *("ht-tcp", "he-4-down", "he-5-up", "aggregation-amsdu", "aggregation-both", "ideal-a-50m"),
    *("g-idle-b-unprotected", "g-idle-b-cts-to-self", "b-in-n", "g-in-ax", "ideal-n-70m"),
]


def test_every_example_loads():
    assert len([dcfsim.load(case["scenario"]) for case in ALL.values()]) == 46


def test_the_quick_ones_are_within_their_tolerances(monkeypatch):
    monkeypatch.setattr(examples, "examples", lambda: [ALL[name] for name in QUICK])
    table = dcfsim.validate("ns3-examples", jobs=1)
    assert table.summary.items() >= {"passed": True, "outside": [], "points": 11, "replications": 3}.items()
    assert table["packet_throughput_mbps"].tolist() == pytest.approx(table["ns3_throughput_mbps"], rel=0.05)


def test_the_command_fails_where_a_point_is_outside(command, monkeypatch, tmp_path):
    # The packet engine gets 6.58 Mb/s by hand, and 4% are allowed.
    too_high = ALL["b-in-n"] | {"point": "wrong", "ns3_throughput_mbps": 7}
    monkeypatch.setattr(examples, "examples", lambda: [ALL["b-in-n"], too_high])
    code, out, _ = command("validate", "ns3-examples", "--jobs", "1", "--out", str(tmp_path / "v"), "--json")
    assert (code, json.loads(out)["outside"]) == (1, ["wrong"])
    assert pd.read_csv(tmp_path / "v" / "points.csv", comment="#")["outside"].tolist() == [False, True]
    assert "at 1 of 2 points" in (tmp_path / "v" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("option", [("--tolerance", "0.1"), ("--model", "bianchi"), ("--set", "mac.cw=7")])
def test_an_option_without_effect_is_refused(command, option):
    assert command("validate", "ns3-examples", *option)[0] == 2


def test_the_manuals_example_gives_what_its_ns3_program_does():
    page = (Path(__file__).parents[2] / "docs" / "ns3.md").read_text(encoding="utf-8")
    scenario = tomllib.loads(page.partition("```toml")[2].partition("```")[0])
    assert dcfsim.run(scenario, seeds=3, jobs=1).summary["throughput_mbps"] == pytest.approx(215.4, rel=0.03)
