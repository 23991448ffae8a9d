"""Simulate one part's RIRs: the same number in each bin of measured RT60."""

from collections.abc import Iterator
from typing import Any

from study.arrays import Audio
from study.audio.bank import Row
from study.degradations.rooms import Rooms, simulate
from study.degradations.snr import Uniform
from study.stages import Job
from study.stages.context import Context
from study.store import Store
from study.streams import stream

SHARD_RIRS = 18


def _rooms(config: dict[str, Any]) -> Rooms:
    values: dict[str, Any] = {
        k: Uniform(**v) if isinstance(v, dict) else v for k, v in config["rooms"].items()
    }
    return Rooms(**values)


def shards(job: Job, store: Store) -> list[range]:
    rooms = _rooms(job["config"])
    count = len(rooms.bins()) * getattr(rooms, job["config"]["part"])
    return [range(start, min(start + SHARD_RIRS, count)) for start in range(0, count, SHARD_RIRS)]


def signals(context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
    config = context.job["config"]
    rooms = _rooms(config)
    bins = rooms.bins()
    for item in items:
        rng = stream(config["data_seed"], f"{config['part']} rooms", item)
        rir, rt60_s = simulate(rooms, bins[item % len(bins)], config["sample_rate"], rng)
        yield rir, {"name": f"{config['part']} room {item}", "rt60_s": rt60_s}
