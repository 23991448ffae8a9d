"""What is in a signal but is no sound: a DC offset, and long silences."""

from typing import Any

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
    length = samples.shape[-1]
    means = _local_sums(samples, sample_rate) / _local_sums(
        np.ones(length, np.float32), sample_rate
    )
    offset = np.repeat(means.astype(np.float32), block_size(sample_rate), axis=-1)
    centred: Audio = samples - offset[..., :length]
    return centred


def triangle(sample_rate: int) -> Audio:
    """A window of two blocks. A square one would let tones alias into the mean."""
    return np.bartlett(2 * block_size(sample_rate) + 2)[1:-1].astype(np.float32)


def _local_sums(samples: Audio, sample_rate: int) -> Floats:
    size = block_size(sample_rate)
    padded = _padded(samples, 0, -samples.shape[-1] % size)
    halves = padded.reshape(*samples.shape[:-1], -1, size) @ triangle(sample_rate).reshape(2, -1).T
    sums = halves[..., 1] + _padded(halves[..., :-1, 0], 1, 0)
    return _smoothed(_smoothed(sums))


def _padded(values: NDArray[Any], before: int, after: int) -> NDArray[Any]:
    ends = [np.zeros((*values.shape[:-1], count), values.dtype) for count in (before, after)]
    return np.concatenate([ends[0], values, ends[1]], axis=-1)


def _smoothed(values: NDArray[Any]) -> Floats:
    width = 2 * OFFSET_REACH + 1
    running: Floats = _padded(values, OFFSET_REACH + 1, OFFSET_REACH).cumsum(-1, dtype=float)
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
