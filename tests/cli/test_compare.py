import json
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def test_an_agent_from_a_file_on_two_workers(command):
    own = f"{EXAMPLES / 'own_agent.py'}:Proportional"
    options = "--seeds 2 --set duration_s=0.5 --jobs 2 --out out --json"
    _, out, _ = command("compare", "dynamic-wifi", "--agents", f"{own},{own}:slots=1", *options.split())
    eight, one = json.loads(out)
    assert eight["share_of_oracle"] > 0.95 > 0.8 > one["share_of_oracle"]
    assert {"report.html", "runs.parquet", "scenario.toml"} <= {path.name for path in Path("out").iterdir()}


def test_a_set_key_is_no_longer_swept(command):
    Path("s.toml").write_text("duration_s = 0.1\n[[stations]]\n[sweep]\nmac.cw = [15, 1023]\n")
    _, out, _ = command("compare", "s.toml", "--agents", "fixed", "--seeds", 1, "--set", "mac.cw=3", "--json")
    assert [row["share_of_oracle"] for row in json.loads(out)] == [1]  # alone, the narrowest is the best


def test_a_refusal_writes_nothing(command, tmp_path):
    code, _, error = command("compare", "dynamic-wifi", "--agents", "random,gpp")
    assert code == 2
    assert "Did you mean 'gp'" in error
    assert not any(tmp_path.iterdir())


def test_the_exercise_from_skeleton_to_pass(command):
    command("classroom", "skeleton")
    code, out, _ = command("classroom", "check", "my_agent.py")
    assert (code, out.count("FAIL")) == (1, 4)

    text = Path("my_agent.py").read_text("utf-8")
    for line in ("self.rng.choice(self.windows)", "self.windows[self.q.index(max(self.q))]"):
        text = text.replace("raise NotImplementedError", f"return {line}  #", 1)
    Path("my_agent.py").write_text(text, "utf-8")
    assert command("classroom", "check", "my_agent.py")[0] == 0
    assert command("classroom", "skeleton")[0] == 2
    assert Path("my_agent.py").read_text("utf-8") == text


def test_curves_from_a_log(command):
    Path("steps.csv").write_text("stations,cw,throughput_mbps\n5,15,28\n5,31,30\n")
    command("classroom", "curves", "steps.csv")
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
    assert "must end in" in command("classroom", "curves", "steps.csv", "--out", "curves.txt")[2]


def test_the_example_of_an_own_agent(capsys):
    runpy.run_path(str(EXAMPLES / "own_agent.py"), run_name="__main__")
    assert "Proportional did best" in capsys.readouterr().out


def test_the_example_of_a_gymnasium_learner():
    pytest.importorskip("gymnasium")
    names = runpy.run_path(str(EXAMPLES / "gymnasium_learner.py"))
    assert names["learned"][:, 2].mean() > 1.25 * names["played"][:, 2].mean()
