"""The commands for decision trees: tree, policy and apply."""

import csv
import os
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from dcfsim.cli import options
from dcfsim.cli.terminal import print_result, progress_bar, sign_off, tell, warn
from dcfsim.errors import InputError
from dcfsim.files import fresh_folder, result_file, result_folder

MOST_RULES, MOST_ROWS = 15, 10
_NOT_REPEATED = ("out", "force", "as_json")


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text)


Columns = Annotated[str | None, Option(metavar="A,B", help="Names for a table without a header.")]
Encoding = Annotated[str, Option(metavar="NAME", help="That of a text file, such as cp1252 or utf-16.")]


def tree(
    context: Context,
    data: Annotated[list[Path], Argument(help="Datasets, step logs, or any other tables.")],
    target: Annotated[str | None, _column("What to predict, or satisfied.")] = None,
    features: Annotated[str | None, Option(metavar="A,B", help="By default the table's inputs.")] = None,
    max_splits: Annotated[
        str | None, Option(metavar="N|none", help="By default chosen by cross-validation.")
    ] = None,
    max_depth: Annotated[int | None, Option(help="The most splits from the root to a leaf.")] = None,
    derived: Annotated[bool, Option("--derived", help="Add inputs such as load over capacity.")] = False,
    categorical: Annotated[str, Option(metavar="A,B", help="Features whose numbers are only names.")] = "",
    task: Annotated[Any, Option(parser=str, metavar="KIND", help="regression or classification.")] = None,
    throughput: Annotated[str | None, _column("For satisfied: what was delivered.")] = None,
    load: Annotated[str | None, _column("For satisfied: what was offered.")] = None,
    threshold: Annotated[
        float | None, Option(help="For satisfied: the least share. [default: 0.975]")
    ] = None,
    test: Annotated[Path | None, Option(help="Test on this table instead of on held-out rows.")] = None,
    test_share: Annotated[float | None, Option(help="The share held out; 0 for none. [default: 0.2]")] = None,
    group: Annotated[str | None, _column("Rows alike in it stay on one side.")] = None,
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
    from dcfsim_trees import Label, rules

    with result_folder(out, "tree", force) as (folder, draft):
        result = train_tree(
            data,
            "satisfied" if target is None else target,
            _names(features),
            max_splits=size,
            max_depth=max_depth,
            derived=derived,
            categorical=_names(categorical) or (),
            task=task,
            label=Label(**label) if label else None,
            test=test,
            test_share=test_share,
            group=group,
            seed=seed,
            columns=_names(columns),
            encoding=encoding,
        )
        for number in node or ([0] if explain else []):
            result.explain(number)
        result.command = _command_line(context)
        result.write(draft)

    training, shares = result.training, result.tree.importances()
    tables = [training.errors(), training.confusion(), shares[shares > 0].reset_index()]
    parts = [training.answer(), *tables, rules(result.tree, MOST_RULES)]
    for explanation in result.explained:
        parts += [explanation.headline(), explanation.candidates]
    print_result(as_json, result.summary, *parts)
    tell(as_json, f"Features: {', '.join(result.summary['features'])}")
    sign_off(as_json, training.notes, folder, Tree=folder / "tree.json")


def _size(typed: str | None) -> int | Literal["auto"] | None:
    word = "auto" if typed is None else typed.strip().lower()
    if word in ("auto", "none"):
        return None if word == "none" else "auto"
    try:
        return int(word)
    except ValueError:
        raise InputError(f"--max-splits is a whole number, or none for no limit, not {typed!r}.") from None


def policy(
    context: Context,
    logs: Annotated[list[Path], Argument(help="Step logs, or the folders of runs.")],
    features: Annotated[
        str, Option(metavar="A,B", help="What is known before a step. last_NAME is the previous step's NAME.")
    ] = "stations",
    max_leaves: Annotated[int, Option(help="The most rules that the policy may have.")] = 8,
    action: Annotated[str, _column("The window that was played.")] = "cw",
    reward: Annotated[str, _column("What to make greatest.")] = "reward",
    no_check: Annotated[
        bool, Option("--no-check", help="Do not play the leaves against hostapd's defaults.")
    ] = False,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    out: options.OutFolder = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Learn a window policy from step logs, and export it as C, Python and hostapd settings."""
    from dcfsim.experiments.trees.policies import OPTIONAL_FILES, train_policy

    with result_folder(out, "policy", force, OPTIONAL_FILES) as claim, progress_bar("Checking") as progress:
        result = train_policy(
            logs,
            _names(features) or (),
            max_leaves=max_leaves,
            action=action,
            reward=reward,
            check=not no_check,
            progress=progress,
            columns=_names(columns),
            encoding=encoding,
        )
        result.command = _command_line(context)
        result.write(claim.draft)

    parts = [result.policy.answer(), result.exports["rules.txt"].rstrip()]
    for node, verdict in (result.verdicts or {}).items():
        outcome = "exported" if verdict.exported else "defaults kept"
        parts.append(f"hostapd.conf, node {node}: {outcome}. {verdict.reason}")
    print_result(as_json, result.summary, *parts)
    sign_off(as_json, result.policy.notes, claim.path, Tree=claim.path / "policy.json")


def apply(
    tree: Annotated[Path, Argument(help="A tree.json or a policy.json.")],
    data: Annotated[Path, Argument(help="A table file. Columns are matched by name.")],
    out: Annotated[
        Path | None, Option(help="The .csv or .parquet file to write. By default one under results/.")
    ] = None,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Add a saved tree's predictions to a table, and leave its other cells as they are."""
    from dcfsim.experiments.trees.applying import predict
    from dcfsim.experiments.trees.sources import open_all
    from dcfsim.tables import TableFile, is_parquet, sidecar
    from dcfsim_trees import load
    from dcfsim_trees.data.columns import match

    suffix = ".parquet" if data.suffix.lower() == ".parquet" else ".csv"
    path = out or fresh_folder("apply") / f"predictions{suffix}"
    with result_file(path, force, [] if is_parquet(path) else [sidecar(path).name]) as claim:
        loaded = load(tree)
        (source,) = open_all(data, _names(columns), encoding)
        found = predict(loaded, source)
        assert isinstance(source.table, TableFile)
        source.table.write_with(found.name, found.values, claim.draft, found.numbers)
    for note in source.notes:
        warn(f"Note: {note}")
    summary = {"rows": len(found.values), "column": found.name, "file": str(path), "notes": source.notes}
    inputs = found.inputs[list(filter(None, (match(found.inputs.columns, name) for name in loaded.inputs)))]
    shown = inputs.assign(**{found.name: found.values}).head(MOST_ROWS)
    print_result(as_json, summary, shown, f"All {len(found.values):,} rows: {path}")


def _names(listed: str | None) -> list[str] | None:
    """a,b or "a, in quotes",b."""
    if listed is None:
        return None
    cells = next(csv.reader([" ".join(listed.splitlines())], skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def _command_line(context: Context) -> str:
    words = ["dcfsim", str(context.info_name)]
    for parameter in context.command.params:
        value: Any = context.params[str(parameter.name)]
        if parameter.name in _NOT_REPEATED or value == parameter.default:
            continue
        flag = [parameter.opts[0]] if parameter.param_type_name == "option" else []
        for item in value if isinstance(value, list | tuple) else [value]:
            words += flag if item is True else [*flag, str(item)]
    return shlex.join(words)
