"""SDR, SIR and SAR of BSS Eval (Vincent and others, 2006), and the plain SNR, all in dB.

An estimate is projected on 512 delays of its own source, and on those of both sources.
"""

from functools import lru_cache

import numpy as np
from scipy import fft, linalg

from study.arrays import Audio
from study.metrics import Unscorable

TAPS = 512
LIMIT = 1e-10  # keeps every ratio within ±100 dB


def snr(reference: Audio, estimate: Audio, sample_rate: int) -> float:
    return _db(*(np.square(x, dtype=float).sum() for x in (reference, estimate - reference)))


def sdr(reference: Audio, estimate: Audio, sample_rate: int, other: Audio | None = None) -> float:
    own, _ = _shares(reference, estimate, other)
    return _db(own, 1 - own)


def sir(reference: Audio, estimate: Audio, sample_rate: int, other: Audio) -> float:
    own, both = _shares(reference, estimate, other)
    return _db(own, both - own)


def sar(reference: Audio, estimate: Audio, sample_rate: int, other: Audio) -> float:
    _, both = _shares(reference, estimate, other)
    if both > 1 - 1e-7:
        raise Unscorable("a plain mixture has no artefacts to measure")
    return _db(both, 1 - both)


def _db(wanted: float, rest: float) -> float:
    return float(10 * np.log10(max(wanted, LIMIT * rest) / max(rest, LIMIT * wanted)))


def _shares(reference: Audio, estimate: Audio, other: Audio | None) -> tuple[float, float]:
    signals = [estimate, reference, *([] if other is None else [other])]
    return _project(np.array(signals, np.float64).tobytes(), len(signals))


@lru_cache(maxsize=1)  # the three ratios are asked for in a row
def _project(data: bytes, count: int) -> tuple[float, float]:
    """The shares of the estimate's energy that its own source, and both, explain."""
    signals = np.frombuffer(data).reshape(count, -1)
    size = fft.next_fast_len(signals.shape[1] + TAPS, real=True)
    norms = np.sqrt(np.square(signals).sum(1, keepdims=True))
    spectra = fft.rfft(signals / np.maximum(norms, 1e-300), size)
    lags = fft.irfft(spectra[1:, None].conj() * spectra, size)
    back = -np.arange(TAPS)
    gram = np.block(
        [[linalg.toeplitz(pair[:TAPS], pair[back]) for pair in row[1:]] for row in lags]
    )
    gram[np.diag_indices(len(gram))] += 1e-12  # a source may be empty in some band
    # In Cholesky's basis, the first TAPS coordinates span the estimate's own source.
    factor = linalg.cholesky(gram, lower=True, overwrite_a=True, check_finite=False)
    parts = (
        linalg.solve_triangular(factor, lags[:, 0, :TAPS].ravel(), lower=True, check_finite=False)
        ** 2
    )
    return float(parts[:TAPS].sum()), float(parts.sum())
