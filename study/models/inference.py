"""Run a model on a signal of any length, in fp32 and in bounded memory."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import nn

from study.arrays import Audio

CHUNK_S, OVERLAP_S = 40, 2


def cut(read: Callable[[int], Audio], length: int, sample_rate: int) -> Iterator[Audio]:
    """Equal chunks that overlap, with time on the first axis. `read` gives the next frames.

    A short signal is one chunk. It may end before `length`, which for an MP3 is an estimate.
    """
    count, overlap = -(-length // (CHUNK_S * sample_rate)), OVERLAP_S * sample_rate
    chunk, reached = read(0), 0
    for number in range(1, count + 1):
        stop = min(length, length * number // count + overlap)
        if not len(fresh := read(stop - reached)):
            return
        yield (chunk := np.concatenate([chunk[-overlap:], fresh]) if reached else fresh)
        reached = stop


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
def forward(model: nn.Module, signals: Audio) -> Audio:
    """Signals (batch, samples), whole."""
    out: Audio = model(torch.tensor(signals, device=next(model.parameters()).device)).cpu().numpy()
    return out


def enhance(model: nn.Module, samples: Audio, sample_rate: int) -> Audio:
    """An utterance goes through whole; a longer signal in equal, cross-faded chunks."""
    left = samples

    def read(count: int) -> Audio:
        nonlocal left
        taken, left = left[:count], left[count:]
        return taken

    chunks = (forward(model, chunk[None])[0] for chunk in cut(read, len(samples), sample_rate))
    return np.concatenate([samples[:0], *join(chunks, sample_rate)], dtype=np.float32)
