"""Paths as people write them."""

import os
from pathlib import Path

SHIPPED = Path(__file__).parents[1] / "search_spaces"


def expand_home(path: str | Path) -> Path:
    """`~/x` and `~user/x` lie in a home folder. Any other `~` is part of a name.

    >>> expand_home("~take1.wav").name
    '~take1.wav'
    """
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's raises if there is no such user)
