"""Cut noise for each utterance, at the utterance's own power. The SNR is a gain applied on read."""

import json
from collections.abc import Iterator

import numpy as np

from study.arrays import Audio
from study.audio.bank import INDEX, Row
from study.degradations.noise import NoiseSet
from study.stages import Job
from study.stages.context import Context
from study.stages.prepare import ranges
from study.store import Store
from study.streams import stream

GOLDEN = (5**0.5 - 1) / 2


def shards(job: Job, store: Store) -> list[range]:
    return ranges([row["shard"] for row in json.loads(store.read(job["inputs"]["speech"], INDEX))])


def signals(context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
    speech, noise = context.bank("speech"), NoiseSet(context.bank("noise"))
    data_seed, split = context.job["config"]["data_seed"], context.job["config"]["split"]
    # Utterances are listed by speaker. Taking recordings in turn, and SNR quantiles by the golden
    # ratio, spreads both evenly over the speakers and over each other.
    rng = stream(data_seed, f"{split} design")
    recordings = rng.permutation(len(noise.recordings))
    ranks = ((rng.random() + GOLDEN * np.arange(len(speech))) % 1).argsort().argsort()
    for item in items:
        recording = recordings[item % len(recordings)]
        cut = noise.cut_to(speech[item], recording, stream(data_seed, f"{split} noise", item))
        quantile = (int(ranks[item]) + 0.5) / len(speech)
        yield cut, {"recording": str(noise.recordings[recording]), "quantile": quantile}
