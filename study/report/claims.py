"""A study's claims, tested on its results and worked out on the published table the same way."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from study.metrics import LABELS
from study.report.published import published_cells
from study.report.runs import Axes, Cell, Run
from study.report.statistics import Effect, holm, paired_effect, verdict
from study.report.tables import Table, number

T = TypeVar("T")
Contrast = tuple[list[T], list[T]]  # the cells expected to score higher, and their rivals


def contrasts(
    claim: dict[str, Any], cells: list[tuple[str, Axes, T]], test_noise: str
) -> list[Contrast[T]]:
    """One contrast for each group of cells that differ only in what the claim is about."""
    groups: dict[tuple[str, ...], Contrast[T]] = defaultdict(lambda: ([], []))
    cells = [cell for cell in cells if cell[0] in claim["methods"]]
    shared = set.intersection(*(set(axes) for _, axes, _ in cells)) if cells else set()
    held = [*claim["hold"], *sorted(shared - {"n_obs", "n_add", claim["axis"]})]
    for method, axes, cell in cells:
        schedule = axes["n_add"].split(">")
        facts = {**axes, "method": method, "n_add_first": schedule[0], "n_add_last": schedule[-1]}
        wanted = {**facts, "test_noise": test_noise}.get(claim["equals"], claim["equals"])
        favoured = (facts.get(claim["axis"]) == wanted) == (claim["expect"] == "higher")
        groups[tuple(facts.get(key, "") for key in held)][not favoured].append(cell)
    return [contrast for contrast in groups.values() if all(contrast)]


def difference(found: list[Contrast[T]], score: Callable[[T], Any]) -> Any:
    """The mean, over contrasts, of the favoured side's mean score less its rival's."""
    sides = [[sum(map(score, side)) / len(side) for side in contrast] for contrast in found]
    return sum(favoured - rival for favoured, rival in sides) / len(found)


def measure(run: Run, found: list[Contrast[Cell]], metric: str) -> tuple[Effect | None, int]:
    """The effect on test, and how many contrasts it rests on: those with no failed cell."""
    whole = [c for c in found if all(run.mean(x, metric) is not None for x in [*c[0], *c[1]])]
    if not whole or run.test_set.empty:
        return None, 0
    paired = difference(whole, lambda cell: run.by_utterance(cell, metric)).to_numpy()
    return paired_effect(paired, run.test_set["speaker"], run.test_set["recording"]), len(whole)


def effect_columns(measured: list[tuple[Effect | None, str]]) -> tuple[list[list[str]], list[str]]:
    """For effects and their metrics: value, interval, adjusted p and verdict; and notes on them."""
    effects = [effect for effect, _ in measured if effect]
    adjusted = iter(holm([effect.p for effect in effects]))
    rows = []
    for effect, metric in measured:
        if effect is None:
            rows.append(["n/a", "n/a", "n/a", "no result"])
            continue
        value, low, high = (number(x, metric, "+") for x in (effect.value, effect.low, effect.high))
        p = next(adjusted)
        shown_p = f"{p:.3f}" if p >= 0.001 else "<0.001"
        rows.append([value, f"{low} to {high}", shown_p, verdict(effect.value, p)])
    if not effects:
        return rows, []
    counts = {name: sorted({e.counts[name] for e in effects}) for name in effects[0].counts}
    sizes = ", ".join(f"{name}: {' to '.join(map(str, n))}" for name, n in counts.items())
    notes = [
        f"Intervals resample speakers, test-noise recordings and seeds in pairs ({sizes}). "
        f"Verdicts use Holm's correction for these {len(effects)} tests."
    ]
    left_out = {"seeds": "training", "speakers": "speaker", "recordings": "noise"}
    notes += [
        f"With one {name[:-1]}, the intervals leave out {what} variance."
        for name, what in left_out.items()
        if counts[name][0] == 1
    ]
    return rows, notes


def claim_tables(run: Run) -> list[Table]:
    cells = [(cell.method, cell.axes, cell) for cell in run.cells if cell.final]
    paper, paper_test_noise = published_cells(run)
    labels, measured, extras, notes, tables = [], [], [], [], []
    for claim in run.config["claims"]:
        if not set(claim["methods"]) <= set(run.methods):
            continue
        found = contrasts(claim, cells, run.record["corpus"]["test_noise"])
        in_paper = contrasts(claim, paper, paper_test_noise)
        notes.append(f"({claim['name']}) {claim['text']}.")
        if not found:
            notes[-1] += " This grid has no pair of cells to test it on."
        for metric in run.metrics:
            effect, used = measure(run, found, metric)
            known = in_paper and metric in paper[0][2]
            published = difference(in_paper, lambda row: row[metric]) if known else None  # noqa: B023
            labels.append([claim["name"], LABELS[metric]])
            measured.append((effect, metric))
            extras.append([f"{used}/{len(found)}", number(published, metric, "+")])
        if claim["show_targets"] and found:
            tables.append(_targets_table(run, claim["name"], found))
    if not labels:
        return []
    statistics, how = effect_columns(measured)
    columns = ["Claim", "Metric", "Effect", "95% interval", "Adjusted p", "Verdict", "Contrasts"]
    rows = [[*a, *b, *c] for a, b, c in zip(labels, statistics, extras, strict=True)]
    notes += [
        "A positive effect agrees with the claim. Published is the same contrast in the paper."
    ]
    title = "Desirable conditions"
    return [Table("claims", title, [*columns, "Published"], rows, 2, notes=notes + how), *tables]


def _targets_table(run: Run, claim: str, found: list[Contrast[Cell]]) -> Table:
    """The SI-SDR of each iteration's targets, in the cells that a claim compares."""
    last = max(cell.iteration or 1 for contrast in found for side in contrast for cell in side)
    axes, rows = list(found[0][0][0].axes), []
    for favoured, rivals in found:
        for cell in [*favoured, *rivals]:
            start = {**cell.axes, "n_add": cell.axes["n_add"].split(">")[0]}
            chain = [*run.cells_in(start, "nytt"), *run.cells_in(start, "iter_nytt")]
            quality = [number(run.mean(c, "si_sdr", "targets"), "si_sdr") for c in chain]
            side = "higher" if cell in favoured else "lower"
            score = number(run.mean(cell, run.metrics[0]), run.metrics[0])
            rows.append([*cell.axes.values(), side, *(quality + [""] * last)[:last], score])
    return Table(
        f"targets_{re.sub(r'[^A-Za-z0-9]', '_', claim)}",
        f"Quality of the targets behind claim ({claim})",
        [*axes, "Expected", *(f"iteration {i + 1}" for i in range(last)), LABELS[run.metrics[0]]],
        rows,
        labels=len(axes) + 1,
        groups=[""] * (len(axes) + 1) + ["Targets' SI-SDR"] * last + ["Test"],
    )
