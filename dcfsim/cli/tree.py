import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer
from typer import Option

from dcfsim.cli import options
from dcfsim.cli.options import Columns, Encoding, command_line, names
from dcfsim.cli.terminal import print_json, print_table, say, sign_off, warn
from dcfsim.errors import InputError

if TYPE_CHECKING:
    from dcfsim.experiments.trees import TreeResult

MOST_RULES = 15


def tree(
    context: typer.Context,
    data: Annotated[list[Path], typer.Argument(help="Datasets, step logs, or any other tables.")],
    target: Annotated[str | None, Option(metavar="COLUMN", help="What to predict, or satisfied.")] = None,
    features: Annotated[str | None, Option(metavar="A,B", help="By default the table's inputs.")] = None,
    max_splits: Annotated[
        str | None, Option(metavar="N|none", help="By default chosen by cross-validation.")
    ] = None,
    max_depth: Annotated[int | None, Option(help="The most splits from the root to a leaf.")] = None,
    derived: Annotated[bool, Option("--derived", help="Add inputs such as load over capacity.")] = False,
    categorical: Annotated[str, Option(metavar="A,B", help="Features whose numbers are only names.")] = "",
    task: Annotated[
        str | None, Option(help="regression or classification. By default by the target.")
    ] = None,
    throughput: Annotated[
        str | None, Option(metavar="COLUMN", help="For satisfied: what was delivered.")
    ] = None,
    load: Annotated[str | None, Option(metavar="COLUMN", help="For satisfied: what was offered.")] = None,
    threshold: Annotated[
        float | None, Option(help="For satisfied: the least share. [default: 0.975]")
    ] = None,
    test: Annotated[Path | None, Option(help="Test on this table instead of on held-out rows.")] = None,
    test_share: Annotated[float | None, Option(help="The share held out; 0 for none. [default: 0.2]")] = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Rows alike in it stay on one side.")] = None,
    seed: Annotated[int, Option(help="Decides which rows are held out.")] = 1,
    explain: Annotated[bool, Option("--explain", help="Work out the choice of split at the root.")] = False,
    node: Annotated[list[int] | None, Option(help="Explain this node instead. Repeatable.")] = None,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    out: options.OutFolder = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a regression or classification tree on a table."""
    given = {"throughput": throughput, "load": load, "threshold": threshold}
    label: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if target is None and not label:
        raise InputError("Name the column to predict with --target.")
    size = _size(max_splits)
    # Arrow's own allocator would keep the memory that reading used, which training could use again.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

    from dcfsim.experiments.trees import train_tree
    from dcfsim.files import result_folder
    from dcfsim_trees import Label

    with result_folder(out, "tree", force) as claim:
        result = train_tree(
            data,
            "satisfied" if target is None else target,
            None if features is None else names(features),
            max_splits=size,
            max_depth=max_depth,
            derived=derived,
            categorical=names(categorical),
            task=cast(Any, task),
            label=Label(**label) if label else None,
            test=test,
            test_share=test_share,
            group=group,
            seed=seed,
            columns=None if columns is None else names(columns),
            encoding=encoding,
        )
        for number in node or ([0] if explain else []):
            result.explain(number)
        result.command = command_line(context)
        result.write(claim.draft)

    used = f"Features: {', '.join(result.summary['features'])}"
    if as_json:
        print_json(result.summary)
        warn(used)
    else:
        say(f"{result.training.answer()}\n{used}\n")
        _print(result)
    sign_off(result.training.notes, "Tree", claim.path / "tree.json", claim.path, as_json)


def _size(typed: str | None) -> int | Literal["auto"] | None:
    word = "auto" if typed is None else typed.strip().lower()
    if word in ("auto", "none"):
        return None if word == "none" else "auto"
    try:
        return int(word)
    except ValueError:
        raise InputError(f"--max-splits is a whole number, or none for no limit, not {typed!r}.") from None


def _print(result: "TreeResult") -> None:
    from dcfsim_trees import rules

    shares = result.tree.importances()
    for table in (result.training.errors(), result.training.confusion(), shares[shares > 0].reset_index()):
        if table is not None and len(table):
            print_table(table)
            say()
    say(rules(result.tree, MOST_RULES) + "\n")
    for explanation in result.explained:
        say(explanation.headline() + "\n")
        print_table(explanation.candidates)
        say()
