"""One speaker's side of two-speaker mixtures: both are cut to the shorter, and to one level."""

from collections.abc import Iterator
from functools import cache

from study.arrays import Audio
from study.audio.bank import Row, levelled
from study.stages.context import Context
from study.stages.stage import Sharded

Utterance = tuple[int, int]  # the number of an input bank, and a place in that


class Pair(Sharded):
    version = 1

    mixtures: list[tuple[Utterance, Utterance]]
    side: int

    def shards(self, context: Context) -> list[range]:
        return [range(len(self.mixtures))]

    def signals(self, context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
        bank = cache(context.bank)
        for item in items:
            both = [(bank(str(number)), place) for number, place in self.mixtures[item]]
            length = min(len(speaker[place]) for speaker, place in both)
            (own, place), (other, other_place) = both[:: 1 - 2 * self.side]
            row = own.rows[place]
            name = f"{row['name']} with {other.rows[other_place]['name']}"
            labels = Row(name=name, group=row["group"], recording=row["name"], quantile=0.5)
            yield levelled(own[place][:length]), labels
