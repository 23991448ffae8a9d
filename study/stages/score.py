"""Score signals against clean speech. Writes `scores.json`, and one example to listen to."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from study.arrays import Audio
from study.audio.bank import Row
from study.audio.files import to_flac
from study.metrics import score
from study.stages.context import Context

EXAMPLE_S = 5


def run(context: Context, folder: Path) -> None:
    config, references = context.job["config"], context.bank("reference")
    (signals, labels), rows = context.signals(), []
    for item in context.counted(len(labels)):
        if not labels[item]["held_out"]:
            rows += score_rows(config, labels[item], references[item], signals[item])
    (folder / "scores.json").write_text(json.dumps(rows))
    if config["example"]:
        hardness = [row.get("rt60_s") or -row["snr_db"] for row in labels]
        item = int(np.argmax(hardness))
        write_example(
            folder, config["sample_rate"], reference=references[item], estimate=signals[item]
        )


def score_rows(
    config: dict[str, Any],
    labels: Row,
    reference: Audio,
    estimate: Audio,
    other: Audio | None = None,
) -> list[Row]:
    about = {
        "utterance": labels["name"],
        "speaker": labels["group"],
        "recording": labels["recording"],
        "input_snr": labels["snr_db"],
        **({"rt60_s": labels["rt60_s"]} if "rt60_s" in labels else {}),
    }
    return [
        {
            **about,
            "metric": name,
            **asdict(score(name, reference, estimate, config["sample_rate"], other)),
        }
        for name in config["metrics"]
    ]


def write_example(folder: Path, rate: int, **signals: Audio) -> None:
    for name, samples in signals.items():
        samples = np.nan_to_num(samples[: EXAMPLE_S * rate], posinf=0, neginf=0)
        (folder / f"{name}.flac").write_bytes(to_flac(samples, rate))
