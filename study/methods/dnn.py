"""A network for each pair of speakers. The second is the added noise, cut afresh for each batch."""

from pydantic import Field

from study.methods.method import Method
from study.stages.degrade import Added
from study.stages.stage import Stage
from study.tasks.separation import Pairing, Separation


class Settings(Pairing):
    gamma: float = Field(default=0.05, ge=0, lt=1)


def dnn(task: Separation, recipe: Settings, seed: int) -> Stage:
    parts = {
        (first, second): task.train(
            recipe.with_training(loss="mse"),
            task.speech(first),
            Added.noise(task.speech(second), recipe.snr_y),
            seed,
            objective="discriminative",
            objective_options={"gamma": recipe.gamma},
        )
        for first, second in task.pairs(recipe.pairing)
    }
    return task.separator("dnn", recipe, seed, parts)


METHODS = [Method(dnn, "DNN", Separation, Settings)]
