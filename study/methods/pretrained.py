"""The model that the other methods go on from, left as it is."""

from study.errors import BadInput
from study.methods.method import Method
from study.stages.stage import Stage
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import Recipe


def pretrained(task: Enhancement, recipe: Recipe, seed: int) -> Stage:
    if not (model := task.starting_model(recipe, seed)):
        raise BadInput("methods: pretrained needs `pretraining` or `training.start`")
    return model


METHODS = [Method(pretrained, "No adaptation")]
