"""Decode or generate clips, at one rate and one level, with no DC offset."""

import json
from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path

from study.arrays import Audio
from study.audio import files
from study.audio.bank import INDEX, Row, levelled
from study.audio.silence import silences, without, without_offset
from study.errors import BadInput
from study.stages import Job
from study.stages.context import Context
from study.store import Store
from study.store.files import digest_unchanged

SHARD_S = 300


def shards(job: Job, store: Store) -> list[range]:
    ends = accumulate(clip[3] for clip in job["config"]["clips"])
    return ranges([end // SHARD_S for end in ends])


def shards_of(job: Job, store: Store, role: str) -> list[range]:
    """The same shards as an input has."""
    return ranges([row["shard"] for row in json.loads(store.read(job["inputs"][role], INDEX))])


def ranges(labels: list[object]) -> list[range]:
    """The runs of equal labels."""
    sizes = [len(list(run)) for _, run in groupby(labels)]
    return [range(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


def signals(context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
    config, paths = context.job["config"], context.job["paths"] or []
    rate = config["sample_rate"]
    for item in items:
        name, group, digest, seconds, *start = config["clips"][item]
        if path := paths[item]:
            sources = [Path(file) for file in ([path] if isinstance(path, str) else path)]
            if "-".join(map(digest_unchanged, sources)) != digest:
                raise BadInput(f"{sources[0]}: changed after the study began; run again")
            span = (start[0], seconds) if start else None
            samples, *clean = (files.read(source, rate, span) for source in sources)
            if clean and len(clean[0]) != len(samples):
                raise BadInput(f"{sources[0]} and {sources[1]} differ in length")
            samples = samples - clean[0] if clean else samples
        else:
            from study.corpus.sounds import render  # SciPy takes a while to load

            samples = render(digest, rate)
        # Silences would count in an SNR. The gaps of noise that comes and goes are part of it.
        removed = silences(samples if config["form"] == "speech" else samples[:0], rate)
        samples = without_offset(without(samples, removed), rate) if len(samples) else samples
        if not samples.any():
            raise BadInput(f"{path}: nothing is left of it at {rate} Hz")
        labels = {"name": name, "group": group, "held_out": item >= config["held_out_from"]}
        yield levelled(samples), {**labels, "removed_s": (removed / rate).tolist()}
