"""A study's claims, tested on its results and worked out on the published table the same way."""

import re
from collections import defaultdict
from statistics import fmean
from typing import Generic, NamedTuple, TypeVar

import pandas as pd

from study.metrics import LABELS
from study.plan.recipe import FullRecipe
from study.plan.spec import Claim
from study.report.published import published_cells
from study.report.runs import Axes, Cell, Run, describe
from study.report.statistics import Effect, holm, verdict
from study.report.tables import Table, number

T = TypeVar("T")


class Contrast(NamedTuple, Generic[T]):
    favoured: list[T]  # the cells expected to score higher
    rivals: list[T]
    held: Axes
    sign: int = 1  # -1 where the effect is expected to be smaller than elsewhere


def contrasts(
    run: Run, claim: Claim, cells: list[tuple[str, Axes, T]], test_noise: str
) -> list[Contrast[T]]:
    """One contrast for each group of cells that differ only in what the claim is about."""

    def facts_of(method: str, axes: Axes) -> Axes:
        schedule = run.added(axes)
        return {**axes, "method": method, "n_add_first": schedule[0], "n_add_last": schedule[-1]}

    def among(facts: Axes, key: str, values: list[str]) -> bool:
        return facts.get(key) in [{**facts, "test_noise": test_noise}.get(v, v) for v in values]

    def meets(facts: Axes, conditions: dict[str, list[str]]) -> bool:
        return all(key not in facts or among(facts, key, ok) for key, ok in conditions.items())

    cells = [c for c in cells if c[0] in claim.methods and meets(facts_of(*c[:2]), claim.where)]
    shared = set.intersection(*(set(axes) for _, axes, _ in cells)) if cells else set()
    keys = [*claim.hold, *sorted(shared - {"n_obs", "n_add", "iteration", claim.axis})]
    groups: dict[tuple[str, ...], Contrast[T]] = {}
    # A method that lacks a held axis, as CTT lacks n_obs, joins each group that agrees on the rest.
    for method, axes, cell in sorted(
        cells, key=lambda c: -len(facts_of(*c[:2]).keys() & set(keys))
    ):
        facts = facts_of(method, axes)
        chosen = among(facts, claim.axis, [claim.equals])
        if not chosen and claim.against and not among(facts, claim.axis, claim.against):
            continue
        held = {key: facts[key] for key in keys if key in facts}
        if not (homes := [g for g in groups.values() if held.items() <= g.held.items()]):
            homes = [Contrast([], [], held, 1 if meets(facts, claim.more_where) else -1)]
            groups[tuple(facts.get(key, "") for key in keys)] = homes[0]
        for home in homes:
            (home.favoured if chosen == (claim.expect == "higher") else home.rivals).append(cell)
    found = [group for group in groups.values() if group.favoured and group.rivals]
    return found if len({group.sign for group in found}) == 1 + bool(claim.more_where) else []


def measure(
    run: Run, found: list[Contrast[Cell]], metric: str, split: str = "test"
) -> tuple[Effect | None, int]:
    """The effect, and how many contrasts it rests on: those with no failed cell."""
    by_sign = defaultdict(list)
    for contrast in found:
        if all(run.mean(c, metric, split) is not None for c in contrast.favoured + contrast.rivals):
            favoured, rivals = (
                sum(run.by_utterance(cell, metric, split) for cell in side) / len(side)
                for side in contrast[:2]
            )
            by_sign[contrast.sign].append(contrast.sign * (favoured - rivals))
    if not by_sign or by_sign.keys() != {contrast.sign for contrast in found}:
        return None, 0
    paired = sum(pd.concat(some).groupby(level=0, sort=False).mean() for some in by_sign.values())
    return run.effect(paired), sum(map(len, by_sign.values()))


def published_effect(found: list[Contrast[dict[str, float]]], metric: str) -> float | None:
    by_sign = defaultdict(list)
    for contrast in found:
        if all(metric in row for row in contrast.favoured + contrast.rivals):
            favoured, rivals = (fmean(row[metric] for row in side) for side in contrast[:2])
            by_sign[contrast.sign].append(contrast.sign * (favoured - rivals))
    return sum(map(fmean, by_sign.values())) if by_sign else None


def effect_columns(
    run: Run, measured: list[tuple[Effect | None, str]]
) -> tuple[list[list[str]], list[str]]:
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
        f"Intervals resample speakers, recordings (of noise, rooms or sentences) and seeds "
        f"in pairs ({sizes}). Verdicts use Holm's correction for these {len(effects)} tests."
    ]
    has_recordings = any(recording for _, recording in run.factors.values())
    left_out = {"seeds": "training", "speakers": "speaker", "recordings": "noise"}
    notes += [
        f"With one {name[:-1]}, the intervals leave out {what} variance."
        for name, what in left_out.items()
        if counts[name][0] == 1 and (name != "recordings" or has_recordings)
    ]
    return rows, notes + [n for n in run.record.corpus.notes if "no speakers" in n]


