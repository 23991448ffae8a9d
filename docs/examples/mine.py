"""A model, a loss and a degradation of one's own."""

import torch
from torch import nn


class Fir(nn.Module):
    """From audio (batch, samples) to audio of that shape."""

    def __init__(self, sample_rate, taps=31):
        super().__init__()
        self.filter = nn.Conv1d(1, 1, taps, padding="same", bias=False)
        nn.init.dirac_(self.filter.weight)

    def forward(self, audio):
        return self.filter(audio[:, None])[:, 0]


def l1(reference, estimate):
    """One loss for each signal."""
    return (estimate - reference).abs().mean(1)


def quantise(audio, level, uniform):
    """Round to `level` bits, with dither. Each signal has its own level."""
    step = 2 ** (1 - level[:, None])
    return torch.floor(audio / step + uniform) * step
