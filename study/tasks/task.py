"""What grids, searches and methods ask of a task, and the training stage that all tasks share."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Literal

from study import plugins
from study.corpus.clips import Clip, Corpus
from study.corpus.load import DataFolder
from study.degradations.snr import Snr
from study.digests import digest_json
from study.models.settings import PluginSettings
from study.stages.degrade import Added
from study.stages.prepare import Form, prepare
from study.stages.score import score
from study.stages.signals import Signals
from study.stages.stage import Stage
from study.stages.train import Train
from study.tasks.conditions import Conditions
from study.tasks.recipe import Recipe

FORWARD_COST, COST_PER_MULTIPLY = 1.5e-4, 3e-11  # seconds of one core, for a second of audio
Precision = Literal["bf16", "fp32"]


class Lacking(Exception):
    """The corpus cannot supply a cell. The message says why."""


class Task:
    name: ClassVar[str]  # of its defaults in `search_spaces/tasks/`
    settings: ClassVar[type[Recipe]] = Recipe
    axes: ClassVar[tuple[str, ...]] = ()  # named in every result, whether or not they are varied
    default_method: ClassVar[str]  # that a search trains
    has_two_sources: ClassVar[bool] = False

    def __init__(
        self, conditions: Conditions, corpus: Corpus, precision: Precision = "fp32"
    ) -> None:
        """`precision` is what `auto` stands for on this hardware."""
        self.conditions = conditions
        self.corpus = corpus
        self.rate = conditions.corpus.sample_rate
        self._precision = precision
        self._kept: dict[object, Any] = {}

    @classmethod
    def read_corpus(cls, conditions: Conditions, data: DataFolder | None) -> Corpus:
        """The parts of a data file that it needs, or without one, a synthetic corpus."""
        raise NotImplementedError

    def checked(self, recipe: Any) -> Any:
        """A cell's recipe, refused if it does not suit the task or the corpus."""
        return recipe

    def axis_values(self, key: str, values: list[Any]) -> list[Any]:
        """The values of an axis, with any that stands for several written out."""
        return values

    def switching(self, cells: list[Any]) -> list[Any]:
        """The further cells of `switch_added_noise`."""
        return []

    def evaluation_sets(self, recipe: Any) -> list[str]:
        """The names of the sets that a model is scored on. The first is `test`."""
        raise NotImplementedError

    def evaluate(self, recipe: Any, model: Stage | None, split: str) -> Stage:
        """The score of a model's output for one of those sets, or with None, of its input."""
        raise NotImplementedError

    def banks(self, recipes: list[Any]) -> list[Stage]:
        """The sharded stages that a search from these recipes may read."""
        raise NotImplementedError

    def descriptions(self, cells: list[Any], with_recordings: bool) -> dict[str, Stage]:
        """Stages that describe the noise, for the noise map and for checking advice."""
        return {}

    @property
    def main_metric(self) -> str:
        """For dev sets and targets."""
        return "si_sdr"

    def once(self, name: object, make: Callable[[], Any]) -> Any:
        """For what many cells ask for, and is slow to plan."""
        if name not in self._kept:
            self._kept[name] = make()
        return self._kept[name]

    def prepare(
        self,
        label: str,
        clips: list[Clip],
        held_out: list[Clip] | None = None,
        form: Form = "speech",
    ) -> Signals:
        signals: Signals = self.once(
            (label, form), lambda: prepare(label, clips, held_out or [], form, self.rate)
        )
        return signals

    def pinned(self, name: str, options: Any = None) -> plugins.Pinned:
        pin = self.once(digest_json([name, options]), lambda: plugins.pin(name, options))
        return plugins.Pinned(name, options, pin)

    def score(self, signals: Signals, split: str) -> Stage:
        few = (split == "dev" and self.conditions.dev_metrics) or [self.main_metric]
        metrics = few if split in ("dev", "targets") else self.conditions.metrics
        return score(signals, metrics, example=split == "test")

    def train(
        self,
        recipe: Recipe,
        targets: Signals,
        added: Added,
        seed: int,
        *,
        iteration: int = 1,
        start: Stage | None = None,
        validation: Signals | None = None,
        validation_snr: Snr | None = None,
        objective: str = "nytt",
        objective_options: dict[str, float] | None = None,
        step_offset: int = 0,
        total_steps: int | None = None,
    ) -> Stage:
        """A network that learns to undo `added`. `Train` explains the options."""
        training, model, pinned = recipe.training, recipe.model, dict(added.pinned)
        steps = training.total_steps(targets.count)
        each_epoch = math.ceil(targets.count / training.batch_size)
        training = replace(
            training,
            epochs=None,
            steps=steps,
            validate_every=training.validate_every or each_epoch,
            precision=self._precision if training.precision == "auto" else training.precision,
        )
        if plugins.is_plugin(training.loss):
            pinned["loss"] = self.pinned(training.loss)
            training = replace(training, loss=plugins.MASKED)
        if isinstance(model, PluginSettings):
            pinned["model"] = self.pinned(model.name, model.options)
            model = replace(model, name=plugins.MASKED)
        config = Train(
            snr=targets.snr,
            model=model,
            training=training,
            added=added.config,
            objective=objective,
            objective_options=objective_options or {},
            validation_snr=validation_snr,
            step_offset=step_offset,
            total_steps=total_steps,
            iteration=iteration,
            seed=seed,
            data_seed=self.conditions.data_seed,
            sample_rate=self.rate,
        )
        optional = {"start": start, "validation": validation.bank if validation else None}
        pace = FORWARD_COST + COST_PER_MULTIPLY * model.multiplies_per_s(self.rate)
        return Stage(
            config,
            added.inputs | targets.inputs | {role: s for role, s in optional.items() if s},
            label=f"{targets.label} + {added.label}, seed {seed}",
            cost=3 * pace * steps * training.batch_size * training.segment_s,
            size=4 * model.weights(self.rate),
            pace=pace,
            plugins=pinned,
        )
