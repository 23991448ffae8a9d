"""Model files: safetensors, with the constructor's arguments inside. Loading runs no code."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from study.arrays import MAX_RATE
from study.errors import BadInput
from study.models import ARCHITECTURES, model_settings
from study.models.base import Enhancer
from study.models.settings import ModelSettings, PluginSettings

FORMAT = 1
MAX_OUTPUTS = 8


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
    """A plug-in's model loads only if the caller names the plug-in: a file never chooses code."""
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["nytt"])
            weights = {name: file.get_tensor(name) for name in list(file.keys())}
        if about["format"] != FORMAT:
            raise BadInput(f"{path}: has model format {about['format']}; upgrade nytt-study")
        name = about["architecture"]
        if about.get("plugin") and not plugin:
            raise BadInput(f"{path}: needs the code of its plug-in; give --plugin FILE.py:{name}")
        if not about.get("plugin") and name not in ARCHITECTURES:
            raise BadInput(f"{path}: has the architecture '{name}'; upgrade nytt-study")
        settings = model_settings(
            {**about["settings"], "name": plugin if about.get("plugin") else name}
        )
        rate, outputs = about["sample_rate"], about.get("outputs", 1)
        _check_size(settings, rate, outputs, sum(w.numel() for w in weights.values()))
        with torch.random.fork_rng(devices=[]):
            model = settings.build(rate, outputs)
        model.load_state_dict(weights)
        # A file from before 0.3.0 does not say. Demucs was the model for declipping.
        model.per_channel = bool(about.get("per_channel", name == "demucs"))
    except FileNotFoundError:
        raise BadInput(f"{path}: no such file") from None
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise BadInput(f"{path}: not a nytt-study model, or a damaged one ({cause})") from None
    return model.eval()


def _check_size(settings: ModelSettings, sample_rate: int, outputs: int, held: int) -> None:
    """Before anything is built, or a small file could ask for all the memory there is."""
    if not (0 < sample_rate <= MAX_RATE and 0 < outputs <= MAX_OUTPUTS):
        raise ValueError(f"it names a rate of {sample_rate} Hz and {outputs} outputs")
    if not isinstance(settings, PluginSettings) and settings.weights(sample_rate) > 4 * held + 1e4:
        raise ValueError(f"its settings need far more than the {held:,} weights that it holds")
