"""Causal Demucs's settings, which load without torch."""

from dataclasses import dataclass
from itertools import pairwise

from study.errors import require
from study.models.settings import ModelSettings, require_positive

SINC_REACH = 16  # samples on each side, of the resampling filter


@dataclass(frozen=True)
class DemucsSettings(ModelSettings):
    hidden: int = 64
    depth: int = 5
    stride: int = 4  # the kernel is twice as long
    resample: int = 4
    layers: int = 2
    residual: bool = False  # the network gives only the change to its input
    name: str = "demucs"

    network = "study.models.demucs.network:Demucs"

    def __post_init__(self) -> None:
        require_positive(self, "hidden", "depth", "stride", "resample", "layers")
        require(
            max(self.depth, self.stride, self.resample) <= 8,
            "depth, stride and resample must be at most 8",
        )

    def widths(self) -> list[int]:
        return [self.hidden << level for level in range(self.depth)]

    def field(self) -> int:
        """How many resampled samples one frame of the LSTM sees."""
        return 1 + (2 * self.stride - 1) * sum(self.stride**level for level in range(self.depth))

    def look_ahead(self) -> int:
        """In samples of the input."""
        return -(-(self.field() - 1) // self.resample) + 2 * SINC_REACH * (self.resample > 1)

    def _level_weights(self) -> list[int]:
        sizes = [4 * b * (self.stride * a + b) for a, b in pairwise([1, *self.widths()])]
        return [*sizes[:-1], sizes[-1] + 8 * self.layers * self.widths()[-1] ** 2]

    def weights(self, sample_rate: int) -> int:
        return sum(self._level_weights())

    def multiplies_per_s(self, sample_rate: int) -> float:
        each = (size / self.stride**level for level, size in enumerate(self._level_weights(), 1))
        return float(sum(each) * sample_rate * self.resample)
