"""What a running stage can reach: its inputs, its checkpoint and a way to show progress."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from study.audio.bank import Bank, Row, Signals
from study.degradations.noise import noise_gain
from study.degradations.snr import parse_snr, snr_at
from study.stages import Job
from study.store import Store


@dataclass
class Context:
    job: Job
    store: Store
    progress: Callable[[float], None] = lambda fraction: None
    device: str = "cpu"
    checkpoint_s: float = 60
    held: ExitStack = field(default_factory=ExitStack)

    def folder(self, role: str) -> Path:
        return self.held.enter_context(self.store.open(self.job["inputs"][role]))

    def bank(self, role: str) -> Bank:
        return Bank(self.folder(role))

    def signals(self) -> tuple[Signals, list[Row]]:
        """The input `signals`, with `noise` mixed in if there is any, and a row of labels each."""
        bank = self.bank("signals")
        if "noise" not in self.job["inputs"]:
            return Signals([bank]), bank.rows
        noise = self.bank("noise")
        snr_db = snr_at(parse_snr(self.job["config"]["snr"]), noise.column("quantile"))
        labels = [
            {**row, "recording": cut["recording"], "snr_db": float(snr)}
            for row, cut, snr in zip(bank.rows, noise.rows, snr_db, strict=True)
        ]
        return Signals([bank, noise], [snr_db * 0 + 1, noise_gain(snr_db)]), labels
