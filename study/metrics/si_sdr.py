"""Scale-invariant signal-to-distortion ratio (Le Roux and others, 2019)."""

import numpy as np

from study.arrays import Audio

LIMIT = 1e-12  # keeps a perfect or an orthogonal estimate finite, at ±120 dB


def si_sdr(reference: Audio, estimate: Audio, sample_rate: int = 0) -> float:
    """In dB, with the means removed. The rate plays no part."""
    s = reference - reference.mean(dtype=np.float64)
    e = estimate - estimate.mean(dtype=np.float64)
    # Not by BLAS, whose sums depend on how many threads it has.
    se, ss, ee = (np.einsum("i,i->", a, b) for a, b in [(s, e), (s, s), (e, e)])
    explained = np.clip(se**2 / (ss * ee), LIMIT, 1 - LIMIT)
    return float(10 * np.log10(explained / (1 - explained)))
