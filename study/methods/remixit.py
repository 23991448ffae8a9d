"""RemixIT: a student learns to split remixes of a teacher's speech and noise estimates."""

from study.methods.method import Method, Trained
from study.methods.nytt import nytt
from study.stages.degrade import NOTHING
from study.tasks.denoising import Denoising, Noises


def remixit(task: Denoising, recipe: Noises, seed: int) -> Trained:
    noisy = task.noisy_targets(recipe)
    teacher = task.starting_model(recipe, seed) or nytt(task, recipe, seed).model
    recipe = recipe.with_training(loss="snr")
    model = task.train(
        recipe, noisy, NOTHING, seed, iteration=2, start=teacher, objective="remixit"
    )
    return Trained(model, noisy)


METHODS = [
    Method(
        remixit, "RemixIT", Denoising, note="starts from the NyTT model, unless another is given"
    )
]
