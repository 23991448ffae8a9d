"""Run a model on a signal of any length, in fp32 and in bounded memory."""

import numpy as np
import torch
from torch import nn

from study.arrays import Audio

CHUNK_S, OVERLAP_S = 40, 2


@torch.inference_mode()
def enhance(model: nn.Module, samples: Audio, sample_rate: int) -> Audio:
    """An utterance goes through whole; a longer signal in equal, cross-faded chunks."""
    device, overlap = next(model.parameters()).device, OVERLAP_S * sample_rate
    count = -(-len(samples) // (CHUNK_S * sample_rate))
    out = np.empty(len(samples), np.float32)
    for chunk in range(count):
        start, stop = (len(samples) * edge // count for edge in (chunk, chunk + 1))
        audio = torch.tensor(samples[start : stop + overlap], device=device)
        estimate = model(audio[None])[0].cpu().numpy()
        if start:
            earlier, fade = out[start : start + overlap], np.linspace(0, 1, overlap)
            estimate[:overlap] = earlier + fade * (estimate[:overlap] - earlier)
        out[start : stop + overlap] = estimate
    return out
