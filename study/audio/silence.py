"""What is in a signal but is no sound: a DC offset, and long silences."""

import numpy as np
from numpy.typing import NDArray

from study.arrays import Audio, Floats, Ints

BLOCK_S = 0.02
OFFSET_REACH = 10  # blocks on each side. Averaged twice, this passes all above 3 Hz.
SILENCE_S = 1.0  # a shorter gap is a pause, and part of the sound
SILENT = 1e-4  # of the power that is reached for LOUD_S in all, so that a click sets no standard
LOUD_S = 0.5


def block_size(sample_rate: int) -> int:
    return round(BLOCK_S * sample_rate)


def without_offset(samples: Audio, sample_rate: int) -> Audio:
    """Minus the local mean along the last axis, since an offset may drift or jump."""
    length, size = samples.shape[-1], block_size(sample_rate)
    starts = np.arange(0, length, size)
    counts = np.diff(starts, append=length)
    sums = np.add.reduceat(samples, starts, axis=-1)
    means = _smoothed(_smoothed(sums)) / _smoothed(_smoothed(counts))
    centred: Audio = samples - np.repeat(means.astype(np.float32), counts, axis=-1)
    return centred


def _smoothed(values: NDArray[np.number]) -> Floats:
    width = 2 * OFFSET_REACH + 1
    edges = [(0, 0)] * (values.ndim - 1) + [(OFFSET_REACH + 1, OFFSET_REACH)]
    running: Floats = np.pad(values, edges).cumsum(-1, dtype=float)
    return running[..., width:] - running[..., :-width]


def silences(samples: Audio, sample_rate: int) -> Ints:
    """The start and stop of each long stretch that is 40 dB or more below the sound."""
    size = block_size(sample_rate)
    if len(samples) <= SILENCE_S * sample_rate:
        return np.zeros((0, 2), int)
    powers = np.pad(samples, (0, -len(samples) % size), "edge").reshape(-1, size).var(1)
    loud = np.sort(powers)[-round(LOUD_S / BLOCK_S)]
    silent = powers <= max(SILENT * loud, SILENT**2 * powers.max())
    edges = np.flatnonzero(np.diff(silent, prepend=False, append=False))
    spans: Ints = np.minimum(edges.reshape(-1, 2) * size, len(samples))
    lengths = spans[:, 1] - spans[:, 0]
    return spans[(lengths >= SILENCE_S * sample_rate) & (lengths < len(samples))]


def without(samples: Audio, spans: Ints) -> Audio:
    return np.concatenate(np.split(samples, spans.ravel())[::2])
