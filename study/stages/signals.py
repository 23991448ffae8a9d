"""Signals to train on, enhance or score, as the plan knows them."""

from dataclasses import dataclass, replace

from study.degradations.snr import Snr
from study.stages.fields import SnrField
from study.stages.stage import Config, Stage


@dataclass(frozen=True)
class Signals:
    """A bank, plus noise at some SNRs if that is given."""

    bank: Stage
    count: int  # without those held out
    sample_rate: int
    label: str
    reference: Stage | None = None  # what they are scored against
    noise: Stage | None = None
    snr: Snr | None = None

    @property
    def inputs(self) -> dict[str, Stage]:
        return {"signals": self.bank} | ({"noise": self.noise} if self.noise else {})

    @property
    def seconds(self) -> float:
        return self.bank.size / (4 * self.sample_rate)

    def become(self, bank: Stage) -> "Signals":
        """The same utterances, as a stage has changed them."""
        return replace(self, bank=bank, noise=None, snr=None, label=bank.label)


class OfSignals(Config):
    """The config of a stage that reads signals."""

    snr: SnrField | None  # of their noise, which is a gain applied on reading
