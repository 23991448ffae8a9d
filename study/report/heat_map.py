"""Each method's gain in each condition: as a map, or as points where fewer than two axes vary."""

import numpy as np
from matplotlib.colors import Normalize

from study.methods import label_of
from study.metrics import LABELS
from study.report import charts
from study.report.charts import Chart, finish, panels, set_categories, set_titles, wrapped
from study.report.runs import Run
from study.report.sweeps import sweep_chart
from study.report.tables import number, with_minus_signs

MAX_ROWS, MAX_COLUMNS = 40, 24
ROW_LABELS = 1.7  # inches


def heat_map(run: Run) -> Chart | None:
    metric = run.metrics[0]
    if len(run.varied) < 2:
        if run.varied and "sweep" in run.config.figures:
            return None
        return sweep_chart(run, "heat_map") if run.varied else _points(run, metric)
    across = "n_add" if "n_add" in run.varied else run.varied[-1]
    down = [key for key in run.varied if key != across]
    rows = list(dict.fromkeys(tuple(c.get(key, "") for key in down) for c in run.conditions))
    columns = list(dict.fromkeys(c[across] for c in run.conditions if across in c))
    cut = len(rows) > MAX_ROWS or len(columns) > MAX_COLUMNS
    rows, columns = rows[:MAX_ROWS], columns[:MAX_COLUMNS]

    def gain(method: str, row: tuple[str, ...], column: str) -> float:
        axes = {**run.conditions[0], **dict(zip(down, row, strict=True)), across: column}
        cells = (run.final_cell(axes, name) for name in (method, "unprocessed"))
        after, before = (run.mean(cell, metric) if cell else None for cell in cells)
        return np.nan if after is None or before is None else after - before

    maps = {}
    for method in (method for method in run.methods if method != "unprocessed"):
        gains = np.array([[gain(method, row, column) for column in columns] for row in rows])
        if (kept := np.isfinite(gains).any(0)).any():
            maps[method] = ([run.label(c) for c in np.array(columns)[kept]], gains[:, kept])
    if not maps:
        return None
    every = np.concatenate([gains[np.isfinite(gains)] for _, gains in maps.values()])
    reach = max(np.abs(every).max(), 1e-3)
    scale = Normalize(every.min(), reach + 1e-3) if every.min() > 0 else Normalize(-reach, reach)
    colours = "Blues" if every.min() > 0 else "RdBu"

    names = [wrapped(", ".join(map(run.label, row)), ROW_LABELS) for row in rows]
    each = 0.08 + charts.LINE * max(name.count("\n") + 1 for name in names)
    heading = wrapped(", ".join(map(run.label, down)), max(each * len(rows), 1.2))
    figure, grid = panels(len(maps), height=max(each * len(rows), 1.2) + 0.6)
    figure.set_figwidth(charts.PAGE)
    left = charts.CHARACTER * max(len(line) for name in names for line in name.splitlines())
    left += charts.LINE * heading.count("\n")
    width = (charts.PAGE - left - 1.3) / charts.columns_for(len(maps)) - 0.1
    for panel, (_, gains) in zip(grid, maps.values(), strict=True):
        image = panel.imshow(gains, cmap=colours, norm=scale, aspect="auto")
        panel.set_yticks(range(len(rows)), names)
        panel.set_facecolor("#cccccc")
        for (y, x), value in np.ndenumerate(gains):
            text = with_minus_signs(number(value, metric, "+"))
            if np.isfinite(value) and charts.CHARACTER * len(text) < width / gains.shape[1]:
                colour = "white" if sum(image.cmap(scale(value))[:3]) < 1.5 else "black"
                panel.text(x, y, text, ha="center", va="center", c=colour, size=7)
    set_categories(grid, [some for some, _ in maps.values()], width)
    set_titles(grid, (run.label(label_of(method)) for method in maps), width)
    figure.supxlabel(wrapped(run.label(across), 5))
    figure.supylabel(heading)
    figure.colorbar(image, ax=grid, label=wrapped(f"{run.label(LABELS[metric])} gain", 1.2))
    caption = f"The gain in {run.label(LABELS[metric])} on test. Grey cells have none."
    return finish(
        figure, "heat_map", "Gain in each condition", caption + " Some are left out." * cut
    )


def _points(run: Run, metric: str) -> Chart | None:
    cells = (run.final_cell(run.conditions[0], method) for method in run.methods)
    gains = {c.method: g for c in cells if c and not (g := run.gains(c, metric)).empty}
    if not gains:
        return None
    figure, (panel,) = panels(1, height=0.4 + 0.3 * len(gains))
    means = [each.dropna().to_numpy().mean() for each in gains.values()]
    reaches = list(map(run.reach, gains.values()))
    panel.errorbar(means, range(len(gains)), xerr=reaches, fmt="o", ms=4, color=charts.COLOURS[0])
    panel.axvline(0, color="#bbbbbb", linewidth=0.8)
    panel.set_yticks(range(len(gains)), [wrapped(run.label(label_of(m)), 1.4) for m in gains])
    panel.set(
        xlabel=wrapped(f"{run.label(LABELS[metric])} gain", 1.8), ylim=(len(gains) - 0.5, -0.5)
    )
    caption = "Over the unprocessed input, on test, with 95% intervals."
    return finish(figure, "heat_map", "Gain of each method", caption)
