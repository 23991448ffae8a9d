"""The separation methods, written as stages."""

from dataclasses import replace
from itertools import combinations, product
from typing import Any

from study.corpus.clips import Clip
from study.plan.protocol import Lacking, Protocol, Trained
from study.plan.recipe import Recipe
from study.plan.sources import Added, Source
from study.plan.stage import Stage
from study.plan.tasks import TEST_SET

SIDES = {"first": [0], "second": [1], "both": [0, 1]}
MAX_MIXTURES = 8  # for each pair of speakers
SEXES = {"F": "female", "M": "male"}


class Separation(Protocol):
    axes = TEST_SET

    def trainings(self, method: str, recipe: Recipe, seed: int) -> list[Trained]:
        """One model for all the pairing's speakers, made of parts that other pairings share."""
        pairs = self._pairs(recipe.pairing)
        config: dict[str, Any] = {"method": method, "sample_rate": self.rate, "nmf": None}
        speakers = list(dict.fromkeys(speaker for pair in pairs for speaker in pair))
        parts: dict[Any, Stage] = {}
        if method == "dnn":
            parts = {pair: self._network(recipe, *pair, seed) for pair in pairs}
        elif method != "ideal_mask":
            parts = {(name,): self._dictionary(method, recipe, name, seed) for name in speakers}
            config["nmf"] = recipe.nmf.without("atoms", "phoneme_atoms", "high_pass_hz")
        config["parts"] = [list(names) for names in parts]
        inputs = {str(number): stage for number, stage in enumerate(parts.values())}
        size = sum(stage.size for stage in parts.values())
        label = f"{method} for {recipe.pairing}, seed {seed}"
        return [Trained(method, Stage("separator", config, inputs, label, 0.01, size))]

    def banks(self, recipes: list[Recipe]) -> list[Stage]:
        speakers = {name for pair in self._pairs(recipes[0].pairing) for name in pair}
        parts = product(sorted(speakers), ("train", "dev", "test"))
        return [self._bank(*part).clean for part in parts if self._clips(*part)]

    def evaluate(self, recipe: Recipe, trained: Trained | None, split: str) -> Stage:
        source = self._mixtures(recipe, split)
        if trained:
            named = self.model_plugin(recipe) if trained.method == "dnn" else {}
            each = self.forward_cost(recipe) if trained.method == "dnn" else 0.02
            estimates = Stage(
                "separate",
                source.config,
                {"model": trained.model, **source.inputs},
                label=f"{source.label} by {trained.model.label}",
                cost=self.seconds(source.clean) * each,
                size=source.clean.size,
                plugins=named,
            )
            source = replace(
                source, inputs=source.inputs | {"estimates": estimates}, label=estimates.label
            )
        source = replace(source, config=source.config | {"sides": SIDES[recipe.speaker]})
        return self.score(source, split, "score_pair")

    def _dictionary(self, method: str, recipe: Recipe, speaker: str, seed: int) -> Stage:
        bank, nmf = self._bank(speaker, "train").clean, recipe.nmf
        config: dict[str, Any] = {"sample_rate": self.rate, "seed": seed, "phones": None}
        if method == "snmf_phoneme":
            clips = self._clips(speaker, "train")
            if bare := next((clip for clip in clips if not clip.phones), None):
                raise Lacking(f"{bare.name} has no phones in a .phn file")
            config["phones"] = [clip.phones for clip in clips]
        config["nmf"] = nmf.without("mask_power", "atoms" if config["phones"] else "phoneme_atoms")
        atoms = nmf.phoneme_atoms if config["phones"] else nmf.atoms
        cost = self.seconds(bank) * atoms * nmf.iterations * 2e-6
        size = 2 * atoms * nmf.window_and_hop(self.rate)[0]
        return Stage("dictionary", config, {"speech": bank}, f"{method} of {speaker}", cost, size)

    def _network(self, recipe: Recipe, first: str, second: str, seed: int) -> Stage:
        """The other speaker is the added noise, cut afresh at any offset for each batch."""
        added = Added.noise(self._bank(second, "train").clean, second, recipe.snr_y)
        more = {"objective": "discriminative", "objective_options": {"gamma": recipe.gamma}}
        return self.train(
            recipe.with_training(loss="mse"),
            self._bank(first, "train"),
            added,
            seed,
            1,
            None,
            **more,
        )

    def _mixtures(self, recipe: Recipe, split: str) -> Source:
        """The first speaker's sentences, with the second's as the noise."""
        banks: dict[str, int] = {}
        mixtures, seconds = [], 0.0
        for first, second in self._pairs(recipe.pairing):
            ours, theirs = self._clips(first, split), self._clips(second, split)
            found = [
                (i, j)
                for i, j in product(range(len(ours)), range(len(theirs)))
                if (ours[i].sentence == theirs[j].sentence) == (recipe.sentences == "same")
            ]
            # In diagonals, so that a few mixtures use every sentence.
            for i, j in sorted(found, key=lambda ij: (ij[1] - ij[0]) % len(theirs))[:MAX_MIXTURES]:
                places = [banks.setdefault(name, len(banks)) for name in (first, second)]
                mixtures.append([[places[0], i], [places[1], j]])
                seconds += min(ours[i].seconds, theirs[j].seconds)
        if not mixtures:
            kind = "a sentence in common" if recipe.sentences == "same" else "different sentences"
            raise Lacking(f"no {recipe.pairing} pair of speakers has {kind} in {split}")
        inputs = {str(place): self._bank(name, split).clean for name, place in banks.items()}
        label, size = (
            f"{split} mixtures, {recipe.pairing}, {recipe.sentences}",
            4 * self.rate * seconds,
        )
        first_side, second_side = (
            Stage("pair", {"mixtures": mixtures, "side": side}, inputs, label, seconds / 1e4, size)
            for side in (0, 1)
        )
        config = {"snr": [0.0 - recipe.level_db]}
        return Source(
            first_side, {"signals": first_side, "noise": second_side}, config, label, len(mixtures)
        )

    def _pairs(self, pairing: str) -> list[tuple[str, str]]:
        first, second = ([n for n, s in self.corpus.sexes.items() if s == sex] for sex in pairing)
        pairs = list(combinations(first, 2) if first == second else product(first, second))
        if not pairs:
            counts = (
                f"{[*self.corpus.sexes.values()].count(s)} {word}" for s, word in SEXES.items()
            )
            raise Lacking(f"{pairing} needs more speakers than the corpus's {' and '.join(counts)}")
        pairs.sort(key=lambda pair: (second.index(pair[1]) - first.index(pair[0])) % len(second))
        return pairs[: self.spec.corpus.pairs]

    def _clips(self, speaker: str, split: str) -> list[Clip]:
        return [clip for clip in self.corpus.speech.get(split, []) if clip.group == speaker]

    def _bank(self, speaker: str, split: str) -> Source:
        clips = self._clips(speaker, split)
        return Source.of(self.prepare(f"{speaker} ({split})", clips), len(clips), speaker)
