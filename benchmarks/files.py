"""`nytt enhance` with the quick model, as a whole command, against a plain loop."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.common import RATE, noisy, row, speech, timed
from study.models.file import save_model
from study.plan.load import load_spec

SHORT_FILES, LONG_MINUTES = 2000, 60


# A child's peak memory starts from its parent's, so a small process stands between.
WATCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def run(*arguments):
    """Seconds and peak megabytes of a module, run as a command."""
    command = [sys.executable, "-c", WATCH, sys.executable, "-m", *map(str, arguments)]
    seconds, done = timed(lambda: subprocess.run(command, capture_output=True, text=True))
    if done.returncode:
        raise RuntimeError(done.stderr)
    return seconds, float(done.stdout)


def enhance(data):
    """The row is the case with the lower ratio."""
    signals, cases = [noisy(signal, i) for i, (signal, _) in enumerate(speech(data))], []
    with tempfile.TemporaryDirectory() as scratch:
        model, short, long = (Path(scratch, name) for name in ("model", "short", "long"))
        save_model(model, load_spec("mismatch_grid", {}, [])[1].model.build(RATE))
        short.mkdir(), long.mkdir()
        for number in range(SHORT_FILES):
            soundfile.write(short / f"{number}.wav", signals[number % len(signals)], RATE)
        minute = soxr.resample(np.resize(np.concatenate(signals), (2, 60 * RATE)).T, RATE, 48000)
        with soundfile.SoundFile(long / "hour.wav", "w", 48000, 2) as file:
            for _ in range(LONG_MINUTES):
                file.write(minute)
        for folder in (short, long):
            audio_s = sum(soundfile.info(path).duration for path in folder.iterdir())
            ours_s, ours_mb = run("study", "enhance", model, folder, "--out", f"{folder}-ours")
            plain_s, plain_mb = run("benchmarks.plain_enhance", model, folder, f"{folder}-plain")
            more = {
                "times_real_time": audio_s / ours_s,
                "ours_mb": ours_mb,
                "baseline_mb": plain_mb,
            }
            cases.append(row(folder.name, plain_s, ours_s, **more))
    worst = min(cases, key=lambda case: case["ratio"])
    return row("enhance", worst["baseline_s"], worst["ours_s"], cases=cases)
