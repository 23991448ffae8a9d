"""Separation of two known speakers."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product
from typing import Annotated, Any, Literal

from pydantic import Field

from study.corpus.clips import Clip, Corpus
from study.corpus.load import DataFolder
from study.corpus.synthetic import synthetic_speakers
from study.separation.settings import Nmf
from study.stages.pair import Pair
from study.stages.score_pair import score_pair
from study.stages.separate import separate
from study.stages.separator import Separator
from study.stages.signals import Signals
from study.stages.stage import Stage
from study.tasks.conditions import Conditions
from study.tasks.recipe import OF_TEST, Recipe
from study.tasks.task import Lacking, Task

SIDES = {"first": [0], "second": [1], "both": [0, 1]}
MAX_MIXTURES = 8  # for each pair of speakers
SEXES = {"F": "female", "M": "male"}


class Pairing(Recipe):
    pairing: Annotated[Literal["FM", "FF", "MM"], OF_TEST] = "FM"
    sentences: Annotated[Literal["different", "same"], OF_TEST] = "different"
    level_db: Annotated[float, OF_TEST] = Field(default=0, ge=-60, le=60)  # second over first
    speaker: Annotated[Literal["first", "second", "both"], OF_TEST] = "both"  # who is scored


class Separation(Task):
    name = "separation"
    settings = Pairing
    axes = ("pairing", "sentences", "level_db", "speaker")
    default_method = "snmf_speaker"
    has_two_sources = True

    @classmethod
    def read_corpus(cls, conditions: Conditions, data: DataFolder | None, draw: int) -> Corpus:
        return (
            data.speakers(draw)
            if data
            else synthetic_speakers(conditions.corpus, conditions.data_seed, draw)
        )

    @property
    def main_metric(self) -> str:
        return self.conditions.metrics[0]

    def banks(self, recipes: list[Pairing]) -> list[Stage]:
        parts = product(sorted(self.speakers(recipes[0])), ("train", "dev", "test"))
        return [self.speech(*part).bank for part in parts if self.clips(*part)]

    def evaluation_sets(self, recipe: Pairing) -> list[str]:
        with suppress(Lacking):
            self._mixtures(recipe, "dev")
            return ["test", "dev"]
        return ["test"]

    def evaluate(self, recipe: Pairing, model: Stage | None, split: str) -> Stage:
        mixtures = self._mixtures(recipe, split)
        estimates = separate(model, mixtures) if model else None
        return score_pair(self.score(mixtures, split), estimates, SIDES[recipe.speaker])

    def _mixtures(self, recipe: Pairing, split: str) -> Signals:
        """The first speaker's sentences, with the second's as the noise."""
        banks: dict[str, int] = {}
        mixtures, seconds = [], 0.0
        for first, second in self.pairs(recipe.pairing):
            ours, theirs = self.clips(first, split), self.clips(second, split)
            found = [
                (i, j)
                for i, j in product(range(len(ours)), range(len(theirs)))
                if (ours[i].sentence == theirs[j].sentence) == (recipe.sentences == "same")
            ]
            # In diagonals, so that a few mixtures use every sentence.
            for i, j in sorted(found, key=lambda ij: (ij[1] - ij[0]) % len(theirs))[:MAX_MIXTURES]:
                places = [banks.setdefault(name, len(banks)) for name in (first, second)]
                mixtures.append(((places[0], i), (places[1], j)))
                seconds += min(ours[i].seconds, theirs[j].seconds)
        if not mixtures:
            kind = "a sentence in common" if recipe.sentences == "same" else "different sentences"
            raise Lacking(f"no {recipe.pairing} pair of speakers has {kind} in {split}")
        inputs = {str(place): self.speech(name, split).bank for name, place in banks.items()}
        label = f"{split} mixtures, {recipe.pairing}, {recipe.sentences}"
        size = 4 * self.rate * seconds
        voice, other = (
            Stage(Pair(mixtures=mixtures, side=side), inputs, label, seconds / 1e4, size)
            for side in (0, 1)
        )
        return Signals(voice, len(mixtures), self.rate, label, voice, other, (-recipe.level_db,))

    def separator(
        self,
        method: str,
        recipe: Pairing,
        seed: int,
        parts: Mapping[Any, Stage],
        nmf: Nmf | None = None,
    ) -> Stage:
        """One model for a pairing's speakers, made of parts that other pairings share."""
        config = Separator(method=method, parts=list(parts), nmf=nmf, sample_rate=self.rate)
        inputs = {str(number): stage for number, stage in enumerate(parts.values())}
        label = f"{method} for {recipe.pairing}, seed {seed}"
        return Stage(config, inputs, label, 0.01, sum(stage.size for stage in parts.values()))

    def speakers(self, recipe: Pairing) -> list[str]:
        return list(dict.fromkeys(name for pair in self.pairs(recipe.pairing) for name in pair))

    def pairs(self, pairing: str) -> list[tuple[str, str]]:
        first, second = ([n for n, s in self.corpus.sexes.items() if s == sex] for sex in pairing)
        pairs = list(combinations(first, 2) if first == second else product(first, second))
        if not pairs:
            counts = (
                f"{[*self.corpus.sexes.values()].count(s)} {word}" for s, word in SEXES.items()
            )
            raise Lacking(f"{pairing} needs more speakers than the corpus's {' and '.join(counts)}")
        pairs.sort(key=lambda pair: (second.index(pair[1]) - first.index(pair[0])) % len(second))
        return pairs[: self.conditions.corpus.pairs]

    def clips(self, speaker: str, split: str) -> list[Clip]:
        return [clip for clip in self.corpus.speech.get(split, []) if clip.group == speaker]

    def speech(self, speaker: str, split: str = "train") -> Signals:
        return replace(
            self.prepare(f"{speaker} ({split})", self.clips(speaker, split)), label=speaker
        )
