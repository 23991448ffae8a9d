"""Conv-TasNet's settings, which load without torch."""

from dataclasses import dataclass

from study.errors import require
from study.models.settings import ModelSettings, require_positive


@dataclass(frozen=True)
class ConvTasNetSettings(ModelSettings):
    window_ms: float = 1.0
    filters: int = 512
    bottleneck: int = 128
    hidden: int = 512
    blocks: int = 8
    repeats: int = 3
    identity_start: bool = False  # the decoder starts as the encoder's inverse
    name: str = "conv_tasnet"

    network = "study.models.conv_tasnet.network:ConvTasNet"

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
