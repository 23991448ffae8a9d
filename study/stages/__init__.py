"""The kinds of stage. Each lives in the module of its name.

A whole stage has `run(context, folder)`. A sharded one has `shards(job, store)`, which lists
ranges of items, and `signals(context, items)`, which yields their part of a bank.
"""

from typing import Any, NamedTuple, TypedDict


class Kind(NamedTuple):
    version: int  # raise it whenever the stage's output changes
    sharded: bool = False  # Ray Data runs it, before any trial
    uses_gpu: bool = False
    transient: bool = False  # large and cheap to make again, so dropped once it has been read


MODEL_FILE = "model.safetensors"
KINDS = {
    "prepare": Kind(1, sharded=True),
    "synthesise": Kind(1, sharded=True),
    "train": Kind(1, uses_gpu=True),
    "enhance": Kind(1, uses_gpu=True, transient=True),
    "score": Kind(1),
}


class Job(TypedDict):
    key: str
    kind: str
    config: dict[str, Any]
    inputs: dict[str, str]  # keys, by role
    paths: list[str | None] | None
