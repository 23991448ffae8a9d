"""Model files: safetensors, with the constructor's arguments inside. Loading runs no code."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from study.models.base import Enhancer
from study.models.header import FORMAT, named, read_header
from study.models.settings import PluginSettings


def model_bytes(model: Enhancer, notes: Mapping[str, object] | None = None) -> bytes:
    """`notes` say how the model was made. Nothing depends on them."""
    settings = asdict(model.settings)
    about = {
        "format": FORMAT,
        "architecture": settings.pop("name").rpartition(":")[2],
        "plugin": isinstance(model.settings, PluginSettings),
        "settings": settings,
        "sample_rate": model.sample_rate,
        "outputs": model.outputs,
        "per_channel": model.per_channel,
        "notes": notes or {},
    }
    weights = {name: w.cpu().contiguous().clone() for name, w in model.state_dict().items()}
    return save(weights, {"nytt": json.dumps(about)})


def save_model(path: Path, model: Enhancer) -> None:
    path.write_bytes(model_bytes(model))


def load_model(path: Path | str, plugin: str | None = None) -> Enhancer:
    """A plug-in's model needs `plugin`, the name of its code."""
    header = read_header(path, plugin)
    settings = header.settings
    with named(path):
        weights = load_file(path)
        held = sum(weight.numel() for weight in weights.values())
        # Before anything is built, or a small file could ask for all the memory there is.
        needed = 0 if isinstance(settings, PluginSettings) else settings.weights(header.sample_rate)
        if needed > 4 * held + 1e4:
            raise ValueError(f"its settings need far more than the {held:,} weights that it holds")
        with torch.random.fork_rng(devices=[]):
            model = settings.build(header.sample_rate, header.outputs)
        model.load_state_dict(weights)
    model.per_channel = header.per_channel
    return model.eval()
