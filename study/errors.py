"""Errors that are shown as a message, without a traceback."""

import difflib
from collections.abc import Iterable


class BadInput(Exception):
    """Something the user gave is wrong. The message names the file or key. Exit status 2."""


class Diverged(Exception):
    """A training's loss stopped being finite. Trying again would give the same."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that gives the choice nearest to a wrong word, or else all of them."""
    names = list(choices)
    if nearest := difflib.get_close_matches(word, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}."
