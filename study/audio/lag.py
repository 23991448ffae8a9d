"""Find by how much an estimate is late or early."""

import numpy as np

from study.arrays import Audio

MAX_LAG_S = 1
BLOCK_S = 20
PROMINENCE = 10  # of the peak, in standard deviations of the correlation at other lags
LEAST_SHARED_POWER = 0.05  # which is an SI-SDR of -13 dB; two voices can match less by chance
LEAST_GAIN_DB = 1  # in SI-SDR, from removing the lag


def find_lag(reference: Audio, estimate: Audio, rate: int) -> int:
    """Of mono signals, in samples, and positive if the estimate is late. It is 0 unless clear."""
    length = min(len(reference), len(estimate))
    most = min(MAX_LAG_S * rate, length // 2)
    block = min(length, BLOCK_S * rate)
    size = 1 << (block + most).bit_length()
    cross = np.zeros(size // 2 + 1, complex)
    for start in range(0, length, block):
        stop = min(length, start + block)
        wanted, found = (_spectrum(side[start:stop], size) for side in (reference, estimate))
        cross += found * wanted.conj()
    if not cross.any():
        return 0
    # Whitened, since voiced speech and hum also match themselves one period later.
    magnitude = np.abs(cross)
    correlation = np.fft.irfft(cross / (magnitude + 1e-3 * magnitude.mean()))
    lags = np.arange(-most, most + 1)
    strengths = np.abs(correlation[lags])
    lag = int(lags[strengths.argmax()])
    # The second test tells a lag from an echo, which leaves a peak at zero too.
    if strengths.max() < max(PROMINENCE * np.sqrt(np.mean(strengths**2)), 2 * strengths[most]):
        return 0
    before = _shared_power(*remove_lag(reference, estimate, 0))
    after = _shared_power(*remove_lag(reference, estimate, lag))
    # SI-SDR is the ratio of the shared power to the rest.
    better = after * (1 - before) > 10 ** (LEAST_GAIN_DB / 10) * before * (1 - after)
    return lag if better and after > LEAST_SHARED_POWER else 0


def remove_lag(reference: Audio, estimate: Audio, lag: int) -> tuple[Audio, Audio]:
    """The stretch that both hold, with time on the first axis."""
    reference = reference[max(0, -lag) :]
    estimate = estimate[max(0, lag) :]
    length = min(len(reference), len(estimate))
    return reference[:length], estimate[:length]


def _spectrum(samples: Audio, size: int) -> np.ndarray:
    """With faded ends, which would otherwise match at a lag of zero."""
    places = np.arange(len(samples))
    fade = np.minimum(1, np.minimum(places, places[::-1]) / (0.02 * len(samples)))
    return np.fft.rfft((samples - samples.mean()) * fade, size)


def _shared_power(reference: Audio, estimate: Audio) -> float:
    def dot(first: Audio, second: Audio) -> float:
        return float(np.einsum("i,i", first, second, dtype=np.float64))

    product = dot(reference, reference) * dot(estimate, estimate)
    return dot(reference, estimate) ** 2 / product if product else 0
