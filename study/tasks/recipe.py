"""A recipe: every setting that one cell of a grid, or one trial of a search, can vary.

These are the settings that all tasks share. A task or a method adds its own in a subclass.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from study.degradations.snr import Snr, Uniform, describe_snr
from study.models.cnn_blstm import CnnBlstmSettings
from study.stages.fields import ModelField, Options, SnrField
from study.training.settings import Training
from study.yamlfile import Schema

PATH_KEYS = ("model.name", "training.loss", "training.start")
# Marks for settings that a search must not optimise.
OF_DATA = "describes the training data"
OF_TEST = "chooses what is scored"


class Recipe(Schema):
    """The defaults are the paper's protocol, in its matched cell."""

    iterations: int = Field(default=3, ge=1, le=50)
    snr_x: Annotated[SnrField, OF_DATA] = (0, 5, 10, 15)
    snr_y: SnrField = Uniform(-5, 5)
    snr_y_later: SnrField = (0, 5, 10, 15)  # for CTT too
    same_snr_y: bool = False  # snr_y stands in for snr_y_later
    model: ModelField = CnnBlstmSettings()
    training: Training = Training()
    train_size: Annotated[int | None, OF_DATA] = Field(default=None, ge=1)  # in utterances
    options: Options = Field(default_factory=dict)  # of a method that is a plug-in
    case: str = ""  # the name of the study's case that this is
    _folders_shown: bool = False
    _origin: Any = None

    @property
    def origin(self) -> Self:
        """The settings that a method was given, whatever it has changed since."""
        origin: Self = self._origin or self
        return origin

    def marked_as_origin(self) -> Self:
        marked = self.changed()
        marked._origin = self.origin
        return marked

    @property
    def later_snr_y(self) -> Snr:
        return self.snr_y if self.same_snr_y else self.snr_y_later

    @property
    def switches(self) -> bool:
        """Whether its last iteration adds something else than the earlier ones."""
        return False

    def changed(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def with_training(self, **changes: Any) -> Self:
        return self.changed(training=replace(self.training, **changes))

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
        if key in PATH_KEYS and value and not self._folders_shown:
            return Path(value).name
        return describe_snr(value) if is_snr(value) else label(value)


def is_snr(value: Any) -> bool:
    return isinstance(value, Uniform) or (isinstance(value, tuple) and isinstance(value[0], float))


def label(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
