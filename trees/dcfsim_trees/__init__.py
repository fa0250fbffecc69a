"""Decision trees on DataFrames: regression, classification, and policies that pick a contention window.

Names are imported on first use, so that `satisfied` does not cost pandas, nor predicting scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dcfsim_trees.chooser import Chooser
    from dcfsim_trees.derived import derived_inputs
    from dcfsim_trees.errors import TreeError
    from dcfsim_trees.explanation import Explanation
    from dcfsim_trees.export import to_c, to_hostapd, to_python
    from dcfsim_trees.policy import PolicyTraining, learn_policy
    from dcfsim_trees.satisfaction import satisfied
    from dcfsim_trees.storage import from_json, load, to_json
    from dcfsim_trees.targets import Label
    from dcfsim_trees.training import Training, train
    from dcfsim_trees.tree import Tree
    from dcfsim_trees.wording import rules

_HOMES = {
    "chooser": ["Chooser"],
    "derived": ["derived_inputs"],
    "errors": ["TreeError"],
    "explanation": ["Explanation"],
    "export": ["to_c", "to_hostapd", "to_python"],
    "policy": ["PolicyTraining", "learn_policy"],
    "satisfaction": ["satisfied"],
    "storage": ["from_json", "load", "to_json"],
    "targets": ["Label"],
    "training": ["Training", "train"],
    "tree": ["Tree"],
    "wording": ["rules"],
}
__all__ = [
    "Chooser",
    "Explanation",
    "Label",
    "PolicyTraining",
    "Training",
    "Tree",
    "TreeError",
    "derived_inputs",
    "from_json",
    "learn_policy",
    "load",
    "rules",
    "satisfied",
    "to_c",
    "to_hostapd",
    "to_json",
    "to_python",
    "train",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
