from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from dcfsim.cli import options
from dcfsim.cli.options import Columns, Encoding, command_line, names
from dcfsim.cli.terminal import print_json, progress_bar, say, sign_off


def policy(
    context: typer.Context,
    logs: Annotated[list[Path], typer.Argument(help="Step logs, or the folders of runs.")],
    features: Annotated[
        str, Option(metavar="A,B", help="What is known before a step. last_NAME is the previous step's NAME.")
    ] = "stations",
    max_leaves: Annotated[int, Option(help="The most rules that the policy may have.")] = 8,
    action: Annotated[str, Option(metavar="COLUMN", help="The window that was played.")] = "cw",
    reward: Annotated[str, Option(metavar="COLUMN", help="What to make greatest.")] = "reward",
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
    from dcfsim.files import result_folder

    with result_folder(out, "policy", force, OPTIONAL_FILES) as claim, progress_bar("Checking") as progress:
        result = train_policy(
            logs,
            names(features),
            max_leaves=max_leaves,
            action=action,
            reward=reward,
            check=not no_check,
            progress=progress,
            columns=None if columns is None else names(columns),
            encoding=encoding,
        )
        result.command = command_line(context)
        result.write(claim.draft)
    if as_json:
        print_json(result.summary)
    else:
        say(f"{result.policy.answer()}\n\n{result.exports['rules.txt']}")
        for node, verdict in (result.verdicts or {}).items():
            outcome = "exported" if verdict.exported else "defaults kept"
            say(f"hostapd.conf, node {node}: {outcome}. {verdict.reason}")
    sign_off(result.policy.notes, "Tree", claim.path / "policy.json", claim.path, as_json)
