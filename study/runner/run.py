"""Run a study: check, plan, compute what the store lacks, record, and report."""

import shlex
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from study.console import describe_bytes, say
from study.corpus.clips import Corpus
from study.corpus.load import DataFolder
from study.corpus.synthetic import synthetic_corpus, synthetic_speakers
from study.errors import BadInput
from study.plan.claims import checked_claims
from study.plan.descriptions import descriptions
from study.plan.enhancement import Enhancement
from study.plan.grid import grid_cells, grid_results, samples
from study.plan.protocol import Protocol
from study.plan.reads import Reads
from study.plan.recipe import Recipe
from study.plan.separation import Separation
from study.plan.spec import Spec
from study.plan.unused import refuse_unused
from study.report.folder import report_folder
from study.report.listings import print_plan
from study.runner.campaign import Campaign, Grid
from study.runner.cluster import Cluster
from study.runner.estimate import estimate_time
from study.runner.progress import Progress
from study.runner.record import Record, new_run_name, outcome, provenance
from study.runner.rehearsal import rehearse
from study.runner.schedule import Schedule
from study.store import Store
from study.store.leases import Lease
from study.tracking.follower import Follower

Design = Callable[[Cluster], tuple[Protocol, Campaign]]


class Finished(NamedTuple):
    succeeded: bool
    record: Record  # empty after a dry run
    files: dict[str, bytes]  # of its report


def read_corpus(spec: Spec, out: Path) -> Corpus:
    if not spec.data:
        make = synthetic_speakers if spec.task == "separation" else synthetic_corpus
        corpus = make(spec.corpus, spec.data_seed)
        return corpus if spec.adds_noise else replace(corpus, noise={}, test_noise="")
    folder = DataFolder(Path(spec.data), spec.corpus, spec.data_seed, out / "cache")
    return folder.speakers() if spec.task == "separation" else folder.corpus(spec.adds_noise)


def protocol_of(spec: Spec, corpus: Corpus, auto_precision: str) -> Protocol:
    return (Separation if spec.task == "separation" else Enhancement)(spec, corpus, auto_precision)


def run_study(study: str, spec: Spec, out: Path, store: Store, dry_run: bool = False) -> bool:
    """Says whether every stage and every score succeeded."""
    corpus = read_corpus(spec, out)
    reads, design = _check_design(spec, corpus, out, store, dry_run)
    return run_campaign(study, reads, corpus, design, out, store, dry_run).succeeded


def run_campaign(
    study: str, reads: Reads, corpus: Corpus, design: Design, out: Path, store: Store, dry_run: bool
) -> Finished:
    spec = reads.spec
    report_folder(out, study)  # refuses now what it would refuse at the end
    began, run = time.monotonic(), new_run_name()
    store.check_format(create=not dry_run)

    with ExitStack() as held:
        cluster = held.enter_context(Cluster(spec.resources))
        cluster.survey(store, corpus.sample_files(), write=not dry_run)
        lease = None if dry_run else held.enter_context(Lease(store, run))
        schedule = Schedule(store, lease, cluster.gpu)
        protocol, campaign = design(cluster)
        campaign.advance(schedule)

        needed, free = schedule.disk_needed(cluster.training_slots()), store.backend.free_bytes()
        if dry_run:
            print_plan(study, spec, corpus, schedule, needed, free)
            print(estimate_time(schedule, cluster, out / "cache"))
            return Finished(True, {}, {})
        if (most := max(stage.memory for stage in schedule.stages.values())) > cluster.memory():
            raise BadInput(
                f"rooms: one would need {describe_bytes(most)} of memory; shorten rt60_s"
            )
        if needed > free:
            raise BadInput(
                f"the plan needs {describe_bytes(needed)} in {store.uri}, which has "
                f"{describe_bytes(free)} free. See `nytt store clean`, or choose another --store"
            )
        rehearse((s for key, s in schedule.stages.items() if key in schedule.unfinished), cluster)
        methods = {*spec.planned_methods, *(result.method for result in campaign.results())}
        about = {
            "run": run,
            "study": study,
            "preset": spec.preset,
            "corpus": corpus.summary() | {"key": protocol.corpus_key()},
            "config": spec.model_dump(mode="json"),
            **provenance(),
            "hardware": cluster.nodes,
            "reads": {name: reads.settings_of(name) for name in sorted(methods - {"unprocessed"})},
        }

        def record() -> Record:
            return {**about, "seconds": time.monotonic() - began, **outcome(schedule, campaign)}

        follower = held.enter_context(Follower(store, out))
        if schedule.unfinished:
            trainings = schedule.counts()["train"]
            say(
                f"{study} ({spec.preset} preset, corpus {corpus.name}): "
                f"{trainings['missing']} trainings to run, {trainings['reused']} stored"
            )
            _compute(schedule, campaign, cluster, store, lambda: follower.offer(record))
        final = record()
        store.put_new(f"runs/{run}", final)
        follower.send(final)
        cluster.stop()
        sound, files = report(final, store, out, follower)
    for key, failure in final["failures"].items():
        say(
            f"Failed: {failure['stage']}: {failure['message']}\n"
            f"  To rerun it in one process: nytt stage {key} --store {shlex.quote(store.uri)}"
        )
    return Finished(sound and not final["failures"], final, files)


