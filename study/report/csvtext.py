"""CSV in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


def as_csv(rows: Iterable[list[Any]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows([_as_text(cell) for cell in row] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if risky and not NUMBER.fullmatch(cell) else cell
