import numpy as np
from scipy.signal import istft, stft


def gate(audio, sample_rate):
    """Turn down whatever is near the quietest fifth of its frequency."""
    spectrum = stft(audio, nperseg=512)[2]
    floor = np.quantile(abs(spectrum), 0.2, axis=1, keepdims=True)
    gain = np.clip(1 - 2 * floor / (abs(spectrum) + 1e-12), 0.2, 1)
    return istft(gain * spectrum, nperseg=512)[1]
