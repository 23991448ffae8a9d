"""Run a model on a signal of any length, in fp32 and in bounded memory."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from study.arrays import Audio
from study.audio.silence import without_offset
from study.models.base import Enhancer
from study.models.channels import linked

CHUNK_S, OVERLAP_S = 40, 2


def cut(read: Callable[[int], Audio], sample_rate: int) -> Iterator[Audio]:
    """Chunks that overlap, with time on the first axis. `read` gives the next frames.

    A signal of up to CHUNK_S is one chunk, and no other is shorter than a third of that.
    """
    most = CHUNK_S * sample_rate
    overlap = OVERLAP_S * sample_rate
    held = read(most + 1)
    while len(held) > most:
        held = np.concatenate([held, read(most * 3 // 2 - len(held))])
        step = min(most - overlap, len(held) * 2 // 3)
        yield held[: step + overlap]
        held = held[step:]
        held = np.concatenate([held, read(most + 1 - len(held))])
    if len(held):
        yield held


def join(chunks: Iterable[Audio], sample_rate: int) -> Iterator[Audio]:
    """Cross-fade what `cut` overlapped. Yields pieces that follow one another."""
    overlap, tail = OVERLAP_S * sample_rate, None
    for chunk in chunks:
        if tail is not None:
            fade = np.linspace(0, 1, overlap).reshape(-1, *[1] * (chunk.ndim - 1))
            chunk[:overlap] = tail + fade * (chunk[:overlap] - tail)
        yield chunk[:-overlap]
        tail = chunk[-overlap:]
    if tail is not None:
        yield tail


@torch.inference_mode()
def forward(model: Enhancer, signals: Audio) -> Audio:
    """Signals (batch, samples), whole."""
    out: Audio = model(_input(model, signals)).cpu().numpy()
    return out


@torch.inference_mode()
def forward_channels(model: Enhancer, channels: Audio) -> Audio:
    """One recording's (channels, samples), whole."""
    if len(channels) == 1 or model.per_channel:
        return np.concatenate([forward(model, channel[None]) for channel in channels])
    return linked(model, _input(model, channels)).cpu().numpy()


def _input(model: Enhancer, signals: Audio) -> Tensor:
    centred = without_offset(signals, model.sample_rate)
    return torch.from_numpy(centred).to(next(model.parameters()).device)


def enhance(model: Enhancer, samples: Audio, sample_rate: int) -> Audio:
    """An utterance goes through whole; a longer signal in cross-faded chunks."""
    if sample_rate != model.sample_rate:
        from study.audio.files import resample  # the core does without its libraries

        padded = np.pad(samples, (0, sample_rate // model.sample_rate + 2))  # against rounding
        out = enhance(model, resample(padded, sample_rate, model.sample_rate), model.sample_rate)
        return resample(out, model.sample_rate, sample_rate)[: len(samples)]
    left = samples

    def read(count: int) -> Audio:
        nonlocal left
        taken, left = left[:count], left[count:]
        return taken

    chunks = (forward(model, chunk[None])[0] for chunk in cut(read, sample_rate))
    return np.concatenate([samples[:0], *join(chunks, sample_rate)], dtype=np.float32)
