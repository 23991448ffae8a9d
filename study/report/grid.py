"""A grid's main table: a row for each condition, and a column for each metric and method."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial

from study.methods import METHODS, label_of
from study.metrics import LABELS
from study.report.published import counterparts, published_cells, published_value, rank_notes
from study.report.runs import Cell, Run, describe, describe_split
from study.report.tables import Table, number

MAX_COLUMNS = 12
INTERVAL_NOTE = (
    "± is a 95% interval. It allows for other speakers, so with few it can be very wide."
)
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


def grid_tables(run: Run) -> list[Table]:
    notes = scoring_notes(run)
    if any(len(run.added(condition)) > 1 for condition in run.conditions):
        notes.append("a>b adds noise a in the earlier iterations, and b in the last.")
    notes += [f"{m.label} {m.note}." for m in METHODS.values() if m.note and m.name in run.methods]
    notes += rank_notes(run, "test")

    def with_interval(cell: Cell, metric: str) -> str:
        known = run.mean(cell, metric) is not None
        effect = run.effect(run.by_utterance(cell, metric)) if known else None
        reach = effect.high - effect.value if effect else math.inf
        return shown(run, cell, metric) + (f" ±{number(reach, metric)}" if reach < math.inf else "")

    if run.unprocessed.axes:  # test sets differ from row to row, so each mean needs its own
        tables = _tables(run, "scores", "Test scores", with_interval, [*notes, INTERVAL_NOTE])
    else:
        tables = _tables(run, "scores", "Test scores", partial(shown, run), notes)
    for split in run.splits[1:]:
        title, text = f"Scores on {describe_split(split)}", partial(shown, run, split=split)
        about = [*scoring_notes(run, split), *rank_notes(run, split)]
        tables += _tables(run, f"{split}_scores", title, text, about, split)
    tables += [*_seen_less_unheard(run), *_beside_published(run, run.split_like_papers, notes[0])]
    if any(cell.has("train") for cell in run.cells):
        title, text = f"Scores on {describe_split('train')}", partial(shown, run, split="train")
        tables += _tables(run, "train_scores", title, text, [], "train")
        tables += _beside_published(run, "train", notes[0])
    return [*tables, *_missing_table(run), *_iterations_table(run)]


def _seen_less_unheard(run: Run) -> list[Table]:
    def text(cell: Cell, metric: str) -> str:
        seen, unheard = (run.mean(cell, metric, split) for split in ("test_seen", "test"))
        return number(None if seen is None or unheard is None else seen - unheard, metric, "+")

    if "test_seen" not in run.splits:
        return []
    note = "The two sets have different noise, so read each against the unprocessed difference."
    tables = _tables(run, "seen_less_test", "Scores on test_seen less those on test", text, [note])
    for table in tables:
        table.in_terminal = False
    return tables


def _beside_published(run: Run, split: str, note: str) -> list[Table]:
    paper, names = published_cells(run, split)[0], counterparts(run)

    def both(cell: Cell, metric: str) -> str:
        value = published_value(run, paper, names, cell, metric)
        return shown(run, cell, metric, split) + (
            "" if value is None else f" ({number(value, metric)})"
        )

    if all(
        published_value(run, paper, names, c, m) is None for c in run.cells for m in run.metrics
    ):
        return []
    publication = run.config.published
    assert publication
    pairs = ", ".join(f"{ours} beside {theirs}" for ours, theirs in names.items())
    source = (
        f"In parentheses: the values published by {publication.source}, on their "
        "own corpora and model."
        + (f" Noise families are paired by role: {pairs}." if pairs else "")
    )
    name = "train_scores_and_published" if split == "train" else "scores_and_published"
    title = f"Scores on {describe_split(split)}, and the published values"
    tables = _tables(run, name, title, both, [source, note, *rank_notes(run, split)], split)
    for table in tables:
        table.in_terminal = False
    return tables


def _tables(
    run: Run, name: str, title: str, text: Text, notes: list[str], split: str = "test"
) -> list[Table]:
    """One table; or if that would be too wide, methods as rows, or a table for each metric."""
    scored = {cell.method for cell in run.cells if cell.has(split)}
    methods = [method for method in run.methods if method in scored]
    metrics = run.metrics_in(split)
    if run.unprocessed.has(split) and not run.unprocessed.axes:
        plain = ", ".join(f"{LABELS[m]} {text(run.unprocessed, m)}" for m in metrics)
        notes = [f"Unprocessed: {plain}.", *notes]

    def table(name: str, title: str, metrics: list[str]) -> Table:
        columns = [(metric, method) for metric in metrics for method in methods]
        rows = [
            [condition.get(axis, "") for axis in run.axes]
            + [
                text(c, metric) if (c := run.final_cell(condition, m)) else "-"
                for metric, m in columns
            ]
            for condition in run.conditions
        ]
        groups = [""] * len(run.axes) + [LABELS[metric] for metric, _ in columns]
        headings = [*run.axes, *(label_of(method) for _, method in columns)]
        return Table(name, title, headings, rows, len(run.axes), groups, notes)

    if len(methods) * len(metrics) <= MAX_COLUMNS:
        return [table(name, title, metrics)]
    if len(run.conditions) == 1:
        cells = filter(None, (run.final_cell(run.conditions[0], method) for method in methods))
        rows = [[label_of(c.method), *(text(c, m) for m in metrics)] for c in cells]
        notes = [f"{describe(run.conditions[0])}.", *notes] if run.axes else notes
        return [Table(name, title, ["Method", *(LABELS[m] for m in metrics)], rows, notes=notes)]
    first, *others = (table(f"{name}_{m}", f"{title}: {LABELS[m]}", [m]) for m in metrics)
    first.name = name
    for other in others:
        other.notes, other.in_terminal = [], False
    return [first, *others]


def _missing_table(run: Run) -> list[Table]:
    reasons = {
        (
            describe({k: v for k, v in r.axes.items() if k in ("pairing", "sentences")}),
            r.missing,
        ): 0
        for r in run.missing
    }
    rows = [list(row) for row in reasons]
    return (
        [Table("missing", "Missing: the corpus cannot supply these", ["Cells", "Reason"], rows, 2)]
        if rows
        else []
    )


def _iterations_table(run: Run) -> list[Table]:
    if "iterations" not in run.config.figures or "iter_nytt" not in run.methods:
        return []
    paper, names = published_cells(run)[0], counterparts(run)
    by_iteration = [row for row in paper if "iteration" in row[1] or row[0] == "nytt"]

    def text(cell: Cell, metric: str) -> str:
        value = published_value(run, by_iteration, names, cell, metric)
        return shown(run, cell, metric) + ("" if value is None else f" ({number(value, metric)})")

    rows = [
        [
            *(condition.get(axis, "") for axis in run.axes),
            str(cell.iteration),
            shown(run, cell, "si_sdr", "targets"),
            *(text(cell, metric) for metric in run.metrics),
        ]
        for condition in run.conditions
        for cell in [*run.cells_in(condition, "nytt"), *run.cells_in(condition, "iter_nytt")]
    ]
    columns = [*run.axes, "Iteration", "Targets' SI-SDR", *(LABELS[m] for m in run.metrics)]
    notes = ["Published values are in parentheses."] if by_iteration else []
    return [
        Table("iterations", "Iteration by iteration", columns, rows, len(run.axes) + 1, notes=notes)
    ]
