"""Fast IterNyTT, our own recipe, and its controls.

One network trains in rounds, and between them cleans its own targets. The first round adds noise
from the targets' own pauses, so the network learns to remove the very noise that they hold. The
later ones add that and n_add, both varied.
"""

from itertools import pairwise
from typing import Literal

from pydantic import Field

from study.degradations.snr import Uniform
from study.methods.ctt import ctt
from study.methods.method import Method, Trained
from study.methods.nytt import nytt
from study.stages.degrade import Added
from study.stages.fields import SnrField
from study.stages.stage import Stage
from study.tasks.denoising import Denoising, Noises
from study.yamlfile import Schema


class Fast(Schema):
    """The defaults were chosen on dev data."""

    rounds: int = Field(default=3, ge=2, le=50)
    first_share: float = Field(default=0.25, gt=0, lt=1)  # of the steps of one training
    snr_y: SnrField = Uniform(-5, 10)  # after the first round
    loss: Literal["mse", "snr"] = "snr"

    def ends(self, steps: int) -> list[int]:
        """The step at which each round ends. Each has at least one."""
        first = min(max(1, round(self.first_share * steps)), steps - self.rounds + 1)
        return [first + (steps - first) * i // (self.rounds - 1) for i in range(self.rounds)]


class Settings(Noises):
    fast: Fast = Fast()


def fast_iter_nytt(task: Denoising, recipe: Settings, seed: int) -> Trained:
    fast = recipe.fast
    noisy = task.noisy_targets(recipe)
    total = max(recipe.training.total_steps(noisy.count), fast.rounds)
    rounds: list[Trained] = []
    for done, end in pairwise([0, *fast.ends(total)]):
        last = rounds[-1].model if rounds else None
        targets = task.enhance(last, noisy) if last else noisy
        noise = task.augmented_noise(recipe, first=not last)
        model = task.train(
            recipe.with_training(steps=end - done, epochs=None, loss=fast.loss),
            targets,
            Added.noise(noise, fast.snr_y if last else recipe.snr_y),
            seed,
            iteration=len(rounds) + 1,
            start=last,
            step_offset=done,
            total_steps=total,
        )
        rounds.append(Trained(model, targets))
    return rounds[-1]


def wide_nytt(task: Denoising, recipe: Settings, seed: int) -> Trained:
    wide = recipe.changed(snr_y=recipe.fast.snr_y)
    return nytt(task, wide.with_training(loss=recipe.fast.loss), seed)


def wide_ctt(task: Denoising, recipe: Settings, seed: int) -> Stage:
    wide = recipe.changed(snr_y_later=recipe.fast.snr_y, same_snr_y=False)
    return ctt(task, wide.with_training(loss=recipe.fast.loss), seed)


WIDE = "with Fast IterNyTT's loss and later SNR_y"
METHODS = [
    Method(fast_iter_nytt, "Fast IterNyTT", Denoising, Settings),
    Method(wide_nytt, "Wide NyTT", Denoising, Settings, f"is NyTT {WIDE}"),
    Method(wide_ctt, "Wide CTT", Denoising, Settings, f"is CTT {WIDE}"),
]
