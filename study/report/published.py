"""A paper's own table, and which of its cells stands beside each of ours."""

import pandas as pd

from study.metrics import LABELS
from study.plugins import short_name
from study.report.runs import Axes, Cell, Run

PublishedCell = tuple[str, Axes, dict[str, float]]
FEWEST_RANKED = 4


def published_cells(run: Run, split: str = "test") -> tuple[list[PublishedCell], str]:
    """The cells as method, axes and scores, and the name of the paper's test noise."""
    if not (table := run.config.published):
        return [], ""
    cells: list[PublishedCell] = []
    for method, *row in table.rows:
        axes = {key: name for key, name in zip(table.axes, row, strict=False) if name}
        values = zip(map(short_name, table.metrics), row[len(table.axes) :], strict=True)
        if axes.pop("split", "test") == split.replace("test_seen", "test"):
            cells.append((str(method), axes, {metric: float(v) for metric, v in values if v}))
    return cells, table.test_noise


def counterparts(run: Run) -> dict[str, str]:
    """Our families' names to the paper's, by role: test noise, other added noise, observed only."""
    paper, test_noise = published_cells(run)
    ours = _roles(run, [cell.axes for cell in run.cells], run.record.corpus.test_noise)
    theirs = _roles(run, [axes for _, axes, _ in paper], test_noise)
    return {a: b for a, b in zip(ours, theirs, strict=True) if a and b}


def _roles(run: Run, cells: list[Axes], test_noise: str) -> list[str | None]:
    added = [name for axes in cells if "n_add" in axes for name in run.added(axes)]
    other = next((name for name in added if name != test_noise), None)
    observed = (axes["n_obs"] for axes in cells if "n_obs" in axes)
    return [test_noise, other, next((n for n in observed if n not in [test_noise, *added]), None)]


def published_value(
    run: Run, paper: list[PublishedCell], names: dict[str, str], cell: Cell, metric: str
) -> float | None:
    """From the row that agrees with a cell of ours on every axis that the row has."""
    ours = {**cell.axes, "iteration": str(cell.iteration)}
    for key in {"n_obs", "n_add"} & ours.keys():
        ours[key] = ">".join(
            names.get(name, "?") for name in (run.added(ours) if key == "n_add" else [ours[key]])
        )
    return next(
        (s.get(metric) for m, a, s in paper if m == cell.method and a.items() <= ours.items()), None
    )


def rank_notes(run: Run, split: str) -> list[str]:
    """Spearman's correlation between the trained cells' scores and the published ones."""
    paper, names = published_cells(run, split)[0], counterparts(run)
    by_iteration = [row for row in paper if "iteration" in row[1]]
    found = []
    for metric in run.metrics_in(split):
        pairs = pd.DataFrame(
            (
                run.mean(cell, metric, split),
                published_value(run, paper if cell.final else by_iteration, names, cell, metric),
            )
            for cell in run.cells
            if cell.method != "unprocessed"
        )
        pairs = pairs.astype(float).dropna()
        if len(pairs) >= FEWEST_RANKED and (pairs.nunique() > 1).all():
            rho = pairs.rank().corr().to_numpy()[0, 1]
            found.append(f"{LABELS[metric]} {rho:.2f} over {len(pairs)} cells")
    return [f"Rank correlation with the published table: {', '.join(found)}."] if found else []
