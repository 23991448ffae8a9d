"""A grid's main table: a row for each condition, and a column for each metric and method."""

from collections import Counter
from collections.abc import Callable

from study.metrics import LABELS
from study.report.published import counterparts, published_cells, published_value
from study.report.runs import METHODS, Cell, Run
from study.report.tables import Table, number


def shown(run: Run, cell: Cell, metric: str) -> str:
    return "failed" if run.failed(cell, metric) else number(run.mean(cell, metric), metric)


def scoring_notes(run: Run) -> list[str]:
    """What the means are over, and what is missing from them."""
    rows = run.rows(run.unprocessed.results[0]["scores"]["test"])
    missing = Counter((row["metric"], row["reason"]) for row in rows if row["status"] != "ok")
    return [
        f"Corpus: {run.record['corpus']['name']}. Preset: {run.record['preset']}. "
        f"Test noise: {run.record['corpus']['test_noise']}. "
        f"Utterances: {len(run.test_set)}. Seeds: {run.config['seeds']}. SI-SDR is in dB.",
        *(f"{LABELS[metric]} leaves out {n}: {reason}." for (metric, reason), n in missing.items()),
    ]


def grid_tables(run: Run) -> list[Table]:
    notes = scoring_notes(run)
    if any(">" in condition.get("n_add", "") for condition in run.conditions):
        notes.append("a>b adds noise a in the earlier iterations, and b in the last.")
    if "nytt_control" in run.methods:
        notes.append("Control is NyTT at the later iterations' SNR_y.")
    tables = [_table(run, "scores", "Test scores", lambda c, m: shown(run, c, m), notes)]

    if (paper := published_cells(run)[0]) and (names := counterparts(run)):

        def both(cell: Cell, metric: str) -> str:
            value = published_value(paper, names, cell.method, cell.axes, metric)
            return shown(run, cell, metric) + (
                "" if value is None else f" ({number(value, metric)})"
            )

        pairs = ", ".join(f"{ours} beside {theirs}" for ours, theirs in names.items())
        source = (
            f"In parentheses: the values published by {run.config['published']['source']}, on "
            f"their own corpora and model. Noise families are paired by role: {pairs}."
        )
        title = "Test scores, with the paper's published values in parentheses"
        tables.append(_table(run, "scores_and_published", title, both, [source, notes[0]]))
        tables[-1].in_terminal = False
    return tables


def _table(
    run: Run, name: str, title: str, text: Callable[[Cell, str], str], notes: list[str]
) -> Table:
    columns = [(metric, method) for metric in run.metrics for method in run.methods]
    rows = [
        [condition.get(axis, "") for axis in run.axes]
        + [text(c, metric) if (c := run.final_cell(condition, m)) else "-" for metric, m in columns]
        for condition in run.conditions
    ]
    plain = ", ".join(f"{LABELS[metric]} {text(run.unprocessed, metric)}" for metric in run.metrics)
    return Table(
        name,
        title,
        [*run.axes, *(METHODS[method] for _, method in columns)],
        rows,
        labels=len(run.axes),
        groups=[""] * len(run.axes) + [LABELS[metric] for metric, _ in columns],
        notes=[f"Unprocessed: {plain}.", *notes],
    )
