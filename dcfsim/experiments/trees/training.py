"""`dcfsim.train_tree`: from table files to a tree and its report."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from dcfsim.experiments.trees.sources import Opened, Source, explained_by, join, named, open_all
from dcfsim.files import Out, result_folder, write_text
from dcfsim.refusals import as_input_error
from dcfsim.report.page import Page, Shown
from dcfsim.tables import TableFile
from dcfsim_trees import Explanation, Label, Training, Tree, rules, to_json, train
from dcfsim_trees.data.columns import plain
from dcfsim_trees.data.features import names_in

MOST_RULES = 1023


@dataclass(eq=False, repr=False)
class TreeResult(Shown):
    """What `train_tree` returns."""

    training: Training
    command: str = ""
    explained: list[Explanation] = field(default_factory=list)

    def __repr__(self) -> str:
        return repr(self.tree)

    @property
    def tree(self) -> Tree:
        return self.training.tree

    @property
    def summary(self) -> dict[str, Any]:
        explained = list(map(_as_json, self.explained))
        return self.training.summary | ({"explained": explained} if explained else {})

    @as_input_error()
    def explain(self, node: int = 0) -> Explanation:
        """Also adds the explanation to the page and the summary."""
        self.explained.append(self.training.explain(node))
        return self.explained[-1]

    def page(self) -> Page:
        from dcfsim.report.tree_page import tree_page

        return tree_page(self.training, self.explained, self.command)

    def save(self, out: Out | None = None, force: bool = False) -> Path:
        """Writes tree.json, rules.txt, summary.json, report.html and figures/. Returns their folder."""
        with result_folder(out, "tree", force) as claim:
            self.write(claim.draft)
        return claim.path

    def write(self, folder: Path) -> None:
        files = {"tree.json": to_json(self.tree), "rules.txt": rules(self.tree, MOST_RULES) + "\n"}
        write_result(folder, files, self.summary, self.page())


def _as_json(found: Explanation) -> dict[str, Any]:
    candidates = found.candidates.astype(object).where(found.candidates.notna(), None).to_dict("records")
    return found._asdict() | {"counts": list(found.counts.values()), "candidates": candidates}


def write_result(folder: Path, files: dict[str, str], summary: dict[str, Any], page: Page) -> None:
    for name, text in {**files, "summary.json": json.dumps(summary, indent=1) + "\n"}.items():
        write_text(folder / name, text)
    # Embedding the fonts of PDF files takes as long as training on 100,000 rows.
    page.save(folder, pdf=False)


@as_input_error()
def train_tree(
    data: Source | Sequence[Source],
    target: str,
    features: Sequence[str] | None = None,
    *,
    max_splits: int | Literal["auto"] | None = "auto",
    max_depth: int | None = None,
    derived: bool = False,
    categorical: Sequence[str] = (),
    task: Literal["regression", "classification"] | None = None,
    label: Label | None = None,
    test: Source | None = None,
    test_share: float | None = None,
    group: str | None = None,
    seed: int = 1,
    columns: Sequence[str] | None = None,
    encoding: str = "utf-8",
) -> TreeResult:
    """Grow a tree that predicts `target`, and score it on rows that it never saw: see `dcfsim_trees.train`.

    Args:
        data: DataFrames, table files or the folders of runs, which are read as one table.
        target, features: The column to predict or "satisfied", and those to split on: by default the inputs.
        max_splits, max_depth: The size. "auto" is by cross-validation, and None is no limit.
        derived: Whether to add features such as load over capacity.
        categorical: Columns whose numbers are only names.
        task: By default text, truth values and 0/1 are classes.
        label: How to work out the target "satisfied".
        test, test_share: A table to test on, or else the share of rows held out (0.2; 0 for none).
        group, seed: Rows with one value of `group` stay on one side; `seed` decides which.
        columns, encoding: The names for files without a header, and the encoding of text files.
    """
    if task is None and plain(target) in map(plain, names_in(categorical)):
        task = "classification"
    sources = open_all(data, columns, encoding)
    tests = [] if test is None else open_all(test, columns, encoding)
    notes = [note for source in sources + tests for note in source.notes]
    names = {*names_in(categorical), *names_in(group)}
    frame, testing = _frames(sources, tests, names, target if task == "classification" else None)
    del sources, tests  # their text takes more memory than the training
    with explained_by(notes):
        training = train(
            frame,
            target,
            features,
            max_splits=max_splits,
            max_depth=max_depth,
            derived=derived,
            categorical=categorical,
            task=task,
            label=label,
            test=testing,
            test_share=test_share,
            group=group,
            seed=seed,
        )
    training.notes[:0] = notes
    return TreeResult(training)


def _frames(
    sources: list[Opened], tests: list[Opened], categorical: set[str], classes: str | None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The training and the test table. A column that is text in one training file is text in every file."""
    text = {name for name in categorical if plain(name) != plain(classes)}
    for file in (source.table for source in sources if isinstance(source.table, TableFile)):
        text.update(file.text_names)
        text.update(name for name in named(file, names_in(classes)) if not file.is_plain(name))

    def frame(source: Opened) -> pd.DataFrame:
        found = source.frame(text)
        if isinstance(file := source.table, TableFile):
            for name in named(file, names_in(classes)):  # NA among numbers is no class
                found[name] = found[name].where(file.values[name].is_valid().to_numpy())
        return found

    def joined(some: list[Opened]) -> pd.DataFrame:
        return join(list(map(frame, some)), [source.name for source in some])

    return joined(sources), joined(tests) if tests else None
