"""Reverberation, by room impulse responses (RIRs) whose peak lies `LEAD` samples in."""

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from study.arrays import Audio, Floats
from study.audio.bank import Bank, Row
from study.degradations import Degradation
from study.degradations.rooms import LEAD
from study.degradations.snr import Uniform


class Reverberation(Degradation):
    """y = x * r, with the RIR's peak at lag 0 and the level restored."""

    def __init__(self, rirs: Bank, rt60_s: Uniform) -> None:
        measured = rirs.column("rt60_s")
        inside = np.flatnonzero((rt60_s.low <= measured) & (measured < rt60_s.high))
        self._rirs, self._items = rirs, inside[measured[inside].argsort()]
        self._taps = int(rirs.lengths[self._items].max())
        self.context = (self._taps - LEAD, LEAD)

    def shapes(self, count: int, length: int) -> list[tuple[int, ...]]:
        return [(count, self._taps)]

    def draw(
        self, rng: np.random.Generator, out: list[Audio], quantiles: Floats | None = None
    ) -> None:
        quantiles = rng.random(len(out[0])) if quantiles is None else quantiles
        for quantile, taps in zip(quantiles, out[0], strict=True):
            rir = self._rirs[self._item(quantile)]
            taps[: len(rir)], taps[len(rir) :] = rir, 0

    def _item(self, quantile: float) -> int:
        return int(self._items[int(quantile * len(self._items))])

    def labels(self, quantile: float) -> Row:
        row = self._rirs.rows[self._item(quantile)]
        return {"recording": row["name"], "snr_db": None, "rt60_s": row["rt60_s"]}

    def apply(self, target: Tensor, target_power: Tensor, drawn: list[Tensor]) -> Tensor:
        """The convolution is circular. What wraps round falls in the context, which is dropped."""
        length = target.shape[1]
        size = next_fast_len(length, real=True)
        spectrum = torch.fft.rfft(target, size) * torch.fft.rfft(drawn[0], size)
        wet: Tensor = torch.fft.irfft(spectrum, size)
        gain: Tensor = target.norm(dim=1, keepdim=True) / wet.norm(dim=1, keepdim=True).clamp(
            min=1e-30
        )
        return wet.roll(-LEAD, dims=1)[:, :length] * gain
