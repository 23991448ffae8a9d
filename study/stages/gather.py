"""Put some utterances of several signals into one bank. None that is held out is taken."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from study.arrays import Audio
from study.audio.bank import Row, write_bank
from study.stages.context import Context
from study.stages.signals import OfSignals, Signals
from study.stages.stage import Config, Stage


class Share(OfSignals):
    take: int  # so many, evenly spaced
    others: bool  # all but those


class Gather(Config):
    version = 2
    transient = True

    parts: list[Share]

    def run(self, context: Context, folder: Path) -> None:
        write_bank(folder, self._gathered(context))

    def _gathered(self, context: Context) -> Iterator[tuple[Audio, Row]]:
        for number, part in enumerate(self.parts):
            signals, labels = context.signals(part.snr, str(number))
            items = [item for item, row in enumerate(labels) if not row["held_out"]]
            chosen = {items[i * len(items) // part.take] for i in range(part.take)}
            for item in context.counted(len(labels)):
                if not labels[item]["held_out"] and (item in chosen) != part.others:
                    yield signals[item], labels[item]


class Some(NamedTuple):
    signals: Signals
    take: int  # so many utterances, evenly spaced
    others: bool = False  # all but those

    def size(self) -> int:
        return self.signals.count - self.take if self.others else self.take


def gather(label: str, *parts: Some) -> Signals:
    shares = [Share(snr=part.signals.snr, take=part.take, others=part.others) for part in parts]
    inputs = {f"{role}{i}": s for i, p in enumerate(parts) for role, s in p.signals.inputs.items()}
    size = sum(part.signals.bank.size * part.size() / part.signals.count for part in parts)
    bank = Stage(Gather(parts=shares), inputs, label, size / 1e9, size)
    return Signals(bank, sum(map(Some.size, parts)), parts[0].signals.sample_rate, label)
