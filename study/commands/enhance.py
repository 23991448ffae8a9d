"""`nytt enhance` and `nytt export`: what can be done with a model file."""

from collections.abc import Sequence
from pathlib import Path

from study import plugins
from study.commands.rewrite import Outcome, Process, rewrite
from study.digests import digest_file, digest_json
from study.errors import BadInput
from study.models.file import load_model
from study.models.inference import forward_channels
from study.outputs import Origin, OutputFolder
from study.paths import expand_home
from study.stages.enhance import Enhance
from study.training.device import choose_device


def enhance(
    model: Path | str,
    inputs: Sequence[Path | str] | Path | str,
    out: Path | str,
    *,
    plugin: str | None = None,
    limit_db: float | None = None,
) -> Outcome:
    """Clean files and folders into `out`. A bad file stops no other.

    `limit_db` is the most that anything is turned down.
    """
    if limit_db is not None and not limit_db >= 0:
        raise BadInput(f"--limit-db: give how many dB down, as 12, not {limit_db:g}")
    dry = 0 if limit_db is None else 10 ** (-limit_db / 20)
    network = load_model(path := expand_home(model), plugin)
    network.to(choose_device())
    pin = plugin and plugins.pin(plugin, getattr(network.settings, "options", None))
    process = Process(
        lambda channels: forward_channels(network, channels)[None],
        network.sample_rate,
        digest_json([digest_file(path), pin, Enhance.version, dry]),
        dry=dry,
    )
    return rewrite(process, [inputs] if isinstance(inputs, Path | str) else inputs, out)


def export(model: Path | str, onnx: Path | str, *, plugin: str | None = None) -> float:
    """Write a model as ONNX. Returns its worst RMS error against torch, over the input's RMS."""
    from study.models.export import to_onnx

    if (target := expand_home(onnx)).suffix.lower() != ".onnx":
        raise BadInput(f"{target}: the name must end in .onnx")
    path = expand_home(model)
    network = load_model(path, plugin)
    folder, origin = OutputFolder(target.parent), Origin(str(path.resolve()))
    folder.check(target, origin)
    data, error = to_onnx(network)
    folder.write(target, data, origin)
    return error
