import json
import runpy
from pathlib import Path

import pytest
from typer.testing import CliRunner

from dcfsim.cli.main import app
from dcfsim.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
def dcfsim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_an_agent_from_a_file_on_two_workers(dcfsim):
    own = f"{EXAMPLES / 'own_agent.py'}:Proportional"
    agents = f"{own},{own}:slots=1"
    options = "--seeds 2 --set duration_s=0.5 --jobs 2 --out out --json"
    result = dcfsim("compare", "dynamic-wifi", "--agents", agents, *options.split())
    eight, one = json.loads(result.stdout)
    assert eight["share_of_oracle"] > 0.95 > 0.8 > one["share_of_oracle"]
    assert {"report.html", "runs.parquet", "scenario.toml"} <= {path.name for path in Path("out").iterdir()}


def test_a_refusal_writes_nothing(dcfsim, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'gp'"):
        dcfsim("compare", "dynamic-wifi", "--agents", "random,gpp")
    assert not any(tmp_path.iterdir())


def test_the_exercise_from_skeleton_to_pass(dcfsim):
    dcfsim("classroom", "skeleton")
    unfinished = dcfsim("classroom", "check", "my_agent.py")
    assert (unfinished.exit_code, unfinished.stdout.count("FAIL")) == (1, 4)

    text = Path("my_agent.py").read_text("utf-8")
    for line in ("self.rng.choice(self.windows)", "self.windows[self.q.index(max(self.q))]"):
        text = text.replace("raise NotImplementedError", f"return {line}  #", 1)
    Path("my_agent.py").write_text(text, "utf-8")
    assert dcfsim("classroom", "check", "my_agent.py").exit_code == 0
    with pytest.raises(InputError, match="exists"):
        dcfsim("classroom", "skeleton")


def test_curves_from_a_log(dcfsim):
    Path("steps.csv").write_text("stations,cw,throughput_mbps\n5,15,28\n5,31,30\n")
    dcfsim("classroom", "curves", "steps.csv")
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="must end in"):
        dcfsim("classroom", "curves", "steps.csv", "--out", "curves.txt")


def test_the_example_of_an_own_agent(capsys):
    runpy.run_path(str(EXAMPLES / "own_agent.py"), run_name="__main__")
    assert "Proportional did best" in capsys.readouterr().out


def test_the_example_of_a_gymnasium_learner():
    pytest.importorskip("gymnasium")
    names = runpy.run_path(str(EXAMPLES / "gymnasium_learner.py"))
    assert names["learned"][:, 2].mean() > 1.25 * names["played"][:, 2].mean()
