"""Clean-target training (CTT)."""

from study.methods.method import Method
from study.stages.stage import Stage
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import Recipe


def ctt(task: Enhancement, recipe: Recipe, seed: int) -> Stage:
    return task.fit(recipe, task.clean_targets(recipe), recipe.later_snr_y, seed)


METHODS = [Method(ctt, "CTT")]
