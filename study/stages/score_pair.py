"""Score one or both speakers of each mixture. Writes what `score` writes."""

import json
from pathlib import Path

from study.stages.context import Context
from study.stages.score import score_rows, write_example


def run(context: Context, folder: Path) -> None:
    """The second speaker gets what the first leaves. Unprocessed, both get the mixture."""
    config, (mixtures, labels), rows = context.job["config"], context.signals(), []
    separated = context.bank("estimates") if "estimates" in context.job["inputs"] else None
    for item in context.counted(len(labels)):
        mixture = mixtures[item]
        voices = [
            bank[item] * gains[item]
            for bank, gains in zip(mixtures.banks, mixtures.gains, strict=True)
        ]
        estimates = [separated[item], mixture - separated[item]] if separated else [mixture] * 2
        for side in config["sides"]:
            about = {
                **mixtures.banks[side].rows[item],
                "snr_db": labels[item]["snr_db"] * (1 - 2 * side) + 0.0,
            }
            rows += score_rows(config, about, voices[side], estimates[side], voices[1 - side])
        if config["example"] and item == 0:
            side = config["sides"][0]
            write_example(
                folder, config["sample_rate"], reference=voices[side], estimate=estimates[side]
            )
    (folder / "scores.json").write_text(json.dumps(rows))
