"""Compute what a schedule lacks: its banks on Ray Data, and then the rest on Ray Tune."""

from collections.abc import Callable

from study.runner.cluster import Cluster
from study.runner.progress import Progress
from study.runner.schedule import Schedule
from study.runner.sweep import Sweep
from study.store import Store


def compute(
    schedule: Schedule, sweep: Sweep, cluster: Cluster, store: Store, tell: Callable[[], None]
) -> None:
    def advance() -> None:
        sweep.advance(schedule)
        tell()

    with Progress(schedule, sweep, cluster.training_slots) as progress:
        cluster.start()
        if any(schedule.pool(schedule.stages[key]) == "data" for key in schedule.unfinished):
            from study.runner.shards import run_sharded

            run_sharded(schedule, store, progress, cluster.resources)
            advance()
        if schedule.unfinished:
            from study.runner.tuner import run_trials

            run_trials(schedule, cluster, progress, store.uri, advance)
