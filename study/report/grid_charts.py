"""A grid's figures: which are drawn, and those with a panel for each condition."""

from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from study.methods import label_of
from study.metrics import LABELS
from study.report.charts import COLOURS, MAX_PANELS, Chart, finish, panels, set_titles
from study.report.examples import spectrogram_chart
from study.report.heat_map import heat_map
from study.report.noise import noise_map
from study.report.runs import Axes, Cell, Run
from study.report.sweeps import iterations_chart, sweep_chart
from study.stages.train import has_squared_error

MAX_LEVELS = 8
Line = tuple[Cell, dict[str, Any]]  # with its look


def grid_charts(run: Run) -> list[Chart]:
    """Those that the study names, and that its results allow."""
    if run.mean(run.unprocessed, run.metrics[0]) is None:
        return []
    draw = {
        "heat_map": heat_map,
        "by_input_snr": _by_input_snr,
        "loss_curves": _loss_curves,
        "iterations": iterations_chart,
        "sweep": sweep_chart,
        "spectrograms": spectrogram_chart,
        "noise_map": noise_map,
    }
    return [chart for name in run.config.figures if (chart := draw[name](run))]


def _plain_conditions(run: Run) -> list[Axes]:
    """Those without a schedule, ordered so that each row of panels has one added noise."""
    plain = [axes for axes in run.conditions if len(run.added(axes)) == 1] or run.conditions
    added = list(dict.fromkeys(axes.get("n_add") for axes in plain))
    return sorted(plain, key=lambda axes: added.index(axes.get("n_add")))[:MAX_PANELS]


def _lines(run: Run, condition: Axes) -> Iterator[Line]:
    """Each training of a condition, with a look that it keeps in every figure."""
    colours = cycle([*COLOURS, "#882255"])  # one more, for the seven lines of `methods`
    for method in run.methods:
        for cell in run.cells_in(condition, method):
            label = run.label(label_of(method)) + f" {cell.iteration}" * (method == "iter_nytt")
            if method in ("ctt", "nytt_control"):
                dashes = "-" if method == "ctt" else "--"
                yield cell, {"label": label, "color": "#444444", "linestyle": dashes}
            elif cell.results[0].model or method in run.config.systems:
                yield cell, {"label": label, "color": next(colours)}


def _having_lines(run: Run, can_draw: Callable[[Cell], bool]) -> list[tuple[str, list[Line]]]:
    """The title and the lines of each panel that would not be empty."""
    panels = (
        (run.differing(condition), [line for line in _lines(run, condition) if can_draw(line[0])])
        for condition in _plain_conditions(run)
    )
    return [(title, lines) for title, lines in panels if lines]


def _by_input_snr(run: Run) -> Chart | None:
    if run.unprocessed.axes:  # each condition has a test set of its own
        return None
    metric = run.metrics[0]
    drawn = _having_lines(run, lambda cell: run.mean(cell, metric) is not None)
    if not drawn:
        return None
    rooms = "rt60_s" in run.test_set
    levels = run.test_set["rt60_s" if rooms else "input_snr"]
    if levels.nunique() > MAX_LEVELS:
        levels = levels.groupby(pd.qcut(levels, 4, duplicates="drop")).transform("mean").round(2)
    figure, grid = panels(len(drawn))
    for axes, (_, lines) in zip(grid, drawn, strict=True):
        for cell, look in lines:
            by_level = dict(list(run.gains(cell, metric).groupby(levels.to_numpy())))
            means = np.array([gains.mean(axis=1).mean() for gains in by_level.values()])
            reach = np.array(list(map(run.reach, by_level.values())))
            axes.plot(list(by_level), means, marker="o", ms=3, **look)
            band = (list(by_level), means - reach, means + reach)
            axes.fill_between(*band, color=look["color"], alpha=0.1, linewidth=0)
        axes.axhline(0, color="#bbbbbb", linewidth=0.8)
        axes.locator_params(axis="x", nbins=5)
    set_titles(grid, (title for title, _ in drawn))
    figure.supxlabel("RT60 (s)" if rooms else "input SNR (dB)")
    figure.supylabel(f"{run.label(LABELS[metric])} gain")
    caption = "With 95% bands. Below the grey line, a model makes its input worse." + _cut_note(run)
    return finish(figure, "by_input_snr", "Gain by " + ("RT60" if rooms else "input SNR"), caption)


def _loss_curves(run: Run) -> Chart | None:
    def curve_of(cell: Cell) -> list[dict[str, float]]:
        model = cell.results[0].model
        return list(run.history(model).get("curve", [])) if model else []

    if not (drawn := _having_lines(run, lambda cell: bool(curve_of(cell)))):
        return None
    figure, grid = panels(len(drawn))
    for axes, (_, lines) in zip(grid, drawn, strict=True):
        for cell, look in lines:
            steps = [point["step"] for point in curve_of(cell)]
            train, held = (
                np.array([point.get(part, point["train"]) for point in curve_of(cell)])
                for part in ("train", "validation")
            )
            if has_squared_error(run.record.jobs[str(cell.results[0].model)]):
                train, held = 10 * np.log10([train, held])
            axes.plot(steps, held, marker="o" if len(steps) < 10 else "", ms=2, **look)
            axes.plot(steps, train, color=look["color"], linestyle=":", linewidth=1)
        axes.locator_params(axis="x", nbins=4, integer=True)
        axes.set_xlim(left=0)
    set_titles(grid, (title for title, _ in drawn))
    figure.supxlabel("step")
    figure.supylabel("loss")
    caption = (
        "Validation loss, and training loss dotted, for the first seed. Methods differ in their "
        "targets and SNRs, so a lower curve is not a better model. A squared error is in dB of "
        "the targets' power."
    )
    return finish(figure, "loss_curves", "Loss curves", caption + _cut_note(run))


def _cut_note(run: Run) -> str:
    cut = len(_plain_conditions(run)) == MAX_PANELS < len(run.conditions)
    return f" Only the first {MAX_PANELS} conditions are drawn." if cut else ""
