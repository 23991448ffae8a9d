"""Noise2Noise: from one noisy take of an utterance to another."""

from study.methods.method import Method, Trained
from study.tasks.denoising import Denoising, Noises


def noise2noise(task: Denoising, recipe: Noises, seed: int) -> Trained:
    noisy = task.noisy_targets(recipe)
    return Trained(
        task.fit(recipe, noisy, recipe.later_snr_y, seed, objective="noise2noise"), noisy
    )


NOTE = "needs clean speech, to make a second noisy take"
METHODS = [Method(noise2noise, "Noise2Noise", Denoising, note=NOTE)]
