from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from dcfsim.cli import options
from dcfsim.cli.options import Columns, Encoding, names
from dcfsim.cli.terminal import print_json, print_table, say, warn

ROWS_SHOWN = 10


def apply(
    tree: Annotated[Path, typer.Argument(help="A tree.json or a policy.json.")],
    data: Annotated[Path, typer.Argument(help="A table file. Columns are matched by name.")],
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
    from dcfsim.files import fresh_folder, result_file
    from dcfsim.tables import TableFile, is_parquet, sidecar
    from dcfsim_trees import load
    from dcfsim_trees.data.columns import match

    suffix = ".parquet" if data.suffix.lower() == ".parquet" else ".csv"
    path = out or fresh_folder("apply") / f"predictions{suffix}"
    with result_file(path, force, [] if is_parquet(path) else [sidecar(path).name]) as claim:
        loaded = load(tree)
        (source,) = open_all(data, None if columns is None else names(columns), encoding)
        found = predict(loaded, source)
        assert isinstance(source.table, TableFile)
        source.table.write_with(found.name, found.values, claim.draft, found.numbers)
    for note in source.notes:
        warn(f"Note: {note}")
    if as_json:
        summary = {"rows": len(found.values), "column": found.name, "file": str(path)}
        print_json(summary | {"notes": source.notes})
        return
    shown = found.inputs[list(filter(None, (match(found.inputs.columns, name) for name in loaded.inputs)))]
    print_table(shown.assign(**{found.name: found.values}).head(ROWS_SHOWN))
    say(f"\nAll {len(found.values):,} rows: {path}")
