"""The baseline for `enhance`: read each file, resample, run the model in fp32, and write it."""

import sys
from pathlib import Path

import soundfile
import soxr
import torch

from study.models.file import load_model

model, folder, out = load_model(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3])
out.mkdir()
stft = {"n_fft": model.stft.size, "hop_length": model.stft.hop, "window": model.stft.window}
for path in sorted(folder.iterdir()):
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    if rate != model.sample_rate:
        samples = soxr.resample(samples, rate, model.sample_rate)
    with torch.inference_mode():
        audio = torch.from_numpy(samples.T).contiguous()
        spectrum = torch.stft(audio, **stft, pad_mode="constant", return_complex=True).mT
        samples = torch.istft(
            (spectrum * model.mask(spectrum)).mT, **stft, length=len(samples)
        ).T.numpy()
    if rate != model.sample_rate:
        samples = soxr.resample(samples, model.sample_rate, rate)
    soundfile.write(out / path.name, samples, rate)
