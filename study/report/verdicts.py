"""Verdicts for a family of tests, each with an interval that agrees with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from study.report.statistics import ALPHA, Effect, holm

Verdict = Literal["supported", "contradicted", "negligible", "inconclusive"]


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    low: float
    high: float
    p: float  # after Holm's correction
    level: float  # of the interval
    small: bool  # the interval lies inside the margin, whether or not it excludes zero


def judge(effects: Sequence[Effect], margins: Sequence[float | None]) -> list[Judgement]:
    """Holm's procedure, for effects that their claims expect to be positive.

    An interval excludes zero exactly when its verdict is supported or contradicted. One that also
    lies inside its margin keeps that verdict, and is marked `small`.
    """
    if any(margin is not None and not margin > 0 for margin in margins):
        raise ValueError(f"margins must be positive or None, not {list(margins)}")
    p_values = [effect.p for effect in effects]
    adjusted = holm(p_values)
    undecided = sum(p >= ALPHA for p in adjusted)
    judgements = []
    for effect, margin, p in zip(effects, margins, adjusted, strict=True):
        own_p = effect.p
        remaining = sum(other >= own_p for other in p_values)
        if p >= ALPHA and own_p * remaining < ALPHA:
            # It would pass its own step, but the procedure stopped at an earlier, stricter one.
            remaining = undecided
        judgements.append(_judgement(effect, margin, p, 1 - ALPHA / remaining))
    return judgements


def _judgement(effect: Effect, margin: float | None, p: float, level: float) -> Judgement:
    low, high = effect.interval(level)
    small = margin is not None and -margin < low and high < margin
    # On the threshold, rounding error could put an end on the wrong side of zero.
    if p >= ALPHA:
        verdict: Verdict = "negligible" if small else "inconclusive"
        return Judgement(verdict, min(low, 0.0), max(high, 0.0), p, level, small)
    if effect.value > 0:
        return Judgement("supported", max(low, math.ulp(0)), high, p, level, small)
    return Judgement("contradicted", low, min(high, -math.ulp(0)), p, level, small)
