"""`nytt run`: check a study against its corpus, and execute it."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from study.commands.execute import Finished, execute
from study.console import say
from study.corpus.clips import Corpus
from study.corpus.load import DataFolder
from study.errors import BadInput
from study.paths import expand_home
from study.plan.claims import checked_claims
from study.plan.grid import grid_cells, grid_results, samples
from study.plan.load import load_spec
from study.plan.parts import task_of
from study.plan.reads import Reads
from study.plan.spec import Spec
from study.plan.unused import refuse_unused, without_idle_axes
from study.runner.cluster import Cluster
from study.runner.sweep import Sweep
from study.store import Store
from study.store.places import open_store, out_folder
from study.tasks.recipe import Recipe
from study.tasks.task import Task


def open_task(spec: Spec, out: Path) -> Task:
    """With its corpus read and checked."""
    return task_of(spec)(spec, _corpora(spec, out, range(1))[0])


def _corpora(spec: Spec, out: Path, draws: range) -> list[Corpus]:
    data = None
    if spec.data and draws:
        data = DataFolder(Path(spec.data), spec.corpus, spec.data_seed, out / "cache")
    return [task_of(spec).read_corpus(spec, data, draw) for draw in draws]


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


def run_named(
    study: str,
    options: dict[str, Any],
    data: Path | str | None,
    overrides: list[str],
    out: Path | str | None,
    store: str | None,
    dry_run: bool = False,
) -> Finished | None:
    """From what the user typed."""
    path = str(expand_home(data).absolute()) if data else None
    name, spec = load_spec(study, {**options, "data": path}, overrides)
    return run_study(name, spec, out_folder(out), open_store(out, store), dry_run)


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
    corpora = [corpus, *_corpora(spec, out, range(1, spec.draws))]
    for name in corpus.tests.keys() - reads.task.evaluation_sets(reads.recipes[0]):
        say(f"{name} is left out, since it has no reference. Add srmr or dnsmos to metrics.")

    def design(cluster: Cluster) -> Sweep:
        precision = cluster.auto_precision()
        tasks = [task_of(spec)(spec, each, precision, draw) for draw, each in enumerate(corpora)]
        if spec.search:
            from study.search.sweep import SearchSweep

            return SearchSweep(spec, spec.search, tasks[0], store, cluster.training_slots, dry_run)
        wanted = spec.advice or "noise_map" in spec.figures
        extras = tasks[0].descriptions(cells, spec.advice) if wanted else {}
        return Sweep([r for task in tasks for r in grid_results(spec, cells, task, reads)], extras)

    return execute(study, reads, corpus, design, out, store, dry_run)
