"""Trees as versioned JSON, which runs no code when it is read."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import pydantic_core

from dcfsim_trees.data.columns import Feature
from dcfsim_trees.data.derived import FORMULAS
from dcfsim_trees.errors import TreeError
from dcfsim_trees.tree import MEASURES, NodeValues, Splits, Tree

FORMAT = 1
MAX_BYTES = 2**30
_TYPES = {"node": np.intp, "feature": np.intp, "rows": np.intp, "missing_left": np.bool_}


def to_json(tree: Tree) -> str:
    """`tree` as the text of a tree.json."""
    fields = {
        "dcfsim_tree": FORMAT,
        "kind": tree.kind,
        "target": tree.target,
        "classes": tree.classes,
        "scale": tree.scale,
        "features": [feature._asdict() for feature in tree.features],
        "splits": {name: array.tolist() for name, array in tree.splits._asdict().items()},
        "nodes": {name: array.tolist() for name, array in tree.nodes._asdict().items()},
    }
    # This writes numbers many times as fast as json. Null stands for the infinite threshold that parts
    # missing values from all others.
    texts = {name: pydantic_core.to_json(value, inf_nan_mode="null") for name, value in fields.items()}
    return "{\n" + ",\n".join(f' "{name}": {text.decode()}' for name, text in texts.items()) + "\n}\n"


def load(path: str | Path) -> Tree:
    """The tree in the tree.json or policy.json at `path`."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TreeError(f"It is larger than the limit of {MAX_BYTES // 2**30} GiB.")
        return from_json(path.read_bytes())
    except OSError as error:
        raise TreeError(f"Cannot read {path}: {error.strerror}.") from error
    except TreeError as error:
        raise TreeError(f"Cannot read {path}. {error}") from None


def from_json(text: str | bytes) -> Tree:
    """The tree in `text`, as `to_json` writes it."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TreeError(f"It is not JSON: {error}.") from None
    if not isinstance(fields, dict) or not isinstance(version := fields.get("dcfsim_tree"), int | float):
        raise TreeError('It is not a saved tree: there is no format number under "dcfsim_tree".')
    if version > FORMAT:
        raise TreeError(f"It has format {version}, and this dcfsim reads up to {FORMAT}. Upgrade dcfsim.")
    try:
        return _checked(_tree(fields))
    except KeyError as error:
        raise TreeError(f"The tree is damaged: {error} is missing.") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise TreeError(f"The tree is damaged: {error}.") from None


def _tree(fields: dict[str, Any]) -> Tree:
    splits = dict(fields["splits"])
    splits["threshold"] = [math.inf if value is None else value for value in splits["threshold"]]
    # A tree without "from_text" was trained on categories that had been read as numbers where they could be.
    described = ({"from_text": False, **feature} for feature in fields["features"])
    features = (Feature._make(feature[key] for key in Feature._fields) for feature in described)
    return Tree(
        fields["kind"],
        fields["target"],
        tuple(f if f.categories is None else f._replace(categories=tuple(f.categories)) for f in features),
        Splits._make(_array(splits, name) for name in Splits._fields),
        NodeValues._make(_array(fields["nodes"], name) for name in NodeValues._fields),
        tuple(fields["classes"]),
        fields["scale"],
    )


def _array(arrays: dict[str, Any], name: str) -> Any:
    given = np.array(arrays[name])
    if given.ndim != 1 or given.dtype.kind not in "biuf" or np.isnan(given).any():
        raise ValueError(f"{name!r} is not a list of numbers")
    with np.errstate(invalid="ignore"):
        array: Any = given.astype(_TYPES.get(name, np.float64))
    if (array != given).any():
        raise ValueError(f"{name!r} holds a value of the wrong kind")
    return array


def _checked(tree: Tree) -> Tree:
    splits, values = tree.splits, tree.nodes.value
    texts = [tree.target, *(text for f in tree.features for text in (f.name, *(f.categories or ())))]
    derived = {feature.name for feature in tree.features if feature.derived}
    _require(tree.kind in MEASURES, f"{tree.kind!r} is no kind of tree")
    _require(all(isinstance(text, str) for text in texts), "a name is not text")
    _require(all(isinstance(name, str | int | float) for name in tree.classes), "a class has no name")
    _require(all(isinstance(f.derived, bool) for f in tree.features), "'derived' is not true or false")
    _require(derived <= set(FORMULAS) and tree.scale in {None, *derived}, "a derived input is unknown")
    _require(all(len(array) == tree.size for array in splits), "the lists of splits differ in length")
    _require(all(len(array) == 2 * tree.size + 1 for array in tree.nodes), "nodes and splits do not match")
    in_order = (splits.node >= 0) & (splits.node <= 2 * np.arange(tree.size))
    _require(in_order.all() and len(np.unique(splits.node)) == tree.size, "the splits do not form a tree")
    _require(np.isin(splits.feature, range(len(tree.features))).all(), "a split has no feature")
    _require(np.isfinite(values).all(), "a value is infinite")
    if tree.kind == "classification":
        _require(np.isin(values, range(len(tree.classes))).all(), "a node has no class")
    if tree.kind == "policy":
        _require(((values >= 0) & (values < 2**31) & (values % 1 == 0)).all(), "a node has no window")
    return tree


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
