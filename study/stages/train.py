"""Train one network. Writes `model.safetensors` and `history.json`.

Optional inputs: `start`, a model to go on from, and `validation`, a bank to validate on.
`step_offset` and `total_steps` are given when this is one round of a longer schedule.
"""

import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from study.audio.bank import Signals
from study.models.base import Enhancer, build_model
from study.models.file import load_model, save_model
from study.models.settings import model_settings
from study.stages import MODEL_FILE
from study.stages.context import Context
from study.stages.degrade import degradation_of
from study.training.batches import Data
from study.training.objectives import OBJECTIVES
from study.training.settings import Training
from study.training.trainer import Seeds, Trainer


def run(context: Context, folder: Path) -> None:
    key, store, trainer = context.job["key"], context.store, make_trainer(context, _data(context))
    if checkpoint := store.load_checkpoint(key):
        trainer.restore(checkpoint)
    resumed_at, saved = trainer.step, time.monotonic()
    for step in trainer.run():
        context.progress(step / trainer.total_steps)
        if time.monotonic() - saved >= context.checkpoint_s:
            store.save_checkpoint(key, trainer.checkpoint())
            saved = time.monotonic()

    model = trainer.best_model()
    model.per_channel = context.job["config"]["added"]["name"] in ("clipping", "plugin")
    save_model(folder / MODEL_FILE, model)
    history = {
        "curve": trainer.curve,
        "best_step": trainer.best_step,
        "epoch_steps": trainer.epoch_steps,
        "resumed_at": resumed_at,
    }
    (folder / "history.json").write_text(json.dumps(history))


def make_trainer(context: Context, data: Data) -> Trainer[Enhancer]:
    config, model_plugin = context.job["config"], context.plugin("model")
    objective = OBJECTIVES[config["objective"]](**config["objective_options"])

    def build() -> Enhancer:
        if "start" in context.job["inputs"]:
            return load_model(context.folder("start") / MODEL_FILE, model_plugin).train()
        settings = config["model"] | ({"name": model_plugin} if model_plugin else {})
        return build_model(model_settings(settings), config["sample_rate"], objective.outputs)

    loss = {"loss": plugin} if (plugin := context.plugin("loss")) else {}
    return Trainer(
        build,
        data,
        Training(**config["training"] | loss),
        Seeds(config["seed"], config["iteration"], config["data_seed"]),
        context.device,
        objective,
        plugins=bool(context.job["plugins"]),
        step_offset=config["step_offset"],
        total_steps=config["total_steps"],
    )


def _data(context: Context) -> Data:
    config, (targets, labels) = context.job["config"], context.signals()
    held_out = np.array([row["held_out"] for row in labels])
    from_speech = config["objective"] == "noise2noise"
    data = Data(
        targets, held_out, degradation_of(context), config["sample_rate"], None, from_speech
    )
    if "validation" in context.job["inputs"]:
        bank, added = (
            context.bank("validation"),
            degradation_of(context, config["validation_snr"]),
        )
        return replace(
            data, validation=Data(Signals([bank]), bank.column("held_out"), added, data.sample_rate)
        )
    # With nothing held out, the curve follows fixed crops of the training signals.
    return data if held_out.any() else replace(data, validation=replace(data, held_out=~held_out))
