"""Run a model over signals, into a bank with the same labels."""

from pathlib import Path

from study.audio.bank import write_bank
from study.stages.context import Context
from study.stages.signals import OfSignals, Signals
from study.stages.stage import MODEL_FILE, Stage


class Enhance(OfSignals):
    version = 2
    uses_gpu = True
    transient = True

    sample_rate: int

    def run(self, context: Context, folder: Path) -> None:
        from study.models import inference
        from study.models.file import load_model

        signals, labels = context.signals(self.snr)
        model = load_model(context.folder("model") / MODEL_FILE, context.plugin("model"))
        model.to(context.device)
        items = context.counted(len(labels))
        enhanced = (inference.enhance(model, signals[i], self.sample_rate) for i in items)
        write_bank(folder, zip(enhanced, labels, strict=True))


def enhance(model: Stage, signals: Signals) -> Signals:
    stage = Stage(
        Enhance(snr=signals.snr, sample_rate=signals.sample_rate),
        {"model": model, **signals.inputs},
        label=f"{signals.label} enhanced by model {model.key[:6]}",
        cost=signals.seconds * model.pace,
        size=signals.bank.size,
        plugins=model.model_plugin,
    )
    return signals.become(stage)
