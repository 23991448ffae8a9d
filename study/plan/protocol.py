"""What grids and searches ask of a task, and the training stage that all tasks share."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from study import plugins
from study.corpus.clips import Corpus
from study.plan.recipe import Recipe
from study.plan.results import Result
from study.plan.sources import Added, Source, Sources
from study.plan.spec import Spec
from study.plan.stage import Stage


class Lacking(Exception):
    """The corpus cannot supply a cell. The message says why."""


@dataclass(frozen=True)
class Trained:
    method: str
    model: Stage
    iteration: int | None = None
    targets: Source | None = None  # if they are worth scoring


class Protocol(Sources):
    axes: tuple[str, ...] = ()  # named in every result, whether or not they are varied

    def __init__(self, spec: Spec, corpus: Corpus, auto_precision: str) -> None:
        super().__init__(spec, corpus)
        self._auto_precision = auto_precision

    def trainings(self, method: str, recipe: Recipe, seed: int) -> list[Trained]:
        """The models of a method that are reported, in the order that they are made."""
        raise NotImplementedError

    def evaluate(self, recipe: Recipe, trained: Trained | None, split: str) -> Stage:
        """The score of a model's output, or with None, of its input."""
        raise NotImplementedError

    def banks(self, recipes: list[Recipe]) -> list[Stage]:
        """The sharded stages that a search from these recipes may read."""
        raise NotImplementedError

    def baseline(self, recipe: Recipe, axes: dict[str, str], splits: Iterable[str]) -> Result:
        return Result("unprocessed", axes, {s: self.evaluate(recipe, None, s) for s in splits})

    def result(
        self,
        recipe: Recipe,
        trained: Trained,
        seed: int,
        axes: dict[str, str],
        splits: Iterable[str],
    ) -> Result:
        scores = {split: self.evaluate(recipe, trained, split) for split in splits}
        if trained.targets:
            scores["targets"] = self.score(trained.targets, "targets")
        return Result(trained.method, axes, scores, trained.model, recipe, trained.iteration, seed)

    def train(
        self,
        recipe: Recipe,
        targets: Source,
        added: Added,
        seed: int,
        iteration: int = 1,
        inputs: dict[str, Stage] | None = None,
        **more: Any,
    ) -> Stage:
        """`inputs` and `more` are the optional parts that `stages/train.py` lists."""
        training, model = recipe.training, asdict(recipe.model)
        steps = training.total_steps(targets.count)
        training = replace(
            training,
            epochs=None,
            steps=steps,
            validate_every=training.validate_every
            or math.ceil(targets.count / training.batch_size),
            precision=self._auto_precision if training.precision == "auto" else training.precision,  # type: ignore[arg-type]
        )
        named, settings = added.plugins | self.model_plugin(recipe), asdict(training)
        if plugins.is_plugin(training.loss):
            named["loss"], settings["loss"] = self.pinned(training.loss), "plugin"
        if "model" in named:
            model["name"] = "plugin"
        config = {
            "model": model,
            "training": settings,
            "sample_rate": self.rate,
            "iteration": iteration,
            "seed": seed,
            "data_seed": self.spec.data_seed,
            "objective": "nytt",
            "objective_options": {},
            "validation_snr": None,
            "step_offset": 0,
            "total_steps": None,
        }
        seconds = steps * training.batch_size * training.segment_s
        return Stage(
            "train",
            config | added.config | targets.config | more,
            added.inputs | targets.inputs | (inputs or {}),
            label=f"{targets.label} + {added.label}, seed {seed}",
            cost=3 * seconds * self.forward_cost(recipe),
            size=4 * recipe.model.weights(self.rate),
            plugins=named,
        )
