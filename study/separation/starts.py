"""Where a descent of the NMF objective starts: at first, and again after a local minimum."""

import math

import torch
from torch import Generator, Tensor
from torch.nn.functional import normalize, pad

from study.separation.sweeps import TINY

Factors = tuple[Tensor, Tensor]  # atoms (atoms, bins) and activations (atoms, frames)
SPARE_VECTORS, POWERS = 30, 3  # of the subspace iteration
SHAKEN = 0.1  # of the atoms


def first_start(spectra: Tensor, count: int, generator: Generator) -> Factors:
    """The larger sign of each singular pair, with the mean for its zeros (NNDSVDa).

    Late singular vectors are noise, so any atoms past half the rank are random frames.
    """
    left = _singular_vectors(spectra, min(count, min(spectra.shape) // 2), generator)
    right, fill = left @ spectra, spectra.mean() + TINY
    plus, minus = ((s * left).relu().norm(dim=1) * (s * right).relu().norm(dim=1) for s in (1, -1))
    sign, size = torch.where(plus >= minus, 1.0, -1.0), torch.maximum(plus, minus).sqrt()
    parts = (normalize((sign[:, None] * each).relu()) * size[:, None] for each in (left, right))
    atoms, rows = (part.where(part > TINY, fill) for part in parts)
    frames = spectra.T[torch.randint(spectra.shape[1], (count - len(left),), generator=generator)]
    jitter = 1e-3 * fill * torch.rand(frames.shape, generator=generator).to(frames)
    atoms = torch.cat([atoms, frames + jitter + TINY])
    return with_unit_atoms(atoms, pad(rows, (0, 0, 0, len(frames))))


def with_unit_atoms(atoms: Tensor, rows: Tensor) -> Factors:
    """The same product, with each atom's norm moved into its activations."""
    norms = atoms.norm(dim=1, keepdim=True)
    return atoms / norms, rows * norms


def shaken(spectra: Tensor, factors: Factors, generator: Generator) -> Factors:
    """A few atoms, mostly weak ones, give way to frames, mostly those that are fitted worst."""
    atoms, rows = (each.clone() for each in factors)
    count = min(math.ceil(SHAKEN * len(atoms)), spectra.shape[1])

    def draw(weights: Tensor) -> Tensor:
        chances = (weights.cpu().double() + TINY).square()
        return torch.multinomial(chances, count, generator=generator)

    weak = draw(1 / (atoms.norm(dim=1) * rows.norm(dim=1)))
    unmet = spectra.addmm(atoms.T, rows, alpha=-1).relu_().square_().sum(0)
    atoms[weak], rows[weak] = normalize(spectra.T[draw(unmet)] + TINY), 0
    return atoms, rows


def _singular_vectors(spectra: Tensor, count: int, generator: Generator) -> Tensor:
    """The leading left ones, as rows. `torch.svd_lowrank` would draw on the caller's generator."""
    width = min(count + SPARE_VECTORS, *spectra.shape)
    basis = torch.randn(len(spectra), width, generator=generator).to(spectra)
    for _ in range(POWERS):
        basis = torch.linalg.qr(spectra @ (spectra.T @ basis)).Q
    within = basis.T @ spectra
    vectors: Tensor = torch.linalg.eigh(within @ within.T).eigenvectors.T.flip(0)[:count] @ basis.T
    return vectors
