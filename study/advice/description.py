"""Summaries of a noise set or of noisy recordings, small enough to store as JSON.

Spectra are band powers over the whole signal's power, with a row for each clip.
"""

from collections.abc import Callable, Sequence
from typing import TypedDict

import numpy as np

from study.arrays import Audio
from study.audio.bands import band_powers
from study.audio.pauses import joined_pauses, pause_frames, unsteadiness
from study.streams import stream

CLIPS, CLIP_S, RECORDING_S = 200, 2, 10
FLOOR_QUANTILE = 0.2


class Description(TypedDict, total=False):
    floors: list[list[float]]
    embedding: list[list[float]]  # of noise
    means: list[list[float]]  # of recordings, as are the rest
    snr_db: list[float]
    spreads: list[float]


def _crops(
    read: Callable[[int], Audio], lengths: Sequence[int], size: int, groups: Sequence[str] | None
) -> list[Audio]:
    """Up to CLIPS, taken from each group in turn."""
    rng = stream(0, "description")
    members = np.unique(np.arange(len(lengths)) if groups is None else groups, return_inverse=True)[
        1
    ]
    order, crops = rng.permutation(members.max() + 1), []
    for turn in range(min(CLIPS, sum(-(-length // size) for length in lengths) * 2)):
        item = int(rng.choice(np.flatnonzero(members == order[turn % len(order)])))
        start = rng.integers(max(1, lengths[item] - size))
        crops.append(read(item)[start : start + size])
    return [crop for crop in crops if np.ptp(crop)]


def _spectra(crop: Audio, rate: int) -> tuple[Audio, Audio]:
    """The frames' band powers, and each band's steady floor."""
    powers = band_powers(crop / np.abs(crop).max(), rate)
    powers /= powers.sum(1).mean() + 1e-30
    return powers, np.quantile(powers, FLOOR_QUANTILE, axis=0)


def describe_noise(
    read: Callable[[int], Audio], lengths: Sequence[int], groups: Sequence[str], rate: int
) -> Description:
    floors, embedding = [], []
    for crop in _crops(read, lengths, CLIP_S * rate, groups):
        powers, floor = _spectra(np.resize(crop, CLIP_S * rate), rate)
        levels = 10 * np.log10(powers + 1e-7)
        floors.append(floor.tolist())
        embedding.append(np.concatenate([levels.mean(0), levels.std(0)]).round(2).tolist())
    return {"floors": floors, "embedding": embedding}


def describe_recordings(
    read: Callable[[int], Audio], lengths: Sequence[int], rate: int
) -> Description:
    found: Description = {"floors": [], "means": [], "snr_db": [], "spreads": []}
    for crop in _crops(read, lengths, RECORDING_S * rate, None):
        powers, floor = _spectra(crop, rate)
        found["floors"].append(floor.tolist())
        found["means"].append(powers.mean(0).tolist())
        if (pauses := pause_frames(powers)).any():
            noise = float(np.clip(powers[pauses].sum(1).mean(), 1e-6, 0.9))
            found["snr_db"].append(10 * np.log10((1 - noise) / noise))
            found["spreads"].append(unsteadiness(joined_pauses(crop, rate), rate))
    return found
