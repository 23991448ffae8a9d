"""Take noise from the pauses of noisy signals, into a bank that says how loud and steady it is."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from study.arrays import Audio
from study.audio.bank import Row, power, write_bank
from study.audio.pauses import joined_pauses, unsteadiness
from study.stages.context import Context

SHORTEST_S = 0.25


def run(context: Context, folder: Path) -> None:
    (signals, labels), rate = context.signals(), context.job["config"]["sample_rate"]

    def pauses() -> Iterator[tuple[Audio, Row]]:
        for item in context.counted(len(labels)):
            if labels[item]["held_out"]:
                continue
            noise = joined_pauses(samples := signals[item], rate)
            if len(noise) >= SHORTEST_S * rate and np.ptp(noise):
                yield (
                    noise,
                    {"share": power(noise) / power(samples), "spread": unsteadiness(noise, rate)},
                )

    write_bank(folder, pauses())
