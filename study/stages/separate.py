"""Estimate the first speaker of each mixture. The second is what is left."""

from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from study.arrays import Audio
from study.audio.bank import write_bank
from study.stages.context import Context
from study.stages.separator import Separator, Speakers
from study.stages.signals import OfSignals, Signals
from study.stages.stage import Stage


class Separate(OfSignals):
    version = 3
    uses_gpu = True
    transient = True

    def run(self, context: Context, folder: Path) -> None:
        from safetensors.torch import load_file

        from study.models.file import load_model
        from study.models.inference import enhance
        from study.separation import masks

        model = context.folder("model")
        mixtures, labels = context.signals(self.snr)
        about = Separator.model_validate_json((model / "separator.json").read_bytes())
        rate = about.sample_rate

        @cache
        def part(*speakers: str) -> Any:
            path = model / f"{about.parts.index(speakers)}.safetensors"
            if about.nmf:
                return load_file(path, context.device)["atoms"]
            return load_model(path, context.plugin("model")).to(context.device)

        def estimates(speakers: Speakers, items: list[int]) -> list[Audio]:
            if not about.parts:
                return [
                    masks.ideal_estimate(mixtures[i], mixtures.banks[0][i], rate) for i in items
                ]
            if not about.nmf:
                return [enhance(part(*speakers), mixtures[i], rate) for i in items]
            mixed = [mixtures[item] for item in items]
            return [v[0] for v in masks.separate(mixed, [*map(part, speakers)], rate, about.nmf)]

        def speakers_of(item: int) -> Speakers:
            return tuple(bank.rows[item]["group"] for bank in mixtures.banks)

        pairs = groupby(context.counted(len(labels)), speakers_of)
        voices = (voice for speakers, items in pairs for voice in estimates(speakers, list(items)))
        write_bank(folder, zip(voices, labels, strict=True))


def separate(model: Stage, mixtures: Signals) -> Stage:
    part = next(iter(model.inputs.values()), model)
    return Stage(
        Separate(snr=mixtures.snr),
        {"model": model, **mixtures.inputs},
        label=f"{mixtures.label} by {model.label}",
        cost=mixtures.seconds * part.pace,
        size=mixtures.bank.size,
        plugins=part.model_plugin,
    )
