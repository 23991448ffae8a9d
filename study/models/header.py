"""What a model file says of itself, read without torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from study.arrays import MAX_RATE
from study.errors import BadInput
from study.models import ARCHITECTURES, model_settings
from study.models.settings import ModelSettings

FORMAT = 1
MAX_OUTPUTS = 8


@dataclass(frozen=True)
class Header:
    settings: ModelSettings
    sample_rate: int
    outputs: int
    per_channel: bool


@contextmanager
def named(path: Path | str) -> Iterator[None]:
    """Turns whatever is wrong with a model file into a message."""
    try:
        yield
    except FileNotFoundError:
        raise BadInput(f"{path}: no such file") from None
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise BadInput(f"{path}: not a nytt-study model, or a damaged one ({cause})") from None


def _about(path: Path | str) -> Any:
    with named(path), safe_open(path, "np") as file:
        return json.loads((file.metadata() or {})["nytt"])


def needs_plugin(path: Path | str) -> bool:
    with named(path):
        return bool(dict(_about(path)).get("plugin"))


def rate_of_model(path: Path | str) -> int:
    with named(path):
        return int(_about(path)["sample_rate"])


def read_header(path: Path | str, plugin: str | None, advice: str = "give --plugin") -> Header:
    """A plug-in's model is read only if the caller names the plug-in: a file never chooses code."""
    with named(path):
        about = _about(path)
        if about["format"] != FORMAT:
            raise BadInput(f"{path}: has model format {about['format']}; upgrade nytt-study")
        name = about["architecture"]
        if about.get("plugin") and not plugin:
            raise BadInput(f"{path}: needs the code of its plug-in; {advice} FILE.py:{name}")
        if not about.get("plugin") and name not in ARCHITECTURES:
            raise BadInput(f"{path}: has the architecture '{name}'; upgrade nytt-study")
        settings = model_settings(
            {**about["settings"], "name": plugin if about.get("plugin") else name}
        )
        rate, outputs = about["sample_rate"], about.get("outputs", 1)
        if not (0 < rate <= MAX_RATE and 0 < outputs <= MAX_OUTPUTS):
            raise ValueError(f"it names a rate of {rate} Hz and {outputs} outputs")
        # A file from before 0.3.0 does not say. Demucs was the model for declipping.
        return Header(settings, rate, outputs, bool(about.get("per_channel", name == "demucs")))
