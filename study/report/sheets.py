"""`results.csv` and `utterances.csv`."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from study.report.runs import Run

NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
PER_UTTERANCE = [
    "utterance",
    "speaker",
    "recording",
    "input_snr",
    "metric",
    "value",
    "status",
    "reason",
]


def sheets(run: Run) -> dict[str, bytes]:
    means, utterances = [], []
    for result in run.record["results"]:
        axes = [result["axes"].get(axis) for axis in run.axes]
        for split, key in result["scores"].items():
            head = [result["method"], result["iteration"], result["seed"], *axes, split]
            for metric in run.record["jobs"][key]["config"]["metrics"]:
                mean = run.means(key).get(metric)
                status = (
                    "failed" if not mean or mean.failed else "ok" if mean.utterances else "missing"
                )
                means.append(
                    [*head, metric, mean and mean.value, mean.utterances if mean else 0, status]
                )
            utterances += [[*head, *(row[c] for c in PER_UTTERANCE)] for row in run.rows(key)]
    head = ["method", "iteration", "seed", *run.axes, "split"]
    return {
        "results.csv": _csv([[*head, "metric", "value", "count", "status"], *means]),
        "utterances.csv": _csv([[*head, *PER_UTTERANCE], *utterances]),
    }


def _csv(rows: Iterable[list[Any]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows([_as_text(cell) for cell in row] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if risky and not NUMBER.fullmatch(cell) else cell
