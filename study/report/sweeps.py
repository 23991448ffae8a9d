"""Line charts of the scores against an axis, or against the iteration."""

from collections import Counter
from itertools import cycle

from matplotlib.axes import Axes as Panel

from study.methods import label_of
from study.metrics import LABELS
from study.report.charts import COLOURS, Chart, finish, panels, set_categories, wrapped
from study.report.runs import Cell, Run
from study.report.tables import with_minus_signs

MAX_LINES = 12
MARKERS = "os^Dv"
GREYS = {"unprocessed": "#999999", "ctt": "#444444"}


def _level(panel: Panel, run: Run, cell: Cell, metric: str, **look: str) -> None:
    if (value := run.mean(cell, metric)) is not None:
        panel.axhline(value, linewidth=1, **look)  # type: ignore[arg-type]


def sweep_chart(run: Run, name: str = "sweep") -> Chart | None:
    """Against the grid's last axis. A method that ignores it is a level line."""
    gridded = [key for key in run.config.axes if key in run.varied and key != "case"]
    if not (axis := next(reversed(gridded or run.varied), None)):
        return None
    places = list(dict.fromkeys(c.axes[axis] for c in run.cells if axis in c.axes))
    lines: dict[str, list[Cell]] = {}
    for cell in (cell for cell in run.cells if cell.final):
        parts = [run.label(label_of(cell.method)), run.differing(cell.axes, axis)]
        lines.setdefault(": ".join(filter(None, parts)), []).append(cell)
    methods = Counter(cells[0].method for cells in lines.values())
    greys = {name: grey for name, grey in GREYS.items() if methods[name] == 1}
    figure, grid = panels(len(run.metrics), height=2.3, sharey=False)
    for panel, metric in zip(grid, run.metrics, strict=True):
        colours = cycle(COLOURS)
        for number, (label, cells) in enumerate(list(lines.items())[:MAX_LINES]):
            colour = greys.get(cells[0].method) or next(colours)
            if axis not in cells[0].axes:
                _level(panel, run, cells[0], metric, label=label, color=colour, linestyle="--")
                continue
            cells = [cell for cell in cells if run.mean(cell, metric) is not None]
            aside = 0.2 * (number / min(len(lines), MAX_LINES) - 0.5)  # so that bars do not hide
            panel.errorbar(
                [places.index(cell.axes[axis]) + aside for cell in cells],
                [run.mean(cell, metric) or 0 for cell in cells],
                [run.reach(run.gains(cell, metric)) for cell in cells],
                marker=MARKERS[number // len(COLOURS)],
                ms=3,
                elinewidth=0.6,
                label=label,
                color=colour,
            )
        panel.set(ylabel=wrapped(run.label(LABELS[metric]), 1.8), xlim=(-0.5, len(places) - 0.5))
    set_categories(grid, [[with_minus_signs(run.label(place)) for place in places]] * len(grid))
    figure.supxlabel(wrapped(run.label(axis), 3))
    cut = f" Only the first {MAX_LINES} lines are drawn." if len(lines) > MAX_LINES else ""
    caption = f"Mean test scores. Bars are 95% intervals of the gain over unprocessed.{cut}"
    return finish(figure, name, f"Scores against {run.label(axis)}", caption)


def iterations_chart(run: Run) -> Chart | None:
    if "iter_nytt" not in run.methods:
        return None
    shown = [("si_sdr", "targets"), *((metric, "test") for metric in run.metrics)]
    figure, grid = panels(len(shown), sharey=False)
    for panel, (metric, split) in zip(grid, shown, strict=True):
        for condition, colour in zip(run.conditions, COLOURS, strict=False):
            chain = [*run.cells_in(condition, "nytt"), *run.cells_in(condition, "iter_nytt")]
            points = [
                (c.iteration, v) for c in chain if (v := run.mean(c, metric, split)) is not None
            ]
            panel.plot(
                *zip(*points, strict=True),
                marker="o",
                ms=3,
                color=colour,
                label=run.differing(condition) or "IterNyTT",
            )
            if split == "test" and (control := run.final_cell(condition, "nytt_control")):
                _level(panel, run, control, metric, label="Control", color=colour, linestyle=":")
        if split == "test":
            _level(
                panel,
                run,
                run.unprocessed,
                metric,
                label="Unprocessed",
                color="#999999",
                linestyle="--",
            )
            if ctt := run.final_cell(run.conditions[0], "ctt"):
                _level(panel, run, ctt, metric, label="CTT", color="#444444", linestyle="--")
        panel.locator_params(axis="x", integer=True)
        panel.set(xlabel="iteration", ylabel=f"{split} {run.label(LABELS[metric])}")
    caption = "The first iteration is NyTT, and its targets are the original ones."
    return finish(figure, "iterations", "Scores through the iterations", caption)
