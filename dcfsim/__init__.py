"""A Wi-Fi (802.11) MAC simulator. Start with `run`; docs/api.md is the reference.

__init__.pyi lists the public names. Each loads on first use, so that a program pays only for what it calls.
"""

from importlib import import_module
from importlib.util import find_spec

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    return import_module("importlib.metadata").version("dcfsim") if name == "__version__" else _load(name)


if find_spec("gymnasium"):
    import gymnasium

    gymnasium.register("dcfsim/ContentionWindow-v0", "dcfsim.envs.environment:ContentionWindowEnv")
