"""A grid's figures: the heat map, scores by input SNR, and loss curves."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from study.metrics import LABELS
from study.report.charts import COLOURS, MAX_PANELS, Chart, finish, panels
from study.report.runs import METHODS, Axes, Cell, Run
from study.report.tables import number

MAX_HEAT_ROWS = 40


def grid_charts(run: Run) -> list[Chart]:
    if run.mean(run.unprocessed, run.metrics[0]) is None:
        return []
    return [_heat_map(run), _by_input_snr(run), _loss_curves(run)]


def describe(axes: Axes) -> str:
    return ", ".join(f"{key} {value}" for key, value in axes.items())


def _heat_map(run: Run) -> Chart:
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
        axes.set(title=METHODS[method], xlabel="n_add", facecolor="#cccccc")
        for (y, x), gain in np.ndenumerate(gains):
            if np.isfinite(gain):
                colour = "white" if abs(gain) > 0.6 * reach else "black"
                axes.text(x, y, number(gain, metric, "+"), ha="center", va="center", c=colour)
    figure.colorbar(image, ax=grid, label=f"{LABELS[metric]} gain")
    caption = f"Test {LABELS[metric]} less that of the unprocessed input. Grey cells have none."
    return finish(figure, "heat_map", "Gain by noise pairing", caption)


def _plain_conditions(run: Run) -> list[Axes]:
    """Those without a schedule, ordered so that each row of panels has one added noise."""
    plain = [axes for axes in run.conditions if ">" not in axes["n_add"]] or run.conditions
    added = list(dict.fromkeys(axes["n_add"] for axes in plain))
    return sorted(plain, key=lambda axes: added.index(axes["n_add"]))[:MAX_PANELS]


def _lines(run: Run, condition: Axes) -> Iterator[tuple[Cell, dict[str, Any]]]:
    """Each training of a condition, with a look that it keeps in every figure."""
    for method in run.methods:
        for cell in run.cells_in(condition, method):
            if method in ("ctt", "nytt_control"):
                dashes = "-" if method == "ctt" else "--"
                yield cell, {"label": METHODS[method], "color": "#444444", "linestyle": dashes}
            else:
                label = METHODS[method] + (f" {cell.iteration}" if method == "iter_nytt" else "")
                colour = COLOURS[((cell.iteration or 1) - 1) % len(COLOURS)]
                yield cell, {"label": label, "color": colour}


def _by_input_snr(run: Run) -> Chart:
    metric, conditions = run.metrics[0], _plain_conditions(run)
    plain = run.by_utterance(run.unprocessed, metric).mean(axis=1)
    figure, grid = panels(len(conditions))
    for axes, condition in zip(grid, conditions, strict=True):
        for cell, look in _lines(run, condition):
            if run.mean(cell, metric) is not None:
                gains = run.by_utterance(cell, metric).mean(axis=1) - plain
                axes.plot(gains.groupby(run.test_set["input_snr"]).mean(), marker="o", ms=3, **look)
        axes.axhline(0, color="#bbbbbb", linewidth=0.8)
        axes.set(title=describe(condition), xticks=run.test_set["input_snr"].unique())
    figure.supxlabel("input SNR (dB)", size=9)
    figure.supylabel(f"{LABELS[metric]} gain", size=9)
    caption = "Below the grey line, a model makes its input worse." + _cut_note(run, conditions)
    return finish(figure, "by_input_snr", "Gain by input SNR", caption)


def _loss_curves(run: Run) -> Chart:
    conditions = _plain_conditions(run)
    figure, grid = panels(len(conditions))
    for axes, condition in zip(grid, conditions, strict=True):
        for cell, look in _lines(run, condition):
            if history := run.read(cell.results[0]["model"], "history.json"):
                curve = json.loads(history)["curve"]
                steps = [point["step"] for point in curve]
                train, held = (
                    10 * np.log10([p[k] for p in curve]) for k in ("train", "validation")
                )
                axes.plot(steps, held, **look)
                axes.plot(steps, train, color=look["color"], linestyle=":", linewidth=1)
        axes.set(title=describe(condition))
    figure.supxlabel("step", size=9)
    figure.supylabel("MSE over the targets' power (dB)", size=9)
    caption = (
        "Validation loss, and training loss dotted, for the first seed. Methods differ in their "
        "targets and SNRs, so a lower curve is not a better model."
    )
    return finish(figure, "loss_curves", "Loss curves", caption + _cut_note(run, conditions))


def _cut_note(run: Run, conditions: list[Axes]) -> str:
    cut = len(conditions) == MAX_PANELS < len(run.conditions)
    return f" Only the first {MAX_PANELS} conditions are drawn." if cut else ""
