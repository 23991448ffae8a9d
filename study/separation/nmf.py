"""Sparse NMF: spectra (bins, frames) as atoms (atoms, bins) times activations (atoms, frames).

The objective is half the squared error plus `sparsity` times the sum of the activations, with
every atom of unit norm. An iteration sweeps each factor's rows, from an extrapolation of the last
two iterations unless the last went up. The best factors so far are what is kept.
"""

import math
from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor

from study.separation.starts import Factors, first_start, shaken, with_unit_atoms
from study.separation.sweeps import Sweeper

# While atoms are still finding their places, haste would throw them into another basin at random.
GENTLE = 8  # iterations, with one sweep and no extrapolation
SETTLED, WINDOW = 1e-5, 10  # the objective's relative range, over so many iterations


@torch.inference_mode()
def learn(
    spectra: Tensor, count: int, sparsity: float, iterations: int, seed: int = 0
) -> tuple[Tensor, Tensor, list[float]]:
    """Atoms, activations, and the objective after each iteration."""
    generator, objectives = torch.Generator().manual_seed(seed), [math.inf]
    best = first_start(spectra, count, generator)

    def descents() -> Iterator[tuple[Factors, float]]:
        yield from _descent(spectra, best, sparsity, GENTLE)
        while True:  # spare iterations look for a lower minimum, near the best by then
            yield from _descent(spectra, shaken(spectra, best, generator), sparsity, 0)

    for factors, value in islice(descents(), iterations):
        best = factors if value <= objectives[-1] else best
        objectives.append(min(objectives[-1], value))
    return *with_unit_atoms(*best), objectives[1:]


def _descent(
    spectra: Tensor, start: Factors, sparsity: float, gentle: int
) -> Iterator[tuple[Factors, float]]:
    """Each iteration's factors and objective, until they settle in a local minimum."""
    last = ahead = start
    energy, values, momentum = total(spectra, spectra), [math.inf], _Momentum()
    # With no penalty, an atom's norm is only a matter of scale, and is mended at the end.
    sweep_atoms, sweep_rows = Sweeper(start[0], unit=sparsity > 0), Sweeper(start[1])
    while not _settled(values[-WINDOW:]):
        sweeps = 2 if (hasty := len(values) > gentle) else 1
        rows = sweep_rows(ahead[1], ahead[0] @ ahead[0].T, ahead[0] @ spectra - sparsity, sweeps)
        gram, wanted = rows @ rows.T, rows @ spectra.T
        atoms = sweep_atoms(ahead[0], gram, wanted, sweeps)
        value = half_error(energy, gram, wanted, atoms)
        value += sparsity * float(rows.sum()) if sparsity else 0
        ahead = (atoms, rows)
        if hasty and value <= values[-1]:
            ahead = (momentum.past(atoms, last[0]), momentum.past(rows, last[1]))
            momentum.succeed()
        elif hasty:
            momentum.fail()
        last = (atoms, rows)
        values.append(value)
        yield last, value


def _settled(values: list[float]) -> bool:
    return max(values) - min(values) < SETTLED * min(values)


class _Momentum:
    """Grows while steps succeed, and stays below the size at which one last failed."""

    def __init__(self) -> None:
        self.size, self._ceiling = 0.5, 1.0

    def succeed(self) -> None:
        self.size, self._ceiling = (
            min(self._ceiling, self.size * 1.15),
            min(1, self._ceiling * 1.02),
        )

    def fail(self) -> None:
        self.size, self._ceiling = self.size / 1.5, self.size

    def past(self, now: Tensor, before: Tensor) -> Tensor:
        return before.lerp(now, 1 + self.size)


def half_error(energy: float, gram: Tensor, wanted: Tensor, rows: Tensor) -> float:
    """From the products that a sweep already has, with no pass over the spectra."""
    return (energy + total(wanted.addmm(gram, rows, beta=-2), rows)) / 2


def total(a: Tensor, b: Tensor) -> float:
    return float(torch.linalg.vecdot(a, b).sum(dtype=torch.float64))
