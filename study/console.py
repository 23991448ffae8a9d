"""Results go to stdout and messages to stderr. Neither reads markup in users' text."""

import re

from rich.console import Console

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    errors.print(re.sub(r"(?<=://)[^/\s]*@", "", message))  # a URL may carry a password


def describe_bytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
