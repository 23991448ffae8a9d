"""Model files: safetensors, with the constructor's arguments inside. Loading runs no code."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save

from study.errors import BadInput
from study.models.cnn_blstm import CnnBlstm
from study.models.settings import CnnBlstmSettings

FORMAT = 1


def save_model(path: Path, model: CnnBlstm) -> None:
    about = {
        "format": FORMAT,
        "architecture": "cnn_blstm",
        "settings": asdict(model.settings),
        "sample_rate": model.sample_rate,
    }
    weights = {name: w.cpu().contiguous().clone() for name, w in model.state_dict().items()}
    path.write_bytes(save(weights, {"nytt": json.dumps(about)}))


def load_model(path: Path | str) -> CnnBlstm:
    with safe_open(path, "pt") as file:
        about = json.loads((file.metadata() or {}).get("nytt", "{}"))
        if about.get("format") != FORMAT:
            raise BadInput(f"{path}: not a nytt-study model of format {FORMAT}")
        weights = {name: file.get_tensor(name) for name in list(file.keys())}
    model = CnnBlstm(CnnBlstmSettings(**about["settings"]), about["sample_rate"])
    model.load_state_dict(weights)
    return model.eval()
