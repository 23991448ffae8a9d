"""Run a study: check, plan, compute what the store lacks, record, and report."""

import shlex
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from study.console import describe_bytes, say
from study.corpus.clips import Corpus
from study.corpus.load import load_corpus
from study.corpus.synthetic import synthetic_corpus
from study.errors import BadInput
from study.plan.grid import grid_cells, grid_results
from study.plan.protocol import Protocol
from study.plan.spec import Spec
from study.report.listings import print_plan
from study.runner.campaign import Campaign, Grid
from study.runner.cluster import Cluster
from study.runner.progress import Progress
from study.runner.record import Record, new_run_name, outcome, provenance
from study.runner.schedule import Schedule
from study.store import Store
from study.store.leases import Lease
from study.tracking.follower import Follower


def read_corpus(spec: Spec, out: Path) -> Corpus:
    if spec.data:
        return load_corpus(Path(spec.data), spec.corpus, spec.data_seed, out / "cache")
    return synthetic_corpus(spec.corpus, spec.data_seed)


def run_study(study: str, spec: Spec, out: Path, store: Store, dry_run: bool = False) -> bool:
    """Says whether every stage and every score succeeded."""
    began, run = time.monotonic(), new_run_name()
    corpus = read_corpus(spec, out)
    start_campaign = _check_design(spec, corpus, store, dry_run)
    store.check_format(create=not dry_run)

    with ExitStack() as held:
        cluster = held.enter_context(Cluster(spec.resources))
        cluster.survey(store, corpus.sample_files(), write=not dry_run)
        protocol = Protocol(spec, corpus, cluster.auto_precision())
        lease = None if dry_run else held.enter_context(Lease(store, run))
        schedule = Schedule(store, lease, cluster.gpu)
        campaign = start_campaign(protocol, cluster)
        campaign.advance(schedule)

        needed, free = schedule.disk_needed(cluster.training_slots()), store.backend.free_bytes()
        if dry_run:
            print_plan(study, spec, corpus, schedule, needed, free)
            return True
        if needed > free:
            raise BadInput(
                f"the plan needs {describe_bytes(needed)} in {store.uri}, which has "
                f"{describe_bytes(free)} free. See `nytt store clean`, or choose another --store"
            )
        about = {
            "run": run,
            "study": study,
            "preset": spec.preset,
            "corpus": corpus.summary() | {"key": protocol.corpus_key()},
            "config": spec.model_dump(mode="json"),
            **provenance(),
            "hardware": cluster.nodes,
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
        sound = report(final, store, out, follower)
    for key, failure in final["failures"].items():
        say(
            f"Failed: {failure['stage']}: {failure['message']}\n"
            f"  To rerun it in one process: nytt stage {key} --store {shlex.quote(store.uri)}"
        )
    return sound and not final["failures"]


def report(record: Record, store: Store, out: Path, follower: Follower) -> bool:
    """Write a run's report, here and in MLflow. Says whether every score succeeded."""
    from study.report.publish import publish

    sound, files = publish(record, store, out)
    follower.send(record, files)
    follower.wait()
    return sound


def _check_design(
    spec: Spec, corpus: Corpus, store: Store, dry_run: bool
) -> Callable[[Protocol, Cluster], Campaign]:
    """Refuse a bad grid or space now. Planning it must wait until the hardware is known."""
    if spec.search:
        from study.search.campaign import SearchCampaign
        from study.search.space import Space

        space = Space(spec, spec.search, corpus)
        return lambda protocol, cluster: SearchCampaign(
            spec, space, protocol, store, cluster.training_slots, dry_run
        )
    cells = grid_cells(spec, corpus)
    return lambda protocol, _: Grid(grid_results(spec, cells, protocol))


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

            run_sharded(schedule, store, progress, cluster.resources.timeout_s)
            advance()
        if schedule.unfinished:
            from study.runner.tuner import run_trials

            run_trials(schedule, cluster, progress, store.uri, advance)
