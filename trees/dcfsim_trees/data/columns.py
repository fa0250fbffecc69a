"""Finds a table's columns by name, and reads them as numbers or as categories."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dcfsim_trees.data.derived import OPTIONAL, Floats, derived_inputs, sources
from dcfsim_trees.errors import TreeError

Ints = NDArray[np.intp]

MAX_CATEGORIES = 1000
MOST_LISTED = 50  # names in a message
_TYPESET = str.maketrans("\u00a0‘’“”", " ''\"\"")
_TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# Digits with a sign, a currency or a unit around them. 802.11ax is a name.
_NUMBER_LIKE = re.compile(r"(?!(802\.)?11[a-z]{1,2}$)\W{0,3}\d[\d\W]*([eE][-+]?\d+)?\D{0,20}", re.I)


class Feature(NamedTuple):
    name: str
    # A category's number is its place in this order, so every split is a threshold.
    categories: tuple[str, ...] | None = None
    derived: bool = False
    has_missing: bool = False
    from_text: bool = False  # the categories were text, and not numbers: 1.10 is then not 1.1


def plain(name: object) -> str:
    """A column's name, whatever its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", _composed(name)).casefold()


def _composed(text: object) -> str:
    """An accent may be one character or two, and word processors put in their own spaces and quotes."""
    return unicodedata.normalize("NFC", str(text).strip()).translate(_TYPESET)


def match(names: Iterable[Any], wanted: str) -> Any | None:
    names = list(names)
    found = [name for name in names if name == wanted] or [n for n in names if plain(n) == plain(wanted)]
    if len(found) > 1:
        raise TreeError(f"The columns {found[0]!r} and {found[1]!r} could both be {wanted!r}. Rename one.")
    return found[0] if found else None


def column(frame: pd.DataFrame, wanted: str) -> "pd.Series[Any]":
    if (name := match(frame.columns, wanted)) is not None:
        series = pd.Series(frame[name].array, name=str(name), copy=False)
        if series.dtype == object and not series.dropna()[:1].map(pd.api.types.is_hashable).all():
            return series.map(str, na_action="ignore").astype("category")  # lists or records in cells
        return series
    names = {plain(name): str(name) for name in frame.columns}
    nearest = get_close_matches(plain(wanted), names, n=1)
    hint = f"Did you mean {names[nearest[0]]!r}? " if nearest else ""
    raise TreeError(f"There is no column {wanted!r}. {hint}Columns: {listed(list(names.values()))}.")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + more


def is_numeric(series: "pd.Series[Any]") -> bool:
    kinds = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
    return pd.api.types.infer_dtype(series) in kinds or bool(series.isna().all())


def is_text(series: "pd.Series[Any]") -> bool:
    """Words, as opposed to numbers, be those well written or not."""
    if is_numeric(series):
        return False
    if isinstance(series.dtype, pd.CategoricalDtype):
        return True
    if series.dtype.kind in "mM":
        return False
    distinct = series.dropna().unique()[:MAX_CATEGORIES]
    return 2 * sum(bool(_NUMBER_LIKE.fullmatch(str(value).strip())) for value in distinct) < len(distinct)


def numbers(series: "pd.Series[Any]") -> Floats:
    """NaN where a value is missing."""
    if is_numeric(series):
        return np.asarray(series.to_numpy(dtype=np.float64, na_value=np.nan))
    cells = series.dropna().drop_duplicates().astype(str)
    if cells.str.lower().isin(_TRUTHS).all():
        return np.asarray(series.astype(str).str.lower().map(_TRUTHS), dtype=np.float64)
    if all(_TWO_READINGS.fullmatch(cell) or cell.lstrip("-").isdigit() for cell in cells):
        odd = cells[[bool(_TWO_READINGS.fullmatch(cell)) for cell in cells]]
        fault = "may have a decimal mark or a thousands separator. Save it with other decimals, or none"
    else:
        odd = cells[[not _PLAIN_NUMBER.fullmatch(cell) for cell in cells]]
        pointed = odd[[not _PLAIN_NUMBER.fullmatch(cell.replace(",", ".")) for cell in odd]]
        odd = odd if pointed.empty else pointed
        fault = "is not a number, or not written like the others. Correct it or leave the cell empty"
    if odd.empty:
        odd, fault = cells, "is a number stored as text. Convert the column"
    raise TreeError(
        f"Column {series.name!r}, row {odd.index[0] + 1}: {odd.iloc[0]!r} {fault}. "
        "Or leave the column out of the features, or name it as categorical."
    )


def categories(series: "pd.Series[Any]") -> tuple[Ints, list[str]]:
    """The distinct values as sorted text, and each row's place among them: -1 where it is missing."""
    codes, distinct = pd.factorize(series)
    if len(distinct) > MAX_CATEGORIES:
        raise TreeError(f"Column {series.name!r} has more than the limit of {MAX_CATEGORIES} categories.")
    # 3 and 3.0 are one category: a single empty cell turns a column of integers into floats.
    texts = [str(v).removesuffix(".0") if isinstance(v, float) else _composed(v) for v in distinct]
    spellings: dict[str, str] = {}
    for text in texts:
        if (other := spellings.setdefault(text.casefold(), text)) != text:
            raise TreeError(f"Column {series.name!r} has both {other!r} and {text!r}. Spell them alike.")
    names = sorted(spellings.values(), key=str.casefold)
    return np.array([*map(names.index, texts), -1])[codes], names


def category_numbers(series: "pd.Series[Any]", known: Sequence[str], from_text: bool) -> Floats:
    """Each row's place among the `known` categories; NaN where it is missing."""
    codes, names = categories(series)
    exact = {_composed(name).casefold(): place for place, name in enumerate(known)}
    places = []
    for name in names:
        if (place := exact.get(name.casefold())) is None:
            # Saving a table again turns 01 into 1, 3 into 3.0, yes into TRUE. But the text 1.10 is not 1.1.
            value = _value(name)
            alike = [place for place, other in enumerate(known) if _value(other) == value]
            both_text = from_text and not is_numeric(series)
            if value is None or len(alike) != 1 or (both_text and value != value.to_integral_value()):
                raise TreeError(
                    f"Column {series.name!r} has {name!r}, which the tree never saw. Known: {listed(known)}."
                )
            place = alike[0]
        places.append(place)
    return np.array([*places, np.nan])[codes]


def _value(text: str) -> Decimal | None:
    if (truth := _TRUTHS.get(text.lower())) is not None:
        return Decimal(truth)
    text = text if _TWO_READINGS.fullmatch(text) else text.replace(",", ".")
    # A hash such as 3e41592653 looks like a number with an exponent.
    return Decimal(text) if _PLAIN_NUMBER.fullmatch(text) and not re.search("[eE].{5}", text) else None


def encode(frame: pd.DataFrame, features: Sequence[Feature]) -> Floats:
    """One row per feature, one column per row of the table."""
    needs = dict.fromkeys(need for feature in features if feature.derived for need in sources(feature.name))
    needs |= {name: None for name in OPTIONAL if needs and match(frame.columns, name) is not None}
    derived = derived_inputs({need: numbers(column(frame, need)) for need in needs})
    values = np.empty((len(features), len(frame)))
    for row, feature in zip(values, features, strict=True):
        if feature.derived:
            row[:] = derived[feature.name]
        elif feature.categories is None:
            row[:] = numbers(column(frame, feature.name))
        else:
            row[:] = category_numbers(column(frame, feature.name), feature.categories, feature.from_text)
    return values
