"""Stages that make, degrade, enhance and score signals."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from study import plugins
from study.audio import files
from study.console import describe_bytes
from study.corpus.clips import Clip, Corpus
from study.degradations.rooms import BYTES_PER_IMAGE
from study.degradations.snr import Snr, Uniform, describe_snr
from study.errors import BadInput
from study.models.settings import PluginSettings
from study.plan.fields import snr_json
from study.plan.recipe import Recipe, describe_span
from study.plan.spec import Spec
from study.plan.stage import Stage
from study.stages import Pinned
from study.store.files import digest_json

# Seconds of one core for a second of audio. They only order the stages and start the clock.
SCORE_COST = {"pesq": 8e-3, "stoi": 6e-4, "srmr": 1e-2, "sdr": 5e-3}
FORWARD_COST, COST_PER_MULTIPLY, COST_PER_IMAGE = 1.5e-4, 3e-11, 2e-7

library_version = cache(version)


@dataclass(frozen=True)
class Source:
    """Signals to train on, enhance or score: a bank, plus noise at some SNRs if that is given."""

    clean: Stage  # what they are scored against
    inputs: dict[str, Stage]
    config: dict[str, Any]
    label: str
    count: int  # without those held out

    @classmethod
    def of(cls, bank: Stage, count: int, label: str = "") -> "Source":
        return cls(bank, {"signals": bank}, {"snr": None}, label or bank.label, count)

    def become(self, bank: Stage) -> "Source":
        """The same utterances, as a stage has changed them."""
        return replace(self, inputs={"signals": bank}, config={"snr": None}, label=bank.label)


@dataclass(frozen=True)
class Added:
    """A degradation, as a stage is told of it."""

    label: str
    config: dict[str, Any]
    inputs: dict[str, Stage] = field(default_factory=dict)
    plugins: dict[str, Pinned] = field(default_factory=dict)

    @classmethod
    def noise(cls, bank: Stage, name: str, snr: Snr) -> "Added":
        label = f"{name} at {describe_snr(snr)} dB"
        return cls(label, added_config("noise", snr), {"added_noise": bank})


def added_config(
    name: str, snr: Snr | None = None, rt60_s: Uniform | None = None
) -> dict[str, Any]:
    return {
        "added": {"name": name, "snr": snr and snr_json(snr), "rt60_s": rt60_s and asdict(rt60_s)}
    }


class Sources:
    def __init__(self, spec: Spec, corpus: Corpus) -> None:
        self.spec, self.corpus, self.rate = spec, corpus, spec.corpus.sample_rate
        self._banks: dict[str, Stage] = {}
        self._noise: dict[tuple[str, str], Stage] = {}
        self._pins: dict[str, Pinned] = {}

    def corpus_key(self) -> str:
        """Names the audio and its split, wherever the files lie."""
        parts = [*self.corpus.speech.items()]
        parts += [
            (f"{n}/{p}", c) for n, family in self.corpus.noise.items() for p, c in family.items()
        ]
        return digest_json({part: [clip.audio_key() for clip in clips] for part, clips in parts})

    def pinned(self, name: str, options: dict[str, Any] | None = None) -> Pinned:
        if (key := digest_json([name, options])) not in self._pins:
            pin = plugins.pin(name, options)
            self._pins[key] = Pinned(name=name, options=options or {}, pin=pin)
        return self._pins[key]

    def model_plugin(self, recipe: Recipe) -> dict[str, Pinned]:
        """The plug-in by its role, if the model is one."""
        if not isinstance(model := recipe.model, PluginSettings):
            return {}
        return {"model": self.pinned(model.name, model.options)}

    # Banks

    def prepare(
        self,
        label: str,
        clips: list[Clip],
        held_out: list[Clip] | None = None,
        form: str = "speech",
    ) -> Stage:
        if label not in self._banks:
            every = clips + (held_out or [])
            readers = files.LIBRARIES if every[0].path else []
            config = {
                "clips": [clip.identity() for clip in every],
                "held_out_from": len(clips),
                "form": form,
                "sample_rate": self.rate,
                "libraries": {name: library_version(name) for name in readers},
            }
            seconds = sum(clip.seconds for clip in every)
            paths = [[c.path, c.minus] if c.minus else c.path for c in every]
            size = 4 * self.rate * seconds
            self._banks[label] = Stage("prepare", config, {}, label, seconds / 500, size, paths)
        return self._banks[label]

    def speech(self, split: str) -> Source:
        """Validation speech shares the training bank, and so whatever is done to the targets."""
        clips = self.corpus.speech[split]
        held_out = self.corpus.speech["validation"] if split == "train" else None
        return Source.of(self.prepare(f"{split} speech", clips, held_out), len(clips), "clean")

    def noise(self, family: str, part: str) -> Stage:
        return self.prepare(f"{family} ({part})", self.corpus.noise[family][part], form="noise")

    def rirs(self, part: str) -> Stage:
        rooms, bins = self.spec.rooms, self.spec.rooms.bins()
        count = getattr(rooms, part)
        config = {
            # The other parts' counts are no business of this one.
            "rooms": asdict(replace(rooms, observed=count, added=count, dev=count, test=count)),
            "part": part,
            "data_seed": self.spec.data_seed,
            "sample_rate": self.rate,
            "libraries": {"pyroomacoustics": library_version("pyroomacoustics")},
        }
        if (label := f"rooms ({part})") not in self._banks:
            most = rooms.images(rooms.rt60_s.high)
            cost, size = COST_PER_IMAGE * most / 8, 4 * self.rate * rooms.rt60_s.high
            cost, size = cost * count * len(bins), size * count * len(bins)
            memory = 1.5 * BYTES_PER_IMAGE * most  # a second attempt may aim longer
            if memory > 1e9 * (budget := self.spec.resources.memory_gb or math.inf):
                raise BadInput(
                    f"resources.memory_gb: one room needs {describe_bytes(memory)}, "
                    f"which is past {budget:g} GB"
                )
            self._banks[label] = Stage("rooms", config, {}, label, cost, size, memory=memory)
        return self._banks[label]

    # Degrading

    def degradation(self, part: str, family: str, snr: Snr, rt60_s: Uniform | None) -> Added:
        """The task's degradation, from one part of its material. It uses what it needs."""
        if self.spec.adds_noise:
            return Added.noise(self.noise(family, part), family, snr)
        if name := self.spec.degradation:
            label = f"{name.rpartition(':')[2]} at {describe_snr(snr)}"
            return Added(label, added_config("plugin", snr), {}, {"degradation": self.pinned(name)})
        if self.spec.task == "declipping":
            return Added(f"clipping to {describe_snr(snr)} dB", added_config("clipping", snr))
        span = rt60_s or self.spec.rooms.rt60_s
        config = added_config("reverberation", rt60_s=span)
        return Added(f"rooms of {describe_span(span)} s", config, {"rirs": self.rirs(part)})

    def observe(
        self, split: str, part: str, family: str, snr: Snr, rt60_s: Uniform | None
    ) -> Source:
        """Speech that is degraded once and for all: noisy targets, or a dev or test set."""
        speech = replace(self.speech(split), label=f"{split} speech")
        if not self.spec.adds_noise:
            return self.degrade(speech, self.degradation(part, family, snr, rt60_s), split)
        clean, label = speech.clean, f"{speech.label} in {family}"
        if (split, family) not in self._noise:
            config = {"data_seed": self.spec.data_seed, "split": split}
            inputs = {"speech": clean, "noise": self.noise(family, part)}
            stage = Stage("synthesise", config, inputs, label, clean.cost / 10, clean.size)
            self._noise[split, family] = stage
        inputs = {"signals": clean, "noise": self._noise[split, family]}
        return Source(clean, inputs, {"snr": snr_json(snr)}, label, speech.count)

    def degrade(self, source: Source, added: Added, purpose: str) -> Source:
        config = {"data_seed": self.spec.data_seed, "purpose": purpose, "sample_rate": self.rate}
        stage = Stage(
            "degrade",
            config | source.config | added.config,
            source.inputs | added.inputs,
            label=f"{source.label} with {added.label}",
            cost=self.seconds(source.clean) / 1000,
            size=source.clean.size,
            plugins=added.plugins,
        )
        return source.become(stage)

    def gather(self, label: str, *parts: tuple[Source, int, bool]) -> Source:
        """From each source, so many evenly spaced utterances, or else all but those."""
        config = [{"take": take, "others": others, **s.config} for s, take, others in parts]
        inputs = {f"{role}{i}": s for i, p in enumerate(parts) for role, s in p[0].inputs.items()}
        counts = [s.count - take if others else take for s, take, others in parts]
        size = sum(p[0].clean.size * n / p[0].count for p, n in zip(parts, counts, strict=True))
        return Source.of(
            Stage("gather", {"parts": config}, inputs, label, size / 1e9, size), sum(counts)
        )

    # Enhancing and scoring

    def enhance(self, recipe: Recipe, model: Stage, source: Source) -> Source:
        stage = Stage(
            "enhance",
            source.config,
            {"model": model, **source.inputs},
            label=f"{source.label} enhanced by model {model.key[:6]}",
            cost=self.seconds(source.clean) * self.forward_cost(recipe),
            size=source.clean.size,
            plugins=self.model_plugin(recipe),
        )
        return source.become(stage)

    def score(self, source: Source, split: str, kind: str = "score") -> Stage:
        metrics: list[str] = [self.spec.metrics[0] if self.spec.task == "separation" else "si_sdr"]
        if split in ("test", "train"):
            metrics = sorted(self.spec.metrics)
        elif split == "dev" and self.spec.search:
            metrics = sorted(self.spec.search.objectives)
        config = {"metrics": metrics, "sample_rate": self.rate, "example": split == "test"}
        libraries = {"pesq": library_version("pesq")} if "pesq" in metrics else {}
        return Stage(
            kind,
            {**config, **source.config, "libraries": libraries},
            {"reference": source.clean, **source.inputs},
            label=source.label,
            cost=self.seconds(source.clean) * sum(SCORE_COST.get(m, 1e-4) for m in metrics),
            size=3e5 + source.clean.size / 1000,
        )

    def seconds(self, bank: Stage) -> float:
        return bank.size / (4 * self.rate)

    def forward_cost(self, recipe: Recipe) -> float:
        return FORWARD_COST + COST_PER_MULTIPLY * recipe.model.multiplies_per_s(self.rate)
