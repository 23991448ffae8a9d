"""A Hamming-window STFT and its inverse, on spectra shaped (batch, frames, bins).

It agrees with `torch.stft` on zero-padded input. Unlike `torch.istft`, the inverse never waits
for the GPU, so it can be part of a CUDA graph.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad


class Stft(nn.Module):
    window: Tensor

    def __init__(self, size: int, hop: int) -> None:
        super().__init__()
        self.size, self.hop = size, hop
        self.register_buffer("window", torch.hamming_window(size), persistent=False)

    def forward(self, audio: Tensor) -> Tensor:
        frames = pad(audio, (self.size // 2, self.size // 2)).unfold(1, self.size, self.hop)
        spectrum: Tensor = torch.fft.rfft(frames * self.window)
        return spectrum

    def inverse(self, spectrum: Tensor, length: int) -> Tensor:
        frames = torch.fft.irfft(spectrum, self.size) * self.window
        weight = self.window.square().expand(1, spectrum.shape[1], self.size)
        return self._overlap_add(frames, length) / self._overlap_add(weight, length)

    def _overlap_add(self, frames: Tensor, length: int) -> Tensor:
        # Overlap-add is the adjoint of cutting frames, which torch has as one fused kernel.
        padded = [len(frames), length + self.size // 2 * 2]
        audio: Tensor = torch.ops.aten.unfold_backward(frames, padded, 1, self.size, self.hop)
        return audio[:, self.size // 2 : self.size // 2 + length]
