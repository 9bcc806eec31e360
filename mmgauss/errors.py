"""The error that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, setting or argument is wrong. Commands print the message on one line, without a traceback."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among ``known``: it offers the nearest one, or else all of them."""
    spellings = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(str(name).lower(), spellings, n=1)
    advice = f"did you mean {spellings[nearest[0]]!r}?" if nearest else f"choose from {', '.join(spellings.values())}"
    return InputError(f"unknown {kind} {name!r}: {advice}")
