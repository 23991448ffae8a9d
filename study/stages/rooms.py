"""Simulate one part's RIRs: the same number in each bin of measured RT60."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from study.arrays import Audio
from study.audio.bank import Row
from study.degradations import rooms as shoeboxes
from study.libraries import versions_of
from study.stages.context import Context, runs_of
from study.stages.stage import Sharded, Stage
from study.streams import stream

SHARD_RIRS = 18
COST_PER_IMAGE = 2e-7


class Rooms(Sharded):
    version = 1

    rooms: shoeboxes.Rooms
    part: str
    data_seed: int
    sample_rate: int
    libraries: dict[str, str]

    def shards(self, context: Context) -> list[range]:
        count = len(self.rooms.bins()) * getattr(self.rooms, self.part)
        return runs_of([item // SHARD_RIRS for item in range(count)])

    def signals(self, context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
        bins = self.rooms.bins()
        for item in items:
            rng = stream(self.data_seed, f"{self.part} rooms", item)
            rir, rt60_s = shoeboxes.simulate(
                self.rooms, bins[item % len(bins)], self.sample_rate, rng
            )
            yield rir, Row(name=f"{self.part} room {item}", rt60_s=rt60_s)


@cache
def rirs(rooms: shoeboxes.Rooms, part: str, data_seed: int, rate: int) -> Stage:
    each = getattr(rooms, part)
    # The other parts' counts are no business of this one.
    alike = replace(rooms, observed=each, added=each, dev=each, test=each)
    libraries = versions_of(["pyroomacoustics"])
    config = Rooms(
        rooms=alike, part=part, data_seed=data_seed, sample_rate=rate, libraries=libraries
    )
    count = each * len(rooms.bins())
    images = rooms.images(rooms.rt60_s.high)
    return Stage(
        config,
        label=f"rooms ({part})",
        cost=count * COST_PER_IMAGE * images / 8,
        size=count * 4 * rate * rooms.rt60_s.high,
        memory=1.5 * shoeboxes.BYTES_PER_IMAGE * images,  # a second attempt may aim longer
    )
