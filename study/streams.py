"""Random streams, named by seed and purpose, so that no draw depends on who makes it or when."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, *position: int) -> np.random.Generator:
    """The generator for one purpose at one position, such as an iteration and a step."""
    key = (zlib.crc32(purpose.encode()), *position)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
