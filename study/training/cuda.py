"""Run training steps on a GPU as one replayed graph, while the host crops the next batch."""

from collections.abc import Callable

import torch
from torch import Tensor

from study.training.batches import Batches

EAGER_STEPS = 3  # libraries choose algorithms, and Adam allocates, before anything is recorded


class GraphedSteps:
    def __init__(self, batches: Batches, update: Callable[[Tensor], None]) -> None:
        self._batches, self._update = batches, update
        self._on_device = batches.buffer("cuda")
        self._staging = [(batches.buffer(pinned=True), torch.Event("cuda")) for _ in range(2)]
        self._graph = torch.cuda.CUDAGraph()
        self._taken = 0

    def __call__(self, number: int) -> None:
        on_host, copied = self._staging[self._taken % 2]
        copied.synchronize()  # its copy of two steps ago, so the GPU still has work queued
        self._batches.fill(number, on_host)
        self._on_device.copy_(on_host, non_blocking=True)
        copied.record(torch.accelerator.current_stream())
        if self._taken < EAGER_STEPS:
            self._update(self._on_device)
        else:
            if self._taken == EAGER_STEPS:
                with torch.cuda.graph(self._graph):
                    self._update(self._on_device)
            self._graph.replay()
        self._taken += 1
