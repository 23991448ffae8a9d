"""Causal Demucs (Defossez and others, 2020), on maps shaped (batch, frames, channels).

A convolution whose kernel is two strides long is a matrix product on frames taken in pairs, and
is written as one, since that is the form that runs fastest.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import glu, linear, pad

from study.models.base import Enhancer
from study.models.demucs import SINC_REACH, DemucsSettings
from study.models.kernels import lstm
from study.models.levels import level_of

BLOCK = 16  # samples that are resampled by one row of a product; at least SINC_REACH


class Down(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.convolve = nn.Linear(2 * stride * before, after)
        self.gate = nn.Linear(after, 2 * after)

    def forward(self, maps: Tensor) -> Tensor:
        strides = maps.reshape(maps.shape[0], -1, self.convolve.in_features // 2)
        kernels = torch.cat([strides[:, :-1], strides[:, 1:]], dim=2)
        return glu(self.gate(self.convolve(kernels).relu_()))


class Up(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.gate = nn.Linear(before, 2 * before)
        self.convolve = nn.Linear(2 * before, stride * after, bias=False)
        self.bias = nn.Parameter(torch.zeros(after))

    def forward(self, maps: Tensor) -> Tensor:
        maps = glu(self.gate(maps))
        edge = torch.zeros_like(maps[:, :1])
        pairs = torch.cat([torch.cat([maps, edge], 1), torch.cat([edge, maps], 1)], 2)
        bias = self.bias.repeat(self.convolve.out_features // len(self.bias))
        return linear(pairs, self.convolve.weight, bias).reshape(maps.shape[0], -1, len(self.bias))


class Demucs(Enhancer):
    up: Tensor
    down: Tensor

    def __init__(self, settings: DemucsSettings, sample_rate: int, outputs: int = 1) -> None:
        super().__init__(settings, sample_rate, outputs)
        widths, stride = settings.widths(), settings.stride
        self.encoder = nn.ModuleList(Down(a, b, stride) for a, b in pairwise([1, *widths]))
        self.lstm = nn.LSTM(widths[-1], widths[-1], settings.layers, batch_first=True)
        decoded = [outputs, *widths][-2::-1]
        self.decoder = nn.ModuleList(
            Up(a, b, stride) for a, b in zip(widths[::-1], decoded, strict=True)
        )
        factor = settings.resample
        self.register_buffer("up", _interpolation(1, factor), persistent=False)
        self.register_buffer("down", _interpolation(factor, 1) / factor, persistent=False)

    def estimate(self, audio: Tensor) -> Tensor:
        level = level_of(audio, self.sample_rate)
        out = self.causal(audio / level) * level[:, None]
        return out + audio[:, None] if self.settings.residual else out

    def causal(self, audio: Tensor) -> Tensor:
        """No output depends on input more than `settings.look_ahead()` samples later."""
        length, factor = audio.shape[1], self.settings.resample
        frame, field = self.settings.stride**self.settings.depth, self.settings.field()
        maps = self._resample(audio, self.up)
        frames = (maps.shape[1] + frame - 1) // frame
        maps, skips = pad(maps, (0, (frames - 1) * frame + field - maps.shape[1]))[..., None], []
        for layer in self.encoder:
            skips.append(maps := layer(maps))
        maps = lstm(self.lstm, maps)
        for layer in self.decoder:
            maps = layer(maps + skips.pop())
            maps = maps.relu() if skips else maps
        signals = maps.float()[:, : length * factor].transpose(1, 2).flatten(0, 1)
        return self._resample(signals, self.down)[:, :length].reshape(-1, self.outputs, length)

    def _resample(self, signals: Tensor, matrix: Tensor) -> Tensor:
        if self.settings.resample == 1:
            return signals
        size = matrix.shape[0] // 3
        padded = pad(signals, (size, 2 * size - 1 - (signals.shape[1] - 1) % size))
        blocks = padded.reshape(signals.shape[0], -1, size)
        with torch.autocast(signals.device.type, enabled=False):
            return (
                torch.cat([blocks[:, :-2], blocks[:, 1:-1], blocks[:, 2:]], 2) @ matrix
            ).flatten(1)


def _interpolation(before: int, after: int) -> Tensor:
    """A windowed sinc from three blocks at one multiple of the rate to the middle at another."""
    lags = torch.arange(BLOCK * after) / after - torch.arange(3 * BLOCK * before)[:, None] / before
    lags = (lags + BLOCK).clamp(-SINC_REACH, SINC_REACH)
    return lags.sinc() * (0.5 + 0.5 * (torch.pi * lags / SINC_REACH).cos())
