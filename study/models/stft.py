"""A Hamming-window STFT and its inverse, on spectra shaped (batch, frames, bins).

It agrees with `torch.stft` and `torch.istft` on zero-padded input, in fewer passes over memory.
Unlike `torch.istft`, the inverse never waits for the GPU, so it can be part of a CUDA graph.
"""

from typing import Any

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

    def masked_inverse(self, spectrum: Tensor, mask: Tensor, length: int) -> Tensor:
        """The audio of `spectrum * mask`. Gradients flow to the mask alone."""
        audio: Tensor = _MaskedInverse.apply(mask, spectrum, self, length)
        return audio

    def overlap_add(self, frames: Tensor, length: int) -> Tensor:
        """Window the frames and add them up, one hop-long slice of each at a time."""
        (batch, count, _), overlap = frames.shape, self.size // self.hop
        audio = frames.new_zeros(batch, count + overlap - 1, self.hop)
        slices = zip(frames.chunk(overlap, dim=2), self.window.chunk(overlap), strict=True)
        for offset, (samples, window) in enumerate(slices):
            audio[:, offset : offset + count].addcmul_(samples, window)
        return audio.flatten(1)[:, self.size // 2 : self.size // 2 + length]


class _MaskedInverse(torch.autograd.Function):
    """The inverse is linear, and its adjoint is the forward transform with a change of scale."""

    @staticmethod
    def forward(ctx: Any, mask: Tensor, spectrum: Tensor, stft: Stft, length: int) -> Tensor:
        windows = stft.window.expand(1, spectrum.shape[1], stft.size)
        ctx.stft, ctx.scale = stft, stft.overlap_add(windows, length).reciprocal()
        ctx.save_for_backward(spectrum)
        frames = torch.fft.irfft(spectrum * mask, stft.size)
        audio: Tensor = stft.overlap_add(frames, length) * ctx.scale
        return audio

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        pulled = ctx.stft(gradients[0] * (ctx.scale * (2 / ctx.stft.size)))
        pulled[..., :: ctx.stft.size // 2] *= 0.5  # the first and last bins have no mirror image
        # Times the spectrum's conjugate, without making a copy of it.
        return pulled.conj_physical_().mul_(*ctx.saved_tensors).conj_physical_(), None, None, None
