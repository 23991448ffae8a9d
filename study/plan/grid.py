"""A grid: every method in every cell, for every seed."""

import math
from collections.abc import Iterator
from itertools import product

from study.errors import BadInput
from study.plan.reads import Reads
from study.plan.results import Axes, PlannedResult, baseline, result_of
from study.plan.spec import Spec
from study.tasks.recipe import PATH_KEYS, Recipe
from study.tasks.task import DRAW_STRIDE, Lacking, Task

MAX_TRAININGS = 50_000
SAMPLED_VALUES = 8


def grid_cells(spec: Spec, task: Task) -> list[Recipe]:
    """The recipe of each cell, checked."""
    axes = {key: task.axis_values(key, values) for key, values in spec.grid.items()}
    cases = [{**(case or {}), "case": name} for name, case in spec.cases.items()] or [{}]
    count = math.prod(map(len, axes.values())) * len(cases) * spec.seeds * spec.iterations
    count *= spec.draws
    if count > MAX_TRAININGS:
        raise BadInput(f"grid: {count:,} trainings are past the limit of {MAX_TRAININGS:,}")
    points = (dict(zip(axes, point, strict=True)) for point in product(*axes.values()))
    cells = [spec.cell(case | point, "grid", task) for point in points for case in cases]
    _name_plugins_apart(cells)
    if all(cell.switches and cell.iterations == 1 for cell in cells):
        raise BadInput("n_add: a schedule with '>' needs at least 2 iterations")
    if spec.switch_added_noise and "iter_nytt" in spec.methods:
        cells += task.switching(cells)
    return cells


def _name_plugins_apart(cells: list[Recipe]) -> None:
    """Tables show a plug-in's file without its folder, unless two files have one name."""
    named = {(key, cell.value(key), cell.label(key)) for cell in cells for key in PATH_KEYS}
    if len({(key, label) for key, _, label in named}) < len(named):
        for cell in cells:
            cell.show_folders()


def samples(spec: Spec, cells: list[Recipe]) -> list[Recipe]:
    """A few cells that have among them every case, and the first values of every axis."""
    chosen = [cells[0], cells[-1]]
    for key in spec.axes:
        by_value = {cell.label(key): cell for cell in cells}
        chosen += list(by_value.values())[: None if key == "case" else SAMPLED_VALUES]
    return list({id(cell): cell for cell in chosen}.values())


def grid_results(spec: Spec, cells: list[Recipe], task: Task, reads: Reads) -> list[PlannedResult]:
    """The unprocessed results come first."""
    keys = list(dict.fromkeys([*task.axes, *spec.axes]))
    results: dict[tuple[object, ...], PlannedResult] = {}

    def axes_of(method: str, cell: Recipe) -> Axes:
        return {key: cell.label(key) for key in keys if is_axis_of(method, key)}

    def is_axis_of(method: str, key: str) -> bool:
        if key != "case":
            return reads.by(method, key)
        in_cases = (key for case in spec.cases.values() for key in case or {})
        return method not in spec.baselines or any(
            k not in keys and reads.by(method, k) for k in in_cases
        )

    def add(method: str, cell: Recipe, seed: int) -> None:
        if method in spec.baselines:
            axes = axes_of(method, cell)
            if (method, *axes.values()) not in results:
                results[method, *axes.values()] = baseline(spec, task, method, cell, axes)
            return
        chain = spec.method(method, task).trainings(task, cell, seed)
        for trained in chain[1:][-1:] if cell.switches else chain:
            axes = axes_of(trained.method, cell)
            identity = (trained.method, trained.iteration, seed, *axes.values())
            if identity not in results:
                results[identity] = result_of(task, cell, trained, seed, axes)

    for method, cell, seed in _work(spec, cells, task.draw):
        try:
            add(method, cell, seed)
        except Lacking as reason:
            axes = axes_of(method, cell)
            results[method, *axes.values()] = PlannedResult(
                method, axes, {}, draw=task.draw, missing=str(reason)
            )
    if all(result.missing for result in results.values()):
        raise BadInput(f"nothing can be run: {next(iter(results.values())).missing}")
    return list(results.values())


def _work(spec: Spec, cells: list[Recipe], draw: int) -> Iterator[tuple[str, Recipe, int]]:
    yield from ((name, cell, 0) for name, cell in product(spec.baselines, cells))
    methods = spec.planned_methods
    for cell, seed in product(cells, range(DRAW_STRIDE * draw, DRAW_STRIDE * draw + spec.seeds)):
        # Until it switches, a schedule is another cell.
        yield from ((m, cell, seed) for m in (["iter_nytt"] if cell.switches else methods))
