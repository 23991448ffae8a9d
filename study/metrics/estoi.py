"""Extended short-time objective intelligibility (Jensen and Taal, 2016), by `pystoi`."""

import warnings

import numpy as np
import pystoi

from study.arrays import Audio
from study.metrics import Unscorable


def estoi(reference: Audio, estimate: Audio, sample_rate: int) -> float:
    # pystoi dithers from NumPy's global generator, which decides the score of digital silence.
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Not enough STFT frames")  # it would return 1e-5
            return float(pystoi.stoi(reference, estimate, sample_rate, extended=True))
    except RuntimeWarning:
        raise Unscorable("ESTOI needs more than 0.4 s of speech") from None
    finally:
        np.random.set_state(state)  # noqa: NPY002
