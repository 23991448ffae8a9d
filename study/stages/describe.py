"""Summarise a noise set, or noisy recordings. Writes `description.json`."""

import json
from pathlib import Path

from study.advice.description import describe_noise, describe_recordings
from study.stages.context import Context


def run(context: Context, folder: Path) -> None:
    (signals, labels), rate = context.signals(), context.job["config"]["sample_rate"]
    read, lengths = signals.__getitem__, signals.lengths.tolist()
    if context.job["config"]["noisy"]:
        found = describe_recordings(read, lengths, rate)
    else:
        found = describe_noise(read, lengths, [row["group"] for row in labels], rate)
    (folder / "description.json").write_text(json.dumps(found))
