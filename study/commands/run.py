"""`nytt run`: check a study against its corpus, and execute it."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from study.commands.execute import Finished, execute
from study.corpus.load import DataFolder
from study.errors import BadInput
from study.plan.claims import checked_claims
from study.plan.grid import grid_cells, grid_results, samples
from study.plan.parts import task_of
from study.plan.reads import Reads
from study.plan.spec import Spec
from study.plan.unused import refuse_unused, without_idle_axes
from study.runner.cluster import Cluster
from study.runner.sweep import Sweep
from study.store import Store
from study.tasks.recipe import Recipe
from study.tasks.task import Task


def open_task(spec: Spec, out: Path) -> Task:
    """With its corpus read and checked."""
    data = (
        DataFolder(Path(spec.data), spec.corpus, spec.data_seed, out / "cache")
        if spec.data
        else None
    )
    return task_of(spec)(spec, task_of(spec).read_corpus(spec, data))


def survey(spec: Spec, out: Path) -> tuple[Reads, list[Recipe]]:
    """What a study reads, and its cells. A search has none."""
    task = open_task(spec, out)
    corpus_settings = spec.corpus

    def plan(changed: Spec) -> Task:
        same = changed.corpus is corpus_settings
        return type(task)(changed, task.corpus) if same else open_task(changed, out)

    if spec.given.task_changed:
        spec = without_idle_axes(Reads(spec, [spec.cell({}, "task", task)], plan))
    if spec.search:
        from study.search.space import Space  # Optuna takes a while to load

        return Reads(spec, Space(spec, spec.search, task).samples, plan), []
    cells = grid_cells(spec, task)
    return Reads(spec, samples(spec, cells), plan), cells


def run_study(
    study: str, spec: Spec, out: Path, store: Store, dry_run: bool = False
) -> Finished | None:
    """Returns None after a dry run."""
    reads, cells = survey(spec, out)

    @cache
    def as_written() -> tuple[Reads, list[Recipe]]:
        with suppress(BadInput):  # it may need the command line to run at all
            if written := spec.given.as_written:
                return survey(written(), out)
        return reads, cells

    refuse_unused(reads, lambda: as_written()[0])
    claims = checked_claims(
        (spec, cells), lambda: (as_written()[0].spec, as_written()[1]), reads.task
    )
    reads.spec = spec = reads.spec.changed(claims=claims)
    corpus = reads.task.corpus

    def design(cluster: Cluster) -> Sweep:
        task = task_of(spec)(spec, corpus, cluster.auto_precision())
        if spec.search:
            from study.search.sweep import SearchSweep

            return SearchSweep(spec, spec.search, task, store, cluster.training_slots, dry_run)
        wanted = spec.advice or "noise_map" in spec.figures
        extras = task.descriptions(cells, spec.advice) if wanted else {}
        return Sweep(grid_results(spec, cells, task, reads), extras)

    return execute(study, reads, corpus, design, out, store, dry_run)
