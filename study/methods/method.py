"""What a method is: a function from a task, a recipe and a seed to the models that it reports."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from study.stages.signals import Signals
from study.stages.stage import Stage
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import Recipe
from study.tasks.task import Task


@dataclass(frozen=True)
class Trained:
    model: Stage
    targets: Signals | None = None  # if they are worth scoring
    iteration: int | None = None
    method: str = ""  # if it is another method's
    scored: dict[str, Signals] = field(default_factory=dict)  # by split, in place of its output


Plan = Callable[[Any, Any, int], Stage | Trained | list[Trained]]


@dataclass(frozen=True)
class Method:
    plan: Plan
    label: str  # in tables
    task: type[Task] = Enhancement  # the tasks that it serves
    settings: type[Recipe] = Recipe  # with those that it adds
    note: str = ""  # goes on from the label, under a table
    given_name: str = ""

    @property
    def name(self) -> str:
        return self.given_name or self.plan.__name__

    def trainings(self, task: Task, recipe: Recipe, seed: int) -> list[Trained]:
        """The models that are reported, in the order that they are made."""
        planned = self.plan(task, recipe.marked_as_origin(), seed)
        planned = Trained(planned) if isinstance(planned, Stage) else planned
        chain = planned if isinstance(planned, list) else [planned]
        return [replace(trained, method=trained.method or self.name) for trained in chain]
