"""Find a study file, and lay its preset and task under it and the command line over it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from study import plugins, yamlfile
from study.console import say
from study.corpus.datafile import DataFile
from study.errors import BadInput, suggest
from study.paths import SHIPPED, expand_home
from study.plan.parts import task_named, task_of
from study.plan.presets import choose_model, defaults, shipped
from study.plan.recipe import assign
from study.plan.spec import Given, Spec

AXES = (["grid"], ["search", "space"])  # mappings whose own keys have dots
Change = tuple[list[str], Any]


def load_spec(study: str, options: dict[str, Any], overrides: list[str]) -> tuple[str, Spec]:
    """A study's name and checked spec. `options` holds settings that have options of their own."""
    path = shipped().get(study) or expand_home(study)
    if not path.is_file() and path.suffix.lower() not in (".yaml", ".yml"):
        raise BadInput(f"no study '{study}'. {suggest(study, shipped())}")
    content = _anchor(yamlfile.read(path), path.parent)
    if isinstance(content.get("data"), str):
        content["data"] = str(path.absolute().parent / expand_home(content["data"]))
    return path.stem, build_spec(content, options, overrides, study)


def build_spec(
    content: dict[str, Any], options: dict[str, Any], overrides: list[str], source: str
) -> Spec:
    changes = [([key], value) for key, value in options.items() if value is not None]
    changes += [_parse_override(override) for override in overrides]
    given = {".".join(keys): value for keys, value in changes}
    _refuse_misplaced([*content, *given])
    preset = str(given.get("preset", content.get("preset", "quick")))
    task = str(given.get("task", own_task := content.get("task", "denoising")))
    of_task = defaults("task", task_named(task).name)

    settings: dict[str, Any] = Spec().model_dump(mode="json") | {"model": {}}
    for layer in (defaults("preset", preset), of_task):
        _lay(settings, _for_preset(layer, preset, source), preset)
    usual = yamlfile.check(Spec, settings, source)
    _lay(settings, parts := _for_preset(content, preset, source), preset)
    if task != own_task:  # the file's axes, and the paper's values, were meant for another task
        settings["published"] = None
        for key in sorted(of_task):
            for axis in _pin(settings, key):
                say(f"{axis} is not varied, since its values are not for {task}")
    choose_model(settings, given, preset)
    fixed_axes = []
    for keys, value in changes:
        assign(settings, keys, value)
        fixed_axes += _pin(settings, ".".join(keys))
    spec = yamlfile.check(Spec, settings, f"{source} with --set" if overrides else source)

    _refuse_misplaced(spec.varied)
    if "corpus.train" in spec.varied:
        raise BadInput("corpus.train cannot be varied; `train_size` is the axis for that")
    spec.check_against(task_of(spec))

    def as_written() -> Spec:
        whole = {key: value for key, value in content.items() if key != "presets"}
        return build_spec(whole, options, [], source)

    set_here = [key for override in overrides for key in _leaves(*_parse_override(override))]
    in_file = [key for part in parts for k, v in part.items() for key in _leaves(_path(k), v)]
    spec._given = Given(
        # Fixing an axis has an effect even where the setting has none: it drops rows.
        tuple(key for key in set_here if key not in fixed_axes),
        # A search's winner lists every setting, and those that are idle are at their defaults.
        (
            *(key for key in in_file if spec.value(key) not in (None, usual.value(key))),
            *spec.varied,
        ),
        as_written,
        task_changed=task != own_task,
    )
    return spec


def _refuse_misplaced(keys: list[str]) -> None:
    for name in {key.partition(".")[0].strip() for key in keys} & set(DataFile.model_fields):
        raise BadInput(
            f"{name} belongs in the data file (--data), not in a study. To score the same models "
            "in other noise too, add it there under `tests`, as `tests: {home: {noise: FOLDER}}`"
        )


def _lay(settings: dict[str, Any], parts: list[dict[str, Any]], preset: str) -> None:
    for part in parts:
        choose_model(settings, part, preset)
        for key, value in part.items():
            assign(settings, _path(key), value)


def _leaves(path: list[str], value: Any) -> Iterator[str]:
    """The dotted keys that a change sets or varies."""
    if isinstance(value, dict) and path[:-1] not in AXES:
        for key, inner in value.items():
            yield from _leaves([*path, key], inner)
    elif value is not None:
        yield path[-1] if path[:-1] in AXES else ".".join(path[2 if path[0] == "cases" else 0 :])


def _for_preset(layer: dict[str, Any], preset: str, source: str) -> list[dict[str, Any]]:
    """A file's settings, then those that it gives for one preset alone."""
    sections, names = layer.get("presets") or {}, shipped(SHIPPED / "presets")
    if not isinstance(sections, dict) or not all(
        name in names and isinstance(section, dict) for name, section in sections.items()
    ):
        raise BadInput(f"{source}: presets: give settings under any of {', '.join(names)}")
    return [{k: v for k, v in layer.items() if k != "presets"}, sections.get(preset, {})]


def _anchor(value: Any, folder: Path, key: str = "") -> Any:
    """Makes the files of plug-ins and models absolute, wherever they are named."""
    if isinstance(value, dict):
        prose = ("title", "description", "text")
        return {k: v if k in prose else _anchor(v, folder, f"{key}.{k}") for k, v in value.items()}
    if isinstance(value, list):
        return [_anchor(item, folder, key) for item in value]
    if not isinstance(value, str):
        return value
    if re.fullmatch(r".+\.py:\w+", value):
        return plugins.anchored(value, folder)
    is_model = key.endswith(".training.start") or key.startswith(".systems.")
    if is_model and not re.fullmatch(r"[\w.]+:\w+", value):
        return str(folder.absolute() / expand_home(value))
    return value


def _parse_override(override: str) -> Change:
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise BadInput(f"--set {override}: expected KEY=VALUE")
    return _path(key), _anchor(yamlfile.parse(text, f"--set {key}"), Path(), f".{key.strip()}")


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
