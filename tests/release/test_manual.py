"""Every example in the manual of each release still runs.

They are cut down to run quickly. With DCFSIM_FULL_SIZE=1 they run as printed, which takes minutes.
"""

import os
import re
import shlex
import tomllib
from pathlib import Path

import pytest

import dcfsim
from dcfsim.scenario.catalogue import built_in

FULL_SIZE = bool(os.environ.get("DCFSIM_FULL_SIZE"))
PAGES = {
    f"{manual.stem}-{page}": text
    for manual in sorted(Path(__file__).parent.glob("manual-*.txt"))
    for page, text in re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", manual.read_text("utf-8"), re.M | re.S)
}
SMALLER = {
    r"--rows \d+": "--rows 40",
    r"rows=\d\d\d": "rows=60",
    r"--seeds \d+": "--seeds 2",
    r"seeds=\d": "seeds=2",
    r'(duration_s(=|": ))(1|2|3)(?![\d.])': r"\g<1>0.2",
    r'(duration_s(=|": ))(100|5)\b': r"\g<1>2",
    r"duration_s=50": "duration_s=0.02",
    r"(?m)^dcfsim compare apartments[^#\n]*": r"\g<0> --seeds 1 --no-oracle ",
    r"(?m)^dcfsim compare (?!.*--seeds)[^#\n]*": r"\g<0> --seeds 2 ",
    r"(?m)^dcfsim validate *(#.*)?$": "dcfsim validate my-network.toml --replications 4",
}
SHORT_S = {
    "dynamic-wifi": 0.5,
    "wifi-dataset": 0.05,
    "apartments": 0.02,
    "voice-and-video": 0.2,
    "office": 0.2,
}
# What the manual supposes that its reader has.
OWN_FILES = {
    "survey.csv": "offered,delivered,channel\n" + "".join(f"{n},{min(n, 9)},{n % 3}\n" for n in range(1, 21)),
    "docs/examples/tree_by_hand.csv": "f1,f2,y\n0,0,0\n0,1,0\n1,0,1\n1,1,1\n",
    "my-network.toml": "duration_s = 0.5\n[[stations]]\ncount = 5",
}
ANSWERS = {
    "explore": "return self.windows[self.rng.integers(len(self.windows))]",
    "exploit": "return self.windows[self.q.index(max(self.q))]",
}


@pytest.fixture(autouse=True)
def reader(command, monkeypatch):
    Path("docs/examples").mkdir(parents=True)
    for name, text in OWN_FILES.items():
        Path(name).write_text(text)
    if FULL_SIZE:
        return
    # A file takes precedence over the built-in scenario of its name.
    for name, duration_s in SHORT_S.items():
        text = built_in()[name].read_text("utf-8")
        text = re.sub(r"(?m)^(duration|warmup)_s.*", "", text)
        Path(name).write_text(f"duration_s = {duration_s}\nwarmup_s = 0.01\n{text}", "utf-8")
    monkeypatch.setattr("dcfsim.experiments.parallel.executor.LITTLE_WORK_S", float("inf"))
    monkeypatch.setattr("dcfsim.experiments.trees.checks.OTHER_TRAFFIC", {})
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save_blank)


def save_blank(figure, target, **options):
    target.write(b"") if hasattr(target, "write") else Path(target).touch()


def do_the_exercise():
    text = Path("my_agent.py").read_text("utf-8")
    for method, answer in ANSWERS.items():
        text = re.sub(rf'raise NotImplementedError\("{method} .*', answer, text)
    Path("my_agent.py").write_text(text, "utf-8")


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, command):
    text = PAGES[page].replace("\\\n", "")
    for pattern, smaller in () if FULL_SIZE else SMALLER.items():
        text = re.sub(pattern, smaller, text)
    namespace = {"__name__": "__main__", "__file__": f"docs/examples/{page.rpartition('-')[2]}.py"}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(compile(block, page, "exec"), namespace)
        elif language == "toml":
            scenario = tomllib.loads(block) | {"duration_s": 0.01}
            (dcfsim.dataset if "sweep" in scenario else dcfsim.run)({"stations": [{}]} | scenario)
        for line in block.splitlines() if language == "sh" else ():
            code, _, error = command(*shlex.split(line, comments=True)[1:]) if line else (0, "", "")
            assert code == 0, f"{line}: {error}"
            if "skeleton" in line:
                do_the_exercise()
