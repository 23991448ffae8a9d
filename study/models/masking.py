"""Networks that mask the STFT."""

from typing import Any

import torch
from torch import Tensor

from study.models.base import Enhancer
from study.models.stft import Stft


class Masking(Enhancer):
    def __init__(self, settings: Any, sample_rate: int, outputs: int = 1) -> None:
        super().__init__(settings, sample_rate, outputs)
        self.stft = Stft(*settings.window_and_hop(sample_rate))
        self.frames_per_s = sample_rate / self.stft.hop

    def mask_pairs(self, pairs: Tensor) -> Tensor:
        """From a spectrum (batch, frames, bins, 2) to masks (batch * outputs, frames, bins, 2).

        The last axis has real and imaginary parts, since ONNX has no complex numbers.
        """
        raise NotImplementedError

    def mask(self, spectrum: Tensor) -> Tensor:
        """Complex masks for a complex spectrum. They do not depend on its level."""
        return torch.view_as_complex(self.mask_pairs(torch.view_as_real(spectrum)))

    def estimate(self, audio: Tensor) -> Tensor:
        spectrum = self.stft(audio)
        masks = self.mask(spectrum)
        if self.outputs > 1:
            spectrum = spectrum.repeat_interleave(self.outputs, dim=0)
        out = self.stft.masked_inverse(spectrum, masks, audio.shape[1])
        return out.view(len(audio), self.outputs, -1)
