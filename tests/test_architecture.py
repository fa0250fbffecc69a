"""Imports run one way, as docs/architecture.md draws them."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = [
    ["errors"],
    ["files", "refusals"],
    ["tables"],
    ["core"],
    ["phy"],
    ["scenario"],
    ["world"],
    ["mac"],
    ["packet", "analytic"],
    ["metrics"],
    ["actions", "engines"],
    ["episode"],
    ["report"],
    ["experiments"],
    ["envs"],
    ["cli"],
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
PARTS = [path for path in sorted((ROOT / "dcfsim").glob("[a-z]*")) if path.name != "py.typed"]


def imports_of(path):
    for file in [path] if path.is_file() else path.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", PARTS, ids=lambda path: path.stem)
def test_each_layer_imports_only_from_below(path):
    height = HEIGHT[path.stem]
    for package, *rest in (name.split(".") for name in imports_of(path)):
        if package == "dcfsim":
            assert rest[0] == path.stem or HEIGHT[rest[0]] < height, f"{path.stem} imports {rest[0]}"
        elif package.startswith("dcfsim_"):
            assert path.stem == "refusals" or height >= HEIGHT["metrics"]


@pytest.mark.parametrize("package", ["experiments", "analytic", "packet", "mac", "scenario", "metrics"])
def test_no_package_has_a_cycle_inside(package):
    prefix = f"dcfsim.{package}."
    uses = {
        path.stem: {name.split(".")[2] for name in imports_of(path) if name.startswith(prefix)} - {path.stem}
        for path in (ROOT / "dcfsim" / package).glob("[a-z]*")
    }
    assert set(TopologicalSorter(uses).static_order()) == set(uses)


@pytest.mark.parametrize("path", ["agents/dcfsim_agents", "trees/dcfsim_trees"])
def test_the_learning_packages_stand_alone(path):
    packages = {name.split(".")[0] for name in imports_of(ROOT / path)} - {Path(path).name}
    assert not {name for name in packages if name.startswith("dcfsim") or name in ("matplotlib", "pyarrow")}
