"""Put some utterances of one or more sources into one bank. None that is held out is taken."""

from collections.abc import Iterator
from pathlib import Path

from study.arrays import Audio
from study.audio.bank import Row, write_bank
from study.stages.context import Context


def run(context: Context, folder: Path) -> None:
    def gathered() -> Iterator[tuple[Audio, Row]]:
        for number, part in enumerate(context.job["config"]["parts"]):
            signals, labels = context.signals(number)
            items = [item for item, row in enumerate(labels) if not row["held_out"]]
            chosen = {items[i * len(items) // part["take"]] for i in range(part["take"])}
            for item in context.counted(len(labels)):
                if not labels[item]["held_out"] and (item in chosen) != part["others"]:
                    yield signals[item], labels[item]

    write_bank(folder, gathered())
