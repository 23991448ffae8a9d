"""How the core's plain dataclasses are read from a study file or a job."""

import json
from dataclasses import asdict
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, PlainSerializer, PlainValidator, create_model

from study.degradations.snr import Snr, Uniform, parse_snr
from study.errors import suggest
from study.models import ARCHITECTURES
from study.models.settings import ModelSettings, PluginSettings
from study.plugins import is_plugin
from study.yamlfile import Schema, check


def snr_json(snr: Snr) -> Any:
    return asdict(snr) if isinstance(snr, Uniform) else list(snr)


@cache
def _holder(name: str) -> Any:
    kind: Any = ARCHITECTURES.get(name, PluginSettings)
    return create_model("Holder", __base__=Schema, model=(kind, ...))


def _parse_model(value: Any) -> Any:
    if isinstance(value, ModelSettings):
        return value
    name = value.get("name", "cnn_blstm") if isinstance(value, dict) else None
    if not isinstance(name, str):
        raise ValueError("expected settings such as `name: demucs`")
    if not is_plugin(name) and name not in ARCHITECTURES:
        raise ValueError(f"there is no model '{name}'. {suggest(name, ARCHITECTURES)}")
    model = check(_holder(name), {"model": value}, "").model
    return PluginSettings(name, _typed(model.options)) if is_plugin(name) else model


def _typed(value: Any) -> Any:
    """A plug-in's options have no schema, so whatever reads as a number or a boolean is one."""
    if isinstance(value, dict):
        return {key: _typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_typed(inner) for inner in value]
    try:
        json.dumps(read := json.loads(value), allow_nan=False)
    except (TypeError, ValueError):
        return value
    return read


Options = Annotated[dict[str, Any], AfterValidator(_typed)]
SnrField = Annotated[Snr, PlainValidator(parse_snr), PlainSerializer(snr_json)]
ModelField = Annotated[ModelSettings, PlainValidator(_parse_model), PlainSerializer(asdict)]
