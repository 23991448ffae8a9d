"""Line charts of the scores against an axis, or against the iteration."""

from itertools import cycle

from matplotlib.axes import Axes as Panel

from study.methods import label_of
from study.metrics import LABELS
from study.report.charts import COLOURS, Chart, finish, panels
from study.report.runs import Cell, Run, describe

MAX_LINES = 12
MARKERS = "os^Dv"


def _level(panel: Panel, run: Run, cell: Cell, metric: str, **look: str) -> None:
    if (value := run.mean(cell, metric)) is not None:
        panel.axhline(value, linewidth=1, **look)  # type: ignore[arg-type]


def sweep_chart(run: Run) -> Chart | None:
    """Against the grid's last axis. A method that ignores it is a level line."""
    if not (axis := next(reversed(run.config.grid), None)):
        return None
    places = list(dict.fromkeys(c.axes[axis] for c in run.cells if axis in c.axes))
    lines: dict[str, list[Cell]] = {}
    varied = [key for key in run.axes if len({c.get(key) for c in run.conditions}) > 1]
    for cell in (cell for cell in run.cells if cell.final):
        others = {key: value for key, value in cell.axes.items() if key in varied and key != axis}
        lines.setdefault(f"{label_of(cell.method)} {describe(others)}".strip(), []).append(cell)
    figure, grid = panels(len(run.metrics), height=3, sharey=False)
    for panel, metric in zip(grid, run.metrics, strict=True):
        colours = cycle(COLOURS)
        for number, (label, cells) in enumerate(list(lines.items())[:MAX_LINES]):
            colour = {"unprocessed": "#999999", "ctt": "#444444"}.get(cells[0].method) or next(
                colours
            )
            if axis not in cells[0].axes:
                _level(panel, run, cells[0], metric, label=label, color=colour, linestyle="--")
                continue
            points = [
                (places.index(c.axes[axis]), v)
                for c in cells
                if (v := run.mean(c, metric)) is not None
            ]
            marker = MARKERS[number // len(COLOURS)]
            panel.plot(*zip(*points, strict=True), marker=marker, ms=3, label=label, color=colour)
        panel.set_xticks(range(len(places)), places, rotation=25 * (len("".join(places)) > 24))
        panel.set(xlabel=axis, ylabel=LABELS[metric])
    cut = f" Only the first {MAX_LINES} lines are drawn." if len(lines) > MAX_LINES else ""
    return finish(figure, "sweep", f"Scores against {axis}", f"Mean test scores.{cut}")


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
                label=describe(condition),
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
        panel.set(xlabel="iteration", ylabel=f"{split} {LABELS[metric]}")
    caption = "The first iteration is NyTT, and its targets are the original ones."
    return finish(figure, "iterations", "Scores through the iterations", caption)
