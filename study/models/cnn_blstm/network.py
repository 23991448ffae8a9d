"""The CNN-BLSTM: from the log-amplitude spectrogram to a complex mask."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from study.audio.bands import triangles as bands_of
from study.models.cnn_blstm import CnnBlstmSettings, aligned, spectral
from study.models.kernels import lstm
from study.models.levels import LocalMean
from study.models.masking import Masking

FLOOR = 1e-6  # of the mean power: keeps the logarithm of digital silence in range


class CnnBlstm(Masking):
    merge: Tensor
    spread: Tensor

    def __init__(self, settings: CnnBlstmSettings, sample_rate: int, outputs: int = 1) -> None:
        super().__init__(settings, sample_rate, outputs)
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
        self.convolutions.append(
            nn.Conv2d(settings.channels[-1], 1 + settings.local_path * outputs, 1)
        )
        self.project = nn.Sequential(nn.Linear(width, hidden), nn.LayerNorm(hidden))
        self.blstm = nn.LSTM(hidden, hidden, settings.layers, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * hidden, 2 * width * outputs)
        if settings.local_path:
            self.slope = nn.Parameter(torch.full((width,), 1.5))
        with torch.no_grad():  # start from a mask of about one half everywhere
            self.head.weight.mul_(0.1)
            self.head.bias.zero_().view(outputs, 2, -1)[:, 0] = 0.0 if settings.local_path else 0.5

    def mask_pairs(self, pairs: Tensor) -> Tensor:
        features = self._features(pairs)
        maps = torch.stack(features, dim=3)
        on_gpu = aligned.wanted(maps)
        maps = aligned.convolutions(self.convolutions, maps) if on_gpu else self._convolve(maps)
        summary, *local = maps.unbind(3)
        if self.settings.local_path:
            summary = summary + features[1]
        frames = self.project(summary)
        frames = aligned.blstm(self.blstm, frames) if on_gpu else lstm(self.blstm, frames)
        parts, masks = self.head(frames).chunk(2 * self.outputs, dim=2), []
        for output in range(self.outputs):
            real, imaginary = parts[2 * output : 2 * output + 2]
            if self.settings.local_path:
                # What stands out of its band starts in the first output, and not in the others.
                slope = -self.slope if output else self.slope
                real = (real + local[output]).addcmul(slope, features[1]).sigmoid()
                imaginary = 0.1 * imaginary
            masks.append(self.to_bins(real, 0 * real if self.settings.real_mask else imaginary))
        return masks[0] if self.outputs == 1 else torch.stack(masks, 1).flatten(0, 1)

    def _convolve(self, features: Tensor) -> Tensor:
        if torch.is_grad_enabled() and features.is_cpu and self.settings.kernel[1] >= spectral.WIDE:
            return spectral.convolutions(self.convolutions, features)
        return self.plain_convolutions(features)

    def plain_convolutions(self, features: Tensor) -> Tensor:
        *earlier, last = self.convolutions
        maps = features.permute(0, 3, 1, 2)  # channels stay last in memory
        for layer in earlier:
            maps = layer(maps).relu_()
        return torch.permute(last(maps), (0, 2, 3, 1))

    def band_power(self, pairs: Tensor) -> Tensor:
        squares = pairs.square()
        if self.settings.bands:
            return (squares.flatten(2) @ self.merge).float()
        return squares[..., 0] + squares[..., 1]

    def to_bins(self, real: Tensor, imaginary: Tensor) -> Tensor:
        """A mask's pairs in each bin, from its parts in each band."""
        if not self.settings.bands:
            return torch.stack([real.float(), imaginary.float()], dim=3)
        pairs = (torch.cat([real, imaginary], dim=2) @ self.spread).float()
        return pairs.view(pairs.shape[0], pairs.shape[1], -1, 2)

    def _features(self, pairs: Tensor) -> list[Tensor]:
        power = self.band_power(pairs)
        total = power.mean(2, keepdim=True)
        usual = LocalMean(total[..., 0], self.frames_per_s)
        scale = usual(total).clamp(min=1e-30)
        floored = power + FLOOR * scale
        level = 0.5 * floored.log()
        features = [0.5 * level + (1 - 0.25 * scale.log())]
        if self.settings.local_path:
            # Against its own band's usual level, a sound looks the same in any colour of noise.
            features.append(level - usual(level))
            features.append(level - 0.5 * usual(floored).maximum(FLOOR * scale).log())
        return features


def _triangles(bins: int, bands: int) -> Tensor:
    """Weights (bands, bins) that sum to 1 at each bin. Half the bands are the lowest bins."""
    kept = bands // 2
    upper = np.maximum(np.geomspace(kept, bins - 1, bands - kept), np.arange(kept, bands))
    centres = np.concatenate([np.arange(kept), upper])
    return torch.from_numpy(bands_of(bins, centres))
