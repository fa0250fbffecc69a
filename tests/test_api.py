"""The public names: typed, documented, and cheap to import."""

import doctest
import inspect
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import api_reference
import dcfsim


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout


def test_every_listed_name_exists_and_no_other():
    assert all(name in getattr(dcfsim, name).__name__ for name in dcfsim.__all__)
    assert {"InputError", "run", "parallel_env"} <= set(dcfsim.__all__) <= set(dir(dcfsim))
    assert dcfsim.__version__ == version("dcfsim")
    assert not hasattr(dcfsim, "runn")


def test_a_missing_extra_is_named_only_when_it_is_needed(monkeypatch):
    monkeypatch.setitem(sys.modules, "pettingzoo", None)
    monkeypatch.delitem(sys.modules, "dcfsim.envs.parallel", raising=False)
    names = {}
    exec("from dcfsim import *", names)
    with pytest.raises(ImportError, match=r"cannot be installed on Python 3\.15.*\[gym\]"):
        names["parallel_env"]("apartments")


def test_importing_registers_the_environment_and_leaves_the_import_system_alone():
    program = """
import sys
before = list(sys.meta_path)
import dcfsim
assert sys.meta_path == before and "pandas" not in sys.modules
import gymnasium
print(gymnasium.spec("dcfsim/ContentionWindow-v0").name)
"""
    assert python(program) == "ContentionWindow\n"
    assert python("import sys; sys.modules['gymnasium'] = None; import dcfsim") == ""


@pytest.mark.parametrize(("words", "loaded"), [(["--version"], False), (["--version", "mine.py"], True)])
def test_the_command_loads_gymnasium_only_for_a_users_file(words, loaded):
    pytest.importorskip("gymnasium")
    program = f"""
import atexit, runpy, sys
sys.argv[1:] = {words}
atexit.register(lambda: print("gymnasium.core" in sys.modules))
runpy.run_path({str(Path(__file__).parents[1] / "dcfsim/cli/launcher.py")!r})["launch"]()
"""
    assert python(program) == f"dcfsim {version('dcfsim')}\n{loaded}\n"


def test_every_public_name_has_a_docstring_with_its_parameters():
    lacking = {}
    for name, item in api_reference.public_objects():
        text = api_reference.docstring(item)
        # The scenario's keys have a page of their own, and nobody builds a result.
        documented = inspect.isfunction(item) or name.startswith("dcfsim_agents")
        wanted = api_reference.parameters(item) if documented else []
        if missing := [key for key in wanted if not re.search(rf"\b{key}\b", text)] or not text:
            lacking[name] = missing
    assert not lacking


def test_the_reference_is_current():
    assert api_reference.PAGE.read_text(encoding="utf-8") == api_reference.page(), "run: make docs"


def test_the_example_of_run_is_right():
    assert doctest.testmod(sys.modules[dcfsim.run.__module__], globs={"dcfsim": dcfsim}) == (0, 2)
