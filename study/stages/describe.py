"""Summarise a noise set, or noisy recordings. Writes `description.json`."""

import json
from pathlib import Path

from study.advice.description import describe_noise, describe_recordings
from study.stages.context import Context


def run(context: Context, folder: Path) -> None:
    rate = context.job["config"]["sample_rate"]
    if context.job["config"]["noisy"]:
        signals, _ = context.signals()
        found = describe_recordings(signals.__getitem__, signals.lengths.tolist(), rate)
    else:
        bank = context.bank("signals")
        found = describe_noise(bank.__getitem__, bank.lengths.tolist(), bank.column("group"), rate)
    (folder / "description.json").write_text(json.dumps(found))
