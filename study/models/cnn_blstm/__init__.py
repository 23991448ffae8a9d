"""The CNN-BLSTM's settings, which load without torch."""

import math
from dataclasses import dataclass
from itertools import pairwise

from study.errors import require
from study.models.settings import Framed, require_positive


@dataclass(frozen=True)
class CnnBlstmSettings(Framed):
    channels: tuple[int, ...] = (30, 60)
    kernel: tuple[int, int] = (5, 15)  # time by frequency
    hidden: int = 300
    layers: int = 2
    # Two departures that let a small model learn in seconds; docs/method.md explains them.
    bands: int | None = None
    local_path: bool = False
    real_mask: bool = False
    name: str = "cnn_blstm"

    network = "study.models.cnn_blstm.network:CnnBlstm"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(all(k > 0 and k % 2 == 1 for k in self.kernel), "kernel sizes must be odd")
        require(min(self.channels, default=0) > 0, "channels needs counts above 0")
        require_positive(self, "hidden", "layers")
        require(self.bands is None or self.bands >= 8, "bands must be at least 8")

    def width(self, sample_rate: int) -> int:
        """How many frequencies the network sees."""
        bins = self.window_and_hop(sample_rate)[0] // 2 + 1
        return min(self.bands or bins, bins)

    def weights(self, sample_rate: int) -> int:
        recurrent = 8 * self.hidden**2 * (3 * self.layers - 1)
        return self._taps() + recurrent + 5 * self.hidden * self.width(sample_rate)

    def multiplies_per_s(self, sample_rate: int) -> float:
        a_frame = self._taps() * (self.width(sample_rate) - 1) + self.weights(sample_rate)
        return a_frame * 1000 / self.hop_ms

    def _taps(self) -> int:
        return math.prod(self.kernel) * sum(a * b for a, b in pairwise((1, *self.channels)))
