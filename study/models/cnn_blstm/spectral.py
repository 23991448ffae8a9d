"""Convolutions that are wide in frequency, as products after a Fourier transform along it.

That is a fifth of the arithmetic at the paper's sizes. The transforms are matrix products too, so
all of it runs in bfloat16. Maps are (bins, frames, channels), one utterance at a time.
"""

from collections.abc import Iterable
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

WIDE = 7  # taps along frequency, from which this pays
VECTOR = 32  # channels are padded to a multiple of this, or sums in bfloat16 crawl


def convolutions(layers: Iterable[nn.Module], features: Tensor) -> Tensor:
    """Layers with ReLUs between them, on (batch, frames, bins, channels). The last is 1 x 1."""
    *earlier, last = cast(list[nn.Conv2d], list(layers))
    bins, (taps, width) = features.shape[2], earlier[0].kernel_size
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32
    with torch.autocast("cpu", enabled=False):
        size = (bins + width // 2) | 1  # long enough that nothing wraps round
        turns = 2 * torch.pi / size * torch.arange(size // 2 + 1, dtype=torch.float64)[:, None]
        there, lags = (
            _waves(turns, torch.arange(bins)),
            _waves(turns, torch.arange(width) - width // 2),
        )
        back = (there * torch.where(turns > 0, 2, 1) / size).flatten(0, 1).T.to(dtype).contiguous()
        there, steps, channels = there.flatten(0, 1).to(dtype), [], features.shape[3]
        for layer in earlier:
            spare = -layer.out_channels % VECTOR
            weight = pad(layer.weight, (0, 0, 0, 0, 0, channels - layer.in_channels, 0, spare))
            steps.append(
                (
                    _kernel(weight, lags).to(dtype),
                    pad(cast(Tensor, layer.bias), (0, spare)).to(dtype),
                )
            )
            channels = len(weight)
        final = pad(last.weight.flatten(1), (0, channels - last.in_channels)).to(dtype)
        outputs = []
        for maps in features.transpose(1, 2).to(dtype).contiguous():
            for kernel, bias in steps:
                spectra = (there @ maps.flatten(1)).view(2, -1, *maps.shape[1:])
                mixed = torch.unflatten(_Windows.apply(spectra, taps) @ kernel, 2, (2, -1))
                out = back @ mixed.permute(2, 0, 1, 3).reshape(len(there), -1)
                maps = (out.view(bins, -1, len(bias)) + bias).relu_()
            outputs.append(linear(maps, final, cast(Tensor, last.bias).to(dtype)))
    return torch.stack(outputs).transpose(1, 2)


def _waves(turns: Tensor, places: Tensor) -> Tensor:
    """(2, frequencies, places): the real and imaginary parts of the transform."""
    return torch.stack([(turns * places).cos(), -(turns * places).sin()]).float()


def _kernel(weight: Tensor, lags: Tensor) -> Tensor:
    """From a window's two parts to the output's. A layer correlates, so this is the conjugate."""
    real, imaginary = torch.einsum("pkf,oitf->pktio", lags, weight).flatten(2, 3)
    return torch.cat([torch.cat([real, -imaginary], 2), torch.cat([imaginary, real], 2)], 1)


class _Windows(torch.autograd.Function):
    """From (2, frequencies, frames, channels) to each frame's neighbours side by side."""

    @staticmethod
    def forward(ctx: Any, spectra: Tensor, taps: int) -> Tensor:
        ctx.taps, (_, count, frames, channels) = taps, spectra.shape
        padded = pad(spectra, (0, 0, taps // 2, taps // 2)).flatten(2)
        return (
            padded.unfold(2, taps * channels, channels)
            .permute(1, 2, 0, 3)
            .reshape(count, frames, -1)
        )

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        (count, frames, _), reach = gradients[0].shape, ctx.taps // 2
        parts = gradients[0].view(count, frames, 2, ctx.taps, -1).permute(3, 2, 0, 1, 4)
        total = parts.new_zeros(2, count, frames + 2 * reach, parts.shape[-1])
        for tap, part in enumerate(parts):
            total[:, :, tap : tap + frames] += part
        return total[:, :, reach : reach + frames], None
