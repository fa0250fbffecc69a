"""The manual's examples run, its links lead somewhere, and its reference pages match the code."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

import dcfsim
from dcfsim.core import Category
from dcfsim.scenario import limits
from dcfsim.scenario.channel import AccessTable, CategoryTable
from dcfsim.scenario.messages import dotted_keys
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.traffic import Traffic

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TRAFFIC_KEYS = list(dotted_keys(Traffic, "stations."))
LINKING = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def sections(name):
    """By heading, the `names` in the first column of the tables under it."""
    parts = re.split(r"^## (.*)\n", (ROOT / "docs" / name).read_text(encoding="utf-8"), flags=re.M)[1:]
    return {
        heading: {
            name for cell in re.findall(r"^\| (.*?) \|", text, re.M) for name in re.findall("`(.*?)`", cell)
        }
        for heading, text in zip(parts[::2], parts[1::2], strict=True)
    }


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__docs__"}
    for block in blocks(page, "python"):
        exec(compile(block.replace("seeds=3", "seeds=2"), page.name, "exec"), namespace)


def test_the_commands_of_the_how_to_run(command):
    lines = [line for block in blocks(ROOT / "docs/running.md", "sh") for line in block.splitlines()]
    assert lines and not any(command(*shlex.split(line)[1:])[0] for line in lines)


@pytest.mark.parametrize("page", LINKING, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    listed = re.findall(r"\]\(docs/(\w+\.md)\)", readme.read_text(encoding="utf-8").partition("## Manual")[2])
    assert sorted(listed) == [page.name for page in pages]


def test_the_scenario_reference_has_every_key_and_limit():
    documented = set()
    for heading, keys in sections("scenarios.md").items():
        if table := heading.strip("`[]") * heading.startswith("`"):
            documented |= {table, *(f"{table}.{key}" for key in keys)}
        elif heading == "Top level":
            documented |= keys
    trace_keys = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/traces.md").read_text(encoding="utf-8"), re.M)
    for key in re.findall("`(.*?)`", "".join(trace_keys)):
        documented |= {f"stations.trace.{key}", f"stations.downlink_trace.{key}"}
    # A flow has the traffic keys of its group, and the access categories all have the same keys.
    documented |= {key.replace("stations.", "stations.flows.") for key in TRAFFIC_KEYS if key in documented}
    documented |= {f"edca.{name.key}.{key}" for name in Category for key in CategoryTable.model_fields}
    documented |= {f"access_point.{name.key}.{key}" for name in Category for key in AccessTable.model_fields}
    assert documented == set(dotted_keys(Scenario))
    page = ROOT / "docs/scenarios.md"
    assert dcfsim.load(tomllib.loads(blocks(page, "toml")[0])).station_count == 10
    assert len(dcfsim.load(tomllib.loads(blocks(page, "toml")[1])).flow_kinds) == 2
    stated = re.findall(r"\d[\d,]*", page.read_text(encoding="utf-8").partition("## Limits")[2])
    assert set(stated) == {f"{value:,}" for name, value in vars(limits).items() if name.startswith("MAX_")}


def test_the_column_reference_has_every_column():
    scenario = {"duration_s": 0.1, "area": {"radius_m": 5}, "stations": [{"downlink_mbps": 1}]}
    result, documented = dcfsim.run(scenario, attempts=True), sections("logs.md")
    measures = documented["Measures"]
    rows = re.findall(r"^\| (.*?) \|.* yes \|$", (ROOT / "docs/logs.md").read_text(encoding="utf-8"), re.M)
    per_station = {name for cell in rows for name in re.findall("`(.*?)`", cell)}
    assert set(result.summary) == measures | documented["Summary"]
    assert set(result.steps) == measures | documented["Step log"]
    assert set(result.stations) == per_station | documented["Station log"]
    assert set(result.attempts) == documented["Attempt log"]
