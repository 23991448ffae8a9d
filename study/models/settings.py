"""The CNN-BLSTM's sizes. The defaults are the published model, as far as it is known."""

from dataclasses import dataclass
from itertools import pairwise

from study.training.settings import require


@dataclass(frozen=True)
class CnnBlstmSettings:
    window_ms: float = 32.0
    hop_ms: float = 8.0
    channels: tuple[int, ...] = (30, 60)
    kernel: tuple[int, int] = (5, 15)  # time by frequency
    hidden: int = 300
    layers: int = 2
    # Two departures that let a small model learn in seconds; docs/method.md explains them.
    bands: int | None = None
    local_path: bool = False

    def __post_init__(self) -> None:
        require(4 <= self.window_ms <= 500, "window_ms must be from 4 to 500")
        overlap = self.window_ms / self.hop_ms if self.hop_ms > 0 else 0
        require(overlap in (2, 4, 8), "window_ms must be 2, 4 or 8 times hop_ms")
        require(all(k > 0 and k % 2 == 1 for k in self.kernel), "kernel sizes must be odd")
        require(min(self.channels, default=0) > 0, "channels needs counts above 0")
        require(self.hidden > 0 and self.layers > 0, "hidden and layers must be above 0")
        require(self.bands is None or self.bands >= 8, "bands must be at least 8")

    def window_and_hop(self, sample_rate: int) -> tuple[int, int]:
        hop = round(self.hop_ms * sample_rate / 1000)
        return hop * round(self.window_ms / self.hop_ms), hop

    def width(self, sample_rate: int) -> int:
        """How many frequencies the network sees."""
        bins = self.window_and_hop(sample_rate)[0] // 2 + 1
        return min(self.bands or bins, bins)

    def weights(self, sample_rate: int) -> int:
        """Roughly how many there are outside the convolutions, which have few."""
        recurrent = 8 * self.hidden**2 * (3 * self.layers - 1)
        return recurrent + 5 * self.hidden * self.width(sample_rate)

    def multiplies_per_s(self, sample_rate: int) -> float:
        taps = (
            self.kernel[0] * self.kernel[1] * sum(a * b for a, b in pairwise((1, *self.channels)))
        )
        return (taps * self.width(sample_rate) + self.weights(sample_rate)) * 1000 / self.hop_ms
