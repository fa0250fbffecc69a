"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be honoured. The command line prints it and exits with 2."""


def suggest(given: str, allowed: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest allowed one, then all of them."""
    names = list(allowed)
    nearest = get_close_matches(given.lower(), names, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{hint}Allowed: {', '.join(names) or 'none'}."
