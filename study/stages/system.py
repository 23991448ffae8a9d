"""Pass signals through an outside system: `function(audio, sample_rate) -> audio`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from study import plugins
from study.arrays import Audio
from study.audio.bank import write_bank
from study.errors import BadInput
from study.stages.context import Context
from study.stages.signals import OfSignals, Signals
from study.stages.stage import Stage

SLACK_S = 0.1  # by which its output's length may differ, as whole frames make it


class System(OfSignals):
    version = 1
    transient = True

    sample_rate: int

    def run(self, context: Context, folder: Path) -> None:
        function = plugins.load(str(context.plugin("system")))
        signals, labels = context.signals(self.snr)
        items = context.counted(len(labels))
        outputs = (call(function, signals[item], self.sample_rate) for item in items)
        write_bank(folder, zip(outputs, labels, strict=True))


def call(function: Callable[[Audio, int], Any], samples: Audio, rate: int) -> Audio:
    out = np.asarray(function(samples, rate), np.float32).squeeze()
    if out.ndim != 1 or abs(len(out) - len(samples)) > SLACK_S * rate:
        raise BadInput(f"the system gave audio shaped {out.shape} for {samples.shape}")
    return np.pad(out[: len(samples)], (0, max(0, len(samples) - len(out))))


def system(plugin: plugins.Pinned, signals: Signals) -> Signals:
    stage = Stage(
        System(snr=signals.snr, sample_rate=signals.sample_rate),
        signals.inputs,
        label=f"{signals.label} through {plugins.short_name(plugin.name)}",
        cost=signals.seconds / 50,
        size=signals.bank.size,
        plugins={"system": plugin},
    )
    return signals.become(stage)
