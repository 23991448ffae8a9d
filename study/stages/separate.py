"""Estimate the first speaker of each mixture. The second is what is left."""

import json
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from study.arrays import Audio
from study.audio.bank import write_bank
from study.models.file import load_model
from study.models.inference import enhance
from study.separation.masks import ideal_estimate, separate
from study.separation.settings import Nmf
from study.stages.context import Context


def run(context: Context, folder: Path) -> None:
    model, (mixtures, labels) = context.folder("model"), context.signals()
    about = json.loads((model / "separator.json").read_bytes())
    method, rate = about["method"], about["sample_rate"]

    @cache
    def part(*speakers: str) -> Any:
        path = model / f"{about['parts'].index(list(speakers))}.safetensors"
        if method == "dnn":
            return load_model(path, context.plugin("model")).to(context.device)
        return load_file(path, context.device)["atoms"]

    def estimates(speakers: tuple[str, ...], items: list[int]) -> list[Audio]:
        if method == "ideal_mask":
            return [ideal_estimate(mixtures[i], mixtures.banks[0][i], rate) for i in items]
        if method == "dnn":
            return [enhance(part(*speakers), mixtures[i], rate) for i in items]
        mixed, dictionaries = [mixtures[i] for i in items], [*map(part, speakers)]
        return [voices[0] for voices in separate(mixed, dictionaries, rate, Nmf(**about["nmf"]))]

    pairs = groupby(
        context.counted(len(labels)), lambda i: tuple(b.rows[i]["group"] for b in mixtures.banks)
    )
    voices = (voice for speakers, items in pairs for voice in estimates(speakers, list(items)))
    write_bank(folder, zip(voices, labels, strict=True))
