"""What a metric is, and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from study.plugins import Pinned

CHEAP = 1e-4  # the cost of a metric that only sums over samples
# Each window of 30 s costs the same however little it holds. This is the largest model that
# takes seconds for one on a core, and it is not limited to English.
DEFAULT_WHISPER = "openai/whisper-small"


class Unscorable(Exception):
    """The reference, or the length of the audio, does not allow this metric."""


@dataclass(frozen=True)
class Score:
    value: float | None
    status: Literal["ok", "missing", "failed"] = "ok"
    reason: str = ""


@dataclass(frozen=True)
class Plugin:
    pinned: Pinned
    measure: Callable[..., float]


@dataclass(frozen=True)
class Metric:
    """A built-in one is measured by the function `name` in `study.metrics.<module or name>`."""

    name: str  # in CSV files
    label: str  # in tables and figures
    decimals: int = 2
    cost: float = CHEAP  # roughly, in seconds of one core for a second of audio
    needs_reference: bool = True
    higher_is_better: bool = True
    needs_other: bool = False  # the other source of a mixture
    transcribes: bool = False  # takes a transcript and a Whisper model
    module: str = ""
    libraries: tuple[str, ...] = ()  # whose versions decide the score
    extra: str = ""  # that installs them
    plugin: Plugin | None = None

    def function(self) -> Callable[..., float]:
        """Imported only now, so that planning loads no heavy library."""
        if self.plugin:
            return self.plugin.measure
        module = import_module(f"study.metrics.{self.module or self.name}")
        measure: Callable[..., float] = getattr(module, self.name)
        return measure
