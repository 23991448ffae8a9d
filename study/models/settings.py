"""Each network's sizes. The defaults are the published models, as far as they are known.

`weights` and `multiplies_per_s` are rough. They serve the plan's estimates of disk and time, and
the check that a model file holds the network that it names.
"""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from study.training.settings import require

SINC_REACH = 16  # samples on each side, of Demucs's resampling filter


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        require(getattr(settings, name) > 0, f"{name} must be above 0")


@dataclass(frozen=True)
class Framed:
    window_ms: float = 32.0
    hop_ms: float = 8.0

    def __post_init__(self) -> None:
        require(4 <= self.window_ms <= 500, "window_ms must be from 4 to 500")
        overlap = self.window_ms / self.hop_ms if self.hop_ms > 0 else 0
        require(overlap in (2, 4, 8), "window_ms must be 2, 4 or 8 times hop_ms")

    def window_and_hop(self, sample_rate: int) -> tuple[int, int]:
        hop = round(self.hop_ms * sample_rate / 1000)
        return hop * round(self.window_ms / self.hop_ms), hop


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


@dataclass(frozen=True)
class ConvTasNetSettings:
    window_ms: float = 1.0
    filters: int = 512
    bottleneck: int = 128
    hidden: int = 512
    blocks: int = 8
    repeats: int = 3
    identity_start: bool = False  # the decoder starts as the encoder's inverse
    name: str = "conv_tasnet"

    def __post_init__(self) -> None:
        require(0.25 <= self.window_ms <= 64, "window_ms must be from 0.25 to 64")
        require_positive(self, "filters", "bottleneck", "hidden", "blocks", "repeats")
        require(self.blocks <= 14, "blocks must be at most 14")

    def hop(self, sample_rate: int) -> int:
        return round(self.window_ms * sample_rate / 2000)

    def weights(self, sample_rate: int) -> int:
        ends = self.filters * (4 * self.hop(sample_rate) + 2 * self.bottleneck)
        return ends + 3 * self.bottleneck * self.hidden * self.blocks * self.repeats

    def multiplies_per_s(self, sample_rate: int) -> float:
        return self.weights(sample_rate) * 2000 / self.window_ms


@dataclass(frozen=True)
class DemucsSettings:
    hidden: int = 64
    depth: int = 5
    stride: int = 4  # the kernel is twice as long
    resample: int = 4
    layers: int = 2
    residual: bool = False  # the network gives only the change to its input
    name: str = "demucs"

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


@dataclass(frozen=True)
class MaskDnnSettings(Framed):
    window_ms: float = 64.0
    hop_ms: float = 32.0
    hidden: int = 300
    layers: int = 2
    context: int = 1  # frames
    recurrent: bool = False  # in the last hidden layer
    name: str = "mask_dnn"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "hidden", "layers", "context")
        require(self.context % 2 == 1, "context must be odd")
        require(self.layers > self.recurrent, "a recurrent network needs at least 2 layers")

    def weights(self, sample_rate: int) -> int:
        bins = self.window_and_hop(sample_rate)[0] // 2
        return self.hidden * (bins * (self.context + 2) + self.hidden * (self.layers - 1))

    def multiplies_per_s(self, sample_rate: int) -> float:
        return self.weights(sample_rate) * 1000 / self.hop_ms


@dataclass(frozen=True)
class PluginSettings:
    name: str
    options: dict[str, Any] = field(default_factory=dict)

    def weights(self, sample_rate: int) -> int:
        return 10**6

    def multiplies_per_s(self, sample_rate: int) -> float:
        return 1e8


ModelSettings = (
    CnnBlstmSettings | ConvTasNetSettings | DemucsSettings | MaskDnnSettings | PluginSettings
)
ARCHITECTURES: dict[str, type[ModelSettings]] = {
    kind.name: kind
    for kind in (CnnBlstmSettings, ConvTasNetSettings, DemucsSettings, MaskDnnSettings)
}


def model_settings(values: dict[str, Any]) -> ModelSettings:
    """From the form that `asdict` gives, as a stage or a model file holds it."""
    return ARCHITECTURES.get(values.get("name", "cnn_blstm"), PluginSettings)(**values)
