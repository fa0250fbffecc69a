"""From a table to a regression or classification tree, sized and scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dcfsim_trees.data.columns import Ints, encode, plain
from dcfsim_trees.data.derived import Floats
from dcfsim_trees.data.features import names_in, select_features
from dcfsim_trees.data.holdout import folds, group_column, held_out, row_groups
from dcfsim_trees.data.targets import Kind, Label, Target, choose_target
from dcfsim_trees.errors import TreeError
from dcfsim_trees.fitting.cart import MAX_ROWS, ORDERED_SPLITS, grow
from dcfsim_trees.fitting.examples import Examples, with_ordered_categories
from dcfsim_trees.fitting.explanation import Explanation, explain
from dcfsim_trees.text import counted, prediction, rounded
from dcfsim_trees.tree import Tree

TEST_SHARE = 0.2
MIN_ROWS_TO_TEST = 10
# Above this a tree is grown no further than was asked, and one fold is enough to choose its size.
MANY_ROWS = 20_000


class Score(NamedTuple):
    """How wrong a tree is, beside how wrong one is without it."""

    rows: int
    error: float  # the RMSE, or the percentage of wrong labels
    baseline: float  # the same when always predicting the training rows' mean, or commonest class
    confusion: pd.DataFrame | None  # actual class by predicted class


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """What `train` returns: the tree, its scores, and notes on what was left out or decided."""

    tree: Tree
    train: Score
    test: Score | None
    curve: pd.DataFrame  # error by number of splits: on training rows, test rows and in cross-validation
    notes: list[str]
    examples: Examples  # the training rows
    test_rows: Ints  # places in the table; none with a separate test table

    def __repr__(self) -> str:
        return repr(self.tree)

    @property
    def summary(self) -> dict[str, Any]:
        tree, test = self.tree, self.test
        measure = "error_percent" if tree.classes else "rmse"
        summary = {
            "task": tree.kind,
            "target": tree.target,
            "features": [feature.name for feature in tree.features],
            "splits": tree.size,
            "train_rows": self.train.rows,
            "test_rows": test.rows if test else 0,
            f"train_{measure}": self.train.error,
            f"test_{measure}": test.error if test else None,
            f"baseline_{measure}": (test or self.train).baseline,
            "importances": tree.importances().to_dict(),
        }
        if (confusion := (test or self.train).confusion) is not None:
            summary |= {"classes": list(tree.classes), "confusion": confusion.to_numpy().tolist()}
        return summary | {"notes": self.notes}

    def answer(self) -> str:
        tree, scored = self.tree, self.test or self.train
        where = counted(scored.rows, "test row" if self.test else "training row")
        opening = f"With {counted(tree.size, 'split')}, the tree"
        if tree.classes:
            return (
                f"{opening} gets {tree.target} wrong on {scored.error:.3g}% of {where}, "
                f"against {scored.baseline:.3g}% for always saying {prediction(tree, 0)}."
            )
        return (
            f"{opening} predicts {tree.target} with an RMSE of {rounded(scored.error)} on {where}, "
            f"against {rounded(scored.baseline)} for always predicting the mean."
        )

    def errors(self) -> pd.DataFrame:
        measure = "wrong labels (%)" if self.tree.classes else "RMSE"
        scores = {"training": self.train, "test": self.test}
        rows = [(name, found.rows, found.error, found.baseline) for name, found in scores.items() if found]
        return pd.DataFrame(rows, columns=["", "rows", measure, f"baseline {measure}"])

    def confusion(self) -> pd.DataFrame | None:
        """The test rows' confusion matrix, or else the training rows', laid out to be read."""
        if (counts := (self.test or self.train).confusion) is None:
            return None
        return counts.add_prefix("predicted ").rename(index=str).reset_index()

    def explain(self, node: int = 0) -> Explanation:
        return explain(self.tree, self.examples, node)


def train(
    frame: pd.DataFrame,
    target: str,
    features: Sequence[str] | None = None,
    *,
    max_splits: int | Literal["auto"] | None = "auto",
    max_depth: int | None = None,
    derived: bool = False,
    categorical: Sequence[str] = (),
    task: str | None = None,
    label: Label | None = None,
    test: pd.DataFrame | None = None,
    test_share: float | None = None,
    group: str | None = None,
    seed: int = 1,
) -> Training:
    """Grow a tree that predicts `target`, and score it on rows that it never saw.

    The method is CART (Breiman, Friedman, Olshen and Stone, 1984), as scikit-learn has it, best split first.

    Args:
        frame, target: The table, and its column to predict or "satisfied".
        features: The columns to split on. By default the table's inputs.
        max_splits: A number, None for no limit, or "auto": by cross-validation, unless `max_depth` is given.
        max_depth: The most splits from the root to a leaf.
        derived: Whether to add the features of `derived_inputs`.
        categorical: Features whose numbers are only names.
        task: "regression" or "classification". By default text, truth values and 0/1 are classes.
        label: How to work out the target "satisfied".
        test, test_share: A table to test on, or else the share of rows held out (0.2; 0 for none).
        group, seed: Rows with one value of `group` stay on one side; `seed` decides which.
    """
    _check_sizes(len(frame), max_splits, max_depth)
    check_whole("The seed", seed, 0)
    if test_share is not None and test is not None:
        raise TreeError("Give a test table or a test share, not both.")
    if test_share is not None and not 0 <= test_share < 1:
        raise TreeError(f"The test share is a fraction from 0 to below 1, not {test_share}.")
    aim = choose_target(frame, target, task, label)
    group = group_column(frame, group)
    withheld = {aim.name, *([group] if group else []), *(aim.label[:1] if aim.label else [])}
    named = None if features is None else names_in(features)
    chosen, notes = select_features(frame, named, withheld, names_in(categorical), derived)
    if aim.name in (feature.name for feature in chosen):
        raise TreeError(f"{aim.name!r} is the target, so it cannot be a feature too.")

    table = Examples(aim, tuple(chosen), encode(frame, chosen), aim.read(frame))
    table, places = _with_target(table, notes)
    groups = row_groups(frame, group)[places]
    rng = np.random.default_rng(seed)
    if test_share is None and test is None:
        test_share = TEST_SHARE if len(table) >= MIN_ROWS_TO_TEST else 0
        if not test_share:
            notes.append(f"With fewer than {MIN_ROWS_TO_TEST} rows none are held out, so there is no test.")
    held = held_out(groups, test_share, rng) if test_share else np.zeros(len(table), bool)
    if test_share and not groups.any():
        notes.append("All rows are of one run or network, so unbroken stretches of it are held out.")
    table = with_ordered_categories(table, ~held)
    if derived and _ceiling_helps(aim, table, ~held):
        table = replace(table, scale="ceiling_mbps")
    training, testing = table.take(~held), table.take(held)
    if test is not None:
        testing = _test_examples(table, test, notes)
    if (training.truth == training.truth[0]).all():
        notes.append(f"Every training row has the same {aim.name}, so there is nothing to split.")

    validation = None
    if max_splits == "auto" and max_depth is None:
        validation = _cross_validate(training, groups[~held], rng)
        max_splits = int(validation.argmin())
        notes.append("The number of splits was chosen by cross-validation on the training rows.")
    limit = None if max_splits == "auto" else max_splits
    reach = limit if limit is None or len(training) > MANY_ROWS else max(limit, ORDERED_SPLITS)
    grown = grow(training, reach, max_depth)
    tree = grown if limit is None else grown.first(limit)
    curve = _curve(grown, training, testing, validation)
    errors = curve.iloc[tree.size]
    trained = score(tree, errors["training"], training, training)
    tested = score(tree, errors["test"], testing, training) if len(testing) else None
    return Training(tree, trained, tested, curve, notes, training, places[held])


def _check_sizes(rows: int, max_splits: object, max_depth: int | None) -> None:
    if not 2 <= rows <= MAX_ROWS:
        raise TreeError(f"A tree needs from 2 to {MAX_ROWS:,} rows, and the table has {rows:,}.")
    if max_splits not in ("auto", None):
        check_whole("The number of splits", max_splits, 0)
    if max_depth is not None:
        check_whole("The depth", max_depth, 1)


def check_whole(what: str, value: object, least: int, most: int = 2**31 - 2) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise TreeError(f"{what} is a whole number from {least} to {most:,}, not {value!r}.")


def _with_target(table: Examples, notes: list[str], least: int = 2) -> tuple[Examples, Ints]:
    """The rows whose target is known, and their places."""
    places = np.flatnonzero(~np.isnan(table.truth))
    if len(places) < least:
        hint = " It takes a load, which saturated stations lack." if table.target.label else ""
        raise TreeError(f"Too few rows have a value of {table.target.name}: {len(places)}.{hint}")
    if len(places) == len(table):
        return table, places
    notes.append(f"Rows left out for want of a value of {table.target.name}: {len(table) - len(places)}.")
    return table.take(places), places


def _test_examples(table: Examples, test: pd.DataFrame, notes: list[str]) -> Examples:
    try:
        testing = replace(table, values=encode(test, table.features), truth=table.target.read(test))
        if not np.isfinite(testing.scales).all():
            raise TreeError(f"Some rows lack the inputs for {table.scale}.")
        return _with_target(testing, notes, least=1)[0]
    except TreeError as fault:
        raise TreeError(f"In the test table: {fault}") from None


def _ceiling_helps(aim: Target, table: Examples, training: NDArray[np.bool_]) -> bool:
    """A share of the ceiling is far simpler to fit than throughput, if the ceiling suits the network."""
    names = [feature.name for feature in table.features if feature.derived]
    if aim.classes or plain(aim.name) != "throughput_mbps" or "ceiling_mbps" not in names:
        return False
    ceiling = replace(table, scale="ceiling_mbps").scales
    if not np.isfinite(ceiling).all() or ceiling.min() < 0:
        return False
    ceiling, truth = ceiling[training], table.truth[training]
    if not ceiling.any() or truth[ceiling == 0].any():
        return False
    share = ceiling @ truth / (ceiling @ ceiling)
    return bool(np.mean((truth - share * ceiling) ** 2) < truth.var())


def _cross_validate(training: Examples, groups: Ints, rng: np.random.Generator) -> Floats:
    """The error at each size. Smaller trees are the beginnings of larger ones, so a fold grows just one."""
    if len(training) < 2:
        raise TreeError("One training row is too few to choose a size by. Give the number of splits.")
    fold = folds(groups, rng)
    losses, rows, longest = np.zeros(ORDERED_SPLITS + 1), 0, 0
    for number in range(1 if len(training) > MANY_ROWS else fold.max() + 1):
        tree = grow(training.take(fold != number), ORDERED_SPLITS)
        checking = training.take(fold == number)
        losses += np.pad(checking.losses(tree), (0, ORDERED_SPLITS - tree.size), "edge")
        rows, longest = rows + len(checking), max(longest, tree.size)
    return error(training.target.kind, losses[: longest + 1] / rows)


def _curve(tree: Tree, training: Examples, testing: Examples, validation: Floats | None) -> pd.DataFrame:
    curve = pd.DataFrame({"splits": np.arange(tree.size + 1)})
    for name, examples in (("training", training), ("test", testing)):
        if len(examples):
            curve[name] = error(tree.kind, examples.losses(tree) / len(examples))
    if validation is not None:
        curve["cross_validation"] = pd.Series(validation)
    return curve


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
