import numpy as np

from study.metrics import Unscorable


def segsnr(reference, estimate, sample_rate):
    """The mean SNR of 30 ms frames, each limited to between -10 and 35 dB."""
    size = round(0.03 * sample_rate)
    count = len(reference) // size
    if count < 10:
        raise Unscorable("segmental SNR needs at least 0.3 s")

    def energies(samples):
        return np.square(samples[: count * size].reshape(count, size)).sum(axis=1) + 1e-12

    snr_db = 10 * np.log10(energies(reference) / energies(estimate - reference))
    return np.clip(snr_db, -10, 35).mean()
