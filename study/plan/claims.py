"""Check a study's claims against its cells, and write their values as the tables show them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from study.errors import BadInput, suggest
from study.plan.spec import Claim, Spec
from study.plugins import short_name
from study.tasks.recipe import Recipe
from study.tasks.task import Task

Grid = tuple[Spec, list[Recipe]]
SCHEDULE = {"n_add_first": "n_add", "n_add_last": "n_add"}


def checked_claims(grid: Grid, as_written: Callable[[], Grid | None], task: Task) -> list[Claim]:
    """A claim may lack its cells only because this run is a part of the study as it was written."""
    claims = []
    for claim in grid[0].claims:
        try:
            claims.append(_checked(claim, [grid], task))
        except BadInput:
            claims.append(_checked(claim, [grid, *filter(None, [as_written()])], task))
    return claims


def _checked(claim: Claim, grids: list[Grid], task: Task) -> Claim:
    specs = [spec for spec, _ in grids]
    varied = {"method", "iteration", *task.axes, *(key for spec in specs for key in spec.axes)}
    varied |= {key for key, whole in SCHEDULE.items() if whole in varied}

    def require(key: str, value: Any, choices: list[str]) -> None:
        if value not in choices and not claim.optional:
            raise BadInput(
                f"claims: '{claim.name}' is about {key} {value}, which no cell has. "
                + suggest(str(value), dict.fromkeys(choices))
            )

    def label(key: str, value: Any) -> str:
        choices = _values(key, claim, grids)
        value = short_name(value) if key == "method" and isinstance(value, str) else value
        if isinstance(value, str) and value in [*choices, *varied, "test_noise"]:
            return value
        with suppress(BadInput):
            value = specs[0].cell({key: value}, "claims", task).label(key)
        require(key, value, choices)
        return str(value)

    planned = [name for spec in specs for name in [*spec.planned_methods, *spec.baselines]]
    planned += ["nytt"] if "iter_nytt" in planned else []  # its first iteration
    for method in claim.methods:
        # `--set controls=true` adds the control to any study.
        require("method", method, ["nytt_control", *planned])
    margins = claim.margin if isinstance(claim.margin, dict) else {}
    for metric in [*(claim.metrics or []), *(claim.primary or []), *margins]:
        require("metric", metric, [short_name(name) for spec in specs for name in spec.metrics])
    if claim.split.startswith("test"):
        require("split", claim.split, task.evaluation_sets(grids[0][1][0]))
    for key in [claim.axis, *claim.more_where]:
        require("the axis", key, sorted(varied))
    labelled = {
        "equals": label(claim.axis, claim.equals),
        "against": claim.against and [label(claim.axis, value) for value in claim.against],
        "where": {k: [label(k, v) for v in values] for k, values in claim.where.items()},
        "more_where": {k: [label(k, v) for v in values] for k, values in claim.more_where.items()},
    }
    return claim.model_copy(update=labelled)


def _values(key: str, claim: Claim, grids: list[Grid]) -> list[str]:
    cells = [cell for _, some in grids for cell in some]
    if key == "method":
        return claim.methods
    if key == "iteration":
        return [str(number + 1) for number in range(max(cell.iterations for cell in cells))]
    return list(dict.fromkeys(cell.label(SCHEDULE.get(key, key)) for cell in cells))
