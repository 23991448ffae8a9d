"""A grid: every method in every cell, for every seed."""

import math
from collections.abc import Iterator
from itertools import product

from study.corpus.clips import Corpus
from study.errors import BadInput
from study.plan.protocol import Protocol, Trained
from study.plan.recipe import Recipe, axis_values
from study.plan.results import IGNORED, Result, trained_result, unprocessed_result
from study.plan.spec import Spec

MAX_TRAININGS = 50_000
SPLITS = ("test", "dev")


def grid_cells(spec: Spec, corpus: Corpus) -> list[Recipe]:
    """The recipe of each cell, checked."""
    axes = {key: axis_values(key, values, corpus) for key, values in spec.grid.items()}
    if (count := math.prod(map(len, axes.values())) * spec.seeds * spec.iterations) > MAX_TRAININGS:
        raise BadInput(f"grid: {count:,} trainings are past the limit of {MAX_TRAININGS:,}")
    points = (dict(zip(axes, point, strict=True)) for point in product(*axes.values()))
    cells = [spec.vary(point, "grid").on(corpus) for point in points]
    if all(">" in cell.n_add and cell.iterations == 1 for cell in cells):
        raise BadInput("n_add: a schedule with '>' needs at least 2 iterations")
    if spec.switch_added_noise and "iter_nytt" in spec.methods:
        added = list(dict.fromkeys(cell.n_add for cell in cells if ">" not in cell.n_add))
        cells += [
            cell.model_copy(update={"n_add": f"{cell.n_add}>{last}"})
            for cell, last in product(cells, added)
            if cell.n_obs in added and cell.n_add in added and cell.n_add != last
            if cell.iterations > 1
        ]
    return cells


def grid_results(spec: Spec, cells: list[Recipe], protocol: Protocol) -> list[Result]:
    keys = list(dict.fromkeys(["n_obs", "n_add", *(key.strip() for key in spec.grid)]))
    results = {}
    for cell, seed in product(cells, range(spec.seeds)):
        for method, trained in _trainings(spec, cell, seed, protocol):
            axes = {
                key: cell.label(key) for key in keys if key.split(".")[0] not in IGNORED[method]
            }
            identity = (method, trained.iteration, seed, *axes.values())
            if identity not in results:
                results[identity] = trained_result(
                    protocol, cell, trained, seed, axes, SPLITS, method
                )
    return [unprocessed_result(protocol, SPLITS), *results.values()]


def _trainings(
    spec: Spec, cell: Recipe, seed: int, protocol: Protocol
) -> Iterator[tuple[str, Trained]]:
    chain = protocol.iter_nytt(cell, seed)
    if ">" in cell.n_add:  # until it switches, a schedule is another cell
        yield from [("iter_nytt", trained) for trained in list(chain)[1:][-1:]]
        return
    if "ctt" in spec.methods:
        yield "ctt", protocol.ctt(cell, seed)
    if spec.controls or "nytt_control" in spec.methods:
        yield "nytt_control", protocol.nytt_control(cell, seed)
    if {"nytt", "iter_nytt"} & set(spec.methods):
        yield "nytt", next(chain)
    if "iter_nytt" in spec.methods:
        yield from (("iter_nytt", trained) for trained in chain)
