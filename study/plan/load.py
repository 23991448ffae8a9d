"""Find a study file, and lay its preset and task under it and the command line over it."""

import re
from pathlib import Path
from typing import Any

from study import plugins, yamlfile
from study.console import say
from study.errors import BadInput, suggest
from study.plan.presets import SHIPPED, choose_model, defaults, shipped
from study.plan.recipe import assign
from study.plan.spec import Spec
from study.plan.tasks import idle_settings

AXES = (["grid"], ["search", "space"])  # mappings whose own keys have dots
Change = tuple[list[str], Any]


def load_spec(study: str, options: dict[str, Any], overrides: list[str]) -> tuple[str, Spec]:
    """A study's name and checked spec. `options` holds preset, data and seeds, where given."""
    path = shipped().get(study) or Path(study).expanduser()
    if not path.is_file() and path.suffix.lower() not in (".yaml", ".yml"):
        raise BadInput(f"no study '{study}'. {suggest(study, shipped())}")
    content = _anchor(yamlfile.read(path), path.parent)
    if isinstance(content.get("data"), str):
        content["data"] = str(path.absolute().parent / Path(content["data"]).expanduser())
    return path.stem, build_spec(content, options, overrides, study)


def build_spec(
    content: dict[str, Any], options: dict[str, Any], overrides: list[str], source: str
) -> Spec:
    changes = [([key], value) for key, value in options.items() if value is not None]
    changes += [_parse_override(override) for override in overrides]
    given = {".".join(keys): value for keys, value in changes}
    preset = str(given.get("preset", content.get("preset", "quick")))
    task = str(given.get("task", own_task := content.get("task", "denoising")))

    settings: dict[str, Any] = Spec().model_dump(mode="json") | {"model": {}}
    for layer in (defaults("preset", preset), defaults("task", task), content):
        for part in _for_preset(layer, preset, source):
            choose_model(settings, part, preset)
            for key, value in part.items():
                assign(settings, _path(key), value)
    if task != own_task:  # the file's axes, and the paper's values, were meant for another task
        settings["published"] = None
        for key in sorted({*idle_settings(task, False), *defaults("task", task)}):
            for axis in _pin(settings, key):
                say(f"{axis} is not varied, since its values are not for {task}")
    choose_model(settings, given, preset)
    for keys, value in changes:
        assign(settings, keys, value)
        _pin(settings, ".".join(keys))
    return yamlfile.check(Spec, settings, f"{source} with --set" if overrides else source)


def _for_preset(layer: dict[str, Any], preset: str, source: str) -> list[dict[str, Any]]:
    """A file's settings, then those that it gives for one preset alone."""
    sections, names = layer.get("presets") or {}, shipped(SHIPPED / "presets")
    if not isinstance(sections, dict) or not all(
        name in names and isinstance(section, dict) for name, section in sections.items()
    ):
        raise BadInput(f"{source}: presets: give settings under any of {', '.join(names)}")
    return [{k: v for k, v in layer.items() if k != "presets"}, sections.get(preset, {})]


def _anchor(value: Any, folder: Path) -> Any:
    """Makes the files of plug-ins absolute, wherever they are named."""
    if isinstance(value, dict):
        prose = ("title", "description", "text")
        return {k: v if k in prose else _anchor(v, folder) for k, v in value.items()}
    if isinstance(value, list):
        return [_anchor(item, folder) for item in value]
    named = isinstance(value, str) and re.fullmatch(r".+\.py:\w+", value)
    return plugins.anchored(value, folder) if named else value


def _parse_override(override: str) -> Change:
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise BadInput(f"--set {override}: expected KEY=VALUE")
    return _path(key), _anchor(yamlfile.parse(text, f"--set {key}"), Path())


def _path(key: str) -> list[str]:
    keys = key.strip().split(".")
    for prefix in AXES:
        if keys[: len(prefix)] == prefix and len(keys) > len(prefix):
            return [*prefix, ".".join(keys[len(prefix) :])]
    return keys


def _pin(settings: dict[str, Any], key: str) -> list[str]:
    """A setting given on the command line is no longer varied. Returns the axes that went."""
    gone = []
    for prefix in AXES:
        axes: Any = settings
        for part in prefix:
            axes = axes.get(part) if isinstance(axes, dict) else None
        for axis in list(axes) if isinstance(axes, dict) else []:
            if axis == key or axis.startswith(f"{key}.") or axes[axis] is None:
                gone.append(axis)
                del axes[axis]
    return gone