def report(
    record: Record, store: Store, out: Path, follower: Follower
) -> tuple[bool, dict[str, bytes]]:
    """Write a run's report, here and in MLflow. Says whether every score succeeded."""
    from study.report.publish import publish

    sound, files = publish(record, store, out)
    follower.send(record, files)
    follower.wait()
    return sound, files


def reads_of(spec: Spec, corpus: Corpus, recipes: list[Recipe], out: Path) -> Reads:
    def plan(changed: Spec) -> Protocol:
        same = changed.corpus is spec.corpus and changed.data_seed is spec.data_seed
        return protocol_of(changed, corpus if same else read_corpus(changed, out), "fp32")

    return Reads(spec, recipes, plan)


def _check_design(
    spec: Spec, corpus: Corpus, out: Path, store: Store, dry_run: bool
) -> tuple[Reads, Design]:
    """Refuse a bad grid or space now. Planning it must wait until the hardware is known."""

    def survey(spec: Spec, corpus: Corpus) -> tuple[Reads, list[Recipe]]:
        if spec.search:
            from study.search.space import Space

            return reads_of(spec, corpus, Space(spec, spec.search, corpus).samples, out), []
        cells = grid_cells(spec, corpus)
        return reads_of(spec, corpus, samples(spec, cells), out), cells

    @cache
    def as_written() -> tuple[Reads, list[Recipe]]:
        with suppress(BadInput):  # it may need the command line to run at all
            if written := spec.given.as_written and spec.given.as_written():
                return survey(written, read_corpus(written, out))
        return reads, cells

    reads, cells = survey(spec, corpus)
    refuse_unused(reads, lambda: as_written()[0])
    axes = protocol_of(spec, corpus, "fp32").axes
    claims = checked_claims(
        (spec, cells), lambda: (as_written()[0].spec, as_written()[1]), corpus, axes
    )
    reads.spec = spec.model_copy(update={"claims": claims})

    def design(cluster: Cluster) -> tuple[Protocol, Campaign]:
        protocol = protocol_of(spec, corpus, cluster.auto_precision())
        if spec.search:
            from study.search.campaign import SearchCampaign
            from study.search.space import Space

            space, slots = Space(spec, spec.search, corpus), cluster.training_slots
            return protocol, SearchCampaign(spec, space, protocol, store, slots, dry_run)
        return protocol, Grid(
            grid_results(spec, cells, protocol, reads), descriptions(protocol, cells)
        )

    return reads, design


def _compute(
    schedule: Schedule, campaign: Campaign, cluster: Cluster, store: Store, tell: Callable[[], None]
) -> None:
    def advance() -> None:
        campaign.advance(schedule)
        tell()

    with Progress(schedule, campaign, cluster.training_slots) as progress:
        cluster.start()
        if any(schedule.pool(schedule.stages[key]) == "data" for key in schedule.unfinished):
            from study.runner.shards import run_sharded

            run_sharded(schedule, store, progress, cluster.resources)
            advance()
        if schedule.unfinished:
            from study.runner.tuner import run_trials

            run_trials(schedule, cluster, progress, store.uri, advance)
