"""What the benchmarks share: a clock, and audio."""

import tempfile
import time
from pathlib import Path

import numpy as np

from study.audio import files
from study.audio.bank import levelled
from study.commands.run import open_task
from study.corpus.sounds import render
from study.plan.load import load_spec

RATE = 16000


def timed(work):
    """Seconds, and what the work gave."""
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def row(name, baseline_s, ours_s, **more):
    return {
        "name": name,
        "baseline_s": baseline_s,
        "ours_s": ours_s,
        "ratio": baseline_s / ours_s,
        **more,
    }


def speech(data, part="test", study="mismatch_grid"):
    """A part of the quick preset's corpus, as signals with their speakers."""
    with tempfile.TemporaryDirectory() as out:
        clips = open_task(load_spec(study, {"data": data}, [])[1], Path(out)).corpus.speech[part]
    signals = (files.read(Path(c.path), RATE) if c.path else render(c.digest, RATE) for c in clips)
    return [(levelled(signal), clip.group) for signal, clip in zip(signals, clips, strict=True)]


def noisy(signal, take=0):
    return signal + np.resize(levelled(render(f"traffic/0/bench{take}/0/4", RATE)), len(signal)) / 2
