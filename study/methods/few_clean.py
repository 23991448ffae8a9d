"""Table 5: a few utterances are clean, and the rest are as `targets` says."""

from typing import Annotated, Literal

from pydantic import Field

from study.methods.method import Method
from study.stages.gather import Some, gather
from study.stages.stage import Stage
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import OF_DATA, Recipe
from study.tasks.task import Lacking

Targets = Literal["clean", "noisy", "clean+noisy", "clean+enhanced", "clean+clean"]


class Settings(Recipe):
    targets: Annotated[Targets, OF_DATA] = "clean+enhanced"
    clean_share: Annotated[float, OF_DATA] = Field(default=0.1, gt=0, lt=1)


def few_clean(task: Enhancement, recipe: Settings, seed: int) -> Stage:
    if task.corpus.recorded:
        return _beside_recordings(task, recipe, seed)
    speech = task.clean_targets(recipe)
    if speech.count < 2:
        raise Lacking("few_clean needs at least 2 training utterances")
    few = min(max(1, round(recipe.clean_share * speech.count)), speech.count - 1)
    clean = Some(speech, few)

    def fit(name: str, *parts: Some) -> Stage:
        snr_y = recipe.snr_y if "noisy" in name else recipe.later_snr_y
        return task.fit(recipe, gather(name, *parts), snr_y, seed, validation=speech)

    if recipe.targets == "clean":
        return fit("clean", clean)
    rest = speech if recipe.targets == "clean+clean" else task.noisy_targets(recipe)
    if recipe.targets == "clean+enhanced":
        rest = task.enhance(fit("clean", clean), rest)
    others = Some(rest, few, others=True)
    return fit("noisy", others) if recipe.targets == "noisy" else fit(recipe.targets, clean, others)


def _beside_recordings(task: Enhancement, recipe: Settings, seed: int) -> Stage:
    """The table's best, with a user's clean audio: a model of it enhances the recordings."""
    clean = task.speech("clean")
    noisy = task.noisy_targets(recipe)
    # Validated on the recordings, since a little clean audio has none to spare.
    teacher = task.fit(recipe, clean, recipe.later_snr_y, seed, validation=noisy)
    enhanced = task.enhance(teacher, noisy)
    both = gather("clean+enhanced", Some(clean, clean.count), Some(enhanced, noisy.count))
    return task.fit(recipe, both, recipe.later_snr_y, seed, iteration=2)


METHODS = [Method(few_clean, "Trained", settings=Settings)]
