"""Cut noise for each utterance, at the utterance's own power. The SNR is a gain applied on read."""

from collections.abc import Iterator
from dataclasses import replace

from study.arrays import Audio
from study.audio.bank import Row
from study.degradations.noise import NoiseSet
from study.degradations.snr import Snr
from study.stages.context import Context
from study.stages.signals import Signals
from study.stages.stage import Sharded, Stage
from study.streams import even_quantiles, stream


class Synthesise(Sharded):
    version = 2

    data_seed: int
    split: str
    copies: int  # of the utterances, one after the other, each to get another recording

    def shards(self, context: Context) -> list[range]:
        return context.shards_like("speech")

    def signals(self, context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
        speech = context.bank("speech")
        noise = NoiseSet(context.bank("noise"))
        # Utterances are listed by speaker. Taking recordings in turn, and even quantiles of SNR,
        # spreads both over the speakers and over each other.
        design = stream(self.data_seed, f"{self.split} design")
        recordings = design.permutation(len(noise.recordings))
        quantiles = even_quantiles(design, len(speech)).tolist()
        for item in items:
            recording = recordings[sum(divmod(item, len(speech) // self.copies)) % len(recordings)]
            rng = stream(self.data_seed, f"{self.split} noise", item)
            cut = noise.cut_to(speech[item], recording, rng)
            yield cut, Row(recording=str(noise.recordings[recording]), quantile=quantiles[item])


def synthesise(
    speech: Signals, noise: Signals, snr: Snr, split: str, data_seed: int, copies: int = 1
) -> Signals:
    label = f"{speech.label} in {noise.label}"
    config = Synthesise(data_seed=data_seed, split=split, copies=copies)
    inputs = {"speech": speech.bank, "noise": noise.bank}
    cuts = Stage(config, inputs, label, speech.bank.cost / 10, speech.bank.size)
    return replace(speech, noise=cuts, snr=snr, label=label)
