"""Scores of an estimate against its reference: mono arrays of one length, reference first.

A score that cannot be had is never a number. It is *missing* if the reference is to blame, which
holds for every system alike, and *failed* if the estimate is.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal, get_args

import numpy as np

from study.arrays import Audio

Metric = Literal["si_sdr", "pesq", "stoi", "srmr", "sdr", "sir", "sar", "snr"]
LABELS = {name: name.upper().replace("_", "-") for name in get_args(Metric)}
DECIMALS = dict.fromkeys(LABELS, 2) | {"stoi": 3}
OF_TWO_SOURCES = ("sdr", "sir", "sar")
MODULES = dict.fromkeys([*OF_TWO_SOURCES, "snr"], "bss")  # the rest are in modules of their names


class Unscorable(Exception):
    """The reference does not allow this metric."""


@dataclass(frozen=True)
class Score:
    value: float | None
    status: Literal["ok", "missing", "failed"] = "ok"
    reason: str = ""


def score(
    metric: str, reference: Audio, estimate: Audio, sample_rate: int, other: Audio | None = None
) -> Score:
    """One metric, with the cases above told apart. `other` is the other source of a mixture."""
    if reference.shape != estimate.shape:
        raise ValueError(f"reference is {reference.shape} but estimate is {estimate.shape}")
    if len(reference) == 0 or np.ptp(reference) == 0:
        return Score(None, "missing", "the reference is silent")
    if len(reference) < sample_rate // 10:
        return Score(None, "missing", "the reference is shorter than 0.1 s")
    if not np.isfinite(estimate).all():
        return Score(None, "failed", "the estimate holds NaN or infinity")
    if np.ptp(estimate) <= 1e-7 * np.ptp(reference):
        return Score(None, "failed", "the estimate is silent")
    measure = getattr(import_module(f"study.metrics.{MODULES.get(metric, metric)}"), metric)
    sources = [other] if metric in OF_TWO_SOURCES else []
    try:
        value = measure(reference, estimate, sample_rate, *sources)
    except Unscorable as error:
        return Score(None, "missing", str(error))
    return Score(value) if np.isfinite(value) else Score(None, "failed", "the score is not finite")
