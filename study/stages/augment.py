"""The noise that a round of Fast IterNyTT adds.

The first round gets the targets' own pauses. The later ones get those and the given noise in equal
shares, each changed at random in speed and colour, so that a few recordings stand for many.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr

from study.arrays import Audio
from study.audio.bank import Row, write_bank
from study.errors import BadInput
from study.stages.context import Context
from study.stages.pauses import pauses
from study.stages.signals import Signals
from study.stages.stage import Config, Stage
from study.streams import stream

PIECE_S, PIECES, MAX_PIECES = 4, 4, 4000  # the varied noise is PIECES times as long as the given
OCTAVES, COLOUR_DB = 0.5, 6


class Augment(Config):
    version = 2

    first: bool
    data_seed: int
    sample_rate: int

    def run(self, context: Context, folder: Path) -> None:
        write_bank(folder, self._clips(context))

    def _clips(self, context: Context) -> Iterator[tuple[Audio, Row]]:
        from study.audio.pauses import pause_noise

        given = context.bank("added_noise") if context.has("added_noise") else None
        own = pause_noise(context.bank("pauses"), needed=given is None)
        if not own and not given:
            raise BadInput("the recordings have no pauses to take noise from; give --noise")
        rng = stream(self.data_seed, "varied noise")

        def variants(clip: Audio, count: int, group: str) -> Iterator[tuple[Audio, Row]]:
            clips = [clip] if self.first else varied(clip, count, self.sample_rate, rng)
            return ((each, Row(group=group)) for each in clips)

        recordings = len(set(given.column("group"))) if given else 1
        for number, pause in enumerate(own):
            yield from variants(pause, 1, f"own {number % recordings}")
        if given and not (self.first and own):
            wanted = np.ceil(PIECES * given.lengths / (PIECE_S * self.sample_rate))
            counts = np.ceil(wanted * min(1, MAX_PIECES / wanted.sum())).astype(int)
            for item in context.counted(len(given)):
                yield from variants(given[item], counts[item], f"given {given.rows[item]['group']}")


def augment(noisy: Signals, given: Signals | None, first: bool, data_seed: int) -> Signals:
    inputs = {"pauses": pauses(noisy)} | ({"added_noise": given.bank} if given else {})
    config = Augment(first=first, data_seed=data_seed, sample_rate=noisy.sample_rate)
    size = sum(stage.size for stage in inputs.values()) * (1 if first else PIECES)
    label = "pauses" if first else "varied noise"
    return Signals(Stage(config, inputs, label, size / 2e8, size), 0, noisy.sample_rate, label)


def varied(clip: Audio, count: int, rate: int, rng: np.random.Generator) -> Iterator[Audio]:
    size, quiet = PIECE_S * rate, 0.1 * clip.std()
    loudest = clip[max(0, int(np.abs(clip).argmax()) - rate) :][:size]
    for _ in range(count):
        piece = clip[rng.integers(max(1, len(clip) - size)) :][:size]
        yield _vary(loudest if piece.std() < quiet else piece, rate, rng)  # never a gap


def _vary(piece: Audio, rate: int, rng: np.random.Generator) -> Audio:
    from scipy import fft

    piece = np.pad(piece, (0, max(0, 64 - len(piece))))
    piece = soxr.resample(piece, rate, rate * 2 ** rng.uniform(-OCTAVES, OCTAVES), "LQ")
    size = fft.next_fast_len(len(piece), real=True)
    octaves = np.log2(fft.rfftfreq(size, 1 / rate) + 60)
    knots = np.arange(6, octaves[-1] + 1)
    gains = 10 ** (np.interp(octaves, knots, rng.normal(0, COLOUR_DB, len(knots))) / 20)
    out: Audio = fft.irfft(fft.rfft(piece, size) * gains.astype(np.float32), size)[: len(piece)]
    return out
