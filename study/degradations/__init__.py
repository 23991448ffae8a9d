"""What is added to a target to make the network's input."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from study.arrays import Audio

if TYPE_CHECKING:
    from torch import Tensor


class Degradation(Protocol):
    """Drawn on the host, applied on the training device."""

    def shapes(self, count: int, length: int) -> list[tuple[int, ...]]:
        """The shapes of the arrays drawn for a batch. Each starts with `count`."""

    def draw(self, rng: np.random.Generator, out: list[Audio]) -> None:
        """Fill arrays of those shapes with fresh draws."""

    def apply(self, target: "Tensor", target_power: "Tensor", drawn: list["Tensor"]) -> "Tensor":
        """Degrade targets (count, length), given the power of the utterances they were cut from."""
