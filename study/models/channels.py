"""Clean several channels with one mask, so that each sound keeps its place among them."""

import torch
from torch import Tensor

from study.models.base import Enhancer
from study.models.masking import Masking
from study.models.stft import Stft

HOP_S = 0.008


def linked(model: Enhancer, channels: Tensor) -> Tensor:
    """From (channels, samples) to the same. The channel that keeps most of a bin has most say."""
    if isinstance(model, Masking) and model.outputs == 1:
        stft = model.stft
        spectra = stft(channels)
        masks = model.mask(spectra)
        weights = _power(masks)
    else:  # the mask is what the network has done to each bin
        hop = round(HOP_S * model.sample_rate)
        stft = Stft(4 * hop, hop).to(channels.device)
        spectra = stft(channels)
        cleaned = stft(model(channels))
        weights = _power(spectra)
        masks = cleaned * spectra.conj() / (weights + 1e-30)
    # A dead channel's mask means nothing.
    weights = weights * (channels.abs().amax(1) > 0)[:, None, None] + 1e-30
    shared = (masks * (weights / weights.sum(0))).sum(0, keepdim=True)
    return stft.masked_inverse(spectra, shared, channels.shape[1])


def _power(values: Tensor) -> Tensor:
    return torch.addcmul(values.real.square(), values.imag, values.imag)
