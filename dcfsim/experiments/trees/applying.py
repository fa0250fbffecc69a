"""`dcfsim.apply_tree`: a table as it was, and one more column."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from numpy.typing import NDArray

from dcfsim.errors import InputError
from dcfsim.experiments.trees.sources import Opened, Source, explained_by, named, open_all
from dcfsim.refusals import as_input_error
from dcfsim.tables import MISSING, TableFile
from dcfsim_trees import Tree, load
from dcfsim_trees.data.columns import is_numeric, match
from dcfsim_trees.policy.learning import with_previous


class Predictions(NamedTuple):
    name: str  # of the new column
    values: NDArray[Any]
    inputs: pd.DataFrame  # the table as the tree read it
    numbers: list[str]  # the columns that it read as numbers


@as_input_error()
def apply_tree(
    tree: Tree | str | Path, data: Source, *, columns: Sequence[str] | None = None, encoding: str = "utf-8"
) -> pd.DataFrame:
    """The table with one more column, `predicted_` and the name of the tree's target.

    A file's column comes back as numbers if the tree reads it so, or if nothing is lost by that. Any other
    keeps its text, as 00123 and 1.10 do. A warning names each line that is left out.

    Args:
        tree: A tree, or its tree.json or policy.json.
        data: A DataFrame, a table file, or the folder of a run. Columns are matched by name.
        columns: The names for a file without a header.
        encoding: That of a text file.
    """
    (source,) = open_all([data], columns, encoding)
    found = predict(tree if isinstance(tree, Tree) else load(tree), source)
    for note in source.notes:
        warnings.warn(note, stacklevel=3)
    table = source.table
    frame = table.unchanged(found.numbers) if isinstance(table, TableFile) else table
    return frame.assign(**{found.name: found.values})


def predict(tree: Tree, source: Opened) -> Predictions:
    used = (tree.features[place] for place in tree.used)
    known = {feature.name: feature.categories for feature in used if feature.categories is not None}
    frame = source.frame(known)
    name = f"predicted_{tree.target}"
    if match(frame.columns, name) is not None:
        raise InputError(f"The table already has a column {name!r}. Rename it, to keep both.")
    numbers = []
    if isinstance(source.table, TableFile):
        numbers = named(source.table, set(tree.inputs) - set(known))
        for feature, categories in known.items():
            if (own := match(frame.columns, feature)) is not None and not is_numeric(frame[own]):
                # NA is a category only to a tree that was trained on it as one.
                markers = set(MISSING) - {category.lower() for category in categories}
                frame[own] = frame[own].mask(frame[own].astype(str).str.lower().isin(markers))
    with explained_by(source.notes):
        values = tree.predict(with_previous(frame, tree.inputs) if tree.kind == "policy" else frame)
    return Predictions(name, values, frame, numbers)
