"""The cells that a claim compares, in a run's results and in a published table alike."""

from collections import defaultdict
from statistics import fmean
from typing import Generic, NamedTuple, TypeVar

import pandas as pd

from study.plan.recipe import FullRecipe
from study.plan.spec import Claim
from study.report.runs import Axes, Cell, Run

T = TypeVar("T")


class Contrast(NamedTuple, Generic[T]):
    favoured: list[T]  # the cells expected to do better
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
        favoured = chosen == (claim.expect in ("better", "higher"))
        for home in homes:
            (home.favoured if favoured else home.rivals).append(cell)
    found = [group for group in groups.values() if group.favoured and group.rivals]
    return found if len({group.sign for group in found}) == 1 + bool(claim.more_where) else []


def differences(
    run: Run, found: list[Contrast[Cell]], metric: str, split: str
) -> tuple[pd.DataFrame, int]:
    """By utterance and seed; and how many contrasts they rest on: those with no failed cell."""
    by_sign = defaultdict(list)
    for contrast in found:
        if all(run.mean(c, metric, split) is not None for c in contrast.favoured + contrast.rivals):
            favoured, rivals = (
                sum(run.by_utterance(cell, metric, split) for cell in side) / len(side)
                for side in contrast[:2]
            )
            by_sign[contrast.sign].append(contrast.sign * (favoured - rivals))
    if not by_sign or by_sign.keys() != {contrast.sign for contrast in found}:
        return pd.DataFrame(), 0
    paired = sum(pd.concat(some).groupby(level=0, sort=False).mean() for some in by_sign.values())
    return paired, sum(map(len, by_sign.values()))


def published_effect(found: list[Contrast[dict[str, float]]], metric: str) -> float | None:
    by_sign = defaultdict(list)
    for contrast in found:
        if all(metric in row for row in contrast.favoured + contrast.rivals):
            favoured, rivals = (fmean(row[metric] for row in side) for side in contrast[:2])
            by_sign[contrast.sign].append(contrast.sign * (favoured - rivals))
    return sum(map(fmean, by_sign.values())) if by_sign else None


def cells_for(run: Run, claim: Claim) -> list[tuple[str, Axes, Cell]]:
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
