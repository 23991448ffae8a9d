"""The layout of a table of mean scores."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import product

from study.methods import label_of
from study.metrics import LABELS
from study.report.runs import Cell, Run, describe
from study.report.tables import Bold, Table, number

MAX_COLUMNS = 12
SPREAD_NOTE = "± is the 95% interval of the gain over the unprocessed audio."
Text = Callable[[Cell, str], str]


def shown(run: Run, cell: Cell, metric: str, split: str = "test") -> str:
    if not cell.has(split) or metric not in run.metrics_in(split):
        return "-"
    return (
        "failed"
        if run.failed(cell, metric, split)
        else number(run.mean(cell, metric, split), metric)
    )


def scoring_notes(run: Run, split: str = "test") -> list[str]:
    """What the means are over, and what is missing from them."""
    corpus, rows = run.record.corpus, run.rows(run.unprocessed.results[0].scores[split])
    missing = Counter((row["metric"], row["reason"]) for row in rows if row["status"] != "ok")
    times = Counter((row["utterance"], row["metric"]) for row in rows)
    repeated = {LABELS[metric]: count for (_, metric), count in times.items() if count > 1}
    facts: dict[str, object] = {
        "Corpus": corpus.name,
        "Preset": run.record.preset,
        "Test noise": split in ("test", "test_seen") and corpus.test_noise,
    }
    facts |= {
        "Utterances": not run.unprocessed.axes and len({name for name, _ in times}),
        "Seeds": run.config.seeds,
        "Draws": run.config.draws > 1 and run.config.draws,
    }
    if repeated and not run.unprocessed.axes:
        facts[f"Noises for each utterance ({', '.join(repeated)})"] = max(repeated.values())
    return [
        " ".join(f"{name}: {fact}." for name, fact in facts.items() if fact) + " Ratios are in dB.",
        *(f"{LABELS[metric]} leaves out {n}: {reason}." for (metric, reason), n in missing.items()),
    ]


def mean_tables(run: Run, name: str, title: str, notes: list[str], split: str) -> list[Table]:
    """Each mean with its interval, and the best in bold."""

    def audio(cell: Cell) -> str:
        """Only scores on the same audio compete."""
        return describe({key: cell.axes.get(key, "") for key in run.unprocessed.axes})

    best: dict[tuple[str, str], float] = {}
    for cell, metric in product(run.cells, run.metrics_in(split)):
        if cell.final and (mean := run.mean(cell, metric, split)) is not None:
            choose = max if run.record.sign(metric) > 0 else min
            best[audio(cell), metric] = choose(best.get((audio(cell), metric), mean), mean)

    def text(cell: Cell, metric: str) -> str:
        mean, reach = shown(run, cell, metric, split), run.reach(run.gains(cell, metric, split))
        whole = mean if math.isnan(reach) else f"{mean} ±{number(reach, metric)}"
        return Bold(whole) if mean == number(best.get((audio(cell), metric)), metric) else whole

    spread = [SPREAD_NOTE] if run.unprocessed.has(split) else []
    return score_tables(run, name, title, text, [*notes, *spread], split)


def score_tables(
    run: Run, name: str, title: str, text: Text, notes: list[str], split: str = "test"
) -> list[Table]:
    """Methods as rows for one condition. Otherwise as columns, in a table a metric if need be."""
    scored = {cell.method for cell in run.cells if cell.has(split)}
    methods = [method for method in run.methods if method in scored]
    metrics, first = run.metrics_in(split), run.conditions[0]
    plain = [run.unprocessed] if run.unprocessed.has(split) and not run.unprocessed.axes else []
    if fixed := {key: value for key, value in first.items() if key not in run.varied}:
        notes = [
            f"With {describe({run.label(k): run.label(v) for k, v in fixed.items()})}.",
            *notes,
        ]
    if not run.varied:
        cells = [*plain, *filter(None, (run.final_cell(first, method) for method in methods))]
        rows = [[label_of(cell.method), *(text(cell, m) for m in metrics)] for cell in cells]
        return [Table(name, title, ["Method", *(LABELS[m] for m in metrics)], rows, notes=notes)]

    def table(name: str, title: str, metrics: list[str]) -> Table:
        columns = [(metric, method) for metric in metrics for method in methods]
        blanks = [""] * len(run.varied)
        rows = [["Unprocessed", *blanks[1:], *(text(c, m) for m, _ in columns)] for c in plain]
        for condition in run.conditions:
            cells = ((run.final_cell(condition, method), metric) for metric, method in columns)
            values = [text(cell, metric) if cell else "-" for cell, metric in cells]
            rows.append([*(condition.get(axis, "") for axis in run.varied), *values])
        groups = blanks + [LABELS[metric] for metric, _ in columns]
        headings = [*run.varied, *(label_of(method) for _, method in columns)]
        return Table(name, title, headings, rows, len(run.varied), groups, notes)

    if len(methods) * len(metrics) <= MAX_COLUMNS:
        return [table(name, title, metrics)]
    main, *others = (table(f"{name}_{m}", f"{title}: {LABELS[m]}", [m]) for m in metrics)
    main.name = name
    for other in others:
        other.in_terminal = False
    return [main, *others]
