"""A grid's figures: the heat map, scores by input SNR, and loss curves."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from study.methods import label_of
from study.metrics import LABELS
from study.report.charts import COLOURS, MAX_PANELS, Chart, finish, panels
from study.report.examples import spectrogram_chart
from study.report.noise import noise_map
from study.report.runs import Axes, Cell, Run, describe
from study.report.sweeps import iterations_chart, sweep_chart
from study.report.tables import number
from study.stages.train import has_squared_error

MAX_HEAT_ROWS, MAX_LEVELS = 40, 8


def grid_charts(run: Run) -> list[Chart]:
    """Those that the study names, and that its results allow."""
    if run.mean(run.unprocessed, run.metrics[0]) is None:
        return []
    draw = {
        "heat_map": _heat_map,
        "by_input_snr": _by_input_snr,
        "loss_curves": _loss_curves,
        "iterations": iterations_chart,
        "sweep": sweep_chart,
        "spectrograms": spectrogram_chart,
        "noise_map": noise_map,
    }
    return [chart for name in run.config.figures if (chart := draw[name](run))]


def _heat_map(run: Run) -> Chart | None:
    if "n_add" not in run.axes:
        return None
    metric = run.metrics[0]
    plain = run.mean(run.unprocessed, metric) or 0
    others = ({k: v for k, v in axes.items() if k != "n_add"} for axes in run.conditions)
    rows = list({describe(axes): axes for axes in others}.values())[:MAX_HEAT_ROWS]
    added = list(dict.fromkeys(axes["n_add"] for axes in run.conditions))
    maps = {}
    for method in run.methods:
        cells = {n: [run.final_cell({**row, "n_add": n}, method) for row in rows] for n in added}
        if cells := {name: column for name, column in cells.items() if any(column)}:
            means = [[cell and run.mean(cell, metric) for cell in col] for col in cells.values()]
            maps[method] = (list(cells), np.array(means, dtype=float).T - plain)
    reach = max([np.abs(np.nan_to_num(gains)).max() for _, gains in maps.values()] + [1e-3])

    figure, grid = panels(len(maps), height=1.3 + 0.4 * len(rows))
    for axes, (method, (names, gains)) in zip(grid, maps.items(), strict=True):
        image = axes.imshow(gains, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
        axes.set_xticks(range(len(names)), names, rotation=25, ha="right")
        axes.set_yticks(range(len(rows)), [describe(row) for row in rows])
        axes.set(title=label_of(method), xlabel="n_add", facecolor="#cccccc")
        for (y, x), gain in np.ndenumerate(gains):
            if np.isfinite(gain):
                colour = "white" if abs(gain) > 0.6 * reach else "black"
                axes.text(x, y, number(gain, metric, "+"), ha="center", va="center", c=colour)
    figure.colorbar(image, ax=grid, label=f"{LABELS[metric]} gain")
    caption = f"Test {LABELS[metric]} less that of the unprocessed input. Grey cells have none."
    return finish(figure, "heat_map", "Gain by noise pairing", caption)


def _plain_conditions(run: Run) -> list[Axes]:
    """Those without a schedule, ordered so that each row of panels has one added noise."""
    plain = [axes for axes in run.conditions if len(run.added(axes)) == 1] or run.conditions
    added = list(dict.fromkeys(axes.get("n_add") for axes in plain))
    return sorted(plain, key=lambda axes: added.index(axes.get("n_add")))[:MAX_PANELS]


def _lines(run: Run, condition: Axes) -> Iterator[tuple[Cell, dict[str, Any]]]:
    """Each training of a condition, with a look that it keeps in every figure."""
    colours = cycle([*COLOURS, "#882255"])  # one more, for the seven lines of `methods`
    for method in run.methods:
        for cell in run.cells_in(condition, method):
            label = label_of(method) + (f" {cell.iteration}" if method == "iter_nytt" else "")
            if method in ("ctt", "nytt_control"):
                dashes = "-" if method == "ctt" else "--"
                yield cell, {"label": label, "color": "#444444", "linestyle": dashes}
            elif cell.results[0].model:
                yield cell, {"label": label, "color": next(colours)}


def _by_input_snr(run: Run) -> Chart | None:
    if run.unprocessed.axes:  # each condition has a test set of its own
        return None
    metric, conditions = run.metrics[0], _plain_conditions(run)
    plain = run.by_utterance(run.unprocessed, metric).mean(axis=1)
    rooms = "rt60_s" in run.test_set
    levels = run.test_set["rt60_s" if rooms else "input_snr"]
    if levels.nunique() > MAX_LEVELS:
        levels = levels.groupby(pd.qcut(levels, 4, duplicates="drop")).transform("mean").round(2)
    figure, grid = panels(len(conditions))
    for axes, condition in zip(grid, conditions, strict=True):
        for cell, look in _lines(run, condition):
            if run.mean(cell, metric) is not None:
                gains = run.by_utterance(cell, metric).mean(axis=1) - plain
                axes.plot(gains.groupby(levels.to_numpy()).mean(), marker="o", ms=3, **look)
        axes.axhline(0, color="#bbbbbb", linewidth=0.8)
        axes.set(title=describe(condition), xticks=levels.unique())
    figure.supxlabel("RT60 (s)" if rooms else "input SNR (dB)", size=9)
    figure.supylabel(f"{LABELS[metric]} gain", size=9)
    caption = "Below the grey line, a model makes its input worse." + _cut_note(run, conditions)
    return finish(figure, "by_input_snr", "Gain by " + ("RT60" if rooms else "input SNR"), caption)


def _loss_curves(run: Run) -> Chart:
    conditions = _plain_conditions(run)
    figure, grid = panels(len(conditions))
    for axes, condition in zip(grid, conditions, strict=True):
        for cell, look in _lines(run, condition):
            key = str(cell.results[0].model)
            if curve := run.history(key).get("curve"):
                steps = [point["step"] for point in curve]
                train, held = (
                    np.array([p.get(k, p["train"]) for p in curve]) for k in ("train", "validation")
                )
                if has_squared_error(run.record.jobs[key]):
                    train, held = 10 * np.log10([train, held])
                axes.plot(steps, held, **look)
                axes.plot(steps, train, color=look["color"], linestyle=":", linewidth=1)
        axes.set(title=describe(condition))
    figure.supxlabel("step", size=9)
    figure.supylabel("loss", size=9)
    caption = (
        "Validation loss, and training loss dotted, for the first seed. Methods differ in their "
        "targets and SNRs, so a lower curve is not a better model. A squared error is in dB of "
        "the targets' power."
    )
    return finish(figure, "loss_curves", "Loss curves", caption + _cut_note(run, conditions))


def _cut_note(run: Run, conditions: list[Axes]) -> str:
    cut = len(conditions) == MAX_PANELS < len(run.conditions)
    return f" Only the first {MAX_PANELS} conditions are drawn." if cut else ""
