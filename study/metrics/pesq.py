"""Wide-band PESQ (ITU-T P.862.2), by the reference code in the `pesq` package."""

import numpy as np
import pesq as reference_code
import soxr

from study.arrays import Audio
from study.metrics import Unscorable

RATE = 16000
# The reference code overruns its arrays past 50 bursts of speech. A burst lasts at least 0.2 s
# and so does the gap that parts two, so this length cannot hold that many.
SEGMENT_S = 19


def pesq(reference: Audio, estimate: Audio, sample_rate: int) -> float:
    """The score; for a long signal, the mean over those of its equal segments that hold speech."""
    if sample_rate < RATE:
        raise Unscorable("wide-band PESQ needs a rate of at least 16 kHz")
    pair = np.stack([reference, estimate], axis=1)
    if sample_rate > RATE:
        pair = soxr.resample(pair, sample_rate, RATE)
    if len(pair) < RATE // 4:
        raise Unscorable("PESQ needs at least 0.25 s")
    scores = []
    for segment in np.array_split(pair, -(-len(pair) // (SEGMENT_S * RATE))):
        if not segment[:, 0].any():
            continue
        if not segment[:, 1].any():
            return float("nan")  # silence in place of speech must not drop out of the mean
        try:
            scores.append(reference_code.pesq(RATE, segment[:, 0], segment[:, 1], "wb"))
        except reference_code.NoUtterancesError:
            continue
    if not scores:
        raise Unscorable("PESQ finds no utterance in the reference")
    return float(np.mean(scores))
