"""Mixture invariant training (MixIT), with the SNR loss."""

from study.methods.method import Method, Trained
from study.tasks.denoising import Denoising, Noises


def mixit(task: Denoising, recipe: Noises, seed: int) -> Trained:
    noisy = task.noisy_targets(recipe)
    recipe = recipe.with_training(loss="snr")
    return Trained(task.fit(recipe, noisy, recipe.snr_y, seed, objective="mixit"), noisy)


METHODS = [Method(mixit, "MixIT", Denoising)]
