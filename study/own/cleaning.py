"""`nytt enhance` and `nytt export`: what can be done with a model file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from study import plugins
from study.errors import BadInput
from study.models.file import load_model
from study.models.inference import forward
from study.own.rewriting import Outcome, Process, rewrite
from study.store.files import digest_file, digest_json, write_atomically
from study.training.device import choose_device


def enhance(
    model: Path | str,
    inputs: Sequence[Path | str] | Path | str,
    out: Path | str,
    *,
    plugin: str | None = None,
) -> Outcome:
    """Clean files and folders into `out`, each channel by itself. A bad file stops no other."""
    network = load_model(path := Path(model).expanduser(), plugin)
    network.to(choose_device())
    process = Process(
        lambda channels: np.concatenate([forward(network, one[None]) for one in channels])[None],
        network.sample_rate,
        digest_json([digest_file(path), plugin and plugins.pin(plugin)]),
    )
    return rewrite(process, [inputs] if isinstance(inputs, Path | str) else inputs, out)


def export(model: Path | str, onnx: Path | str, *, plugin: str | None = None) -> float:
    """Write a model as ONNX. Returns its worst RMS error against torch, over the input's RMS."""
    from study.models.export import to_onnx

    if (target := Path(onnx).expanduser()).suffix.lower() != ".onnx":
        raise BadInput(f"{target}: the name must end in .onnx")
    if target.resolve() == Path(model).expanduser().resolve():
        raise BadInput(f"{target}: is the model itself")
    data, error = to_onnx(load_model(Path(model).expanduser(), plugin))
    write_atomically(target, data)
    return error
