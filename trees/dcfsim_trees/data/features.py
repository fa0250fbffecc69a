"""Decides which columns are features, so that no outcome leaks into a tree unasked."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from dcfsim_trees.data import columns
from dcfsim_trees.data.columns import Feature, column, is_numeric, is_text, listed, match, plain
from dcfsim_trees.data.derived import FORMULAS, derivable, sources
from dcfsim_trees.errors import TreeError

# For a table that does not say which columns are inputs, such as a dataset saved again by a spreadsheet.
_OUTCOME = re.compile(
    r"throughput|goodput|reward|satisf|delay|latency|(?<!after_)collision|drop|fairness|success|idle_"
    r"|utili[sz]ation|_losses|^(rho|uplink_mbps|delivered|attempts|frame_errors|error_share)$"
    r"|served_share|delivered_packets|packets_per_frame|^(voice|video|best_effort|background|mean_rate)_mbps$"
)
_DATE_OR_TIME = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d|\d\d?[./]\d\d?[./]\d{4}|\d:\d\d|(\d[ -][^\W\d]{3}|[^\W\d]{3} \d\d?,)[ -]\d{4}"
)
_ROW_NUMBER = re.compile(r"unnamed:_\d+|index|row|id|seed|replication")
FEW_CATEGORIES = 20  # so many are never taken for the names of rows


def description(frame: pd.DataFrame) -> dict[str, Any]:
    """What a dataset or step log says about its own columns; nothing for any other table."""
    return dict(frame.attrs.get("dcfsim", {}))


def names_in(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def select_features(
    frame: pd.DataFrame,
    named: Sequence[str] | None,
    withheld: Collection[str],
    categorical: Sequence[str],
    derived: bool,
) -> tuple[list[Feature], list[str]]:
    """The features, and notes on what was left out. `withheld` columns are features only if named."""
    names, notes = (list(named), []) if named is not None else _default_names(frame, withheld)
    as_categories = {column(frame, name).name for name in categorical}
    features = [_feature(frame, name, as_categories) for name in names]
    if unused := as_categories - {feature.name for feature in features} - set(withheld):
        raise TreeError(f"{unused.pop()!r} is named as categorical, but is not among the features.")
    if derived:
        added = derivable(plain(feature.name) for feature in features if feature.categories is None)
        if not added:
            raise TreeError(
                "No input can be derived from these features. It takes stations and cw for one, "
                f"and {listed(sources('ceiling_mbps'))} for all."
            )
        features += [Feature(name, derived=True) for name in added]
    if not features:
        raise TreeError(" ".join(["There is no column to learn from: name the features.", *notes]))
    return list({feature.name: feature for feature in features}.values()), notes


def _default_names(frame: pd.DataFrame, withheld: Collection[str]) -> tuple[list[str], list[str]]:
    if "inputs" in (described := description(frame)):
        found = filter(None, (match(frame.columns, name) for name in described["inputs"]))
        return [name for name in found if name not in withheld and frame[name].notna().any()], []
    names, left_out = [], []
    for name in map(str, frame.columns):
        if name in withheld:
            continue
        if reason := _unfit(frame, name):
            left_out.append(f"{name} ({reason})")
        else:
            names.append(name)
    note = "The table does not say which columns are inputs: check that no feature is an outcome."
    return names, [note + (f" Left out: {listed(left_out)}." if left_out else "")]


def _unfit(frame: pd.DataFrame, name: str) -> str | None:
    series = column(frame, name)
    if _OUTCOME.search(plain(name)):
        return "an outcome"
    if _ROW_NUMBER.fullmatch(plain(name)):
        return "numbers the rows"
    if _is_derived(frame, name):
        return "derived"
    if series.isna().all():
        return "empty"
    if not is_numeric(series) and _DATE_OR_TIME.search(str(series.dropna().iloc[0])):
        return "dates or times"
    most_categories = min(columns.MAX_CATEGORIES, max(FEW_CATEGORIES, len(frame) // 2))
    if is_text(series) and series.nunique() > most_categories:
        return "too many categories"
    return None


def _is_derived(frame: pd.DataFrame, name: str) -> bool:
    return plain(name) in FORMULAS and plain(name) in derivable(map(plain, frame.columns))


def _feature(frame: pd.DataFrame, name: str, as_categories: Collection[object]) -> Feature:
    if _is_derived(frame, name):
        return Feature(plain(name), derived=True)
    series = column(frame, name)
    if series.name in as_categories or is_text(series):
        _, categories = columns.categories(series)
        return Feature(str(series.name), tuple(categories), from_text=not is_numeric(series))
    return Feature(str(series.name))
