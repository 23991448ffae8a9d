"""Degradations that are a function of the audio and a level: clipping, and users' own."""

import inspect
from collections.abc import Callable

import numpy as np
from torch import Tensor

from study.arrays import Audio, Floats
from study.audio.bank import Row
from study.degradations import Degradation
from study.degradations.snr import Snr, snr_at

NEWTON_STEPS = 10


def clip(audio: Tensor, snr_db: Tensor) -> Tensor:
    """Equation 12, with each signal's threshold set so that it is left at an SNR above 0 dB.

    The size of what is cut off falls with the threshold and is convex in it, so Newton's method
    rises to the answer from zero and never passes it. A fixed number of steps needs no GPU wait.
    """
    size = audio.abs()
    wanted = size.norm(dim=1, keepdim=True) * 10 ** (-snr_db[:, None] / 20)
    threshold = wanted * 0
    for _ in range(NEWTON_STEPS):
        excess = (size - threshold).relu_()
        error = excess.norm(dim=1, keepdim=True)
        threshold += (error - wanted) * error / excess.sum(1, keepdim=True).clamp(min=1e-30)
    return audio.clamp(-threshold, threshold)


class Levelled(Degradation):
    """Calls `function(audio, level)`, with `sample_rate` and `uniform` if it takes those."""

    def __init__(self, function: Callable[..., Tensor], levels: Snr, sample_rate: int) -> None:
        self._function, self._levels = function, levels
        takes = inspect.signature(function).parameters
        self._options = {"sample_rate": sample_rate} if "sample_rate" in takes else {}
        self._random = "uniform" in takes

    def shapes(self, count: int, length: int) -> list[tuple[int, ...]]:
        return [(count,), (count, length)] if self._random else [(count,)]

    def draw(
        self, rng: np.random.Generator, out: list[Audio], quantiles: Floats | None = None
    ) -> None:
        out[0][:] = snr_at(
            self._levels, rng.random(len(out[0])) if quantiles is None else quantiles
        )
        if self._random:
            rng.random(dtype=np.float32, out=out[1])

    def labels(self, quantile: float) -> Row:
        return {"recording": "", "snr_db": float(snr_at(self._levels, np.array(quantile)))}

    def apply(self, target: Tensor, target_power: Tensor, drawn: list[Tensor]) -> Tensor:
        random = {"uniform": drawn[1]} if self._random else {}
        # A copy, since a function that works in place would degrade the target too.
        out = self._function(target.clone(), drawn[0], **self._options, **random)
        if out.shape != target.shape:
            raise ValueError(f"the degradation gave {tuple(out.shape)} for {tuple(target.shape)}")
        return out.float()
