"""Errors that users see as one message, never as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class MortgageError(Exception):
    """An input, gate or step failed."""

    exit_code = 1


class UsageError(MortgageError):
    """A command or setting is wrong."""

    exit_code = 2


class Skip(Exception):
    """A step or analysis does not apply. The message says why; it is not a failure."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a misspelt name to the right one."""
    by_folded = {option.casefold(): option for option in known}
    if match := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[match[0]]}'?"
    return f"Choose from: {', '.join(list(by_folded.values())[:30])}." if by_folded else "There are none yet."