def _cells_for(run: Run, claim: Claim) -> list[tuple[str, Axes, Cell]]:
    """With the facts that the claim names, whether or not they are axes of this run."""
    named = {claim.axis, *claim.where, *claim.more_where}
    fixed = [
        k for k in claim.where if k not in run.axes and k.split(".")[0] in FullRecipe.model_fields
    ]
    cells = []
    for cell in run.cells:
        facts = dict(cell.axes)
        if fixed and (recipe := cell.results[0].recipe):
            facts |= {key: recipe.label(key) for key in fixed}
        if "iteration" in named and cell.iteration:
            facts["iteration"] = str(cell.iteration)
        if cell.final or "iteration" in named:
            cells.append((cell.method, facts, cell))
    return cells


def claim_tables(run: Run) -> list[Table]:
    labels, measured, extras, notes, tables = [], [], [], [], []
    for claim in run.config.claims:
        if not set(claim.methods) <= {*run.methods, "unprocessed"}:
            continue
        found = contrasts(run, claim, _cells_for(run, claim), run.record.corpus.test_noise)
        in_paper = contrasts(run, claim, *published_cells(run, claim.split))
        notes.append(f"({claim.name}) {claim.text}.")
        if not found:
            notes[-1] += " This grid has no pair of cells to test it on."
        scored = ["si_sdr"] if claim.split == "targets" else run.metrics
        for metric in (m for m in scored if m in (claim.metrics or scored)):
            effect, used = measure(run, found, metric, claim.split)
            published = published_effect(in_paper, metric)
            labels.append([claim.name, LABELS[metric]])
            measured.append((effect, metric))
            extras.append([f"{used}/{len(found)}", number(published, metric, "+")])
        if claim.show_targets and found:
            tables.append(_targets_table(run, claim.name, found))
        if claim.show_each and found:
            tables.append(_each_table(run, claim.name, found))
    if not labels:
        return []
    statistics, how = effect_columns(run, measured)
    columns = ["Claim", "Metric", "Effect", "95% interval", "Adjusted p", "Verdict", "Contrasts"]
    rows = [[*a, *b, *c] for a, b, c in zip(labels, statistics, extras, strict=True)]
    notes += [
        "A positive effect agrees with the claim. Published is the same contrast in the paper."
    ]
    return [Table("claims", "Claims", [*columns, "Published"], rows, 2, notes=notes + how), *tables]


def _file_name(kind: str, claim: str) -> str:
    return f"{kind}_{re.sub(r'[^A-Za-z0-9]', '_', claim)}"


def _each_table(run: Run, claim: str, found: list[Contrast[Cell]]) -> Table:
    rows = []
    for contrast in found:
        effects = ((measure(run, [contrast._replace(sign=1)], m)[0], m) for m in run.metrics)
        texts = [
            "{} ({} to {})".format(*(number(x, m, "+") for x in (e.value, e.low, e.high)))
            if e
            else "n/a"
            for e, m in effects
        ]
        rows.append([describe(contrast.held), *texts])
    columns, title = (
        ["Cell", *map(LABELS.__getitem__, run.metrics)],
        f"Claim ({claim}), cell by cell",
    )
    return Table(_file_name("cells", claim), title, columns, rows, notes=["With 95% intervals."])


def _targets_table(run: Run, claim: str, found: list[Contrast[Cell]]) -> Table:
    """The SI-SDR of each iteration's targets, in the cells that a claim compares."""
    last = max(cell.iteration or 1 for contrast in found for side in contrast[:2] for cell in side)
    axes, rows = list(found[0][0][0].axes), []
    for favoured, rivals, *_ in found:
        for cell in [*favoured, *rivals]:
            start = {**cell.axes, "n_add": run.added(cell.axes)[0]}
            chain = [*run.cells_in(start, "nytt"), *run.cells_in(start, "iter_nytt")]
            quality = [number(run.mean(c, "si_sdr", "targets"), "si_sdr") for c in chain]
            side = "higher" if cell in favoured else "lower"
            score = number(run.mean(cell, run.metrics[0]), run.metrics[0])
            rows.append([*cell.axes.values(), side, *(quality + [""] * last)[:last], score])
    return Table(
        _file_name("targets", claim),
        f"Quality of the targets behind claim ({claim})",
        [*axes, "Expected", *(f"iteration {i + 1}" for i in range(last)), LABELS[run.metrics[0]]],
        rows,
        labels=len(axes) + 1,
        groups=[""] * (len(axes) + 1) + ["Targets' SI-SDR"] * last + ["Test"],
    )
