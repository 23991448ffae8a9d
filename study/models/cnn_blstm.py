"""The CNN-BLSTM: from the log-amplitude spectrogram to a complex mask."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from study.models.settings import CnnBlstmSettings
from study.models.stft import Stft

FLOOR = 1e-6  # of the mean power: keeps the logarithm of digital silence in range


class CnnBlstm(nn.Module):
    merge: Tensor
    spread: Tensor

    def __init__(self, settings: CnnBlstmSettings, sample_rate: int) -> None:
        super().__init__()
        self.settings, self.sample_rate = settings, sample_rate
        self.stft = Stft(*settings.window_and_hop(sample_rate))
        width, hidden = settings.width(sample_rate), settings.hidden
        if settings.bands:
            triangles = _triangles(self.stft.size // 2 + 1, width)
            merge = (triangles / triangles.sum(1, keepdim=True)).T.contiguous()
            self.register_buffer("merge", merge, persistent=False)
            self.register_buffer("spread", triangles, persistent=False)

        padding = (settings.kernel[0] // 2, settings.kernel[1] // 2)
        self.convolutions = nn.ModuleList(
            nn.Conv2d(before, after, settings.kernel, padding=padding)
            for before, after in pairwise((3 if settings.local_path else 1, *settings.channels))
        )
        self.pointwise = nn.Linear(settings.channels[-1], 2 if settings.local_path else 1)
        self.project = nn.Sequential(nn.Linear(width, hidden), nn.LayerNorm(hidden))
        self.blstm = nn.LSTM(hidden, hidden, settings.layers, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * hidden, 2 * width)
        if settings.local_path:
            self.slope = nn.Parameter(torch.ones(width))
        with torch.no_grad():  # start from a mask of about one half everywhere
            self.head.weight.mul_(0.1)
            self.head.bias.zero_()[:width] = 0.0 if settings.local_path else 0.5

    def forward(self, audio: Tensor) -> Tensor:
        spectrum = self.stft(audio)
        return self.stft.inverse(spectrum * self.mask(spectrum), audio.shape[1])

    def mask(self, spectrum: Tensor) -> Tensor:
        """A complex mask for a spectrum (batch, frames, bins). It does not depend on the level."""
        features = self._features(spectrum)
        maps = torch.stack(features, dim=3).permute(0, 3, 1, 2)  # channels stay last in memory
        for convolution in self.convolutions:
            maps = convolution(maps).relu_()
        summary, *local = self.pointwise(maps.permute(0, 2, 3, 1)).unbind(3)
        parts = self.head(self.blstm(self.project(summary))[0]).chunk(2, dim=2)
        if local:
            gate = (parts[0] + local[0]).addcmul(self.slope, features[1]).sigmoid()
            parts = (gate, 0.1 * parts[1])
        real, imaginary = (part @ self.spread if self.settings.bands else part for part in parts)
        return torch.complex(real.float(), imaginary.float())

    def _features(self, spectrum: Tensor) -> list[Tensor]:
        power = spectrum.real.square() + spectrum.imag.square()
        if self.settings.bands:
            power = (power @ self.merge).float()
        power = power / (power.mean((1, 2), keepdim=True) + 1e-30) + FLOOR
        level = 0.5 * power.log()
        features = [0.5 * level + 1]
        if self.settings.local_path:
            # Against its own band's usual level, a sound looks the same in any colour of noise.
            features.append(level - level.mean(1, keepdim=True))
            features.append(level - 0.5 * power.mean(1, keepdim=True).log())
        return features


def _triangles(bins: int, bands: int) -> Tensor:
    """Weights (bands, bins) that sum to 1 at each bin. Half the bands are the lowest bins."""
    kept = bands // 2
    upper = np.maximum(np.geomspace(kept, bins - 1, bands - kept), np.arange(kept, bands))
    centres = np.concatenate([np.arange(kept), upper])
    weights = np.array([np.interp(np.arange(bins), centres, row) for row in np.eye(bands)])
    return torch.from_numpy(weights).float()
