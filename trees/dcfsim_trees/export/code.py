"""A policy tree as C and as Python."""

import keyword
import math
import re
from collections.abc import Iterator

from dcfsim_trees.errors import TreeError
from dcfsim_trees.tree import Tree

FUNCTION = "choose_cw"
_C_WORDS = """alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum errno extern false float for goto if inline int linux long nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof typeof_unqual union unix
    unsigned void volatile while"""
_RESERVED = {*_C_WORDS.split(), *keyword.kwlist, FUNCTION}


def to_c(tree: Tree) -> str:
    """A policy `tree` as `int choose_cw(double, ...)`, an argument for each feature. It needs no header."""
    names = _arguments(tree)
    unused = [f"    (void){name};" for place, name in enumerate(names) if place not in tree.used]
    signature = f"int {FUNCTION}({', '.join(f'double {name}' for name in names)})"
    comments = [f"// {line}" for line in _comments(tree, names)]
    return "\n".join([*comments, signature, "{", *unused, *_body(tree, names, in_c=True), "}", ""])


def to_python(tree: Tree) -> str:
    """A policy `tree` as `def choose_cw(...)`, with one argument for each feature."""
    names = _arguments(tree)
    comments = [f"# {line}" for line in _comments(tree, names)]
    signature = f"def {FUNCTION}({', '.join(names)}):"
    return "\n".join([*comments, signature, *_body(tree, names, in_c=False), ""])


def require_policy(tree: Tree) -> None:
    if tree.kind != "policy":
        raise TreeError(f"Only a policy tree is exported, and this is a {tree.kind} tree.")


def _arguments(tree: Tree) -> list[str]:
    """A name for each feature that is valid in both languages, whatever the column was called."""
    require_policy(tree)
    names: list[str] = []
    for feature in tree.features:
        name = re.sub("[^a-z0-9]+", "_", feature.name.lower()).strip("_")[:60]
        name = name if name[:1].isalpha() else f"x_{name}"
        while name in _RESERVED or name in names:
            name += "_"
        names.append(name)
    return names


def _comments(tree: Tree, names: list[str]) -> list[str]:
    lines = [f"The contention window (CWmin = CWmax) to use, by a policy tree of {tree.size + 1} leaves."]
    lines.append("Pass NaN for a value that is not known.")
    # Quoted and in ASCII, a column's name can neither end its comment nor continue it on the next line.
    renamed = ((name, f.name) for name, f in zip(names, tree.features, strict=True) if name != f.name)
    return lines + [f"{name} is the column {original!a}." for name, original in renamed]


def _body(tree: Tree, names: list[str], in_c: bool, node: int = 0, depth: int = 1) -> Iterator[str]:
    indent = "    " * depth
    split_of = tree.splits.by_node()
    while (split := split_of[node]) >= 0:
        name, threshold = names[tree.splits.feature[split]], float(tree.splits.threshold[split])
        # Only NaN differs from itself.
        test = f"{name} == {name}" if threshold == math.inf else f"{name} <= {threshold!r}"
        if tree.splits.missing_left[split]:
            test += f" || {name} != {name}" if in_c else f" or {name} != {name}"
        yield f"{indent}if ({test}) {{" if in_c else f"{indent}if {test}:"
        yield from _body(tree, names, in_c, 2 * split + 1, depth + 1)
        if in_c:
            yield indent + "}"
        node = 2 * split + 2
    yield f"{indent}return {int(tree.nodes.value[node])}" + (";" if in_c else "")
