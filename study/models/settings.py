"""What the settings of every network have. Defaults are the published sizes, as far as known."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from study.errors import require

if TYPE_CHECKING:
    from study.models.base import Enhancer


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        require(getattr(settings, name) > 0, f"{name} must be above 0")


@dataclass(frozen=True)
class ModelSettings:
    network: ClassVar[str]  # an import path, since planning does without torch
    if TYPE_CHECKING:
        name: str = field(default="", kw_only=True)

    def build(self, sample_rate: int, outputs: int = 1) -> "Enhancer":
        model: Enhancer = resolve_name(self.network)(self, sample_rate, outputs)
        return model

    def weights(self, sample_rate: int) -> int:
        """Roughly. It serves the plan's estimate of disk, and the check of a model file's size."""
        return 10**6

    def multiplies_per_s(self, sample_rate: int) -> float:
        """Roughly, for the plan's estimate of time."""
        return 1e8

    def pace(self, sample_rate: int) -> float:
        """Roughly, the seconds of one core for a second of audio."""
        return 1.5e-4 + 3e-11 * self.multiplies_per_s(sample_rate)


@dataclass(frozen=True)
class Framed(ModelSettings):
    window_ms: float = 32.0
    hop_ms: float = 8.0

    def __post_init__(self) -> None:
        require(4 <= self.window_ms <= 500, "window_ms must be from 4 to 500")
        overlap = self.window_ms / self.hop_ms if self.hop_ms > 0 else 0
        require(overlap in (2, 4, 8), "window_ms must be 2, 4 or 8 times hop_ms")

    def window_and_hop(self, sample_rate: int) -> tuple[int, int]:
        hop = round(self.hop_ms * sample_rate / 1000)
        return hop * round(self.window_ms / self.hop_ms), hop


@dataclass(frozen=True)
class PluginSettings(ModelSettings):
    name: str = ""
    options: dict[str, Any] = field(default_factory=dict)

    network = "study.models.base:Plugin"
