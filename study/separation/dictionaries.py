"""A speaker's dictionary: learnt from all their speech at once, or from each phoneme by itself."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from study.arrays import Audio
from study.audio.bands import mel_triangles
from study.models.levels import sounding
from study.models.stft import Stft
from study.separation import nmf
from study.separation.settings import Nmf, Phones

HIGH_PASS_ORDER = 4


class Analysis:
    """From audio to the spectra that are factorised, and from those back to the STFT's bins."""

    def __init__(self, settings: Nmf, sample_rate: int, device: str | torch.device) -> None:
        self.stft, self._settings = Stft(*settings.window_and_hop(sample_rate)).to(device), settings
        self._hz = torch.fft.rfftfreq(self.stft.size, 1 / sample_rate, device=device)
        self._frames_per_s = sample_rate / self.stft.hop
        self._mel = None
        if settings.mel_bands:
            triangles = mel_triangles(len(self._hz), settings.mel_bands, sample_rate)
            self._mel = torch.from_numpy(triangles).to(device)

    def spectrum(self, samples: Audio) -> Tensor:
        """(channels, frames, bins), of one channel or of (channels, samples)."""
        spectrum: Tensor = self.stft(torch.tensor(np.atleast_2d(samples), device=self._hz.device))
        return spectrum

    def features(self, spectrum: Tensor, high_pass: bool = False) -> Tensor:
        """(bins or bands, frames), scaled so that a frame's square norm is 1 on average."""
        sizes = spectrum.abs().mean(0).T
        if high_pass and (corner := self._settings.high_pass_hz):  # a Butterworth filter's gain
            sizes = sizes * (1 + (corner / self._hz[:, None]) ** (2 * HIGH_PASS_ORDER)).rsqrt()
        sizes = sizes / sizes.max().clamp(min=1e-30)
        sizes = (sizes if self._mel is None else self._mel @ sizes) ** self._settings.exponent
        weights = sounding(spectrum.abs().square().mean((0, 2))[None], self._frames_per_s)[0]
        scaled: Tensor = sizes / (sizes.square().sum(0) @ weights).sqrt().clamp(min=1e-30)
        return scaled

    def to_bins(self, masks: Tensor) -> Tensor:
        """The mel triangles sum to one at each bin, so masks that sum to one still do."""
        return masks if self._mel is None else self._mel.T @ masks


def learn_dictionary(
    sentences: Sequence[Audio],
    sample_rate: int,
    settings: Nmf,
    seed: int = 0,
    device: str = "cpu",
    phones: Sequence[Phones] | None = None,
) -> tuple[Tensor, list[float]]:
    """Atoms, and the objective for a frame after each iteration."""
    analysis = Analysis(settings, sample_rate, device)
    each = [analysis.features(analysis.spectrum(samples), high_pass=True) for samples in sentences]
    spectra = torch.cat(each, dim=1)
    groups, counts = [spectra], [settings.atoms]
    if phones:
        hop_s = analysis.stft.hop / sample_rate
        labels = np.concatenate(
            [_labels(p, x.shape[1], hop_s) for p, x in zip(phones, each, strict=True)]
        )
        names, frames = np.unique(labels, return_counts=True)
        groups = [spectra[:, torch.from_numpy(labels == name)] for name in names]
        counts = _shares(frames.tolist(), settings.phoneme_atoms)
    learnt = [
        nmf.learn(group.contiguous(), count, settings.sparsity, settings.iterations, seed)
        for group, count in zip(groups, counts, strict=True)
    ]
    objectives = np.sum([objectives for *_, objectives in learnt], axis=0) / spectra.shape[1]
    return torch.cat([atoms for atoms, *_ in learnt]), objectives.tolist()


def _labels(phones: Phones, frames: int, hop_s: float) -> list[str]:
    """The phone at the centre of each frame."""
    places = np.searchsorted([end for _, end, _ in phones], np.arange(frames) * hop_s, "right")
    return [phones[place][2] for place in np.minimum(places, len(phones) - 1)]


def _shares(frames: list[int], atoms: int) -> list[int]:
    """One atom for each phoneme, and each further one where there are most frames to an atom."""
    counts = [1] * len(frames)
    for _ in range(min(atoms, sum(frames)) - len(frames)):
        counts[max(range(len(frames)), key=lambda i: frames[i] / counts[i])] += 1
    return counts
