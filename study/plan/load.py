"""Find a study file, and lay its preset under it and the command line over it."""

from pathlib import Path
from typing import Any

from study import yamlfile
from study.errors import BadInput, suggest
from study.plan.recipe import assign
from study.plan.spec import Spec

SHIPPED = Path(__file__).parents[2] / "search_spaces"
AXES = (["grid"], ["search", "space"])  # mappings whose own keys have dots


def shipped(folder: Path = SHIPPED) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_spec(study: str, options: dict[str, Any], overrides: list[str]) -> tuple[str, Spec]:
    """A study's name and checked spec. `options` holds preset, data and seeds, where given."""
    path = shipped().get(study) or Path(study).expanduser()
    if not path.is_file() and path.suffix.lower() not in (".yaml", ".yml"):
        raise BadInput(f"no study '{study}'. {suggest(study, shipped())}")
    content = yamlfile.read(path)
    if isinstance(content.get("data"), str):
        content["data"] = str(path.absolute().parent / Path(content["data"]).expanduser())

    changes = [([key], value) for key, value in options.items() if value is not None]
    changes += [_parse_override(override) for override in overrides]
    chosen = [value for key, value in changes if key == ["preset"]]
    preset = str(chosen[-1] if chosen else content.get("preset", "quick"))
    if preset not in (presets := shipped(SHIPPED / "presets")):
        raise BadInput(f"preset: there is no '{preset}'. {suggest(preset, presets)}")

    settings = Spec().model_dump(mode="json")
    for layer in (yamlfile.read(presets[preset]), content):
        for key, value in layer.items():
            assign(settings, key.split("."), value)
    for keys, value in changes:
        assign(settings, keys, value)
        _pin(settings, ".".join(keys))
    source = f"{study} with --set" if overrides else study
    return path.stem, yamlfile.check(Spec, settings, source)


def _parse_override(override: str) -> tuple[list[str], Any]:
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise BadInput(f"--set {override}: expected KEY=VALUE")
    keys = key.strip().split(".")
    for prefix in AXES:
        if keys[: len(prefix)] == prefix and len(keys) > len(prefix):
            keys = [*prefix, ".".join(keys[len(prefix) :])]
    return keys, yamlfile.parse(text, f"--set {key}")


def _pin(settings: dict[str, Any], key: str) -> None:
    """A setting given on the command line is no longer varied."""
    for prefix in AXES:
        axes: Any = settings
        for part in prefix:
            axes = axes.get(part) if isinstance(axes, dict) else None
        for axis in list(axes) if isinstance(axes, dict) else []:
            if axis == key or axis.startswith(f"{key}.") or axes[axis] is None:
                del axes[axis]
