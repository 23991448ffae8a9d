"""The ideal ratio mask, as the ceiling of separation."""

from study.methods.method import Method
from study.stages.stage import Stage
from study.tasks.separation import Pairing, Separation


def ideal_mask(task: Separation, recipe: Pairing, seed: int) -> Stage:
    return task.separator("ideal_mask", recipe, seed, {})


METHODS = [Method(ideal_mask, "Ideal mask", Separation, note="sees both speakers")]
