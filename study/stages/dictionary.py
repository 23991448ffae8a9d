"""Learn one speaker's atoms. Writes `model.safetensors` and the objective's `history.json`."""

import json
from pathlib import Path

from safetensors.torch import save_file

from study.audio.bank import Row
from study.separation.dictionaries import Phones, learn_dictionary
from study.separation.settings import Nmf
from study.stages import MODEL_FILE
from study.stages.context import Context


def run(context: Context, folder: Path) -> None:
    config, speech = context.job["config"], context.bank("speech")
    atoms, objectives = learn_dictionary(
        [speech[item] for item in range(len(speech))],
        config["sample_rate"],
        Nmf(**config["nmf"]),
        config["seed"],
        context.device,
        config["phones"] and list(map(_shifted, config["phones"], speech.rows)),
    )
    save_file({"atoms": atoms.cpu().contiguous()}, folder / MODEL_FILE)
    curve = [{"step": step, "train": value} for step, value in enumerate(objectives, 1)]
    (folder / "history.json").write_text(json.dumps({"curve": curve}))


def _shifted(phones: Phones, row: Row) -> Phones:
    """At their times in the audio that is left without its silences."""

    def moved(time: float) -> float:
        return time - sum(min(max(time, start), stop) - start for start, stop in row["removed_s"])

    return [(moved(start), moved(end), label) for start, end, label in phones]
