"""Undoing a degradation that is a plug-in. The SNR settings are its levels."""

from study.degradations.snr import Snr, describe_snr
from study.stages.degrade import Added, DegradationConfig
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import Recipe


class Custom(Enhancement):
    def degradation(self, recipe: Recipe, part: str, snr: Snr, iteration: int = 1) -> Added:
        name = str(self.conditions.degradation)
        label = f"{name.rpartition(':')[2]} at {describe_snr(snr)}"
        config = DegradationConfig(name="plugin", snr=snr)
        return Added(label, config, pinned={"degradation": self.pinned(name)})
