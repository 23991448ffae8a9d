"""Declipping: the targets are clipped, and are clipped again."""

from typing import Any

from study.degradations.snr import Snr, Uniform, describe_snr
from study.errors import BadInput
from study.stages.degrade import Added, DegradationConfig
from study.stages.stage import Stage
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import Recipe


class Declipping(Enhancement):
    name = "declipping"

    def checked(self, recipe: Recipe) -> Recipe:
        levels = {key: recipe.value(key) for key in ("snr_x", "snr_y", "snr_y_later")}
        for key, snr in ({"test_snr": self.conditions.test_snr} | levels).items():
            if (snr.low if isinstance(snr, Uniform) else snr[0]) <= 0:
                raise BadInput(f"{key}: clipping cannot bring an SNR to 0 dB or below")
        return recipe

    def degradation(self, recipe: Recipe, part: str, snr: Snr, iteration: int = 1) -> Added:
        config = DegradationConfig(name="clipping", snr=snr)
        return Added(f"clipping to {describe_snr(snr)} dB", config)

    def fit(self, *arguments: Any, **options: Any) -> Stage:
        return super().fit(*arguments, validation_snr=self.conditions.test_snr, **options)
