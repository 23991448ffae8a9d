"""Cut noise for each utterance, at the utterance's own power. The SNR is a gain applied on read."""

from collections.abc import Iterator

from study.arrays import Audio
from study.audio.bank import Row
from study.degradations.noise import NoiseSet
from study.stages import Job
from study.stages.context import Context
from study.stages.prepare import shards_of
from study.store import Store
from study.streams import even_quantiles, stream


def shards(job: Job, store: Store) -> list[range]:
    return shards_of(job, store, "speech")


def signals(context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
    speech, noise = context.bank("speech"), NoiseSet(context.bank("noise"))
    data_seed, split = context.job["config"]["data_seed"], context.job["config"]["split"]
    # Utterances are listed by speaker. Taking recordings in turn, and even quantiles of SNR,
    # spreads both over the speakers and over each other.
    rng = stream(data_seed, f"{split} design")
    recordings = rng.permutation(len(noise.recordings))
    quantiles = even_quantiles(rng, len(speech)).tolist()
    for item in items:
        recording = recordings[item % len(recordings)]
        cut = noise.cut_to(speech[item], recording, stream(data_seed, f"{split} noise", item))
        yield cut, {"recording": str(noise.recordings[recording]), "quantile": quantiles[item]}
