"""Rerun one stage in this process, where a debugger can reach it."""

from study.console import say
from study.errors import BadInput
from study.plan.record import past_runs
from study.runner.provenance import new_run_name
from study.stages.context import Context
from study.stages.kinds import KINDS, VERSIONS
from study.stages.run import run_stage
from study.stages.stage import Job
from study.store import Store
from study.store.leases import Lease


def rerun_stage(store: Store, key: str) -> str:
    """Makes any inputs that are not stored first. Returns what came of it."""
    record = next((r for r in reversed(past_runs(store)) if key in r.jobs), None)
    if record is None:
        raise BadInput(f"no finished run in {store.uri} has a stage {key}")
    jobs: dict[str, Job] = record.jobs
    resources = record.config.resources

    def make(job: Job) -> str:
        for parent in job.inputs.values():
            if not store.is_sound(parent):
                make(jobs[parent])
        if record.stage_versions != VERSIONS:
            raise BadInput(f"stage {job.key} was planned by another release; run the study again")
        say(f"running {job.kind} {job.key}")
        device = "cpu"
        if KINDS[job.kind].uses_gpu:
            from study.training.device import prepare_device

            device = prepare_device(resources.cpus, resources.gpus != 0)
        before = store.is_sound(job.key) and store.manifest(job.key)
        after = run_stage(Context(job, store, device=device))
        if not before:
            return f"stored in {store.uri}/{store.manifest(job.key)['folder']}"
        differing = [
            name for name, facts in after["files"].items() if before["files"].get(name) != facts
        ]
        if differing:
            return f"differs from the stored output, which is kept, in: {', '.join(differing)}"
        return "the same as the stored output"

    with Lease(store, new_run_name()) as lease:
        lease.cover(jobs)
        return make(jobs[key])
