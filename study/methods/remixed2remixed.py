"""Remixed2Remixed: a teacher's estimates are remixed twice, and one remix is the other's target."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from study.errors import BadInput
from study.methods.method import Method, Trained
from study.methods.nytt import nytt
from study.stages.degrade import NOTHING
from study.tasks.denoising import Denoising, Noises

if TYPE_CHECKING:
    from torch import Tensor

Network = Callable[["Tensor"], "Tensor"]


def loss(model: Network, noisy: "Tensor", _: "Tensor", teacher: Network) -> "Tensor":
    speech = teacher(noisy)
    noise = noisy - speech  # the batch's order is already random
    error = model(speech + noise.roll(1, dims=0)) - (speech + noise.roll(2, dims=0))
    return error.square().mean() / noisy.square().mean()


def remixed2remixed(task: Denoising, recipe: Noises, seed: int) -> Trained:
    if min(recipe.training.batch_size, recipe.training.micro_batch_size or 3) < 3:
        raise BadInput("Remixed2Remixed needs batches of at least 3, for two other noises")
    noisy = task.noisy_targets(recipe)
    teacher = task.starting_model(recipe, seed) or nytt(task, recipe, seed).model
    recipe = recipe.with_training(loss="mse")
    model = task.train(recipe, noisy, NOTHING, seed, iteration=2, start=teacher, objective=loss)
    return Trained(model, noisy)


METHODS = [Method(remixed2remixed, "Remixed2Remixed", Denoising, note="starts as RemixIT does")]
