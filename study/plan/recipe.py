"""A recipe: every setting that one cell of a grid, or one trial of a search, can vary."""

import copy
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator

from study.corpus.clips import Corpus
from study.degradations.snr import Snr, Uniform, describe_snr, parse_snr
from study.errors import BadInput, suggest
from study.models.settings import CnnBlstmSettings
from study.training.settings import Training
from study.yamlfile import Schema, check

SNR_KEYS = ("snr_x", "snr_y", "snr_y_later")
NOISE_PARTS = {"n_obs": "observed", "n_add": "added"}
EITHER_OR = {"training.steps": "epochs", "training.epochs": "steps"}


def snr_json(snr: Snr) -> Any:
    return asdict(snr) if isinstance(snr, Uniform) else list(snr)


SnrField = Annotated[Snr, PlainValidator(parse_snr), PlainSerializer(snr_json)]


class Recipe(Schema):
    """The defaults are the paper's protocol, in its matched cell."""

    n_obs: str = "test_noise"
    n_add: str = "test_noise"  # `a>b` adds family a, then b in the last iteration
    iterations: int = Field(default=3, ge=1, le=50)
    snr_x: SnrField = (0, 5, 10, 15)
    snr_y: SnrField = Uniform(-5, 5)
    snr_y_later: SnrField = (0, 5, 10, 15)  # for CTT too
    model: CnnBlstmSettings = CnnBlstmSettings()
    training: Training = Training()

    def settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Recipe.model_fields))

    def vary(self, changes: dict[str, Any], source: str) -> "Recipe":
        """A copy with dotted keys changed."""
        settings = self.settings()
        for key, value in changes.items():
            assign(settings, key.split("."), value)
        return check(Recipe, settings, source)

    def on(self, corpus: Corpus) -> "Recipe":
        """A copy with the noise named as in the corpus, which must have it."""
        named = {}
        for key, part in NOISE_PARTS.items():
            names = [n.strip() for n in getattr(self, key).split(">", 1 if key == "n_add" else 0)]
            names = [corpus.test_noise if name == "test_noise" else name for name in names]
            for name in names:
                if name not in (choices := corpus.families(part)):
                    raise BadInput(f"{key}: '{name}' has no {part} part. {suggest(name, choices)}")
            named[key] = ">".join(dict.fromkeys(names))
        return self.model_copy(update=named)

    def added_noise(self, iteration: int) -> str:
        """The family added in an iteration."""
        return self.n_add.split(">")[-1 if 1 < iteration == self.iterations else 0]

    def value(self, key: str) -> Any:
        """The setting at a dotted key, or None if there is none."""
        found: Any = self
        for part in key.split("."):
            if part in ("low", "high") and isinstance(found, tuple) and len(found) == 1:
                return found[0]  # a range of no width is stored as its one level
            found = getattr(found, part, None)
        return found

    def label(self, key: str) -> str:
        """The setting at a dotted key, as it is shown in tables."""
        value = self.value(key)
        return describe_snr(value) if key in SNR_KEYS else label(value)


def label(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def assign(settings: dict[str, Any], path: list[str], value: Any) -> None:
    """Set a nested key. Mappings merge, and giving steps or epochs unsets the other."""
    if isinstance(value, dict) and value and path[0] != "grid" and path[:2] != ["search", "space"]:
        for key, inner in value.items():
            assign(settings, [*path, key], inner)
        if path == ["training"] and value.get("steps") and value.get("epochs"):
            settings["training"] |= value  # both at once: the schema refuses that
        return
    for part in path[:-1]:
        if not isinstance(settings.get(part), dict):
            settings[part] = {}
        settings = settings[part]
    settings[path[-1]] = copy.deepcopy(value)
    if value is not None and (other := EITHER_OR.get(".".join(path))):
        settings[other] = None


def axis_values(key: str, values: list[Any], corpus: Corpus) -> list[Any]:
    """The values of an axis, where `all` stands for every family that can fill it."""
    return corpus.families(NOISE_PARTS[key]) if key in NOISE_PARTS and values == ["all"] else values
