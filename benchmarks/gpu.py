"""Check the GPU path against the CPU's, and time it against stock PyTorch.

    python -m benchmarks.gpu

It needs only torch, NumPy and SciPy, and makes its own audio. Without a GPU it runs the same
checks on the CPU, at small sizes. It exits with status 1 if a check fails.
"""

import json
import sys
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from benchmarks import stock
from study.audio.bank import Bank, Signals, power, write_index, write_shard
from study.corpus.sounds import render
from study.degradations.noise import AddedNoise
from study.degradations.snr import Uniform
from study.metrics.si_sdr import si_sdr
from study.models.cnn_blstm import CnnBlstm
from study.models.inference import enhance
from study.models.settings import CnnBlstmSettings
from study.training.batches import Data
from study.training.device import prepare_device
from study.training.settings import Training
from study.training.trainer import Seeds, Trainer

RATE, SNR_Y = 16000, Uniform(-5, 5)
SMALL = CnnBlstmSettings(32, 16, (8,), (5, 3), hidden=64, layers=1, bands=64, local_path=True)
SHORT = Training(None, 300, 16, None, 1, 5e-3, "warmup_linear", 0.99, 0.5, 50, 16, "fp32")
TABLE_4_STEPS = 24 * 300_000


def bank(folder, kind, part, count):
    clips = [render(f"{kind}/0/{part}{i}/0/4", RATE) for i in range(count)]
    clips = [clip * np.float32(0.05 / np.sqrt(power(clip))) for clip in clips]
    (folder := Path(folder, f"{kind}-{part}")).mkdir()
    write_index(folder, write_shard(folder / "0", ((c, {"group": i}) for i, c in enumerate(clips))))
    return Bank(folder)


def trainer(data, model, settings, device):
    return Trainer(lambda: CnnBlstm(model, RATE), data, settings, Seeds(0, 1, 0), device)


def finish(training):
    for _ in training.run():
        pass
    return training.best_model()


def checks(data, test, device):
    """Yields a name, a measured value, and the range that it must lie in."""

    def gain(model):
        return np.mean([si_sdr(s, enhance(model, y, RATE)) - si_sdr(s, y) for s, y in test])

    for name, sizes in [("paper", CnnBlstmSettings()), ("quick", SMALL)]:
        model, noisy = CnnBlstm(sizes, RATE), test[0][1]
        on_cpu = enhance(model, noisy, RATE)
        agreement = si_sdr(on_cpu, enhance(model.to(device), noisy, RATE))
        yield f"{name} model's output against the CPU's, dB", agreement, (80, np.inf)

    brief = replace(SHORT, steps=10, validate_every=10, micro_batch_size=3)
    losses = []
    for where in ("cpu", device):
        finish(training := trainer(data, SMALL, brief, where))
        losses.append(training.curve[-1]["validation"])
    yield "loss after 10 steps over the CPU's", losses[1] / losses[0], (0.999, 1.001)

    reference = gain(finish(trainer(data, SMALL, SHORT, "cpu")))
    yield "gain of NyTT on the CPU, dB", reference, (1, np.inf)
    for precision in ("fp32", "bf16") if device == "cuda" else ("fp32",):
        settings = replace(SHORT, precision=precision)
        stopped = trainer(data, SMALL, settings, device)
        list(islice(stopped.run(), 125))
        resumed = trainer(data, SMALL, settings, device)
        resumed.restore(stopped.checkpoint())
        whole = gain(finish(stopped))
        yield f"{precision} gain less the CPU's, dB", whole - reference, (-0.2, 0.2)
        yield f"{precision} resumed less unbroken, dB", gain(finish(resumed)) - whole, (-0.05, 0.05)

    if device == "cuda":
        settings = Training(None, 600, 50, None, 3, 1e-3, "warmup_linear", precision="bf16")
        model = finish(
            trainer(data, CnnBlstmSettings(), replace(settings, validate_every=100), device)
        )
        yield "paper model's gain after 600 steps, dB", gain(model), (1, np.inf)


def seconds_per_step(steps, device, warm_up, count):
    def clock(taken):
        list(islice(steps, taken))
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    began = clock(warm_up)
    return (clock(count) - began) / count


def timings(data, noise, device):
    """A training step, mixing included."""
    endless = {"epochs": None, "steps": 10**4, "validate_every": 10**4}
    cases = {"quick": (SMALL, replace(SHORT, **endless), 20, 300)}
    if device == "cuda":
        cases["paper"] = (CnnBlstmSettings(), Training(**endless), 10, 100)
    targets = [data.targets[item] for item in range(len(data.targets))]
    recordings = [[np.array(noise[item])] for item in range(len(noise))]
    for name, (sizes, settings, *counts) in cases.items():
        pairs = stock.Pairs(targets, recordings, SNR_Y, round(settings.segment_s * RATE))
        model, workers = stock.StockModel(sizes, RATE).to(device), 4 * (device == "cuda")
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=True):  # PyTorch's default
            steps = stock.steps(model, pairs, settings, 10**4, device, workers)
            row = {
                "name": f"{device}_step_{name}",
                "baseline_s": seconds_per_step(steps, device, *counts),
            }
        del steps, model
        for key, precision in [("ours_fp32_s", "fp32"), ("ours_s", "bf16" if workers else "fp32")]:
            steps = trainer(data, sizes, replace(settings, precision=precision), device).run()
            row[key] = seconds_per_step(steps, device, *counts)
        row["ratio"] = row["baseline_s"] / row["ours_s"]
        yield row | (
            {"table_4_hours": row["ours_s"] * TABLE_4_STEPS / 3600} if name == "paper" else {}
        )


def main():
    device, failed = prepare_device(1, gpu=True), 0
    print(torch.cuda.get_device_name() if device == "cuda" else "No GPU", torch.__version__)
    with tempfile.TemporaryDirectory() as folder:
        speech, observed = (bank(folder, kind, "train", 100) for kind in ("voice", "machines"))
        noise = bank(folder, "traffic", "added", 20)
        targets = Signals([speech, observed], [np.ones(100), np.full(100, 0.3)])
        data = Data(targets, np.arange(100) >= 90, AddedNoise(noise, SNR_Y), RATE)
        clean, test_noise = (bank(folder, kind, "test", 12) for kind in ("voice", "traffic"))
        test = [(clean[i], clean[i] + test_noise[i] * np.float32(0.7)) for i in range(12)]
        for name, value, (low, high) in checks(data, test, device):
            failed += not low <= value <= high
            print(f"{'ok' if low <= value <= high else 'FAILED':6} {name}: {value:.4f}", flush=True)
        for row in timings(data, noise, device):
            print(json.dumps(row), flush=True)
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
