"""Train one network. Writes `model.safetensors` and `history.json`."""

import json
import time
from pathlib import Path

import numpy as np

from study.degradations.noise import AddedNoise
from study.degradations.snr import parse_snr
from study.models.cnn_blstm import CnnBlstm
from study.models.file import save_model
from study.models.settings import CnnBlstmSettings
from study.stages import MODEL_FILE
from study.stages.context import Context
from study.training.batches import Data
from study.training.settings import Training
from study.training.trainer import Seeds, Trainer


def run(context: Context, folder: Path) -> None:
    config, key, store = context.job["config"], context.job["key"], context.store
    targets, labels = context.signals()
    held_out = np.array([row["held_out"] for row in labels])
    added = AddedNoise(context.bank("added_noise"), parse_snr(config["snr_y"]))
    trainer = Trainer(
        lambda: CnnBlstm(CnnBlstmSettings(**config["model"]), config["sample_rate"]),
        Data(targets, held_out, added, config["sample_rate"]),
        Training(**config["training"]),
        Seeds(config["seed"], config["iteration"], config["data_seed"]),
        context.device,
    )
    if checkpoint := store.load_checkpoint(key):
        trainer.restore(checkpoint)
    resumed_at, saved = trainer.step, time.monotonic()
    for step in trainer.run():
        context.progress(step / trainer.total_steps)
        if time.monotonic() - saved >= context.checkpoint_s:
            store.save_checkpoint(key, trainer.checkpoint())
            saved = time.monotonic()

    save_model(folder / MODEL_FILE, trainer.best_model())
    history = {"curve": trainer.curve, "best_step": trainer.best_step, "resumed_at": resumed_at}
    (folder / "history.json").write_text(json.dumps({**history, "device": context.device}))
