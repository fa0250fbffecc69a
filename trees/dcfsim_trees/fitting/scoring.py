"""How wrong a tree is, beside how wrong one is without it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dcfsim_trees.data.derived import Floats
from dcfsim_trees.data.targets import Kind
from dcfsim_trees.fitting.examples import Examples
from dcfsim_trees.tree import Tree


class Score(NamedTuple):
    rows: int
    error: float  # the RMSE, or the percentage of wrong labels
    baseline: float  # the same when always predicting the training rows' mean, or commonest class
    confusion: pd.DataFrame | None  # actual class by predicted class


def error(kind: Kind, mean_loss: Floats) -> Floats:
    return 100 * mean_loss if kind == "classification" else np.sqrt(mean_loss)


def score(tree: Tree, found: float, examples: Examples, training: Examples) -> Score:
    """Sets the error that was `found` on these examples beside the baseline."""
    truth, confusion = examples.truth, None
    if count := len(tree.classes):
        loss = np.mean(truth != tree.nodes.value[0])
        pairs = (truth * count + tree.evaluate(examples.values)).astype(np.intp)
        cells = np.bincount(pairs, minlength=count**2).reshape(count, count)
        actual = pd.Index(tree.classes, name="actual")
        confusion = pd.DataFrame(cells, actual, actual.rename("predicted"))
    else:
        loss = np.mean(examples.misses(training.truth.mean()) ** 2)
    return Score(len(truth), float(found), float(error(tree.kind, np.asarray(loss))), confusion)
