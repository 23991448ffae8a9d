"""Decode or generate clips, at one rate and one level."""

from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np

from study.arrays import Audio
from study.audio import files
from study.audio.bank import Row, power
from study.errors import BadInput
from study.stages import Job
from study.stages.context import Context
from study.store import Store
from study.store.files import digest_file

LEVEL = 0.05  # RMS, -26 dBFS. With one level, the loss weighs all utterances alike.
SHARD_S = 300


def shards(job: Job, store: Store) -> list[range]:
    ends = accumulate(seconds for *_, seconds in job["config"]["clips"])
    return ranges([end // SHARD_S for end in ends])


def ranges(labels: list[object]) -> list[range]:
    """The runs of equal labels."""
    sizes = [len(list(run)) for _, run in groupby(labels)]
    return [range(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


def signals(context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
    config, paths = context.job["config"], context.job["paths"] or []
    for item in items:
        name, group, digest, _ = config["clips"][item]
        if path := paths[item]:
            if digest_file(Path(path)) != digest:
                raise BadInput(f"{path}: changed after the study began; run again")
            samples = files.read(Path(path), config["sample_rate"])
        else:
            from study.corpus.sounds import render  # SciPy takes a while to load

            samples = render(digest, config["sample_rate"])
        if not samples.any():
            raise BadInput(f"{path}: nothing is left of it at {config['sample_rate']} Hz")
        labels = {"name": name, "group": group, "held_out": item >= config["held_out_from"]}
        yield samples * np.float32(LEVEL / np.sqrt(power(samples))), labels
