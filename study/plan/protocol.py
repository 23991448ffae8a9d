"""The paper's methods, written as stages."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from study.corpus.clips import Clip, Corpus
from study.degradations.snr import Snr, describe_snr
from study.plan.recipe import Recipe, snr_json
from study.plan.spec import Spec
from study.plan.stage import Stage
from study.store.files import digest_json

TEST_SNR = (2.5, 7.5, 12.5, 17.5)
# Seconds of one core for a second of audio. They only order the stages and start the clock.
SCORE_COST = {"si_sdr": 1e-4, "pesq": 8e-3, "stoi": 6e-4}
FORWARD_COST, COST_PER_MULTIPLY = 1.5e-4, 3e-11

library_version = cache(version)


@dataclass(frozen=True)
class Source:
    """Signals to train on, enhance or score: a bank, plus noise at some SNRs if that is given."""

    clean: Stage
    inputs: dict[str, Stage]
    config: dict[str, Any]
    label: str


@dataclass(frozen=True)
class Trained:
    iteration: int
    model: Stage
    targets: Source


class Protocol:
    def __init__(self, spec: Spec, corpus: Corpus, auto_precision: str) -> None:
        self._spec, self.corpus, self._auto_precision = spec, corpus, auto_precision
        self._rate = spec.corpus.sample_rate
        self._banks: dict[str, Stage] = {}
        self._noise: dict[tuple[str, str], Stage] = {}

    # The methods

    def ctt(self, recipe: Recipe, seed: int) -> Trained:
        clean = self._speech("train")
        targets = Source(clean, {"signals": clean}, {}, "clean")
        return self._train(recipe, targets, recipe.snr_y_later, 1, seed)

    def iter_nytt(self, recipe: Recipe, seed: int) -> Iterator[Trained]:
        """Each iteration in turn. The first is NyTT."""
        targets = noisy = self.noisy_targets(recipe)
        for iteration in range(1, recipe.iterations + 1):
            snr_y = recipe.snr_y if iteration == 1 else recipe.snr_y_later
            trained = self._train(recipe, targets, snr_y, iteration, seed)
            yield trained
            # Always from the original noisy targets, so that distortion does not pile up.
            targets = self._enhance(recipe, trained.model, noisy)

    def nytt_control(self, recipe: Recipe, seed: int) -> Trained:
        """NyTT at the later iterations' SNR_y: what IterNyTT would gain without iterating."""
        return self._train(recipe, self.noisy_targets(recipe), recipe.snr_y_later, 1, seed)

    # Signals and their scores

    def noisy_targets(self, recipe: Recipe) -> Source:
        return self._mixtures("train", recipe.n_obs, "observed", recipe.snr_x)

    def unprocessed(self, split: str) -> Source:
        return self._mixtures(split, self.corpus.test_noise, split, TEST_SNR)

    def evaluate(self, recipe: Recipe, model: Stage, split: str) -> Stage:
        return self.score(self._enhance(recipe, model, self.unprocessed(split)), split)

    def score(self, source: Source, split: str) -> Stage:
        metrics: list[str] = ["si_sdr"]
        if split == "test":
            metrics = sorted(self._spec.metrics)
        elif split == "dev" and self._spec.search:
            metrics = sorted(self._spec.search.objectives)
        config = {"metrics": metrics, "sample_rate": self._rate, "example": split == "test"}
        libraries = {"pesq": library_version("pesq")} if "pesq" in metrics else {}
        return Stage(
            "score",
            {**config, **source.config, "libraries": libraries},
            {"reference": source.clean, **source.inputs},
            label=source.label,
            cost=self._seconds(source.clean) * sum(SCORE_COST[metric] for metric in metrics),
            size=3e5 + source.clean.size / 1000,
        )

    def added_noise(self, family: str) -> Stage:
        return self._prepare(f"{family} (added)", self.corpus.noise[family]["added"])

    def corpus_key(self) -> str:
        """Names the audio and its split, wherever the files lie."""
        parts = [*self.corpus.speech.items()]
        parts += [
            (f"{n}/{p}", c) for n, family in self.corpus.noise.items() for p, c in family.items()
        ]
        return digest_json({part: [clip.digest for clip in clips] for part, clips in parts})

    # The stages

    def _train(
        self, recipe: Recipe, targets: Source, snr_y: Snr, iteration: int, seed: int
    ) -> Trained:
        training, family = recipe.training, recipe.added_noise(iteration)
        utterances = len(self.corpus.speech["train"])
        steps = training.total_steps(utterances)
        resolved = replace(
            training,
            epochs=None,
            steps=steps,
            validate_every=training.validate_every or math.ceil(utterances / training.batch_size),
            precision=self._auto_precision if training.precision == "auto" else training.precision,  # type: ignore[arg-type]
        )
        config = {
            "model": asdict(recipe.model),
            "training": asdict(resolved),
            "snr_y": snr_json(snr_y),
            "sample_rate": self._rate,
            "iteration": iteration,
            "seed": seed,
            "data_seed": self._spec.data_seed,
        }
        seconds = steps * training.batch_size * training.segment_s
        stage = Stage(
            "train",
            config | targets.config,
            {"added_noise": self.added_noise(family), **targets.inputs},
            label=f"{targets.label} + {family} at {describe_snr(snr_y)} dB, seed {seed}",
            cost=3 * seconds * self._forward_cost(recipe),
            size=4 * recipe.model.weights(self._rate),
        )
        return Trained(iteration, stage, targets)

    def _enhance(self, recipe: Recipe, model: Stage, source: Source) -> Source:
        label = f"{source.label} enhanced by model {model.key[:6]}"
        stage = Stage(
            "enhance",
            source.config,
            {"model": model, **source.inputs},
            label=label,
            cost=self._seconds(source.clean) * self._forward_cost(recipe),
            size=source.clean.size,
        )
        return Source(source.clean, {"signals": stage}, {}, label)

    def _mixtures(self, split: str, family: str, part: str, snr: Snr) -> Source:
        clean, label = self._speech(split), f"{split} speech in {family}"
        if (split, family) not in self._noise:
            noise = self._prepare(f"{family} ({part})", self.corpus.noise[family][part])
            config = {"data_seed": self._spec.data_seed, "split": split}
            inputs = {"speech": clean, "noise": noise}
            stage = Stage("synthesise", config, inputs, label, clean.cost / 10, clean.size)
            self._noise[split, family] = stage
        inputs = {"signals": clean, "noise": self._noise[split, family]}
        return Source(clean, inputs, {"snr": snr_json(snr)}, label)

    def _speech(self, split: str) -> Stage:
        """Validation speech shares the training bank, and so whatever is done to the targets."""
        held_out = self.corpus.speech["validation"] if split == "train" else None
        return self._prepare(f"{split} speech", self.corpus.speech[split], held_out)

    def _prepare(self, label: str, clips: list[Clip], held_out: list[Clip] | None = None) -> Stage:
        if label not in self._banks:
            every = clips + (held_out or [])
            readers = ["soundfile", "soxr"] if every[0].path else []
            config = {
                "clips": [[c.name, c.group, c.digest, c.seconds] for c in every],
                "held_out_from": len(clips),
                "sample_rate": self._rate,
                "libraries": {name: library_version(name) for name in readers},
            }
            seconds, paths = sum(clip.seconds for clip in every), [clip.path for clip in every]
            size = 4 * self._rate * seconds
            self._banks[label] = Stage("prepare", config, {}, label, seconds / 500, size, paths)
        return self._banks[label]

    def _seconds(self, bank: Stage) -> float:
        return bank.size / (4 * self._rate)

    def _forward_cost(self, recipe: Recipe) -> float:
        return FORWARD_COST + COST_PER_MULTIPLY * recipe.model.multiplies_per_s(self._rate)
