"""A stage: a pure function of its config and inputs, named by a hash of just those."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from study.stages import KINDS, Job, Pinned
from study.store.files import digest_json


@dataclass(frozen=True, eq=False)
class Stage:
    kind: str
    config: dict[str, Any]
    inputs: dict[str, "Stage"] = field(default_factory=dict)
    # The rest helps to run the stage, and is no part of its key.
    label: str = ""
    cost: float = 0.0  # roughly, in seconds on one core
    size: float = 0.0  # roughly, in bytes
    paths: list[Any] | None = None
    plugins: dict[str, Pinned] = field(default_factory=dict)  # their pins are in the key
    memory: float = 0.0  # in bytes, for each shard, if that is much

    @cached_property
    def key(self) -> str:
        inputs = {name: stage.key for name, stage in self.inputs.items()}
        pins = (
            [{role: plugin["pin"] for role, plugin in self.plugins.items()}] if self.plugins else []
        )
        return digest_json([self.kind, KINDS[self.kind].version, self.config, inputs, *pins])

    def job(self) -> Job:
        """What a worker needs, in the form that JSON gives back."""
        inputs = {name: stage.key for name, stage in self.inputs.items()}
        config = json.loads(json.dumps(self.config))
        return Job(
            key=self.key,
            kind=self.kind,
            config=config,
            inputs=inputs,
            paths=self.paths,
            plugins=self.plugins,
        )


def with_ancestors(stages: Iterable[Stage]) -> dict[str, Stage]:
    """The stages and all that they read, by key, inputs first. Equal stages merge here."""
    found: dict[str, Stage] = {}

    def visit(stage: Stage) -> None:
        if stage.key not in found:
            for parent in stage.inputs.values():
                visit(parent)
            found[stage.key] = stage

    for stage in stages:
        visit(stage)
    return found
