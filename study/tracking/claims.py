"""A report's claims, as metrics and tags of the study's run."""

import csv
import re
from pathlib import Path

from study.tracking.names import key_for

PREFIX = "claim/"


def read_claims(path: Path) -> tuple[dict[str, float], dict[str, str]]:
    """The numbers and the verdicts of `claims.csv`, by their keys in MLflow."""
    numbers: dict[str, float] = {}
    verdicts: dict[str, str] = {}
    if not path.exists():
        return numbers, verdicts
    with path.open(encoding="utf-8", newline="") as file:
        for cells in csv.DictReader(file):
            row = {column: _unguarded(cell) for column, cell in cells.items()}
            name = f"{PREFIX}{row['claim']}/{row['split']}_{row['metric']}"
            for column in ("effect", "low", "high", "p"):
                if row[column]:
                    numbers[key_for(f"{name}/{column}")] = float(row[column])
            if row["verdict"]:
                verdicts[key_for(name)] = row["verdict"]
    return numbers, verdicts


def _unguarded(cell: str) -> str:
    """Without the apostrophe that stops a spreadsheet from running it."""
    return re.sub(r"^'(?=[=+\-@\t\r])", "", cell)
