"""The pages of a trained tree and of a policy."""

from collections.abc import Sequence

import pandas as pd

from dcfsim.report import tree_charts, tree_diagram
from dcfsim.report.page import Block, Chart, Listing, Page, Sheet
from dcfsim.report.style import WIDTH_IN
from dcfsim_trees import Explanation, PolicyTraining, Training, Tree
from dcfsim_trees.text import leaves, rules

MOST_RULES = 63
FIRST_SPLITS = 7
MOST_SHRINKING = 1.15  # a diagram that is wider than the page by more scrolls sideways


def tree_page(training: Training, explained: Sequence[Explanation], command: str) -> Page:
    tree = training.tree
    features = ", ".join(feature.name for feature in tree.features)
    overfitting = "Where the training error falls and the other does not, the tree is learning noise."
    blocks: list[Block] = [
        *_diagrams(tree),
        Sheet("Errors", training.errors(), " ".join([f"Features: {features}.", *training.notes])),
    ]
    if (confusion := training.confusion()) is not None:
        side = "test" if training.test else "training"
        blocks.append(Sheet(f"Confusion matrix of the {side} rows", confusion))
    if len(tree.features) == 1:
        cut = "A shallower fit is this tree, cut off at that depth."
        blocks.append(Chart("The fit", tree_charts.fit_by_depth(training), cut, name="fit"))
    blocks += [
        tree_charts.importances(tree),
        Chart("Error against size", tree_charts.error_by_size(training), overfitting, name="error"),
        *(Sheet(f"The choice at node {e.node}", e.candidates, e.headline()) for e in explained),
        Listing("Rules", rules(tree, MOST_RULES)),
    ]
    return Page(f"A {tree.kind} tree for {tree.target}", training.answer(), blocks, command)


def policy_page(policy: PolicyTraining, checks: pd.DataFrame, exports: dict[str, str], command: str) -> Page:
    tree = policy.tree
    spans = [(name, *span) for name, span in policy.ranges.items()]
    ranges = pd.DataFrame(spans, columns=["feature", "least", "greatest"])
    untried = "A dot marks the window picked. Where a window was never tried, it is taken to do badly."
    rewards = tree_charts.leaf_rewards(policy, leaves(tree))
    blocks: list[Block] = [*_diagrams(tree)]
    blocks.append(Chart("What each window earns in each leaf", rewards, untried, name="rewards"))
    if len(tree.features) > 1:
        blocks.append(tree_charts.importances(tree))
    guess = " ".join(["Beyond this the policy is a guess.", *policy.notes])
    blocks.append(Sheet("What the logs cover", ranges, guess))
    if len(checks):
        played = "Each leaf was played under EDCA, on fresh seeds."
        outcomes = checks["exported"].map({True: "Exported. ", False: "Defaults kept. "})
        verdicts = checks[["node", "cw"]].assign(verdict=outcomes + checks["reason"])
        blocks.append(Sheet("Against hostapd's defaults", verdicts, played))
    blocks += [Listing(name, text, folded=name.startswith("policy.")) for name, text in exports.items()]
    return Page("A contention window policy", policy.answer(), blocks, command)


def _diagrams(tree: Tree) -> list[Chart]:
    """The whole tree. If that leaves no room for words, its first splits follow with them."""
    is_small = tree.size <= tree_diagram.MOST_LABELLED_SPLITS
    worded = tree_diagram.labelled(tree if is_small else tree.first(FIRST_SPLITS), tree)
    wide = worded.get_figwidth() > MOST_SHRINKING * WIDTH_IN
    if is_small:
        note = "" if tree.kind == "policy" else f"Each leaf predicts {tree.target}."
        return [Chart("The tree", worded, note, wide, name="tree")]
    colours = "A leaf's colour is its class." if tree.classes else "A darker leaf predicts more."
    note = colours if tree.size <= tree_diagram.MOST_DOTS else ""
    dashed = "A dashed node splits again."
    first = Chart(f"Its first {FIRST_SPLITS} splits", worded, dashed, wide, name="first-splits")
    return [Chart("The tree", tree_diagram.outline(tree), note, name="tree"), first]
