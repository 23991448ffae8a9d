"""HALS: with one factor fixed, each row of the other is made the best that it can be, in turn."""

import torch
from torch import Tensor

BLOCK = 32  # rows whose dealings with all other rows take one matrix product
TINY = 1e-12
Step = tuple[Tensor, Tensor, Tensor]  # a row, those before it in its block, and their weights


class Sweeper:
    """For factors shaped `like` one given. With `unit`, each row keeps a norm of 1.

    A row's own arithmetic is about as quick as slicing a tensor, so all views are made once.
    """

    def __init__(self, like: Tensor, unit: bool = False) -> None:
        count, self._unit = len(like), unit
        self._rows, self._wanted = like.new_empty(2, *like.shape)
        self._near, self._far = like.new_empty(2, count, count)
        # A row waits only for those before it in its block. The rest act on the block at once.
        row = (column := torch.arange(count, device=like.device))[:, None]
        self._is_far = ((column > row) | (column < row // BLOCK * BLOCK)).to(like)
        self._blocks = [self._views(first) for first in range(0, count, BLOCK)]

    def _views(self, first: int) -> tuple[Tensor, Tensor, Tensor, list[Step]]:
        block, near = self._rows[span := slice(first, first + BLOCK)], self._near[span, span]
        steps = [(row, block[:i].T, near[i, :i]) for i, row in enumerate(block)]
        return block, self._wanted[span], self._far[span], steps

    def __call__(self, rows: Tensor, gram: Tensor, wanted: Tensor, sweeps: int = 1) -> Tensor:
        """From `rows`, towards the non-negative minimum of `<gram @ rows / 2 - wanted, rows>`."""
        scale = gram.diagonal().clamp(min=TINY).reciprocal_()[:, None]
        torch.mul(wanted, scale, out=self._wanted)
        torch.mul(gram, -scale, out=self._near)
        torch.mul(self._near, self._is_far, out=self._far)
        self._rows.copy_(rows)
        for block, own, far, steps in sweeps * self._blocks:
            block.copy_(own.addmm(far, self._rows))
            for row, earlier, near in steps:
                row.addmv_(earlier, near).relu_()
                if self._unit:
                    row.div_(row.add_(TINY).norm())
        return torch.add(self._rows, TINY)  # a row of zeros could never come back into use
