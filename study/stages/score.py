"""Score signals against clean speech. Writes `scores.json`, and one example to listen to."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from study.audio.files import to_flac
from study.metrics import score
from study.stages.context import Context

EXAMPLE_S = 5


def run(context: Context, folder: Path) -> None:
    config, references = context.job["config"], context.bank("reference")
    signals, labels = context.signals()
    rate, rows = config["sample_rate"], []
    for item, row in enumerate(labels):
        context.progress(item / len(labels))
        if row["held_out"]:
            continue
        about = {
            "utterance": row["name"],
            "speaker": row["group"],
            "recording": row["recording"],
            "input_snr": row["snr_db"],
        }
        estimate = signals[item]
        for metric in config["metrics"]:
            result = score(metric, references[item], estimate, rate)
            rows.append({**about, "metric": metric, **asdict(result)})
    (folder / "scores.json").write_text(json.dumps(rows))

    if config["example"]:
        item = min(range(len(labels)), key=lambda item: labels[item]["snr_db"])
        for name, samples in [("reference", references[item]), ("estimate", signals[item])]:
            samples = np.nan_to_num(samples[: EXAMPLE_S * rate], posinf=0, neginf=0)
            (folder / f"{name}.flac").write_bytes(to_flac(samples, rate))
