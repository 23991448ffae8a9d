"""The separation network's settings, which load without torch."""

from dataclasses import dataclass

from study.errors import require
from study.models.settings import Framed, require_positive


@dataclass(frozen=True)
class MaskDnnSettings(Framed):
    window_ms: float = 64.0
    hop_ms: float = 32.0
    hidden: int = 300
    layers: int = 2
    context: int = 1  # frames
    recurrent: bool = False  # in the last hidden layer
    name: str = "mask_dnn"

    network = "study.models.mask_dnn.network:MaskDnn"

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
