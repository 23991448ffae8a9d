"""Frequency bands, and the power in them frame by frame."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from study.arrays import Audio, Floats

BANDS, HOP_S = 24, 0.016


def triangles(bins: int, centres: Floats) -> Audio:
    """Weights (bands, bins) that sum to 1 at each bin."""
    rows = [np.interp(np.arange(bins), centres, row) for row in np.eye(len(centres))]
    return np.array(rows, np.float32)


@cache
def mel_triangles(bins: int, bands: int, sample_rate: int) -> Audio:
    """Evenly spaced in mel, except that centres are at least one bin apart."""
    bands = min(bands, bins)
    hz = np.geomspace(700, 700 + sample_rate / 2, bands) - 700
    return triangles(bins, np.maximum(hz / hz[-1] * (bins - 1), np.arange(bands)))


def hop_of(sample_rate: int) -> int:
    return round(HOP_S * sample_rate)


def band_powers(samples: Audio, sample_rate: int) -> Audio:
    """(frames, mel bands). Frame t covers hops t and t + 1, and its bands sum to its power."""
    from scipy import fft  # takes a while to load

    hop = hop_of(sample_rate)
    samples = np.pad(samples, (0, max(0, 2 * hop - len(samples))))
    window = np.hanning(2 * hop).astype(np.float32)
    size = fft.next_fast_len(2 * hop, real=True)
    spectrum = fft.rfft(sliding_window_view(samples, 2 * hop)[::hop] * window, size)
    weights = mel_triangles(size // 2 + 1, BANDS, sample_rate) * (2 / (size * (window @ window)))
    powers: Audio = (np.square(spectrum.real) + np.square(spectrum.imag)) @ weights.T
    return powers
