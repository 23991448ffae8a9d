"""Short-time objective intelligibility (Taal and others, 2011), as whole-array operations."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from study.arrays import Audio
from study.metrics import Unscorable

RATE, FRAME, HOP, FFT_SIZE = 10000, 256, 128, 512
SEGMENT = 30  # frames in the 384 ms over which envelopes are compared
CEILING = 1 + 10 ** (15 / 20)  # bounds the distortion at an SDR of -15 dB
SPEECH_RANGE = 1e-4  # frames more than 40 dB below the loudest are dropped
TINY = 1e-20
WINDOW = np.hanning(FRAME + 2)[1:-1].astype(np.float32)
# The DFT bins that bound 15 third-octave bands, the first centred on 150 Hz.
BAND_EDGES = np.rint(150 * 2 ** ((np.arange(16) - 0.5) / 3) * FFT_SIZE / RATE).astype(int)
BANDS = np.equal.outer(np.repeat(range(15), 2 * np.diff(BAND_EDGES)), range(15)).astype(np.float32)


def stoi(reference: Audio, estimate: Audio, sample_rate: int) -> float:
    pair = np.stack([x / np.abs(x).max() for x in (reference, estimate)], dtype=np.float32)
    frames = _frames(_resample(pair, sample_rate))
    energy = np.einsum("ij,ij->i", frames[0], frames[0])
    frames = frames[:, energy > SPEECH_RANGE * energy.max()]
    if frames.shape[1] <= SEGMENT:
        raise Unscorable("STOI needs more than 0.4 s of speech")
    speech = np.zeros((2, frames.shape[1] + 1, HOP), np.float32)
    speech[:, :-1] = frames[..., :HOP]
    speech[:, 1:] += frames[..., HOP:]

    spectra = fft.rfft(_frames(speech.reshape(2, -1)), FFT_SIZE)
    parts = spectra.view(np.float32)[..., 2 * BAND_EDGES[0] : 2 * BAND_EDGES[-1]]
    envelopes = np.sqrt(np.square(parts) @ BANDS)
    # (position in the segment, segment, band): sums then run over whole planes.
    x, y = (np.moveaxis(sliding_window_view(e, SEGMENT, axis=0), -1, 0) for e in envelopes)
    y = np.minimum(y * (np.sqrt(_dot(x, x)) / (np.sqrt(_dot(y, y)) + TINY)), CEILING * x)
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    return float(np.mean(_dot(x, y) / (np.sqrt(_dot(x, x) * _dot(y, y)) + TINY), dtype=float))


def _dot(a: Audio, b: Audio) -> Audio:
    products: Audio = np.einsum("ijk,ijk->jk", a, b)
    return products


def _frames(pair: Audio) -> Audio:
    return sliding_window_view(pair[:, :-1], FRAME, axis=1)[:, ::HOP] * WINDOW


def _resample(pair: Audio, sample_rate: int) -> Audio:
    if sample_rate == RATE:
        return pair
    matrix, stride, lead = _polyphase(sample_rate)
    length = -(-pair.shape[1] * RATE // sample_rate)
    padded = np.pad(pair, ((0, 0), (lead, len(matrix))))
    blocks = np.ascontiguousarray(sliding_window_view(padded, len(matrix), axis=1)[:, ::stride])
    return (blocks @ matrix).reshape(2, -1)[:, :length]


@cache
def _polyphase(sample_rate: int) -> tuple[Audio, int, int]:
    """A matrix from a block of input to a block of output, the block's stride, and its lead.

    The low-pass is the one that published STOI values rest on: a Kaiser-windowed sinc with 60 dB
    of rejection and a transition a tenth as wide as its pass band.
    """
    common = math.gcd(RATE, sample_rate)
    up, down = RATE // common, sample_rate // common
    cutoff = 1 / max(up, down)
    half = math.ceil(52 / (28.714 * cutoff / 20))
    taps = np.sinc(cutoff * np.arange(-half, half + 1)) * np.kaiser(2 * half + 1, 0.1102 * 51.3)
    periods, lead = -(-64 // up), half // up
    inputs = np.arange(-lead, periods * down + lead + 1)
    lags = np.arange(periods * up) * down - inputs[:, None] * up
    matrix = np.where(abs(lags) <= half, taps[np.clip(lags, -half, half) + half], 0)
    return (matrix * up / taps.sum()).astype(np.float32), periods * down, lead
