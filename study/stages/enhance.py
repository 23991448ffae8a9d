"""Run a model over signals, into a bank with the same labels."""

from pathlib import Path

from study.audio.bank import write_bank
from study.models.file import load_model
from study.models.inference import enhance
from study.stages import MODEL_FILE
from study.stages.context import Context


def run(context: Context, folder: Path) -> None:
    path, (signals, labels) = context.folder("model") / MODEL_FILE, context.signals()
    model, items = (
        load_model(path, context.plugin("model")).to(context.device),
        context.counted(len(labels)),
    )
    write_bank(folder, ((enhance(model, signals[i], model.sample_rate), labels[i]) for i in items))
