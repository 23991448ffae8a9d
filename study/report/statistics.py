"""Intervals and verdicts for a paired effect.

Utterances are not independent: they share speakers and noise recordings, and all of them share a
training seed. Each of those three factors is bootstrapped in turn and the variances are added.
A test set may have just a few recordings, and a run a few seeds, where percentile intervals are
far too narrow. So each variance gets Bessel's correction, and the interval is Student's, with
Satterthwaite's degrees of freedom.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from study.arrays import Floats
from study.streams import stream

RESAMPLES, ALPHA = 4000, 0.05


@dataclass(frozen=True)
class Effect:
    value: float
    low: float  # of the 95% interval; infinite if there is nothing to resample
    high: float
    p: float
    counts: dict[str, int]  # speakers, recordings and seeds


def paired_effect(differences: Floats, speakers: ArrayLike, recordings: ArrayLike) -> Effect:
    """The mean of differences (utterances, seeds). Utterances with any NaN are left out."""
    kept = ~np.isnan(differences).any(axis=1)
    differences = differences[kept]
    factors = {
        "speakers": (np.asarray(speakers)[kept], differences.mean(axis=1)),
        "recordings": (np.asarray(recordings)[kept], differences.mean(axis=1)),
        "seeds": (np.arange(differences.shape[1]), differences.mean(axis=0)),
    }
    counts, variances = {}, {}
    for name, (labels, values) in factors.items():
        groups = np.unique(labels, return_inverse=True)[1]
        counts[name] = count = int(groups.max()) + 1
        if count > 1:
            draws = _draws(name, count)
            means = draws @ np.bincount(groups, values) / (draws @ np.bincount(groups))
            variances[name] = means.var() * count / (count - 1)

    value, variance = float(differences.mean()), sum(variances.values())
    if not variances:
        return Effect(value, -np.inf, np.inf, 1.0, counts)
    if variance < 1e-24:
        return Effect(value, value, value, float(value == 0), counts)
    freedom = variance**2 / sum(v**2 / (counts[name] - 1) for name, v in variances.items())
    margin = float(special.stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(variance))
    p = float(2 * special.stdtr(freedom, -abs(value) / np.sqrt(variance)))
    return Effect(value, value - margin, value + margin, p, counts)


@lru_cache(maxsize=32)
def _draws(factor: str, count: int) -> Floats:
    return stream(0, factor).multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)


def holm(p_values: list[float]) -> list[float]:
    """P-values adjusted so that the chance of any false verdict among them is at most ALPHA."""
    order = np.argsort(p_values)
    steps = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted: list[float] = np.minimum(np.maximum.accumulate(steps), 1)[order.argsort()].tolist()
    return adjusted


def verdict(value: float, adjusted_p: float) -> str:
    """For an effect that the claim expects to be positive."""
    if adjusted_p >= ALPHA:
        return "inconclusive"
    return "supported" if value > 0 else "contradicted"
