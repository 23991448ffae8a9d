"""The noise that a round of Fast IterNyTT adds.

The first round gets the targets' own pauses. The later ones get those and the given noise in equal
shares, each changed at random in speed and colour, so that a few recordings stand for many.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr
from scipy import fft

from study.arrays import Audio
from study.audio.bank import Row, write_bank
from study.audio.pauses import pause_noise
from study.errors import BadInput
from study.stages.context import Context
from study.streams import stream

PIECE_S, PIECES, MAX_PIECES = 4, 4, 4000  # the varied noise is PIECES times as long as the given
OCTAVES, COLOUR_DB = 0.5, 6


def run(context: Context, folder: Path) -> None:
    config, pauses = context.job["config"], context.bank("pauses")
    given = context.bank("added_noise") if "added_noise" in context.job["inputs"] else None
    own = pause_noise(pauses, needed=given is None)
    if not own and not given:
        raise BadInput("the recordings have no pauses to take noise from; give --noise")
    recordings = len(set(given.column("group"))) if given else 1
    rate, rng = config["sample_rate"], stream(config["data_seed"], "varied noise")

    def variants(clip: Audio, count: int) -> Iterator[Audio]:
        return iter([clip]) if config["first"] else varied(clip, count, rate, rng)

    def clips() -> Iterator[tuple[Audio, Row]]:
        for number, pause in enumerate(own):
            labels = {"group": f"own {number % recordings}"}
            yield from ((clip, labels) for clip in variants(pause, 1))
        if given and not (config["first"] and own):
            wanted = np.ceil(PIECES * given.lengths / (PIECE_S * rate))
            counts = np.ceil(wanted * min(1, MAX_PIECES / wanted.sum())).astype(int)
            for item in context.counted(len(given)):
                labels = {"group": f"given {given.rows[item]['group']}"}
                yield from ((clip, labels) for clip in variants(given[item], counts[item]))

    write_bank(folder, clips())


def varied(clip: Audio, count: int, rate: int, rng: np.random.Generator) -> Iterator[Audio]:
    size, quiet = PIECE_S * rate, 0.1 * clip.std()
    loudest = clip[max(0, int(np.abs(clip).argmax()) - rate) :][:size]
    for _ in range(count):
        piece = clip[rng.integers(max(1, len(clip) - size)) :][:size]
        yield _vary(loudest if piece.std() < quiet else piece, rate, rng)  # never a gap


def _vary(piece: Audio, rate: int, rng: np.random.Generator) -> Audio:
    piece = np.pad(piece, (0, max(0, 64 - len(piece))))
    piece = soxr.resample(piece, rate, rate * 2 ** rng.uniform(-OCTAVES, OCTAVES), "LQ")
    size = fft.next_fast_len(len(piece), real=True)
    octaves = np.log2(fft.rfftfreq(size, 1 / rate) + 60)
    knots = np.arange(6, octaves[-1] + 1)
    gains = 10 ** (np.interp(octaves, knots, rng.normal(0, COLOUR_DB, len(knots))) / 20)
    out: Audio = fft.irfft(fft.rfft(piece, size) * gains.astype(np.float32), size)[: len(piece)]
    return out
