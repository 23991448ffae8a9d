"""Speech-to-reverberation modulation energy ratio (Falk and others, 2010), full and unnormalised.

Both filter banks are applied as frequency responses, and the second to envelopes at 2 kHz.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from study.arrays import Audio, Floats
from study.metrics import Unscorable

BANDS, LOWEST_HZ, EAR_Q, LEAST_WIDTH_HZ = 23, 125, 9.26449, 24.7
MODULATION_HZ, Q = np.geomspace(4, 128, 8), 2
FRAME_S, HOP_S = 0.256, 0.064
ENVELOPE_HZ, SEGMENT_S = 2000, 30
RING_S = 0.8  # silence after the signal, in which the slowest filter dies away


def srmr(reference: Audio, estimate: Audio, sample_rate: int) -> float:
    """Of the estimate alone. A long signal's energies are summed over equal segments."""
    if len(estimate) < math.ceil(FRAME_S * sample_rate):
        raise Unscorable("SRMR needs at least 0.256 s")
    count = -(-len(estimate) // (SEGMENT_S * sample_rate))
    segments = np.array_split((estimate / np.abs(estimate).max()).astype(np.float32), count)
    energy = np.sum([_energies(segment, sample_rate) for segment in segments], axis=0)
    band = np.argmax(energy.sum(1).cumsum() > 0.9 * energy.sum())
    width_hz = _centres(sample_rate)[band] / EAR_Q + LEAST_WIDTH_HZ
    last = np.count_nonzero(width_hz >= MODULATION_HZ * (1 - 1 / (2 * Q)))
    return float(energy[:, :4].sum() / energy[:, 4:last].sum())


def _centres(rate: int) -> Floats:
    offset = EAR_Q * LEAST_WIDTH_HZ
    return np.geomspace(LOWEST_HZ + offset, rate / 2 + offset, BANDS + 1)[:-1] - offset


def _energies(samples: Audio, rate: int) -> Floats:
    """(acoustic bands, modulation bands)"""
    step = max(1, rate // ENVELOPE_HZ)
    size = _coarse_size(len(samples) // step + 1)
    analytic = fft.ifft(
        fft.rfft(samples, size * step) * _gammatones(size * step, rate), size * step
    )
    envelopes = np.abs(analytic).reshape(BANDS, size, step) @ np.ones(step, np.float32)

    frame, hop = math.ceil(FRAME_S * rate), math.ceil(HOP_S * rate)
    weights, window = np.zeros(size * step), np.hamming(frame + 2)[:frame] ** 2
    for start in range(0, len(samples) - frame + 1, hop):
        weights[start : start + frame] += window
    weights = weights.reshape(size, step).mean(1).astype(np.float32)

    longer = _coarse_size(size + round(RING_S * ENVELOPE_HZ))
    spectra = fft.rfft(envelopes, longer)
    filtered = (
        fft.irfft(spectra * gains, longer)[:, :size] for gains in _modulations(longer, step, rate)
    )
    return np.stack([np.square(bands) @ weights for bands in filtered], axis=1).astype(float)


def _coarse_size(least: int) -> int:
    """A fast size from a short list, so that responses can be kept."""
    unit = 1 << max(least.bit_length() - 3, 0)
    return -(-least // unit) * unit


@lru_cache(maxsize=12)
def _gammatones(size: int, rate: int) -> NDArray[np.complex64]:
    """Fourth-order gammatones: the real part of four like poles, with unit gain at the centre."""
    centres = _centres(rate)[:, None]
    poles = np.exp(2 * np.pi * (1j * centres - 1.019 * (centres / EAR_Q + LEAST_WIDTH_HZ)) / rate)

    def response(hz: Floats) -> NDArray[np.complex64]:
        delay = np.exp(-2j * np.pi * hz / rate).astype(np.complex64)
        upper, lower = (
            np.square(np.square(1 / (1 - p.astype(np.complex64) * delay)))
            for p in (poles, poles.conj())
        )
        both: NDArray[np.complex64] = upper + lower
        return both

    gains: NDArray[Any] = response(fft.rfftfreq(size, 1 / rate)) / np.abs(response(centres))
    return gains


@lru_cache(maxsize=12)
def _modulations(size: int, step: int, rate: int) -> NDArray[np.complex64]:
    """Second-order band-passes, with the droop of summing `step` samples undone."""
    hz = fft.rfftfreq(size, step / rate)
    s = 1j * hz / MODULATION_HZ[:, None]
    gains: NDArray[np.complex64] = (s / Q / (s * s + s / Q + 1) / np.sinc(hz * step / rate)).astype(
        np.complex64
    )
    return gains
