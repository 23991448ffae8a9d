"""The studies' methods, with a user's recordings as the noisy targets."""

from collections.abc import Iterable
from typing import Any

from study.degradations.snr import Snr
from study.plan.enhancement import Enhancement
from study.plan.protocol import Trained
from study.plan.recipe import Recipe
from study.plan.results import Result
from study.plan.sources import Added, Source
from study.plan.stage import Stage, with_ancestors
from study.runner.campaign import Grid

FAMILY = "given"


class Own(Enhancement):
    """The corpus's `train` and `validation` speech is noisy. It may have `clean` speech too."""

    def noisy_targets(self, recipe: Recipe) -> Source:
        speech = self.speech("train")
        return Source.of(speech.clean, speech.count, "recordings")

    def given_noise(self, recipe: Recipe) -> dict[str, Stage]:
        return super().given_noise(recipe) if self.corpus.noise[FAMILY]["added"] else {}

    def added(self, recipe: Recipe, snr_y: Snr, iteration: int) -> Added:
        if self.spec.adds_noise and not self.given_noise(recipe):
            return Added.noise(
                self.augment(recipe, self.noisy_targets(recipe), True), "pauses", snr_y
            )
        return super().added(recipe, snr_y, iteration)

    def trainings(self, method: str, recipe: Recipe, seed: int) -> list[Trained]:
        if method == "few_clean":
            return [self._with_clean(recipe, seed)]
        return super().trainings(method, recipe, seed)

    def result(
        self,
        recipe: Recipe,
        trained: Trained,
        seed: int,
        axes: dict[str, str],
        splits: Iterable[str],
    ) -> Result:
        """With no scores, since nothing is clean."""
        return Result(trained.method, axes, {}, trained.model, recipe, trained.iteration, seed)

    def _with_clean(self, recipe: Recipe, seed: int) -> Trained:
        """Table 5's best: a model of the clean audio enhances the rest, and both are targets."""
        clips, noisy, snr_y = (
            self.corpus.speech["clean"],
            self.noisy_targets(recipe),
            recipe.later_snr_y,
        )
        clean = Source.of(self.prepare("clean audio", clips), len(clips))
        # Validated on the recordings, since a little clean audio has none to spare.
        teacher = self.fit(recipe, clean, snr_y, seed, on_clean=True)
        enhanced = self.enhance(recipe, teacher, noisy)
        both = self.gather(
            "clean+enhanced", (clean, clean.count, False), (enhanced, noisy.count, False)
        )
        return Trained("few_clean", self.fit(recipe, both, snr_y, seed, 2))

    def check(self, recipe: Recipe, model: Stage) -> Stage:
        held = self.corpus.speech["validation"]
        before = Source.of(self.prepare("held-out recordings", held), len(held))
        inputs = {
            "before": before.clean,
            "after": self.enhance(recipe, model, before).inputs["signals"],
        }
        needed = self.spec.adds_noise and not self.given_noise(recipe)
        if pauses := [s for s in with_ancestors([model]).values() if s.kind == "pauses"]:
            inputs["pauses"] = pauses[0]
        return Stage(
            "inspect", {"sample_rate": self.rate, "needed": needed}, inputs, before.label, 0.5, 5e6
        )


class OwnCampaign(Grid):
    def __init__(self, protocol: Own, method: str, recipe: Recipe) -> None:
        finals = [protocol.trainings(method, recipe, s)[-1] for s in range(protocol.spec.seeds)]
        results = [protocol.result(recipe, final, s, {}, []) for s, final in enumerate(finals)]
        super().__init__(results, {"check": protocol.check(recipe, finals[0].model)})

    def details(self) -> dict[str, Any]:
        return {**super().details(), "own": True}
