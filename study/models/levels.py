"""The levels that networks compare their input with. Silence and faint passages are left out.

Powers and weights are (batch, frames). A frame's floor is the level that its stretch of the signal
does not fall below. A loud call leaves it as it is, and it steps down just where a silence begins.
"""

import torch
from torch import Tensor
from torch.nn.functional import max_pool1d, pad

REACH_S = 2.0  # of a local mean, on each side of its frame
EVENT_S = 1.5  # a sound that is shorter than this does not raise the floor
FAINT_FLOOR = 1e-2  # of a floor nearby: such a frame belongs to another passage
SILENT = 1e-7  # of the loudest frame nearby
TRACE = 1e-6  # the weight of what is left out, which counts only where there is nothing else
PAUSE_S = 0.3  # a shorter gap is part of the sound around it
FAINT_SOUND = 1e-3  # of the loudest frame
FRAME_S = 0.02  # of a waveform


class LocalMean:
    """Averages (batch, frames, features) around each frame, over frames of the same passage."""

    def __init__(self, power: Tensor, frames_per_s: float) -> None:
        self._reach = round(REACH_S * frames_per_s)
        event = round(EVENT_S / 2 * frames_per_s)
        floor = _highest(-_highest(-power.detach(), event), event)
        present = floor >= FAINT_FLOOR * _highest(floor, self._reach)
        present = present & (power >= SILENT * _highest(power.detach(), self._reach))
        self._weights = present.float().clamp(min=TRACE)[..., None]
        self._totals = self._sums(self._weights)

    def __call__(self, values: Tensor) -> Tensor:
        return self._sums(values * self._weights) / self._totals

    def _sums(self, terms: Tensor) -> Tensor:
        if not torch.onnx.is_in_onnx_export() and terms.shape[1] <= self._reach + 1:
            return terms.sum(1, keepdim=True)  # a training crop is all within reach
        # In double precision, or a loud passage would leave no digits for a faint one after it.
        running = pad(terms, (0, 0, self._reach + 1, self._reach)).double().cumsum(1)
        width = 2 * self._reach + 1
        return (running[:, width:] - running[:, :-width]).float()


def sounding(power: Tensor, frames_per_s: float) -> Tensor:
    """Weights that sum to 1 over the frames that lie in no long silence."""
    nearby = _highest(power.detach(), round(PAUSE_S / 2 * frames_per_s))
    weights = (nearby >= FAINT_SOUND * nearby.amax(1, keepdim=True)).float()
    return weights / weights.sum(1, keepdim=True)


def level_of(audio: Tensor, sample_rate: int) -> Tensor:
    """Each signal's RMS, without its silences. Dividing by it treats all levels alike."""
    size = round(FRAME_S * sample_rate)

    def sums(terms: Tensor) -> Tensor:
        whole = pad(terms, (0, size - 1 - (terms.shape[1] - 1) % size))
        return whole.reshape(terms.shape[0], -1, size).sum(2)

    energy = sums(audio.square())
    weights = sounding(energy, 1 / FRAME_S)
    counts = sums(audio[:1] * 0 + 1)
    power = (energy * weights).sum(1, keepdim=True) / (counts * weights).sum(1, keepdim=True)
    return power.sqrt().clamp(min=1e-15)


def _highest(values: Tensor, reach: int) -> Tensor:
    return max_pool1d(values[:, None], 2 * reach + 1, 1, reach)[:, 0]
