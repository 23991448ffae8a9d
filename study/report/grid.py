"""A grid's tables of scores: on each test set, beside the published ones, and by iteration."""

from study.methods import METHODS
from study.metrics import LABELS
from study.report.published import counterparts, published_cells, published_value, rank_notes
from study.report.runs import Cell, Run, describe, describe_split
from study.report.score_tables import mean_tables, score_tables, scoring_notes, shown
from study.report.tables import Table, number


def grid_tables(run: Run) -> list[Table]:
    notes = scoring_notes(run)
    if any(len(run.added(condition)) > 1 for condition in run.conditions):
        notes.append("a>b adds noise a in the earlier iterations, and b in the last.")
    notes += [f"{m.label} {m.note}." for m in METHODS.values() if m.note and m.name in run.methods]
    notes += rank_notes(run, "test")
    tables = mean_tables(run, "scores", "Test scores", notes, "test")
    for split in run.splits[1:]:
        about = [*scoring_notes(run, split), *rank_notes(run, split)]
        tables += mean_tables(
            run, f"{split}_scores", f"Scores on {describe_split(split)}", about, split
        )
    tables += [*_seen_less_unheard(run), *_beside_published(run, run.split_like_papers, notes[0])]
    if any(cell.has("train") for cell in run.cells):
        tables += mean_tables(
            run, "train_scores", f"Scores on {describe_split('train')}", [], "train"
        )
        tables += _beside_published(run, "train", notes[0])
    return [*tables, *_missing_table(run), *_iterations_table(run)]


def _seen_less_unheard(run: Run) -> list[Table]:
    def text(cell: Cell, metric: str) -> str:
        seen, unheard = (run.mean(cell, metric, split) for split in ("test_seen", "test"))
        return number(None if seen is None or unheard is None else seen - unheard, metric, "+")

    if "test_seen" not in run.splits:
        return []
    note = "The two sets have different noise, so read each against the unprocessed difference."
    tables = score_tables(
        run, "seen_less_test", "Scores on test_seen less those on test", text, [note]
    )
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
    tables = score_tables(run, name, title, both, [source, note, *rank_notes(run, split)], split)
    for table in tables:
        table.in_terminal = False
    return tables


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
