import json

import pytest
from typer.testing import CliRunner

from dcfsim import InputError
from dcfsim.cli.main import app
from dcfsim.tables import read_table


def predict(*arguments):
    return CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False).stdout


def test_one_network_is_one_json_object():
    row = json.loads(predict("--stations", 1, "--cw", 15, "--json"))
    assert row["throughput_mbps"] == pytest.approx(12_000 / (326 + 7.5 * 9))
    assert row["mean_delay_ms"] is None


def test_lists_and_ranges_make_a_grid():
    rows = json.loads(
        predict("--stations", "1..2, 9", "--standard", "n", "--set", "phy.width_mhz=20,40", "--json")
    )
    assert [(row["stations"], row["width_mhz"]) for row in rows] == [
        (n, w) for n in (1, 2, 9) for w in (20, 40)
    ]


def test_groups_are_named_in_the_table():
    text = predict("--group", "count=9", "--group", "name=[far] rate_mbps=6", "--rts")
    assert "[far]_throughput_mbps" in text


def test_a_scenario_takes_its_own_keys():
    row = json.loads(predict("bianchi-fhss", "--set", "stations.0.count=2", "--model", "bianchi", "--json"))
    assert round(row["throughput_mbps"], 4) == 0.8473


def test_a_bistable_row_is_explained():
    assert "jam" in predict("--stations", 50, "--cw", "31,255", "--load-mbps", 0.44)
    assert "jam" not in predict("--stations", 50, "--cw", "127,255", "--load-mbps", 0.1)


def test_a_table_is_written_but_not_overwritten(tmp_path):
    out = tmp_path / "model.csv"
    predict("--stations", "1..3", "--out", out)
    with pytest.raises(InputError, match="--force"):
        predict("--stations", 5, "--out", out)
    assert read_table(out).stations.tolist() == [1, 2, 3]
    predict("--stations", 5, "--out", out, "--force")
    assert read_table(out).stations.tolist() == [5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--stations 9..1", "rising range"),
        ("--stations 1..99999999999", "rising range"),
        ("--stations five", "must be a number"),
        ("--stations 5 --cw 7 --set cw=15", "given twice"),
        ("--stations 5 --set width_mhz", "KEY=VALUES"),
        ("--stations 5 --group count=2", "only one of"),
        ("--stations 1..9999 --cw 1..9999", "the limit is"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        predict(*arguments.split())
