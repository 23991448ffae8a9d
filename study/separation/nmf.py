"""Sparse NMF: spectra (bins, frames) as atoms (atoms, bins) times activations (atoms, frames).

The objective is half the squared error plus `sparsity` times the sum of the activations, with
every atom of unit norm. Each atom's row is solved exactly in turn (HALS). An iteration starts
from an extrapolation of the last two, unless the last went up. The best so far is what is kept.
"""

import math
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.functional import pad

BLOCK = 32  # rows whose dealings with all other rows take one matrix product
TINY = 1e-12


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


def _sweep(rows: Tensor, gram: Tensor, wanted: Tensor, unit: bool = False) -> Tensor:
    """Each of the rows in turn, made the best that it can be given the others."""
    scale = gram.diagonal()[:, None].clamp(min=TINY)
    rows, gram, wanted = rows.clone(), (gram / scale).fill_diagonal_(0), wanted / scale
    for start in range(0, len(rows), BLOCK):
        span = slice(start, start + BLOCK)
        block, left = rows[span], wanted[span]
        if start:
            left.addmm_(gram[span, :start], rows[:start], alpha=-1)
        if span.stop < len(rows):
            left.addmm_(gram[span, span.stop :], rows[span.stop :], alpha=-1)
        columns = block.T
        for row, best, weights in zip(
            block.unbind(), left.unbind(), gram[span, span].neg().unbind(), strict=True
        ):
            torch.clamp_min(best.addmv_(columns, weights), TINY, out=row)
            if unit:
                row /= row.norm()
    return rows


def _total(a: Tensor, b: Tensor) -> float:
    return float(torch.linalg.vecdot(a, b).sum(dtype=torch.float64))


def _start(spectra: Tensor, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """The larger sign of each singular pair (NNDSVD), and random frames for any atoms beyond."""
    paired = min(count, min(spectra.shape) // 2)
    left = torch.linalg.eigh(spectra @ spectra.T)[1].T.flip(0)[:paired]
    right = left @ spectra
    plus, minus = ((s * left).relu().norm(dim=1) * (s * right).relu().norm(dim=1) for s in (1, -1))
    sign = torch.where(plus >= minus, 1.0, -1.0)[:, None]
    generator = torch.Generator().manual_seed(seed)
    frames = torch.randint(spectra.shape[1], (count - paired,), generator=generator)
    atoms = torch.cat([(sign * left).relu(), spectra.T[frames]])
    atoms += 1e-3 * atoms.mean() * torch.rand(atoms.shape, generator=generator).to(atoms) + TINY
    norms = atoms.norm(dim=1, keepdim=True)
    return atoms / norms, pad((sign * right).relu(), (0, 0, 0, count - paired)) * norms


@torch.inference_mode()
def learn(
    spectra: Tensor, count: int, sparsity: float, iterations: int, seed: int = 0
) -> tuple[Tensor, Tensor, list[float]]:
    """Atoms, activations, and the objective after each iteration."""
    best = last = ahead = _start(spectra, count, seed)
    energy, values, momentum = _total(spectra, spectra), [math.inf], _Momentum()
    for _ in range(iterations):
        rows = _sweep(ahead[1], ahead[0] @ ahead[0].T, ahead[0] @ spectra - sparsity)
        gram, wanted = rows @ rows.T, rows @ spectra.T
        # With no penalty, an atom's norm is only a matter of scale, and is mended at the end.
        atoms = _sweep(ahead[0], gram, wanted, unit=sparsity > 0)
        value = (energy + _total(wanted.addmm(gram, atoms, beta=-2), atoms)) / 2
        value += sparsity * float(rows.sum()) if sparsity else 0
        if value <= values[-1]:
            ahead = (momentum.past(atoms, last[0]), momentum.past(rows, last[1]))
            momentum.succeed()
        else:
            ahead = (atoms, rows)
            momentum.fail()
        last = (atoms, rows)
        best = last if value <= min(values) else best
        values.append(value)
    norms = best[0].norm(dim=1, keepdim=True)
    return best[0] / norms, best[1] * norms, list(accumulate(values[1:], min))


@torch.inference_mode()
def activate(
    spectra: Tensor, atoms: Tensor, sparsity: float, iterations: int
) -> tuple[Tensor, list[float]]:
    """The activations of fixed atoms, and the objective after each iteration."""
    gram, wanted = atoms @ atoms.T, atoms @ spectra - sparsity
    ahead = activations = wanted.clamp(min=0) / gram.sum(1, keepdim=True)
    energy, best, objectives = _total(spectra, spectra), math.inf, []
    momentum = _Momentum()
    for _ in range(iterations):
        rows = _sweep(ahead, gram, wanted)
        if (value := (energy + _total(wanted.addmm(gram, rows, beta=-2), rows)) / 2) <= best:
            ahead, activations, best = momentum.past(rows, activations), rows, value
            momentum.succeed()
        else:
            ahead = activations
            momentum.fail()
        objectives.append(best)
    return activations, objectives
