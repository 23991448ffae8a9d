"""A point of the space as it is being tried, and what trying the points cost."""

from dataclasses import dataclass, field
from typing import Any

import optuna

from study.methods.method import Trained
from study.plan.record import Params, TrialState
from study.plan.results import PlannedResult
from study.search.proposer import Proposer
from study.tasks.recipe import Recipe


@dataclass
class Point:
    name: str  # the trial's number, or `grid-N` for a point that a grid had run
    params: Params
    recipe: Recipe
    chain: list[Trained]
    proposer: Proposer
    trial: optuna.Trial
    ending: dict[str, Any] | None  # as recorded by an earlier run
    results: list[PlannedResult] = field(default_factory=list)
    scores: list[list[float]] = field(default_factory=list)  # by iteration, then objective
    state: TrialState = "running"

    @property
    def from_grid(self) -> bool:
        return not self.name.isdigit()

    @property
    def reached(self) -> list[Trained]:
        """The trainings that it has asked for so far."""
        return self.chain[: len(self.results)]


def count_trainings(points: list[Point]) -> dict[str, int]:
    """How many the trials asked for, how many pruning and merging saved, and the rest."""
    trials = [point for point in points if not point.from_grid]
    free = {trained.model.key for point in points if point.from_grid for trained in point.chain}
    reached = [trained.model.key for point in trials for trained in point.reached]
    return {
        "proposed": sum(len(point.chain) for point in trials),
        "pruned": sum(len(p.chain) - len(p.results) for p in trials if p.state == "pruned"),
        "merged": len(reached) - len(set(reached) - free),
        "distinct": len(set(reached) - free),
    }
