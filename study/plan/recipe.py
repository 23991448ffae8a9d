"""A recipe: every setting that one cell of a grid, or one trial of a search, can vary."""

import copy
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from study.corpus.clips import Corpus
from study.degradations.snr import Snr, Uniform, describe_snr
from study.errors import BadInput, suggest
from study.models.settings import CnnBlstmSettings
from study.plan.fields import ModelField, SnrField
from study.separation.settings import Nmf
from study.training.settings import Training
from study.yamlfile import Schema

SNR_KEYS = ("snr_x", "snr_y", "snr_y_later", "fast.snr_y")
PLUGIN_KEYS = ("model.name", "training.loss")
NOISE_PARTS = {"n_obs": "observed", "n_add": "added"}
EITHER_OR = {"training.steps": "epochs", "training.epochs": "steps"}


class Fast(Schema):
    """Fast IterNyTT. The defaults were chosen on dev data."""

    rounds: int = Field(default=3, ge=2, le=50)
    first_share: float = Field(default=0.25, gt=0, lt=1)  # of the steps of one training
    snr_y: SnrField = Uniform(-5, 10)  # after the first round
    loss: Literal["mse", "snr"] = "snr"

    def ends(self, steps: int) -> list[int]:
        """The step at which each round ends. Each has at least one."""
        first = min(max(1, round(self.first_share * steps)), steps - self.rounds + 1)
        return [first + (steps - first) * i // (self.rounds - 1) for i in range(self.rounds)]


class Recipe(Schema):
    """The defaults are the paper's protocol, in its matched cell."""

    n_obs: str = "test_noise"
    n_add: str = "test_noise"  # `a>b` adds family a, then b in the last iteration
    iterations: int = Field(default=3, ge=1, le=50)
    snr_x: SnrField = (0, 5, 10, 15)
    snr_y: SnrField = Uniform(-5, 5)
    snr_y_later: SnrField = (0, 5, 10, 15)  # for CTT too
    same_snr_y: bool = False  # snr_y stands in for snr_y_later
    rt60_obs: Uniform | None = None  # by default, all the rooms
    rt60_add: Uniform | None = None
    targets: Literal["clean", "noisy", "clean+noisy", "clean+enhanced", "clean+clean"] = (
        "clean+enhanced"
    )
    clean_share: float = Field(default=0.1, gt=0, lt=1)
    fast: Fast = Fast()
    model: ModelField = CnnBlstmSettings()
    training: Training = Training()
    # Separation
    pairing: Literal["FM", "FF", "MM"] = "FM"
    sentences: Literal["different", "same"] = "different"
    level_db: float = Field(default=0, ge=-60, le=60)  # of the second speaker over the first
    speaker: Literal["first", "second", "both"] = "both"  # who is scored
    nmf: Nmf = Nmf()
    gamma: float = Field(default=0.05, ge=0, lt=1)
    case: str = ""  # the name of the study's case that this is
    _schedule: tuple[str, ...] = ()  # n_add's families, once a corpus has named them
    _folders_shown: bool = False

    @property
    def later_snr_y(self) -> Snr:
        return self.snr_y if self.same_snr_y else self.snr_y_later

    def settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Recipe.model_fields))

    def with_training(self, **changes: Any) -> "Recipe":
        return self.model_copy(update={"training": replace(self.training, **changes)})

    def on(self, corpus: Corpus) -> "Recipe":
        """A copy with the noise named as in the corpus, which must have it."""
        steps = {}
        for key, part in NOISE_PARTS.items():
            text = getattr(self, key)
            names = (
                schedule_of(text, [*corpus.noise, "test_noise"])
                if key == "n_add"
                else [text.strip()]
            )
            names = [corpus.test_noise if name == "test_noise" else name for name in names]
            for name in names:
                if name not in (choices := corpus.families(part)):
                    raise BadInput(f"{key}: '{name}' has no {part} part. {suggest(name, choices)}")
            steps[key] = list(dict.fromkeys(names))
        return self.model_copy(update={"n_obs": steps["n_obs"][0]}).adding(*steps["n_add"])

    def adding(self, *families: str) -> "Recipe":
        """A copy that adds one family, or one and then another."""
        changed = self.model_copy(update={"n_add": ">".join(families)})
        changed._schedule = families
        return changed

    @property
    def switches(self) -> bool:
        return len(self._schedule) > 1

    def added_noise(self, iteration: int) -> str:
        """The family added in an iteration."""
        families = self._schedule if ">" in self.n_add else [self.n_add]
        return families[-1 if 1 < iteration == self.iterations else 0]

    def value(self, key: str) -> Any:
        """The setting at a dotted key, or None if there is none."""
        found: Any = self
        for part in key.split("."):
            if part in ("low", "high") and isinstance(found, tuple) and len(found) == 1:
                return found[0]  # a range of no width is stored as its one level
            found = found.get(part) if isinstance(found, dict) else getattr(found, part, None)
        return found

    def show_folders(self) -> None:
        self._folders_shown = True

    def label(self, key: str) -> str:
        """The setting at a dotted key, as it is shown in tables."""
        value = self.value(key)
        if key in SNR_KEYS:
            return describe_snr(value)
        if isinstance(value, str) and ".py:" in value and key in PLUGIN_KEYS:
            return value if self._folders_shown else Path(value).name
        return describe_span(value) if isinstance(value, Uniform) else label(value)


def schedule_of(n_add: str, families: Collection[str]) -> list[str]:
    """The families in `a` or `a>b`. A family's own name may hold a `>` too."""
    cuts = [[n_add[:at].strip(), n_add[at + 1 :].strip()] for at, c in enumerate(n_add) if c == ">"]
    readings = [[n_add.strip()], *cuts]
    return next((names for names in readings if set(names) <= set(families)), readings[-1])


def describe_span(span: Uniform) -> str:
    return f"[{span.low:g},{span.high:g})"


def label(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def assign(settings: dict[str, Any], path: list[str], value: Any) -> None:
    """Set a nested key. Mappings merge, and giving steps or epochs unsets the other."""
    whole = path[0] in ("grid", "cases") or path[:2] == ["search", "space"]
    if isinstance(value, dict) and value and not whole:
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
