"""How wrong a tree is, beside how wrong one is without it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dcfsim_trees.derived import Floats
from dcfsim_trees.examples import Examples
from dcfsim_trees.tree import Kind, Tree


class Score(NamedTuple):
    rows: int
    error: float  # the RMSE, or the percentage of wrong labels
    baseline: float  # the same when always predicting the training rows' mean, or commonest class
    confusion: pd.DataFrame | None  # actual class by predicted class
    truth: Floats
    predicted: Floats


def error(kind: Kind, mean_loss: Floats) -> Floats:
    return 100 * mean_loss if kind == "classification" else np.sqrt(mean_loss)


def score(tree: Tree, examples: Examples, training: Examples) -> Score:
    truth, predicted = examples.truth, tree.evaluate(examples.values)
    confusion = None
    if count := len(tree.classes):
        losses = [np.mean(truth != guess) for guess in (predicted, tree.nodes.value[0])]
        cells = np.bincount((truth * count + predicted).astype(np.intp), minlength=count**2)
        actual = pd.Index(tree.classes, name="actual")
        confusion = pd.DataFrame(cells.reshape(count, count), actual, actual.rename("predicted"))
    else:
        losses = [np.mean((truth - guess) ** 2) for guess in (predicted, training.truth.mean())]
    found, baseline = error(tree.kind, np.array(losses)).tolist()
    return Score(len(truth), found, baseline, confusion, truth, predicted)
