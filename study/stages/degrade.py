"""Degrade whole utterances once, with the severities spread evenly over them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from study import plugins
from study.arrays import Audio
from study.audio.bank import Row, power
from study.degradations import Degradation
from study.degradations.noise import AddedNoise
from study.degradations.snr import Snr, Uniform, describe_snr
from study.stages.context import Context
from study.stages.fields import SnrField
from study.stages.signals import OfSignals, Signals
from study.stages.stage import Sharded, Stage
from study.streams import even_quantiles, stream
from study.yamlfile import Schema


class DegradationConfig(Schema):
    name: Literal["none", "noise", "reverberation", "clipping", "plugin"]
    snr: SnrField | None = None
    rt60_s: Uniform | None = None

    def build(self, context: Context, sample_rate: int) -> Degradation:
        if self.rt60_s:
            from study.degradations.reverberation import Reverberation

            return Reverberation(context.bank("rirs"), self.rt60_s)
        if self.snr is None:
            return Degradation()
        if self.name == "noise":
            return AddedNoise(context.bank("added_noise"), self.snr)
        from study.degradations.levelled import Levelled, clip

        plugin = context.plugin("degradation")
        function = plugins.load(plugin) if plugin else clip
        return Levelled(function, self.snr, sample_rate)


@dataclass(frozen=True)
class Added:
    """A degradation, as the plan knows it."""

    label: str
    config: DegradationConfig
    inputs: dict[str, Stage] = field(default_factory=dict)
    pinned: dict[str, plugins.Pinned] = field(default_factory=dict)

    @classmethod
    def noise(cls, noise: Signals, snr: Snr) -> "Added":
        config = DegradationConfig(name="noise", snr=snr)
        return cls(f"{noise.label} at {describe_snr(snr)} dB", config, {"added_noise": noise.bank})


NOTHING = Added("nothing", DegradationConfig(name="none"))


class Degrade(Sharded, OfSignals):
    version = 2

    added: DegradationConfig
    purpose: str
    data_seed: int
    sample_rate: int

    def shards(self, context: Context) -> list[range]:
        return context.shards_like("signals")

    def signals(self, context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
        signals, labels = context.signals(self.snr)
        degradation = self.added.build(context, self.sample_rate)
        quantiles = even_quantiles(stream(self.data_seed, f"{self.purpose} severity"), len(labels))
        for item in items:
            rng = stream(self.data_seed, f"{self.purpose} degradation", item)
            degraded = degrade_whole(degradation, signals[item], rng, quantiles[item])
            if not np.isfinite(degraded).all():
                raise ValueError(f"degrading {labels[item]['name']} gave NaN or infinity")
            yield degraded, degradation.labels(quantiles[item]) | labels[item]


def degrade(signals: Signals, added: Added, purpose: str, data_seed: int) -> Signals:
    rate = signals.sample_rate
    stage = Stage(
        Degrade(
            snr=signals.snr,
            added=added.config,
            purpose=purpose,
            data_seed=data_seed,
            sample_rate=rate,
        ),
        signals.inputs | added.inputs,
        label=f"{signals.label} with {added.label}",
        cost=signals.seconds / 1000,
        size=signals.bank.size,
        plugins=added.pinned,
    )
    return signals.become(stage)


def degrade_whole(
    degradation: Degradation, samples: Audio, rng: np.random.Generator, quantile: float
) -> Audio:
    import torch

    padded = torch.from_numpy(np.pad(samples, degradation.context))[None]
    drawn = [np.empty(shape, np.float32) for shape in degradation.shapes(*padded.shape)]
    degradation.draw(rng, drawn, np.array([quantile]))
    out = degradation.apply(padded, torch.tensor([power(samples)]), [*map(torch.from_numpy, drawn)])
    return out[0, degradation.context[0] :][: len(samples)].numpy()
