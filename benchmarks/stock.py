"""Training as a competent user would write it in stock PyTorch: fp32, eager, with a DataLoader.

It needs only torch and NumPy. The layers are the product's own, so both train the same model.
"""

import copy

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, RandomSampler

from study.degradations.snr import snr_at
from study.models.cnn_blstm import CnnBlstm
from study.training.trainer import parameter_groups


class StockModel(CnnBlstm):
    """With torch's own STFT, and with band matrices in the form that is fastest in fp32."""

    def __init__(self, settings, sample_rate):
        super().__init__(settings, sample_rate)
        if settings.bands:
            self.merge = self.merge[::2].contiguous()
            self.spread = self.spread[: len(self.spread) // 2, ::2].contiguous()

    def band_power(self, spectrum):
        power = spectrum.real.square() + spectrum.imag.square()
        return power @ self.merge if self.settings.bands else power

    def to_bins(self, parts):
        return torch.complex(*(p @ self.spread if self.settings.bands else p for p in parts))

    def forward(self, audio):
        shape = {"n_fft": self.stft.size, "hop_length": self.stft.hop, "window": self.stft.window}
        spectrum = torch.stft(audio, **shape, pad_mode="constant", return_complex=True).mT
        return torch.istft((spectrum * self.mask(spectrum)).mT, **shape, length=audio.shape[1])


class Pairs(Dataset):
    """A random crop of each target, with noise added. `noise` is a list of clips a recording."""

    def __init__(self, targets, noise, snr_y, length):
        self.targets, self.noise, self.snr_y, self.length = targets, noise, snr_y, length
        self.powers = [float(np.mean(target**2)) for target in targets]
        self.shares = [np.cumsum([len(clip) for clip in clips]) for clips in noise]

    def __len__(self):
        return len(self.targets)

    def __getitem__(self, item):
        a, b, c, d, e = torch.rand(5, dtype=torch.float64).tolist()
        target = self.crop(self.targets[item], a, "constant")
        recording = int(b * len(self.noise))
        clip = np.searchsorted(self.shares[recording], c * self.shares[recording][-1])
        noise = self.crop(self.noise[recording][clip], d, "wrap")
        snr = snr_at(self.snr_y, np.array(e))
        gain = np.sqrt(self.powers[item] / (np.mean(noise**2) + 1e-8) / 10 ** (snr / 10))
        return target + np.float32(gain) * noise, target

    def crop(self, samples, where, padding):
        if len(samples) < self.length:
            samples = np.pad(samples, (0, self.length - len(samples)), padding)
        start = int(where * (len(samples) - self.length + 1))
        return samples[start : start + self.length]


def steps(model, pairs, settings, total, device="cpu", workers=0):
    """Train, yielding after each step."""
    sampler = RandomSampler(pairs, num_samples=total * settings.batch_size)
    loader = DataLoader(
        pairs, settings.batch_size, sampler=sampler, num_workers=workers, pin_memory=device != "cpu"
    )
    optimiser = torch.optim.AdamW(parameter_groups(model, settings), betas=(0.9, settings.beta2))
    power = np.mean(pairs.powers)
    for step, batch in enumerate(loader):
        more_noisy, target = (side.to(device, non_blocking=True) for side in batch)
        for group in optimiser.param_groups:
            group["lr"] = settings.rate_at(step, total)
        optimiser.zero_grad()
        (torch.nn.functional.mse_loss(model(more_noisy), target) / power).backward()
        optimiser.step()
        yield step + 1


def train(model, pairs, validation_pairs, settings):
    """Leaves the model with the weights that validated best."""
    sampler = RandomSampler(validation_pairs, num_samples=settings.validation_pairs)
    validation = list(DataLoader(validation_pairs, settings.batch_size, sampler=sampler))
    best, weights = np.inf, None
    for step in steps(model, pairs, settings, settings.steps):
        if step % settings.validate_every == 0 or step == settings.steps:
            with torch.no_grad():
                loss = sum(torch.nn.functional.mse_loss(model(y), x) for y, x in validation)
            if loss < best:
                best, weights = loss, copy.deepcopy(model.state_dict())
    model.load_state_dict(weights)
