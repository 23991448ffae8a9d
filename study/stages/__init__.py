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
    precious: bool = False  # slow to make, or what a report rests on


MODEL_FILE = "model.safetensors"
KINDS = {
    "prepare": Kind(2, sharded=True),
    "synthesise": Kind(1, sharded=True),
    "rooms": Kind(1, sharded=True),
    "degrade": Kind(2, sharded=True),
    "pair": Kind(1, sharded=True),
    "gather": Kind(2, transient=True),
    "pauses": Kind(2),
    "augment": Kind(2),
    "train": Kind(2, uses_gpu=True, precious=True),
    "dictionary": Kind(3, uses_gpu=True, precious=True),
    "separator": Kind(2, precious=True),
    "enhance": Kind(2, uses_gpu=True, transient=True),
    "separate": Kind(3, uses_gpu=True, transient=True),
    "score": Kind(2, precious=True),
    "score_pair": Kind(2, precious=True),
    "describe": Kind(2, precious=True),
    "inspect": Kind(2, precious=True),
}


class Pinned(TypedDict):
    """A plug-in, as it was when the study was planned."""

    name: str
    options: dict[str, Any]
    pin: str


class Job(TypedDict):
    key: str
    kind: str
    config: dict[str, Any]
    inputs: dict[str, str]  # keys, by role
    paths: list[Any] | None
    plugins: dict[str, Pinned]  # by role
