"""What a running stage can reach: its inputs, its checkpoint and a way to show progress."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from study import plugins
from study.audio.bank import Bank, Row, Signals
from study.degradations.noise import noise_gain
from study.degradations.snr import parse_snr, snr_at
from study.errors import BadInput
from study.stages import KINDS, Job
from study.store import Store

# Each shard of a stage opens the same banks, whose indexes grow with the corpus.
_kept_bank = lru_cache(maxsize=4)(Bank)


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
        return (_kept_bank if KINDS[self.job["kind"]].sharded else Bank)(self.folder(role))

    def plugin(self, role: str) -> str | None:
        """Where a role's plug-in is, if it has one."""
        if not (plugin := self.job["plugins"].get(role)):
            return None
        if plugins.pin(plugin["name"], plugin["options"]) != plugin["pin"]:
            raise BadInput(
                f"plug-in {plugin['name']}: it, or a file that it names, changed after the study "
                "began; run again"
            )
        return plugin["name"]

    def signals(self, part: int | None = None) -> tuple[Signals, list[Row]]:
        """The input `signals`, with `noise` mixed in if there is any, and a row of labels each.

        A stage that reads several numbers them, and lists their configs as `parts`.
        """
        config, suffix = self.job["config"], "" if part is None else str(part)
        bank = self.bank(f"signals{suffix}")
        if f"noise{suffix}" not in self.job["inputs"]:
            return Signals([bank]), bank.rows
        noise = self.bank(f"noise{suffix}")
        snr = (config if part is None else config["parts"][part])["snr"]
        snr_db = snr_at(parse_snr(snr), noise.column("quantile"))
        labels = [
            {**row, "recording": cut["recording"], "snr_db": float(snr)}
            for row, cut, snr in zip(bank.rows, noise.rows, snr_db, strict=True)
        ]
        return Signals([bank, noise], [snr_db * 0 + 1, noise_gain(snr_db)]), labels

    def counted(self, count: int) -> Iterator[int]:
        """Numbers from 0, with progress shown along the way."""
        for item in range(count):
            self.progress(item / count)
            yield item
