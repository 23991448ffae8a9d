"""Degrade whole utterances once, with the severities spread evenly over them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from study import plugins
from study.arrays import Audio
from study.audio.bank import Row, power
from study.degradations import Degradation
from study.degradations.levelled import Levelled, clip
from study.degradations.noise import AddedNoise
from study.degradations.snr import Uniform, parse_snr
from study.stages import Job
from study.stages.context import Context
from study.stages.prepare import shards_of
from study.store import Store
from study.streams import even_quantiles, stream


def degradation_of(context: Context, snr: Any = None) -> Degradation:
    """The one that a stage's config describes, or the same at other SNRs."""
    config = context.job["config"]
    added = config["added"]
    kind = added["name"]
    if kind == "none":
        return Degradation()
    if kind == "reverberation":
        from study.degradations.reverberation import Reverberation  # SciPy takes a while to load

        return Reverberation(context.bank("rirs"), Uniform(**added["rt60_s"]))
    levels = parse_snr(snr or added["snr"])
    if kind == "noise":
        return AddedNoise(context.bank("added_noise"), levels)
    plugin = context.plugin("degradation")
    return Levelled(plugins.load(plugin) if plugin else clip, levels, config["sample_rate"])


def shards(job: Job, store: Store) -> list[range]:
    return shards_of(job, store, "signals")


def signals(context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
    (sources, labels), degradation = context.signals(), degradation_of(context)
    data_seed, purpose = context.job["config"]["data_seed"], context.job["config"]["purpose"]
    quantiles = even_quantiles(stream(data_seed, f"{purpose} severity"), len(labels))
    for item in items:
        rng = stream(data_seed, f"{purpose} degradation", item)
        degraded = degrade_whole(degradation, sources[item], rng, quantiles[item])
        if not np.isfinite(degraded).all():
            raise ValueError(f"degrading {labels[item]['name']} gave NaN or infinity")
        yield degraded, degradation.labels(quantiles[item]) | labels[item]


def degrade_whole(
    degradation: Degradation, samples: Audio, rng: np.random.Generator, quantile: float
) -> Audio:
    padded = torch.from_numpy(np.pad(samples, degradation.context))[None]
    drawn = [np.empty(shape, np.float32) for shape in degradation.shapes(*padded.shape)]
    degradation.draw(rng, drawn, np.array([quantile]))
    out = degradation.apply(padded, torch.tensor([power(samples)]), [*map(torch.from_numpy, drawn)])
    return out[0, degradation.context[0] :][: len(samples)].numpy()
