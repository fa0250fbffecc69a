"""Refusing parameters that an agent cannot honour."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real

MAX_WINDOW = 32767  # the standard's largest: an exponent of 15
MAX_CHOICES = 1024


class AgentError(ValueError):
    """An agent was given, or gave, something that cannot be honoured."""


def check_number(
    name: str, value: object, least: float, most: float = math.inf, *, whole: bool = False
) -> None:
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if least <= number <= most and math.isfinite(number) and (number.is_integer() or not whole):
            return
    bounds = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
    raise AgentError(f"{name} must be a {'whole ' if whole else ''}number {bounds}, not {value!r}.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise AgentError(f"{name} must be true or false, not {value!r}.")


def check_choice(what: str, value: object, allowed: Iterable[str]) -> None:
    names = list(allowed)
    if value not in names:
        nearest = get_close_matches(str(value).lower(), names, n=1)
        hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
        raise AgentError(f"Unknown {what} {value!r}. {hint}Allowed: {', '.join(names) or 'none'}.")


def check_windows(windows: Iterable[int]) -> tuple[int, ...]:
    listed = list(windows)
    if len(listed) > MAX_CHOICES:
        raise AgentError(f"windows lists {len(listed):,} windows; the limit is {MAX_CHOICES:,}.")
    for window in listed:
        check_number("A window", window, 0, MAX_WINDOW, whole=True)
    if not listed or len(set(listed)) < len(listed):
        raise AgentError(f"windows must list at least one window, and none twice: got {listed}.")
    return tuple(int(window) for window in listed)
