"""`dcfsim.train_policy`: from step logs to a policy and its exports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from dcfsim.experiments.trees.sources import Opened, Source, explained_by, join, open_all
from dcfsim.experiments.trees.training import write_result
from dcfsim.files import Out, result_folder
from dcfsim.refusals import as_input_error
from dcfsim.report.page import Page, Shown
from dcfsim_trees import PolicyTraining, Tree, TreeError, learn_policy, rules, to_c, to_json, to_python
from dcfsim_trees.data.features import description
from dcfsim_trees.export.hostapd import Verdict, check_windows, to_hostapd
from dcfsim_trees.text import condition

OPTIONAL_FILES = ["hostapd.conf"]


@dataclass(eq=False, repr=False)
class PolicyResult(Shown):
    """What `train_policy` returns. The leaves are checked when more than the tree is first asked for."""

    policy: PolicyTraining
    fits_hostapd: bool
    carried: list[tuple[pd.DataFrame, str]]  # each log with its scenario; none if there is no check
    reward: str
    progress: Callable[[float], None] | None
    command: str = ""

    def __repr__(self) -> str:
        return repr(self.tree)

    @property
    def tree(self) -> Tree:
        return self.policy.tree

    @cached_property
    def verdicts(self) -> dict[int, Verdict] | None:
        """By leaf, whether its window went into hostapd.conf, and why. None if it is unchecked."""
        if not self.carried:
            return None
        from dcfsim.experiments.trees.checks import check_leaves

        return check_leaves(self.tree, self.carried, self.reward, self.progress)

    @cached_property
    def exports(self) -> dict[str, str]:
        """The text of rules.txt, policy.c, policy.py and hostapd.conf, by name."""
        tree = self.tree
        texts = {"rules.txt": rules(tree) + "\n", "policy.c": to_c(tree), "policy.py": to_python(tree)}
        return texts | ({"hostapd.conf": to_hostapd(tree, self.verdicts)} if self.fits_hostapd else {})

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each leaf that was checked: its condition and window, and the verdict."""
        rows = [
            (node, condition(self.tree, node), int(self.tree.nodes.value[node]), *verdict)
            for node, verdict in (self.verdicts or {}).items()
        ]
        return pd.DataFrame(rows, columns=["node", "condition", "cw", *Verdict._fields])

    @property
    def summary(self) -> dict[str, Any]:
        checks = self.checks.to_dict("records")
        return self.policy.summary | {"checked": bool(checks), "checks": checks}

    def page(self) -> Page:
        from dcfsim.report.tree_page import policy_page

        return policy_page(self.policy, self.checks, self.exports, self.command)

    def save(self, out: Out | None = None, force: bool = False) -> Path:
        """Writes policy.json, the exports, summary.json, report.html and figures/. Returns their folder."""
        with result_folder(out, "policy", force, OPTIONAL_FILES) as claim:
            self.write(claim.draft)
        return claim.path

    def write(self, folder: Path) -> None:
        write_result(folder, {"policy.json": to_json(self.tree), **self.exports}, self.summary, self.page())


@as_input_error()
def train_policy(
    logs: Source | Sequence[Source],
    features: Sequence[str] = ("stations",),
    *,
    max_leaves: int = 8,
    action: str = "cw",
    reward: str = "reward",
    check: bool = True,
    columns: Sequence[str] | None = None,
    encoding: str = "utf-8",
    progress: Callable[[float], None] | None = None,
) -> PolicyResult:
    """Learn from step logs which window to pick, as `dcfsim_trees.learn_policy` does.

    Args:
        logs: DataFrames, table files or the folders of runs, best of the `random` agent.
        features: Numbers known before a step. `last_NAME` is the previous step's value of column NAME.
        max_leaves: The most rules, up to 64.
        action, reward: The columns of the window played, and of what to make greatest.
        check: Whether to play each leaf against hostapd's defaults, where the logs carry their scenario.
        progress: Is told the share of that check that is done.
        columns, encoding: The names for files without a header, and the encoding of text files.
    """
    sources = open_all(logs, columns, encoding)
    notes = [note for source in sources for note in source.notes]
    frames = [source.frame() for source in sources]
    with explained_by(notes):
        steps = join(frames, [source.name for source in sources])
        policy = learn_policy(steps, features, max_leaves=max_leaves, action=action, reward=reward)
    policy.notes[:0] = notes
    try:
        check_windows(policy.tree)
    except TreeError as error:
        policy.notes.append(f"There is no hostapd.conf: {error}")
        return PolicyResult(policy, False, [], reward, None)
    texts = [_scenario_text(source, frame) for source, frame in zip(sources, frames, strict=True)]
    if not check or not all(texts):
        cause = f": {sources[texts.index('')].name} does not carry its scenario" if check else ""
        policy.notes.append(f"hostapd.conf is unchecked{cause}.")
        return PolicyResult(policy, True, [], reward, None)
    return PolicyResult(policy, True, list(zip(frames, texts, strict=True)), reward, progress)


def _scenario_text(source: Opened, steps: pd.DataFrame) -> str:
    """The scenario that a step log carries, or else that of the run in whose folder it lies."""
    about = description(steps)
    if about.get("kind") != "steps":
        return ""
    if "scenario" in about or isinstance(source.table, pd.DataFrame):
        return str(about.get("scenario", ""))
    log = Path(source.name)
    beside = log.with_name("scenario.toml")
    is_in_run = log.stem == "steps" and log.with_name("run.json").exists() and beside.exists()
    return beside.read_text(encoding="utf-8") if is_in_run else ""
