"""Learn one speaker's atoms. Writes `model.safetensors` and the objective's `history.json`."""

import json
from pathlib import Path
from typing import Any

from pydantic import field_serializer

from study.audio.bank import Row
from study.separation.settings import Nmf, Phones
from study.stages.context import Context
from study.stages.signals import Signals
from study.stages.stage import MODEL_FILE, Config, Stage


class Dictionary(Config):
    version = 3
    uses_gpu = True
    precious = True

    nmf: Nmf
    phones: list[Phones] | None  # of each sentence, for a dictionary by phoneme
    seed: int
    sample_rate: int

    @field_serializer("nmf")
    def _only_what_is_read(self, nmf: Nmf) -> Any:
        return nmf.without("mask_power", "atoms" if self.phones else "phoneme_atoms")

    def run(self, context: Context, folder: Path) -> None:
        from safetensors.torch import save_file

        from study.separation.dictionaries import learn_dictionary

        speech = context.bank("speech")
        sentences = [speech[item] for item in range(len(speech))]
        phones = self.phones and list(map(_shifted, self.phones, speech.rows))
        atoms, objectives = learn_dictionary(
            sentences, self.sample_rate, self.nmf, self.seed, context.device, phones
        )
        save_file({"atoms": atoms.cpu().contiguous()}, folder / MODEL_FILE)
        curve = [{"step": step, "train": value} for step, value in enumerate(objectives, 1)]
        (folder / "history.json").write_text(json.dumps({"curve": curve}))


def dictionary(speech: Signals, nmf: Nmf, phones: list[Phones] | None, seed: int) -> Stage:
    config = Dictionary(nmf=nmf, phones=phones, seed=seed, sample_rate=speech.sample_rate)
    atoms = nmf.phoneme_atoms if phones else nmf.atoms
    label = f"{'phoneme' if phones else 'speaker'} dictionary of {speech.label}"
    cost = speech.seconds * atoms * nmf.iterations * 2e-6
    size = 2 * atoms * nmf.window_and_hop(speech.sample_rate)[0]
    return Stage(config, {"speech": speech.bank}, label, cost, size)


def _shifted(phones: Phones, row: Row) -> Phones:
    """At their times in the audio that is left without its silences."""

    def moved(time: float) -> float:
        return time - sum(min(max(time, start), stop) - start for start, stop in row["removed_s"])

    return [(moved(start), moved(end), label) for start, end, label in phones]
