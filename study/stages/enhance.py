"""Run a model over signals, into a bank with the same labels."""

from collections.abc import Iterator
from pathlib import Path

from study.arrays import Audio
from study.audio.bank import Row, write_index, write_shard
from study.models.file import load_model
from study.models.inference import enhance
from study.stages import MODEL_FILE
from study.stages.context import Context


def run(context: Context, folder: Path) -> None:
    model = load_model(context.folder("model") / MODEL_FILE).to(context.device)
    signals, labels = context.signals()

    def enhanced() -> Iterator[tuple[Audio, Row]]:
        for item, row in enumerate(labels):
            context.progress(item / len(labels))
            yield enhance(model, signals[item], model.sample_rate), row

    write_index(folder, write_shard(folder / "0000000.f32", enhanced()))
