"""What is done to a target to make the network's input."""

from typing import TYPE_CHECKING

import numpy as np

from study.arrays import Audio, Floats
from study.audio.bank import Row

if TYPE_CHECKING:
    from torch import Tensor


class Degradation:
    """Drawn on the host, applied on the training device. This base class changes nothing."""

    context = (0, 0)  # the samples before and after a crop that bear on it

    def shapes(self, count: int, length: int) -> list[tuple[int, ...]]:
        """The shapes of the arrays drawn for a batch. Each starts with `count`."""
        return []

    def draw(
        self, rng: np.random.Generator, out: list[Audio], quantiles: Floats | None = None
    ) -> None:
        """Fill arrays of those shapes with fresh draws. Quantiles, if given, fix the severity."""

    def labels(self, quantile: float) -> Row:
        """How to describe a signal that was degraded at a quantile."""
        return {}

    def apply(self, target: "Tensor", target_power: "Tensor", drawn: list["Tensor"]) -> "Tensor":
        """Degrade targets (count, length), given the power of the utterances they were cut from."""
        return target
