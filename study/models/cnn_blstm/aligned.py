"""Convolutions and LSTMs in bfloat16 on a GPU, with sizes padded to suit its tensor cores.

The padding is zeros, so the padded channels and units stay zero and the result is the same.
"""

import warnings
from collections.abc import Iterable
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

ALIGNMENT = 8


def wanted(features: Tensor) -> bool:
    return features.is_cuda and torch.is_autocast_enabled("cuda")


def convolutions(layers: Iterable[nn.Module], features: Tensor) -> Tensor:
    """Layers with ReLUs between them, on (batch, frames, bins, channels)."""
    *earlier, last = cast(list[nn.Conv2d], list(layers))
    bins = features.shape[2]
    maps = pad(features, (0, 0, 0, -bins % ALIGNMENT))
    for layer, following in pairwise([*earlier, last]):
        maps = _convolve(layer, maps).relu()
        if following.kernel_size[1] > 1:  # it must see zeros past the last bin
            maps = maps * (torch.arange(maps.shape[2], device=maps.device) < bins)[:, None]
    return _convolve(last, maps)[:, :, :bins, : last.out_channels]


def _convolve(layer: nn.Conv2d, maps: Tensor) -> Tensor:
    """Treats neighbouring bins as more channels, since cuDNN is slow with few of them.

    The kernel becomes block-Toeplitz. That is more arithmetic, at several times the rate.
    """
    (batch, frames, bins, channels), width = maps.shape, layer.kernel_size[1]
    fold, spare = ALIGNMENT if channels < ALIGNMENT else 4, -layer.out_channels % ALIGNMENT
    reach = -(-(width // 2) // fold)
    place, group, tap = (torch.arange(n, device=maps.device) for n in (fold, 2 * reach + 1, width))
    lag = (group - reach) * fold + place[:, None] - place[:, None, None]  # output, input, group
    choose = (lag[..., None] + width // 2 == tap).float()
    weight = pad(layer.weight, (0, 0, 0, 0, 0, channels - layer.in_channels, 0, spare))
    weight = torch.einsum("oitf,pqgf->potgqi", weight, choose).flatten(4).flatten(0, 1)
    bias = pad(cast(Tensor, layer.bias), (0, spare)).repeat(fold)
    folded = maps.reshape(batch, frames, bins // fold, -1).permute(0, 3, 1, 2)
    out = conv2d(
        folded, weight.permute(0, 3, 1, 2), bias, padding=(layer.kernel_size[0] // 2, reach)
    )
    return out.permute(0, 2, 3, 1).reshape(batch, frames, bins, -1)


def blstm(layer: nn.LSTM, frames: Tensor, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    """Autocast would run cuDNN's LSTM in float16, where its gradients underflow."""
    size, spare = layer.hidden_size, -layer.hidden_size % ALIGNMENT
    weights = []
    for weight in layer.parameters():
        # Rows are four gates. Columns are one hidden vector or, after the first layer, two.
        if weight.dim() == 1:
            padded = pad(weight.view(4, size), (0, spare)).flatten()
        else:
            padded = pad(weight.view(4, size, -1, size), (0, spare, 0, 0, 0, spare))
            padded = padded.flatten(2).flatten(0, 1)
        weights.append(padded.to(dtype))
    frames = pad(frames, (0, spare)).to(dtype)
    state = frames.new_zeros(2 * layer.num_layers, len(frames), size + spare)
    with torch.autocast(frames.device.type, enabled=False), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "RNN module weights are not part of single")
        out = torch.lstm(
            frames, (state, state), weights, True, layer.num_layers, 0, True, True, True
        )
    return torch.unflatten(out[0], 2, (2, -1))[..., :size].flatten(2)
