"""IterNyTT: each iteration trains a fresh network on targets that the last one enhanced."""

from dataclasses import replace

from study.methods.method import Method, Trained
from study.methods.nytt import nytt
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import Recipe


def iter_nytt(task: Enhancement, recipe: Recipe, seed: int) -> list[Trained]:
    noisy = task.noisy_targets(recipe)
    chain = [replace(nytt(task, recipe, seed), method="nytt")]
    for iteration in range(2, recipe.iterations + 1):
        # Always from the original noisy targets, so that distortion does not pile up.
        targets = task.enhance(chain[-1].model, noisy)
        model = task.fit(recipe, targets, recipe.later_snr_y, seed, iteration)
        chain.append(Trained(model, targets, iteration))
    return chain


METHODS = [Method(iter_nytt, "IterNyTT")]
