"""Split mixtures by masks that sum to one, and resynthesise with the mixture's phase."""

from collections.abc import Sequence

import torch
from torch import Tensor

from study.arrays import Audio
from study.audio.silence import without_offset
from study.separation.activations import activate
from study.separation.dictionaries import Analysis
from study.separation.settings import Nmf


@torch.inference_mode()
def separate(
    mixtures: Sequence[Audio], dictionaries: Sequence[Tensor], sample_rate: int, settings: Nmf
) -> list[Audio]:
    """For each mixture, its speakers along a new first axis. They sum to it.

    A mixture may be (channels, samples). Its channels share masks, so each voice keeps its place.
    """
    analysis = Analysis(settings, sample_rate, dictionaries[0].device)
    centred = [without_offset(mixture, sample_rate) for mixture in mixtures]
    spectra = [analysis.spectrum(mixture) for mixture in centred]
    features = torch.cat([analysis.features(spectrum) for spectrum in spectra], dim=1)
    rows, _ = activate(features, torch.cat([*dictionaries]), settings.sparsity, settings.iterations)
    own = torch.split(rows, [len(atoms) for atoms in dictionaries])
    sizes = torch.stack([atoms.T @ some for atoms, some in zip(dictionaries, own, strict=True)])
    power = 1e9 if settings.mask_power == "hard" else settings.mask_power
    masks = analysis.to_bins(
        (sizes.clamp(min=1e-30).log() * (power / settings.exponent)).softmax(0)
    )
    each = torch.split(masks, [spectrum.shape[1] for spectrum in spectra], dim=2)
    separated = []
    for mixture, sound, spectrum, mask in zip(mixtures, centred, spectra, each, strict=True):
        length = mixture.shape[-1]
        channels = [analysis.stft.masked_inverse(one[None], mask.mT, length) for one in spectrum]
        voices = torch.stack(channels, dim=1).cpu().numpy().reshape(-1, *mixture.shape)
        separated.append(voices + (mixture - sound) / len(voices))
    return separated


@torch.inference_mode()
def ideal_estimate(mixture: Audio, speaker: Audio, sample_rate: int) -> Audio:
    """By the ideal ratio mask: the speaker's share of the two true magnitudes."""
    analysis = Analysis(Nmf(), sample_rate, "cpu")
    spectrum, own = analysis.spectrum(mixture), analysis.spectrum(speaker)
    mask = own.abs() / (own.abs() + (spectrum - own).abs()).clamp(min=1e-30)
    return analysis.stft.masked_inverse(spectrum, mask, len(mixture))[0].numpy()
