"""The paper's methods and their rivals, written as stages."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from study.corpus.clips import Corpus
from study.degradations.snr import Snr
from study.methods import TRACED
from study.plan.fields import snr_json
from study.plan.protocol import Lacking, Protocol, Trained
from study.plan.recipe import Recipe
from study.plan.results import Result
from study.plan.sources import Added, Source, added_config
from study.plan.spec import Spec
from study.plan.stage import Stage


class Enhancement(Protocol):
    """Each method is the function of its name."""

    def __init__(self, spec: Spec, corpus: Corpus, auto_precision: str) -> None:
        super().__init__(spec, corpus, auto_precision)
        self.axes = ("n_obs", "n_add") if spec.adds_noise else ()

    def trainings(self, method: str, recipe: Recipe, seed: int) -> list[Trained]:
        if method == "iter_nytt":
            return self.iter_nytt(recipe, seed)
        if method in TRACED:
            return [replace(self.nytt(recipe, seed), method=method)]
        return [replace(getattr(self, method)(recipe, seed), method=method)]

    # The paper's methods

    def ctt(self, recipe: Recipe, seed: int) -> Trained:
        return Trained("ctt", self.fit(recipe, self.speech("train"), recipe.later_snr_y, seed))

    def nytt(self, recipe: Recipe, seed: int) -> Trained:
        noisy = self.noisy_targets(recipe)
        return Trained("nytt", self.fit(recipe, noisy, recipe.snr_y, seed), 1, noisy)

    def iter_nytt(self, recipe: Recipe, seed: int) -> list[Trained]:
        """Each iteration in turn. The first is NyTT."""
        chain, noisy = [self.nytt(recipe, seed)], self.noisy_targets(recipe)
        for iteration in range(2, recipe.iterations + 1):
            # Always from the original noisy targets, so that distortion does not pile up.
            targets = self.enhance(recipe, chain[-1].model, noisy)
            model = self.fit(recipe, targets, recipe.later_snr_y, seed, iteration)
            chain.append(Trained("iter_nytt", model, iteration, targets))
        return chain

    def nytt_control(self, recipe: Recipe, seed: int) -> Trained:
        """What IterNyTT would gain without iterating."""
        return self.nytt(recipe.model_copy(update={"snr_y": recipe.later_snr_y}), seed)

    def few_clean(self, recipe: Recipe, seed: int) -> Trained:
        """Table 5: a few utterances are clean, and the rest are as `targets` says."""
        speech = self.speech("train")
        if speech.count < 2:
            raise Lacking("few_clean needs at least 2 training utterances")
        few = min(max(1, round(recipe.clean_share * speech.count)), speech.count - 1)
        clean = (speech, few, False)

        def fit(name: str, *parts: tuple[Source, int, bool]) -> Stage:
            snr_y = recipe.snr_y if "noisy" in name else recipe.later_snr_y
            return self.fit(recipe, self.gather(name, *parts), snr_y, seed, on_clean=True)

        if recipe.targets == "clean":
            return Trained("few_clean", fit("clean", clean))
        rest = speech if recipe.targets == "clean+clean" else self.noisy_targets(recipe)
        if recipe.targets == "clean+enhanced":
            rest = self.enhance(recipe, fit("clean", clean), rest)
        others = (rest, few, True)
        parts = [others] if recipe.targets == "noisy" else [clean, others]
        return Trained("few_clean", fit(recipe.targets, *parts))

    # Its rivals

    def noise2noise(self, recipe: Recipe, seed: int) -> Trained:
        noisy, snr_y = self.noisy_targets(recipe), recipe.later_snr_y
        return Trained(
            "noise2noise",
            self.fit(recipe, noisy, snr_y, seed, objective="noise2noise"),
            None,
            noisy,
        )

    def mixit(self, recipe: Recipe, seed: int) -> Trained:
        noisy = self.noisy_targets(recipe)
        return Trained(
            "mixit",
            self.fit(
                recipe.with_training(loss="snr"), noisy, recipe.snr_y, seed, objective="mixit"
            ),
            None,
            noisy,
        )

    def remixit(self, recipe: Recipe, seed: int) -> Trained:
        noisy, start = self.noisy_targets(recipe), {"start": self.nytt(recipe, seed).model}
        nothing = Added("its own noises", added_config("none"))
        model = self.train(
            recipe.with_training(loss="snr"), noisy, nothing, seed, 2, start, objective="remixit"
        )
        return Trained("remixit", model, None, noisy)

    # Our own recipe, and its controls

    def fast_iter_nytt(self, recipe: Recipe, seed: int) -> Trained:
        """One network trains in rounds, and between them cleans its own targets.

        The first round adds noise from the targets' own pauses, so the network learns to remove
        the very noise that they hold. The later ones add that and n_add, both varied.
        """
        fast, targets = recipe.fast, (noisy := self.noisy_targets(recipe))
        total = max(recipe.training.total_steps(noisy.count), fast.rounds)
        ends = fast.ends(total)
        start: dict[str, Stage] = {}
        for number, (done, end) in enumerate(zip([0, *ends], ends, strict=False), 1):
            if start:
                targets = self.enhance(recipe, start["start"], noisy)
            noise = self.augment(recipe, noisy, first=not start)
            added = Added.noise(noise, noise.label, fast.snr_y if start else recipe.snr_y)
            short = recipe.with_training(steps=end - done, epochs=None, loss=fast.loss)
            start = {
                "start": self.train(
                    short, targets, added, seed, number, start, step_offset=done, total_steps=total
                )
            }
        return Trained("fast_iter_nytt", start["start"], None, targets)

    def pauses(self, noisy: Source) -> Stage:
        config = {"sample_rate": self.rate, **noisy.config}
        cost, size = self.seconds(noisy.clean) / 5000, noisy.clean.size / 8
        return Stage("pauses", config, noisy.inputs, f"pauses of {noisy.label}", cost, size)

    def augment(self, recipe: Recipe, noisy: Source, first: bool) -> Stage:
        inputs = {"pauses": self.pauses(noisy), **self.given_noise(recipe)}
        config = {"sample_rate": self.rate, "data_seed": self.spec.data_seed, "first": first}
        size = sum(stage.size for stage in inputs.values()) * (1 if first else 4)
        return Stage(
            "augment", config, inputs, "pauses" if first else "varied noise", size / 2e8, size
        )

    def given_noise(self, recipe: Recipe) -> dict[str, Stage]:
        return {"added_noise": self.noise(recipe.added_noise(1), "added")}

    def wide_nytt(self, recipe: Recipe, seed: int) -> Trained:
        wide = recipe.model_copy(update={"snr_y": recipe.fast.snr_y})
        return self.nytt(wide.with_training(loss=recipe.fast.loss), seed)

    def wide_ctt(self, recipe: Recipe, seed: int) -> Trained:
        wide = recipe.model_copy(update={"snr_y_later": recipe.fast.snr_y, "same_snr_y": False})
        return self.ctt(wide.with_training(loss=recipe.fast.loss), seed)

    # What they train on

    def noisy_targets(self, recipe: Recipe) -> Source:
        return self.observe("train", "observed", recipe.n_obs, recipe.snr_x, recipe.rt60_obs)

    def added(self, recipe: Recipe, snr_y: Snr, iteration: int) -> Added:
        family = recipe.added_noise(iteration) if self.spec.adds_noise else ""
        return self.degradation("added", family, snr_y, recipe.rt60_add)

    def fit(
        self,
        recipe: Recipe,
        targets: Source,
        snr_y: Snr,
        seed: int,
        iteration: int = 1,
        on_clean: bool = False,
        **more: Any,
    ) -> Stage:
        """Denoising validates on pairs like its training pairs, and the rest on clean speech."""
        inputs = {}
        if on_clean or not self.spec.adds_noise:
            inputs["validation"] = self.speech("train").clean
        if self.spec.task == "declipping":
            more["validation_snr"] = snr_json(self.spec.test_snr)
        added = self.added(recipe, snr_y, iteration)
        return self.train(recipe, targets, added, seed, iteration, inputs, **more)

    # Their scores

    def unprocessed(self, split: str) -> Source:
        return self.observe(split, split, self.corpus.test_noise, self.spec.test_snr, None)

    def evaluate(self, recipe: Recipe, trained: Trained | None, split: str) -> Stage:
        source = self.unprocessed(split)
        return self.score(self.enhance(recipe, trained.model, source) if trained else source, split)

    def result(
        self,
        recipe: Recipe,
        trained: Trained,
        seed: int,
        axes: dict[str, str],
        splits: Iterable[str],
    ) -> Result:
        if trained.method not in TRACED:
            return super().result(recipe, trained, seed, axes, splits)
        scores = {s: self.score(self._trace(recipe, trained, s), s) for s in ("test", "train")}
        return Result(trained.method, axes, scores, None, recipe, None, seed)

    def _trace(self, recipe: Recipe, trained: Trained, split: str) -> Source:
        """Table 2's signals: x, y or f(y), for the test set or as many training utterances."""
        if split == "test":
            source = self.unprocessed("test")
            added = self.degradation("test", self.corpus.test_noise, recipe.snr_y, recipe.rt60_add)
        else:
            speech, added = self.speech("train"), self.added(recipe, recipe.snr_y, 1)
            count = min(speech.count, len(self.corpus.speech["test"]))
            some = self.gather("some noisy targets", (self.noisy_targets(recipe), count, False))
            source = replace(some, clean=self.gather("some speech", (speech, count, False)).clean)
        if trained.method != "noisy_target":
            source = self.degrade(source, added, f"{split} again")
        return self.enhance(recipe, trained.model, source) if trained.method == "output" else source

    def banks(self, recipes: list[Recipe]) -> list[Stage]:
        sources = [*map(self.noisy_targets, recipes), *map(self.unprocessed, ("dev", "test"))]
        families = self.corpus.families("added") if self.spec.adds_noise else [""]
        added = [self.degradation("added", family, (1,), None) for family in families]
        return [
            *(s for a in added for s in a.inputs.values()),
            *(s for x in sources for s in x.inputs.values()),
        ]
