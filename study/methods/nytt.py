"""Noisy-target Training (NyTT), and the control that shows what iterating adds to it."""

from study.methods.method import Method, Trained
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import Recipe


def nytt(task: Enhancement, recipe: Recipe, seed: int) -> Trained:
    noisy = task.noisy_targets(recipe)
    return Trained(task.fit(recipe, noisy, recipe.snr_y, seed), noisy, iteration=1)


def nytt_control(task: Enhancement, recipe: Recipe, seed: int) -> Trained:
    return nytt(task, recipe.changed(snr_y=recipe.later_snr_y), seed)


METHODS = [
    Method(nytt, "NyTT"),
    Method(nytt_control, "Control", note="is NyTT at the later iterations' SNR_y"),
]
