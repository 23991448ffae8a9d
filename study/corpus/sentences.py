"""What the synthetic speakers read. The plan takes its labels from here, and `sounds` its audio."""

import numpy as np


def script(rng: np.random.Generator, seconds: float) -> tuple[tuple[float, float, str], ...]:
    """A sentence's phones: vowels `v0` to `v7`, fricatives `f0` to `f2`, and `sil`."""
    phones: list[tuple[float, float, str]] = []
    at = 0.0
    while at < seconds:
        kind = rng.choice(3, p=[0.65, 0.2, 0.15]) if phones else 0
        label = [f"v{rng.integers(8)}", f"f{rng.integers(3)}", "sil"][kind]
        end = round(at + rng.uniform(0.1, 0.3 if kind == 0 else 0.15), 2)
        phones.append((at, at := end if end < seconds - 0.1 else float(seconds), label))
    return tuple(phones)
