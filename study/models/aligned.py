"""Convolutions and LSTMs in bfloat16 on a GPU, with sizes padded to suit its tensor cores.

The padding is zeros, so the padded channels and units stay zero and the result is the same.
"""

import warnings

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

ALIGNMENT = 8


def wanted(features: Tensor) -> bool:
    return features.is_cuda and torch.is_autocast_enabled("cuda")


def convolve(layer: nn.Conv2d, maps: Tensor) -> Tensor:
    """Takes and gives maps that may have spare channels."""
    spare = -layer.out_channels % ALIGNMENT
    weight = pad(layer.weight, (0, 0, 0, 0, 0, maps.shape[1] - layer.in_channels, 0, spare))
    bias = None if layer.bias is None else pad(layer.bias, (0, spare))
    return conv2d(maps, weight, bias, padding=layer.padding)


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
