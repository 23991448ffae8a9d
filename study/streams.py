"""Random streams, named by seed and purpose, so that no draw depends on who makes it or when."""

import zlib

import numpy as np

from study.arrays import Floats

GOLDEN = (5**0.5 - 1) / 2


def stream(seed: int, purpose: str, *position: int) -> np.random.Generator:
    """The generator for one purpose at one position, such as an iteration and a step."""
    key = (zlib.crc32(purpose.encode()), *position)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def even_quantiles(rng: np.random.Generator, count: int) -> Floats:
    """Evenly spaced quantiles, ordered by the golden ratio so that any run of them is even too."""
    ranks = ((rng.random() + GOLDEN * np.arange(count)) % 1).argsort().argsort()
    return (ranks + 0.5) / count
