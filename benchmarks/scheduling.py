"""How well the runner fills its slots, and how fast a large plan is built."""

import json
import logging
import os
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import ray
from pydantic import create_model

from study.commands.run import survey
from study.plan.grid import grid_results
from study.plan.load import load_spec
from study.runner.cluster import LOCAL_SETTINGS, Cluster
from study.runner.progress import Progress
from study.runner.schedule import Schedule
from study.runner.sweep import Sweep
from study.runner.trial import StageTrial
from study.runner.tuner import run_trials
from study.stages.stage import Sharded, with_ancestors
from study.store import Manifest, Store
from study.store.leases import Lease


class StandIn(StageTrial):
    """Sleeps for as long as its stage would compute, and commits an empty output."""

    def work(self, config):
        job = json.loads(config["job"])
        time.sleep(seconds := job["config"]["seconds"])
        folder = self._store.new_folder(job["key"])
        manifest = Manifest(kind=job["kind"], folder=folder, files={}, seconds=seconds)
        self._store.commit(job["key"], manifest)


@cache
def sleeping(kind):
    return create_model(
        "Sleeping", __base__=kind, __module__=kind.__module__, of=str, seconds=float
    )


def plan(seeds, *overrides):
    _, spec = load_spec("mismatch_grid", {"seeds": seeds}, list(overrides))
    reads, cells = survey(spec, Path())
    results = grid_results(spec, cells, reads.task, reads)
    return spec, [stage for result in results for stage in result.stages()]


def makespan(slots):
    """The mismatch grid's own graph, with more seeds and longer trainings for more slots.

    The ideal is a lower bound: the total work over the slots, or the longest chain if longer.
    The time counts Tune's start and the workers', which on few cores is slow for many slots.
    """
    seeds, training_s = max(1, slots // 4), {2: 15, 8: 30}.get(slots, 60)
    spec, wanted = plan(seeds)
    real, stand_ins, chain = with_ancestors(wanted), {}, {}
    scale = training_s / max(stage.cost for stage in real.values() if stage.kind == "train")
    for key, stage in real.items():
        if not isinstance(stage.config, Sharded):
            inputs = {n: stand_ins[s.key] for n, s in stage.inputs.items() if s.key in stand_ins}
            config = sleeping(type(stage.config)).model_construct(
                of=key, seconds=stage.cost * scale
            )
            stand_ins[key] = replace(stage, config=config, inputs=inputs, cost=config.seconds)
            before = max((chain.get(s.key, 0) for s in stage.inputs.values()), default=0)
            chain[key] = before + config.seconds
    ideal_s = max(sum(stage.cost for stage in stand_ins.values()) / slots, *chain.values())

    os.environ.update(LOCAL_SETTINGS)
    ray.init("local", num_cpus=slots, include_dashboard=False, logging_level=logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, Cluster(spec.resources) as cluster:
        cluster.start()
        cluster.survey(store := Store(folder), [], write=False)
        with Lease(store, "benchmark") as lease:
            schedule, began = Schedule(store, lease), time.perf_counter()
            schedule.want(stand_ins[stage.key] for stage in wanted)
            progress = Progress(schedule, Sweep([]), cluster.training_slots)
            run_trials(schedule, cluster, progress, store.uri, lambda: None, StandIn)
            ours_s = time.perf_counter() - began
    if len(schedule.computed) != len(stand_ins):
        raise RuntimeError(f"{len(schedule.computed)} of {len(stand_ins)} stages ran")
    return {
        "name": f"makespan_{slots}",
        "baseline_s": ideal_s,
        "ours_s": ours_s,
        "ratio": ideal_s / ours_s,
        "stages": len(stand_ins),
        "training_s": training_s,
    }


def planning():
    """From the study file to a schedule checked against a store, at the paper's sizes.

    No stock tool does this, so the row has no baseline.
    """
    with tempfile.TemporaryDirectory() as folder:
        began, schedule = time.perf_counter(), Schedule(Store(folder))
        schedule.want(plan(70, "preset=paper")[1])
        seconds = time.perf_counter() - began
    row = {"name": "plan", "baseline_s": None, "ours_s": seconds, "ratio": None}
    return {**row, "stages": len(schedule.stages)}
