"""Errors that are shown as a message, without a traceback."""

import difflib
from collections.abc import Iterable


class BadInput(Exception):
    """Something the user gave is wrong. The message names the file or key. Exit status 2."""


class UnusableGpu(BadInput):
    """A trial's GPU cannot run it. No other trial would fare better, so the study stops."""

    def __str__(self) -> str:
        return f"{self.args[0]}\nTo train on CPUs, give --set resources.gpus=0"


class Diverged(Exception):
    """A training's loss stopped being finite. Trying again would give the same."""


def require(condition: bool, message: str) -> None:
    """For settings that check themselves. Whoever reads them adds the file and the key."""
    if not condition:
        raise ValueError(message)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that gives the choice nearest to a wrong word, or else all of them."""
    names = list(choices)
    folded = {name.casefold(): name for name in names}
    if nearest := difflib.get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean '{folded[nearest[0]]}'?"
    return f"Choose from: {', '.join(names)}."
