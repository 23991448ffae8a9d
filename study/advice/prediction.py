"""What NyTT should gain, from the steady spectra of the three noises.

In a band, a network cannot tell observed noise from added noise, so it learns to pass the
observed share of the two. It also passes whatever is too faint to matter beside the target. Both
of the paper's first conditions follow: the added noise should be strong where the test noise is,
and the observed noise weak there.
"""

import numpy as np

from study.advice.description import Description

FAINT = 0.03  # of the target's power in a band: added noise below this teaches nothing
INSEPARABLE = 0.3  # of any noise lies under the target, where no mask can reach it


def predicted_gain(observed: Description, added: Description, use: Description) -> float:
    """In dB of SI-SDR. It is meant to rank: the true gains depend on the model too."""
    kept = np.mean(observed["floors"], axis=0) + FAINT * np.mean(observed["means"], axis=0)
    passed = (kept / (kept + np.array(added["floors"]) + 1e-12)).mean(0)
    floors = np.array(use["floors"]) + 1e-12
    left = floors @ passed**2 / floors.sum(1)
    return float(np.mean(-10 * np.log10(INSEPARABLE + (1 - INSEPARABLE) * left)))
