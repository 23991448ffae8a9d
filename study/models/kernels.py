"""Layers whose stock backward passes are slow on a CPU in bfloat16. Channels come last."""

from contextlib import nullcontext
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDE_LSTM = 128  # from this many units, oneDNN's bfloat16 backward pass is slower than float32


def lstm(layer: nn.LSTM, frames: Tensor) -> Tensor:
    """In float32 where that is faster, and on a GPU, where autocast's float16 would underflow."""
    plain = frames.is_cuda or layer.hidden_size >= WIDE_LSTM
    with torch.autocast(frames.device.type, enabled=False) if plain else nullcontext():
        out: Tensor = layer(frames.float() if plain else frames)[0]
    return out


def prelu(maps: Tensor, layer: nn.PReLU) -> Tensor:
    out: Tensor = _Prelu.apply(maps, layer.weight) if torch.is_grad_enabled() else layer(maps)
    return out


def depthwise(maps: Tensor, layer: Any) -> Tensor:
    """A dilated convolution of three taps on each channel by itself."""
    if torch.onnx.is_in_onnx_export():
        return cast(Tensor, layer(maps.transpose(1, 2))).transpose(1, 2)
    taps, bias = layer.weight[:, 0].T.contiguous().to(maps.dtype), layer.bias.to(maps.dtype)
    return cast(Tensor, _Depthwise.apply(maps, taps, bias, layer.dilation[0]))


class _Prelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, slope: Tensor) -> Tensor:
        ctx.slope = slope.item()
        ctx.save_for_backward(maps)
        return functional.leaky_relu(maps, ctx.slope)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        (maps,), (gradient,) = ctx.saved_tensors, gradients
        of_slope = maps.clamp(max=0).mul_(gradient).sum(2).float().sum()[None]
        return torch.ops.aten.leaky_relu_backward(gradient, maps, ctx.slope, False), of_slope


def _add_neighbours(out: Tensor, maps: Tensor, before: Tensor, after: Tensor, reach: int) -> Tensor:
    out[:, reach:].addcmul_(maps[:, :-reach], before)
    out[:, :-reach].addcmul_(maps[:, reach:], after)
    return out


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, taps: Tensor, bias: Tensor, reach: int) -> Tensor:
        ctx.reach = reach
        ctx.save_for_backward(maps, taps)
        return _add_neighbours(bias.addcmul(maps, taps[1]), maps, taps[0], taps[2], reach)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (maps, taps), (gradient,), reach = ctx.saved_tensors, gradients, ctx.reach
        late, early = slice(reach, None), slice(None, -reach)
        shifts = [(late, early), (slice(None), slice(None)), (early, late)]
        of_taps = torch.stack([(gradient[:, a] * maps[:, b]).sum((0, 1)) for a, b in shifts])
        of_maps = _add_neighbours(gradient * taps[1], gradient, taps[2], taps[0], reach)
        return of_maps, of_taps, gradient.sum((0, 1)), None
