"""Dereverberation: the targets were recorded in one room, and are played in another."""

from typing import Annotated

from study.degradations.snr import Snr, Uniform
from study.errors import BadInput
from study.stages.degrade import Added, DegradationConfig
from study.stages.rooms import rirs
from study.stages.signals import Signals
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import OF_DATA, Recipe

KEYS = ("rt60_obs", "rt60_add")


class Spans(Recipe):
    rt60_obs: Annotated[Uniform | None, OF_DATA] = None  # by default, all the rooms
    rt60_add: Uniform | None = None

    def label(self, key: str) -> str:
        is_span = key in KEYS and self.value(key)
        return _describe(self.value(key)) if is_span else super().label(key)


def _describe(span: Uniform) -> str:
    return f"[{span.low:g},{span.high:g})"


class Dereverberation(Enhancement):
    name = "dereverberation"
    settings = Spans

    def checked(self, recipe: Spans) -> Spans:
        rooms = self.conditions.rooms
        for key in KEYS:
            if (span := recipe.value(key)) and not rooms.holds(span):
                raise BadInput(
                    f"{key}: must span at least one bin of {rooms.bin_s:g} s, within "
                    f"the rooms' {rooms.rt60_s.low:g} to {rooms.rt60_s.high:g} s"
                )
        return recipe

    def unprocessed(self, recipe: Recipe, split: str) -> Signals:
        return super().unprocessed(recipe.changed(rt60_add=None), split)

    def degradation(self, recipe: Spans, part: str, snr: Snr, iteration: int = 1) -> Added:
        rooms = self.conditions.rooms
        span = (recipe.rt60_obs if part == "observed" else recipe.rt60_add) or rooms.rt60_s
        config = DegradationConfig(name="reverberation", rt60_s=span)
        bank = rirs(rooms, part, self.data_seed, self.rate)
        return Added(f"rooms of {_describe(span)} s", config, {"rirs": bank})
