"""A Wi-Fi (802.11) MAC simulator. Start with `run`; docs/api.md is the reference.

Each public name loads its module on first use, so that a program pays only for what it calls.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from dcfsim.errors import InputError

__version__: str

_MODULES = {
    "Result": "experiments.runs.result",
    "Scenario": "scenario.schema",
    "airtime_ns": "phy.airtime",
    "apply_tree": "experiments.trees",
    "compare": "experiments.comparisons.compare",
    "dataset": "experiments.datasets.dataset",
    "load": "experiments.sweeps.loading",
    "parallel_env": "envs",
    "predict": "experiments.predict",
    "run": "experiments.runs.run",
    "timeline": "experiments.runs.timeline",
    "train_policy": "experiments.trees",
    "train_tree": "experiments.trees",
    "validate": "experiments.validations.validate",
}
__all__ = [
    "InputError",
    "Result",
    "Scenario",
    "airtime_ns",
    "apply_tree",
    "compare",
    "dataset",
    "load",
    "parallel_env",
    "predict",
    "run",
    "timeline",
    "train_policy",
    "train_tree",
    "validate",
]

if TYPE_CHECKING:
    from dcfsim.envs import parallel_env
    from dcfsim.experiments.comparisons.compare import compare
    from dcfsim.experiments.datasets.dataset import dataset
    from dcfsim.experiments.predict import predict
    from dcfsim.experiments.runs.result import Result
    from dcfsim.experiments.runs.run import run
    from dcfsim.experiments.runs.timeline import timeline
    from dcfsim.experiments.sweeps.loading import load
    from dcfsim.experiments.trees import apply_tree, train_policy, train_tree
    from dcfsim.experiments.validations.validate import validate
    from dcfsim.phy.airtime import airtime_ns
    from dcfsim.scenario.schema import Scenario
else:  # hidden from type checkers, which would otherwise accept any name

    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version("dcfsim")
        if name not in _MODULES:
            raise AttributeError(f"module 'dcfsim' has no attribute {name!r}")
        return getattr(import_module(f"dcfsim.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _register_environment() -> None:
    # Our own command has no use for Gymnasium, which would double its start, unless it runs a user's code.
    plain_command = Path(sys.argv[0]).stem == "dcfsim" and ".py" not in " ".join(sys.argv[1:])
    if not plain_command and find_spec("gymnasium"):
        import gymnasium

        gymnasium.register("dcfsim/ContentionWindow-v0", "dcfsim.envs.environment:ContentionWindowEnv")


_register_environment()
