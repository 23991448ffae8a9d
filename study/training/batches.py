"""Training pairs: cropped on the host from memory-mapped shards, and mixed on the device."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from study.arrays import Audio, Ints
from study.audio.bank import Mixtures
from study.degradations import Degradation
from study.streams import stream


@dataclass(frozen=True)
class Data:
    targets: Mixtures
    held_out: NDArray[np.bool_]  # marks the targets that are for validation
    degradation: Degradation
    sample_rate: int
    validation: "Data | None" = None  # if its held-out targets are to be used instead
    degrade_speech: bool = False  # the input starts from the first bank alone: Noise2Noise


class Batches:
    """Batch number n depends on the seed, the purpose, the iteration and n, and nothing else."""

    def __init__(
        self, data: Data, items: Ints, shape: tuple[int, int], streams: tuple[int, str, int]
    ) -> None:
        self._data, self._items, self._streams = data, items, streams
        self._count, self._length = shape
        self._banks = len(data.targets.banks)
        self._before, after = data.degradation.context
        shape = (self._count, self._before + self._length + after)
        self._shapes: list[tuple[int, ...]] = [shape] * self._banks
        self._shapes += [(self._count, self._banks), (self._count,)]
        self._shapes += data.degradation.shapes(*shape)
        self._sizes = [math.prod(shape) for shape in self._shapes]
        self._epoch, self._order = -1, items

    def buffer(self, device: str = "cpu", pinned: bool = False) -> Tensor:
        """Room for one batch's raw parts, in one piece so that one copy moves them."""
        return torch.empty(sum(self._sizes), device=device, pin_memory=pinned)

    def parts(self, buffer: Tensor) -> list[Tensor]:
        pieces = buffer.split_with_sizes(self._sizes)
        return [piece.view(shape) for piece, shape in zip(pieces, self._shapes, strict=True)]

    def fill(self, number: int, buffer: Tensor) -> None:
        (seed, purpose, iteration), targets = self._streams, self._data.targets
        rng = stream(seed, purpose, iteration, number)
        items = np.array([self._item(number * self._count + i) for i in range(self._count)])
        starts = rng.integers(np.maximum(targets.lengths[items] - self._length, 0) + 1)
        arrays: list[Audio] = [part.numpy() for part in self.parts(buffer)]
        gains, powers, *drawn = arrays[self._banks :]
        targets.crop(items, starts - self._before, arrays[: self._banks])
        gains[:] = targets.gains[:, items].T
        powers[:] = (targets.banks[0] if self._data.degrade_speech else targets).powers[items]
        self._data.degradation.draw(rng, drawn)

    def mix(self, parts: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The targets x and the more noisy signals y, from raw parts or a slice of each."""
        gains, powers, *drawn = parts[self._banks :]
        target = parts[0] * gains[:, :1]
        for bank in range(1, self._banks):
            target.addcmul_(parts[bank], gains[:, bank : bank + 1])
        source = parts[0] if self._data.degrade_speech else target
        kept = slice(self._before, self._before + self._length)
        return target[:, kept], self._data.degradation.apply(source, powers, drawn)[:, kept]

    def _item(self, position: int) -> int:
        """Each epoch visits every utterance once, in a new order."""
        epoch, place = divmod(position, len(self._items))
        if epoch != self._epoch:
            seed, purpose, iteration = self._streams
            order = stream(seed, f"{purpose} order", iteration, epoch).permutation(self._items)
            self._epoch, self._order = epoch, order
        return int(self._order[place])
