"""What the tasks that enhance one signal share. Each of them says what its degradation is."""

from dataclasses import replace
from typing import Any

from study.corpus.clips import Corpus
from study.corpus.load import DataFolder
from study.corpus.synthetic import synthetic_corpus
from study.degradations.snr import Snr
from study.stages.degrade import Added, degrade
from study.stages.enhance import enhance
from study.stages.signals import Signals
from study.stages.stage import Stage
from study.tasks.conditions import Conditions
from study.tasks.recipe import Recipe
from study.tasks.task import Task


class Enhancement(Task):
    default_method = "iter_nytt"
    validates_on_clean = True  # otherwise on pairs that are made like its training pairs

    @classmethod
    def read_corpus(cls, conditions: Conditions, data: DataFolder | None) -> Corpus:
        if data:
            return data.corpus(with_noise=False)
        corpus = synthetic_corpus(conditions.corpus, conditions.data_seed)
        return replace(corpus, noise={}, test_noise="")

    def degradation(self, recipe: Any, part: str, snr: Snr, iteration: int = 1) -> Added:
        """From one part of its material: `observed`, `added`, `dev` or `test`."""
        raise NotImplementedError

    def observe(self, recipe: Any, speech: Signals, split: str, part: str, snr: Snr) -> Signals:
        """Speech that is degraded once and for all: noisy targets, or a dev or test set."""
        return self.degrade(speech, self.degradation(recipe, part, snr), split)

    # What methods are made of

    def speech(self, split: str = "train") -> Signals:
        """Validation speech shares the training bank, and so whatever is done to the targets."""
        held_out = self.corpus.speech["validation"] if split == "train" else None
        return self.prepare(f"{split} speech", self.corpus.speech[split], held_out)

    def clean_targets(self, recipe: Recipe) -> Signals:
        return replace(self.speech(), label="clean")

    def noisy_targets(self, recipe: Recipe) -> Signals:
        if self.corpus.recorded:
            return replace(self.speech(), label="recordings", reference=None)
        return self.observe(recipe, self.speech(), "train", "observed", recipe.snr_x)

    def degrade(self, signals: Signals, added: Added, purpose: str) -> Signals:
        return degrade(signals, added, purpose, self.conditions.data_seed)

    def enhance(self, model: Stage, signals: Signals) -> Signals:
        return enhance(model, signals)

    def fit(
        self,
        recipe: Recipe,
        targets: Signals,
        snr_y: Snr,
        seed: int,
        iteration: int = 1,
        **options: Any,
    ) -> Stage:
        """A network that learns to undo the task's degradation. The options are `train`'s."""
        if self.validates_on_clean:
            options.setdefault("validation", self.speech())
        added = self.degradation(recipe, "added", snr_y, iteration)
        return self.train(recipe, targets, added, seed, iteration=iteration, **options)

    # What they are scored on

    def evaluation_sets(self, recipe: Recipe) -> list[str]:
        return [] if self.corpus.recorded else ["test", "dev"]

    def unprocessed(self, recipe: Recipe, split: str) -> Signals:
        return self.observe(recipe, self.speech(split), split, split, self.conditions.test_snr)

    def evaluate(self, recipe: Recipe, model: Stage | None, split: str) -> Stage:
        signals = self.unprocessed(recipe, split)
        return self.score(enhance(model, signals) if model else signals, split)

    def banks(self, recipes: list[Recipe]) -> list[Stage]:
        sets = [self.unprocessed(recipes[0], name) for name in self.evaluation_sets(recipes[0])]
        added = self.degradation(recipes[0], "added", recipes[0].snr_y)
        readers: list[Signals | Added] = [added, *sets, *map(self.noisy_targets, recipes)]
        return [stage for reader in readers for stage in reader.inputs.values()]
