"""Run a stage in this process and commit its output."""

import errno
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, TypedDict

from study.audio.bank import INDEX, Row, write_index, write_shard
from study.errors import BadInput, Diverged, UnusableGpu
from study.hardware import cpu_name
from study.stages.context import Context
from study.stages.kinds import KINDS, config_of
from study.stages.stage import Job, Sharded
from study.store import Damaged, FileFacts, Manifest, Store, describe_files


class Shard(TypedDict):
    rows: list[Row]
    files: dict[str, FileFacts]
    seconds: float


class Fault(TypedDict):
    # `damaged`: the message is an input's key. `lost`: the worker or the store went away.
    cause: Literal["damaged", "lost", "diverged", "gpu", "error"]
    message: str


def run_stage(context: Context) -> Manifest:
    job, store, began = context.job, context.store, time.monotonic()
    config = config_of(job)
    with context.held, store.attempt(job.key) as folder:
        if isinstance(config, Sharded):
            ranges, shards = config.shards(context), []
            for items in ranges:
                shards.append(run_shard(config, context, folder, items))
                context.progress(len(shards) / len(ranges))
            manifest = join_shards(job, store, folder, shards)
        else:
            with store.backend.writing(folder) as local:
                config.run(context, local)
                files = describe_files(local)
            seconds = time.monotonic() - began
            manifest = Manifest(kind=job.kind, folder=folder, files=files, seconds=seconds)
            manifest["device"] = _device_name(context.device)
            inputs = [store.get(f"stages/{key}") for key in job.inputs.values()]
            passing = (m for m in inputs if m and KINDS[m["kind"]].transient)
            manifest["input_seconds"] = sum(
                m["seconds"] + m.get("input_seconds", 0) for m in passing
            )
    store.commit(job.key, manifest)
    return manifest


def _device_name(device: str) -> str:
    if device == "cpu":
        return f"CPU ({cpu_name()})"
    import torch

    return torch.cuda.get_device_name()


def run_shard(config: Sharded, context: Context, folder: str, items: range) -> Shard:
    name, began = f"{items.start:07}.f32", time.monotonic()
    with context.held, context.store.backend.writing(folder) as local:
        rows = write_shard(local / name, config.signals(replace(context, sharded=True), items))
        files = describe_files(local, [name])
    return Shard(rows=rows, files=files, seconds=time.monotonic() - began)


def join_shards(job: Job, store: Store, folder: str, shards: list[Shard]) -> Manifest:
    """Index shards, which may have come in any order, as one bank."""
    shards = sorted(shards, key=lambda shard: shard["rows"][0]["shard"])
    with store.backend.writing(folder) as local:
        write_index(local, [row for shard in shards for row in shard["rows"]])
        files = describe_files(local, [INDEX])
    for shard in shards:
        files |= shard["files"]
    seconds = sum(shard["seconds"] for shard in shards)
    return Manifest(kind=job.kind, folder=folder, files=files, seconds=seconds)


def fault_in(work: Callable[[], object]) -> Fault | None:
    """Do some work, and describe what went wrong in a form that can travel to the driver."""
    try:
        work()
    except Damaged as error:
        return Fault(cause="damaged", message=error.args[0])
    except Diverged as error:
        return Fault(cause="diverged", message=str(error))
    except UnusableGpu as error:
        return Fault(cause="gpu", message=str(error))
    except BadInput as error:
        return Fault(cause="error", message=str(error))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return Fault(cause="error", message="the disk is full; free some space and run again")
        return Fault(cause="lost", message=str(error))
    except Exception as error:
        return Fault(cause="error", message=traceback.format_exception_only(error)[-1].strip())
    return None
