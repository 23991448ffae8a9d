"""Ray Data decodes and synthesises the banks, shard by shard, before any trial starts."""

import json
import logging
import queue
import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, cast

import ray.data

from study.plan.spec import Resources
from study.runner.progress import Progress
from study.runner.schedule import Schedule
from study.stages.context import Context
from study.stages.kinds import config_of
from study.stages.run import Fault, Shard, fault_in, join_shards, run_shard
from study.stages.stage import Job, Sharded
from study.store import Store

_store = cache(Store)


def run_sharded(schedule: Schedule, store: Store, progress: Progress, resources: Resources) -> None:
    """Each round runs every sharded stage that is ready as one dataset."""
    timeout_s = resources.timeout_s
    while stages := list(iter(lambda: schedule.take("data"), None)):
        jobs = {stage.key: stage.job() for stage in stages}
        folders = {key: store.new_folder(key) for key in jobs}
        ranges: dict[str, list[range]] = {}
        faults: dict[str, Fault | None] = {}
        for key, job in jobs.items():
            ranges[key] = []
            faults[key] = fault_in(partial(_list_shards, Context(job, store), ranges[key]))
        rows = [
            {"key": key, "folder": folders[key], "start": items.start, "stop": items.stop}
            for key in jobs
            for items in ranges[key]
        ]
        limits = memory_limits(max(stage.memory for stage in stages), resources.memory_gb)
        shards: dict[str, list[Shard]] = defaultdict(list)
        try:
            for key, shard, fault in _map(rows, jobs, store.uri, timeout_s, limits):
                faults[key] = faults[key] or fault
                shards[key] += shard
                progress.update(key, len(shards[key]) / len(ranges[key]))
        except queue.Empty:
            schedule.abandon(f"Ray Data made no progress for {timeout_s:g} s")
            return

        for key, job in jobs.items():
            fault = faults[key] or fault_in(
                lambda: store.commit(key, join_shards(job, store, folders[key], shards[key]))  # noqa: B023
            )
            if fault:
                store.backend.remove(folders[key])
            schedule.finish(key, fault)
            progress.finished(key)


def _config(job: Job) -> Sharded:
    return cast(Sharded, config_of(job))


def _list_shards(context: Context, into: list[range]) -> None:
    into += _config(context.job).shards(context)


def memory_limits(each: float, budget_gb: float | None) -> dict[str, Any]:
    """Ray keeps a node's shards within its memory. A budget also caps how many run in all."""
    if not each:
        return {}
    at_once = (
        {"compute": ray.data.TaskPoolStrategy(size=int(budget_gb * 1e9 // each))}
        if budget_gb
        else {}
    )
    return {"memory": int(each), **at_once}


def _map(
    rows: list[dict[str, Any]],
    jobs: dict[str, Job],
    uri: str,
    timeout_s: float,
    limits: dict[str, Any],
) -> Iterator[tuple[str, list[Shard], Fault | None]]:
    """Each row's outcome, in any order. Raises `queue.Empty` if none comes in time."""
    options = ray.data.DataContext.get_current()
    options.enable_progress_bars = options.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    outcomes: queue.Queue[str | Exception] = queue.Queue()

    def execute() -> None:
        try:
            dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
            for row in dataset.map(
                partial(_run_row, jobs=jobs, uri=uri), num_cpus=1, **limits
            ).iter_rows():
                outcomes.put(row["outcome"])
        except Exception as error:
            outcomes.put(error)

    if rows:
        threading.Thread(target=execute, daemon=True).start()
    for _ in rows:
        if isinstance(outcome := outcomes.get(timeout=timeout_s), Exception):
            lost = Fault(cause="lost", message=f"Ray Data failed: {type(outcome).__name__}")
            yield from ((row["key"], [], lost) for row in rows)
            return
        yield json.loads(outcome)


def _run_row(row: dict[str, Any], jobs: dict[str, Job], uri: str) -> dict[str, str]:
    context, items = Context(jobs[row["key"]], _store(uri)), range(row["start"], row["stop"])
    shard: list[Shard] = []
    fault = fault_in(
        lambda: shard.append(run_shard(_config(context.job), context, row["folder"], items))
    )
    return {"outcome": json.dumps([row["key"], shard, fault])}
