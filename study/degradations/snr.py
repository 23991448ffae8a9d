"""Distributions of SNR, in dB: a list of equally likely levels, or a uniform range."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from study.arrays import Floats

LIMIT_DB = 100


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float


Snr = tuple[float, ...] | Uniform


def parse_snr(value: Any) -> Snr:
    """An SNR distribution from `5`, `[0, 5, 10]` or `{low: -5, high: 5}`."""
    if isinstance(value, Uniform):
        return value
    if isinstance(value, dict) and set(value) == {"low", "high"}:
        low, high = _level(value["low"]), _level(value["high"])
        if low > high:
            raise ValueError(f"low ({low:g}) is above high ({high:g})")
        return Uniform(low, high) if low < high else (low,)
    levels = value if isinstance(value, list | tuple) else [value]
    if not levels:
        raise ValueError("needs at least one level")
    return tuple(sorted(_level(level) for level in levels))


def _level(value: Any) -> float:
    try:
        level = float(value)
    except (TypeError, ValueError):
        level = math.nan
    if not abs(level) <= LIMIT_DB:
        raise ValueError(
            f"{value!r} is not an SNR. Give dB within ±{LIMIT_DB}, "
            "as 5, [0, 5, 10] or {low: -5, high: 5}"
        )
    return level + 0.0  # -0.0 would hash differently from 0.0


def snr_at(snr: Snr, quantiles: Floats) -> Floats:
    """The levels at quantiles in [0, 1)."""
    if isinstance(snr, Uniform):
        return snr.low + (snr.high - snr.low) * quantiles
    levels: Floats = np.array(snr)[(quantiles * len(snr)).astype(int)]
    return levels


def describe_snr(snr: Snr) -> str:
    if isinstance(snr, Uniform):
        return f"U({snr.low:g},{snr.high:g})"
    levels = ",".join(f"{level:g}" for level in snr)
    return levels if len(snr) == 1 else f"[{levels}]"
