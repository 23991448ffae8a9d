"""Know the same audio again in another format, rate, level or lossy encoding.

A fingerprint is a coarse spectrogram in dB, differenced along time and frequency. That removes the
level, the long-term spectrum and the loudness contour, which unrelated sounds may share, and leaves
the chance detail of one take. Its time grid is set by the centre and spread of the sound's energy,
so an encoder's delay or added silence does not move it.
"""

import base64
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from study.arrays import Audio, Floats
from study.audio import files

Fingerprint = tuple[float, str]  # the energy's spread in seconds, and the pattern in base 64

HEAD_S = 120  # only so much of a sound is looked at
RATE = 8000
FRAME = 512
HOP = 128
BLOCK = 256  # frames at a time, since many files are measured at once
# Within the telephone band, which every codec keeps, and narrow enough to tell voices apart.
BAND_EDGES = np.round((np.geomspace(500, 3800, 34) - 400) * FRAME / RATE).astype(int)
CELLS = 13  # along time
FLOOR = 3e-3  # of the mean energy: below it, codecs and bit depths differ
MIN_DETAIL_DB = 0.02  # a pure tone has no detail to be known by
MIN_CORRELATION = 0.7
SPREAD_TOLERANCE = 0.1

# The search: each table sorts the fingerprints by a few of their signs, and compares neighbours.
TABLES = 96
SIGNS = 14
NEIGHBOURS = 4


def fingerprint(samples: Audio, rate: int) -> Fingerprint | None:
    """Of mono audio. None if it has too little detail to be told from other sounds."""
    energy = _band_energies(samples[: HEAD_S * rate], rate)
    if not energy.any():
        return None
    times = np.arange(len(energy))
    loudness = energy.sum(axis=1)
    centre = np.average(times, weights=loudness)
    spread = np.sqrt(np.average((times - centre) ** 2, weights=loudness))
    # A steady sound reaches 1.73 spreads either side of its centre.
    middles, step = np.linspace(centre - 1.5 * spread, centre + 1.5 * spread, CELLS, retstep=True)
    windows = np.maximum(0, 1 - np.abs(times - middles[:, None]) / max(step, 1))
    cells = windows @ energy
    level_db = 10 * np.log10(cells + FLOOR * cells.mean())
    detail = np.diff(np.diff(level_db, axis=0), axis=1).ravel()
    typical = np.abs(detail).mean()
    if typical < MIN_DETAIL_DB:
        return None
    # Limited, so that a few strong cells cannot make a match alone.
    pattern = np.round(127 * np.tanh(detail / typical)).astype(np.int8)
    return round(float(spread) * HOP / RATE, 4), base64.b64encode(pattern.tobytes()).decode()


def _band_energies(samples: Audio, rate: int) -> Floats:
    """(frames, bands)"""
    if not len(samples) or not np.ptp(samples):
        return np.zeros((0, len(BAND_EDGES) - 1))
    centred = (samples - samples.mean()) / np.ptp(samples)
    padded = np.pad(files.resample(centred, rate, RATE), FRAME)
    frames = sliding_window_view(padded, FRAME)[::HOP]
    energies = []
    for start in range(0, len(frames), BLOCK):
        spectrum = np.fft.rfft(frames[start : start + BLOCK] * np.hanning(FRAME))
        power = np.abs(spectrum[:, : BAND_EDGES[-1]]) ** 2
        energies.append(np.add.reduceat(power, BAND_EDGES[:-1], axis=1))
    return np.concatenate(energies)


def matches(prints: Sequence[Fingerprint]) -> Iterator[tuple[int, int]]:
    """Pairs of places that hold the same audio: enough of them to link all copies of a sound."""
    if len(prints) < 2:
        return
    spreads = np.array([spread for spread, _ in prints])
    packed = b"".join(base64.b64decode(pattern) for _, pattern in prints)
    patterns = np.frombuffer(packed, np.int8).reshape(len(prints), -1)
    for first, second in _candidates(patterns > 0, spreads):
        a = patterns[first].astype(np.float32)
        b = patterns[second].astype(np.float32)
        alike = a @ b >= MIN_CORRELATION * np.sqrt((a @ a) * (b @ b))
        if alike and abs(spreads[first] - spreads[second]) <= SPREAD_TOLERANCE * spreads[first]:
            yield first, second


def _candidates(signs: NDArray[np.bool_], spreads: Floats) -> list[tuple[int, int]]:
    """Pairs whose signs mostly agree, by locality-sensitive hashing: no pass over all pairs."""
    by_spread = np.argsort(spreads, kind="stable")
    signs = signs[by_spread]
    words = np.packbits(signs, axis=1).view(np.uint64)
    columns = np.ascontiguousarray(signs.T)
    rng = np.random.default_rng(0)
    pairs: set[tuple[int, int]] = set()
    for _ in range(TABLES):
        keys = np.zeros(len(signs), np.uint16)
        for column in rng.choice(len(columns), SIGNS, replace=False):
            keys = keys << 1 | columns[column]
        order = np.argsort(keys, kind="stable")
        ordered = words[order]
        for gap in range(1, NEIGHBOURS + 1):
            differing = np.bitwise_count(ordered[:-gap] ^ ordered[gap:]).sum(axis=1)
            near = np.flatnonzero(differing <= len(columns) // 3)
            firsts = by_spread[order[near]].tolist()
            seconds = by_spread[order[near + gap]].tolist()
            pairs.update(zip(firsts, seconds, strict=True))
    return sorted(pairs)
