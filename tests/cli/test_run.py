import json
import subprocess
import sys

import pandas as pd
import pytest

import dcfsim

SHORT = ("--set", "duration_s=0.3")


def test_json_is_the_summary_alone_and_attempts_are_streamed_whole(command, tmp_path, monkeypatch):
    monkeypatch.setattr("dcfsim.experiments.runs.logs.ATTEMPT_BLOCK_ROWS", 100)
    code, out, _ = command(
        "run", "hidden-stations", *SHORT, "--seed", 3, "--attempts", "--json", "--out", "here"
    )
    result = dcfsim.run(dcfsim.load("hidden-stations", {"duration_s": 0.3}), seed=3, attempts=True)
    assert code == 0
    assert json.loads(out) == {
        name: None if pd.isna(value) else value for name, value in result.summary.items()
    }
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "here/attempts.parquet"), result.attempts)


@pytest.mark.parametrize(
    "words",
    [
        ["nowhere.toml"],
        ["office", "--set", "mac.cwmin=3"],
        ["office", "--set", "mac.cw"],
        ["office", "--seed", "-1"],
        ["office", "--agent", "greedy", "--attempts"],
        ["office", "--engine", "fast"],
        ["office", "--format", "xlsx"],
        ["hidden-stations", "--engine", "analytic"],
    ],
)
def test_bad_input_gets_one_line_and_exit_2_and_writes_nothing(command, tmp_path, words):
    code, out, error = command("run", *words)
    assert (code, out, error.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])


def test_only_force_overwrites_and_it_leaves_no_log_of_the_old_run(command, tmp_path):
    assert command("run", "office", *SHORT, "--out", ".", "--attempts", "--format", "csv")[0] == 0
    (tmp_path / "notes.txt").write_text("mine")
    assert command("run", "office", *SHORT, "--out", ".")[0] == 2
    assert command("run", "office", *SHORT, "--out", ".", "--force")[0] == 0
    names = {path.name for path in tmp_path.iterdir()}
    assert names >= {"notes.txt", "report.html", "run.json", "scenario.toml", "steps.parquet", "steps.png"}
    assert not [name for name in names if "csv" in name or "attempts" in name or name.startswith(".")]
    assert list(tmp_path.glob("figures/*.svg"))


def test_users_text_stays_text(command, tmp_path):
    name = "=1+1 <script>x</script> $\\\\bad{$ [red]"
    (tmp_path / "odd.toml").write_text(
        f'description = "{name}"\nduration_s = 0.1\n[[stations]]\nname = "{name}"'
    )
    assert command("run", "odd.toml", "--out", "here", "--format", "csv")[0] == 0
    assert "<script>" not in (tmp_path / "here/report.html").read_text(encoding="utf-8")
    assert ",'=1+1" in (tmp_path / "here/stations.csv").read_text()
    assert "\\x1b[2J" in command("run", "\x1b[2J")[2]


def test_a_scenario_is_listed_copied_and_never_overwritten(command, tmp_path):
    assert "dynamic-wifi" in json.loads(command("scenarios", "--json")[1])
    assert command("scenarios", "office", "--out", "mine.toml")[0] == 0
    assert dcfsim.load(tmp_path / "mine.toml") == dcfsim.load("office")
    assert command("scenarios", "dynamic-wifi", "--out", "mine.toml")[0] == 2
    assert "Did you mean 'office'" in command("scenarios", "ofice")[2]


def test_a_timeline_is_saved_as_a_picture(command, tmp_path):
    assert command("timeline", "hidden-stations-rts", "--out", "slide.svg")[0] == 0
    assert "<svg" in (tmp_path / "slide.svg").read_text(encoding="utf-8")
    assert command("timeline", "office", "--out", "slide.doc")[0] == 2


def test_help_loads_no_heavy_library():
    heavy = "{'numpy', 'pandas', 'pydantic', 'matplotlib', 'scipy', 'rich'}"
    program = "import sys; sys.modules['gymnasium'] = None; import dcfsim.cli.main\n"  # as the launcher does
    program += f"print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"
