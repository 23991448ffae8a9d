"""The activations of fixed atoms, under the objective of `nmf`.

This half is convex, and its Gram matrix never changes. So ADMM solves it with one matrix product
an iteration, where a sweep takes a call for each atom, however few the frames.
"""

import math

import torch
from torch import Tensor

from study.separation.nmf import half_error, total

RELAXATION = 1.8
CHECK_EVERY, RETUNE_AT = 5, 10  # iterations; the objective costs as much as one
PENALTIES = (0.05, 100)  # the least and the most, for atoms of unit norm


@torch.inference_mode()
def activate(
    spectra: Tensor, atoms: Tensor, sparsity: float, iterations: int
) -> tuple[Tensor, list[float]]:
    """The best activations that were checked, and their objective as of each iteration."""
    gram, wanted, energy = atoms @ atoms.T, atoms @ spectra - sparsity, total(spectra, spectra)

    def step_for(penalty: float) -> tuple[Tensor, Tensor]:
        shifted = gram + penalty * torch.eye(len(gram), device=gram.device)
        inverse = RELAXATION * torch.cholesky_inverse(torch.linalg.cholesky(shifted))
        return inverse @ wanted, inverse * penalty

    # The state's positive part is the activations, and its negative part their scaled multipliers.
    state = best = rows = wanted.relu() / gram.sum(1, keepdim=True)
    (offset, matrix), objectives = step_for(1), [math.inf]
    for done in range(1, iterations + 1):
        state = offset.addmm(matrix, state.abs()).add_(state).sub_(rows, alpha=RELAXATION)
        rows, checked = state.relu(), done % CHECK_EVERY == 1 or done == iterations
        value = half_error(energy, gram, wanted, rows) if checked else math.inf
        best = rows if value < objectives[-1] else best
        objectives.append(min(objectives[-1], value))
        if done == RETUNE_AT:  # it converges fastest when the two parts are of one size
            penalty = float(((rows - state).norm() / (rows.norm() + 1e-9)).clamp(*PENALTIES))
            state, (offset, matrix) = rows.lerp(state, 1 / penalty), step_for(penalty)
    return best, objectives[1:]
