"""The CNN-BLSTM: from the log-amplitude spectrogram to a complex mask."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from study.models import aligned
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
            # Both act on real and imaginary parts as they lie in memory, side by side.
            merge = (triangles / triangles.sum(1, keepdim=True)).T.repeat_interleave(2, dim=0)
            spread = torch.einsum("pq,bk->pbkq", torch.eye(2), triangles).reshape(2 * width, -1)
            self.register_buffer("merge", merge.contiguous(), persistent=False)
            self.register_buffer("spread", spread, persistent=False)

        padding = (settings.kernel[0] // 2, settings.kernel[1] // 2)
        self.convolutions = nn.ModuleList(
            nn.Conv2d(before, after, settings.kernel, padding=padding)
            for before, after in pairwise((3 if settings.local_path else 1, *settings.channels))
        )
        self.convolutions.append(nn.Conv2d(settings.channels[-1], 1 + settings.local_path, 1))
        self.project = nn.Sequential(nn.Linear(width, hidden), nn.LayerNorm(hidden))
        self.blstm = nn.LSTM(hidden, hidden, settings.layers, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * hidden, 2 * width)
        if settings.local_path:
            self.slope = nn.Parameter(torch.full((width,), 1.5))
        with torch.no_grad():  # start from a mask of about one half everywhere
            self.head.weight.mul_(0.1)
            self.head.bias.zero_()[:width] = 0.0 if settings.local_path else 0.5

    def forward(self, audio: Tensor) -> Tensor:
        spectrum = self.stft(audio)
        return self.stft.masked_inverse(spectrum, self.mask(spectrum), audio.shape[1])

    def mask(self, spectrum: Tensor) -> Tensor:
        """A complex mask for a spectrum (batch, frames, bins). It does not depend on the level."""
        features = self._features(spectrum)
        maps = torch.stack(features, dim=3)
        on_gpu = aligned.wanted(maps)
        maps = aligned.convolutions(self.convolutions, maps) if on_gpu else self._convolve(maps)
        summary, *local = maps.unbind(3)
        if self.settings.local_path:
            summary = summary + features[1]
        frames = self.project(summary)
        frames = aligned.blstm(self.blstm, frames) if on_gpu else self.blstm(frames)[0]
        parts = self.head(frames).chunk(2, dim=2)
        if self.settings.local_path:
            gate = (parts[0] + local[0]).addcmul(self.slope, features[1]).sigmoid()
            parts = (gate, 0.1 * parts[1])
        return self.to_bins(parts)

    def _convolve(self, features: Tensor) -> Tensor:
        *earlier, last = self.convolutions
        maps = features.permute(0, 3, 1, 2)  # channels stay last in memory
        for layer in earlier:
            maps = layer(maps).relu_()
        return torch.permute(last(maps), (0, 2, 3, 1))

    def band_power(self, spectrum: Tensor) -> Tensor:
        squares = torch.view_as_real(spectrum).square()
        if self.settings.bands:
            return (squares.flatten(2) @ self.merge).float()
        return squares[..., 0] + squares[..., 1]

    def to_bins(self, parts: tuple[Tensor, ...]) -> Tensor:
        """A complex mask from its real and imaginary parts in each band."""
        if not self.settings.bands:
            return torch.complex(parts[0].float(), parts[1].float())
        pairs = (torch.cat(parts, dim=2) @ self.spread).float()
        return torch.view_as_complex(pairs.view(*pairs.shape[:2], -1, 2))

    def _features(self, spectrum: Tensor) -> list[Tensor]:
        power = self.band_power(spectrum)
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
