"""What every network shares."""

from typing import Any

from torch import Tensor, nn

from study import plugins
from study.models.settings import PluginSettings


class Enhancer(nn.Module):
    """Has one output, or several that add up to the input. The first is the target signal."""

    per_channel = False  # true where it undoes what was done to each channel alone, as clipping is

    def __init__(self, settings: Any, sample_rate: int, outputs: int = 1) -> None:
        super().__init__()
        self.settings, self.sample_rate, self.outputs = settings, sample_rate, outputs

    def estimate(self, audio: Tensor) -> Tensor:
        """The network's raw outputs: (batch, outputs, samples)."""
        raise NotImplementedError

    def sources(self, audio: Tensor) -> Tensor:
        raw = self.estimate(audio).float()
        if self.outputs == 1:
            return raw
        return raw + (audio[:, None] - raw.sum(1, keepdim=True)) / self.outputs

    def forward(self, audio: Tensor) -> Tensor:
        sources = self.sources(audio)
        return sources.squeeze(1) if self.outputs == 1 else sources[:, 0]


class Plugin(Enhancer):
    def __init__(self, settings: PluginSettings, sample_rate: int, outputs: int = 1) -> None:
        super().__init__(settings, sample_rate, outputs)
        several = {"outputs": outputs} if outputs > 1 else {}
        self.network = plugins.load(settings.name)(sample_rate, **several, **settings.options)

    def estimate(self, audio: Tensor) -> Tensor:
        out: Tensor = self.network(audio)
        shape = (len(audio), self.outputs, audio.shape[1])
        if out.shape != (expected := audio.shape if self.outputs == 1 else shape):
            raise ValueError(f"the model gave {tuple(out.shape)}, and must give {tuple(expected)}")
        return out.reshape(shape)
