"""Cut recordings of any length into segments, and keep the most active."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from study.arrays import Audio
from study.audio import files
from study.audio.pauses import activity
from study.corpus import splits
from study.corpus.clips import Clip
from study.corpus.index import inspect, refuse
from study.corpus.layouts import first_channels, list_audio
from study.errors import BadInput
from study.paths import expand_home
from study.store.files import digest_json

SEGMENT_S, HELD_OUT_SHARE, MAX_HELD_OUT = 10, 0.05, 12
FAVOUR = 4  # a segment's chance of being kept goes as its activity to this power


def _cut(reader: files.Reader) -> Iterator[Audio]:
    """Mono segments, to the file's real end. A short tail is joined to the one before."""
    size = SEGMENT_S * reader.rate
    segment = files.mono(reader.read(size))
    while len(segment) == size:
        following = files.mono(reader.read(size))
        if len(following) < size / 2:
            segment = np.concatenate([segment, following])
            break
        yield segment
        segment = following
    yield segment


def _survey(path: Path) -> list[Any]:
    """A file's rate, and the start, length and activity of each segment that is not silent."""
    segments = []
    start = 0
    with files.Reader(path) as reader:
        rate = reader.rate
        for samples in _cut(reader):
            if len(samples) and np.ptp(samples):
                segments.append(
                    [start / rate, len(samples) / rate, round(activity(samples, rate), 3)]
                )
            start += len(samples)
    if not segments:
        raise BadInput(f"{path}: the file is silent")
    return [rate, segments]


def segments_of(
    root: Path,
    max_hours: float,
    data_seed: int,
    cache: Path,
    noise: bool = False,
    skip: Path | None = None,
) -> tuple[list[Clip], int]:
    """Up to so many hours, in file order, and the rate that most of the audio has.

    Of `noise`, any part is as good as another.
    """
    if not 0 < max_hours < math.inf:
        raise BadInput(f"--max-hours: must be above 0, not {max_hours:g}")
    root = expand_home(root).absolute()
    entries = [entry for entry in list_audio(root) if entry.path != skip]
    entries = first_channels(entries) if noise else entries
    facts, faults = inspect(
        (e.path for e in entries), cache / f"{digest_json(str(root))}.segments.json", _survey
    )
    refuse(faults)
    found: list[tuple[float, Clip]] = []
    rates: Counter[int] = Counter()
    for entry in {facts[entry.path][0]: entry for entry in entries}.values():  # a copy counts once
        digest, rate, segments = facts[entry.path]
        group = entry.group or splits.recording_of(entry.name)
        for start, seconds, active in segments:
            name = f"{entry.name} at {start:.0f} s" if len(segments) > 1 else entry.name
            chance = (int.from_bytes(splits.rank(name, data_seed)[:6]) + 1) / 2**48
            wait = -math.log(chance) / (1 if noise else active**FAVOUR + 1e-9)
            found.append((wait, Clip(name, group, seconds, digest, str(entry.path), start_s=start)))
            rates[rate] += round(seconds + 1)
    order = np.argsort([wait for wait, _ in found], kind="stable")
    fitting = np.cumsum([found[item][1].seconds for item in order]) <= max_hours * 3600
    return [found[item][1] for item in sorted(order[: max(2, fitting.sum())])], rates.most_common(
        1
    )[0][0]


def read_segment(clip: Clip, rate: int) -> Audio:
    return files.read(Path(clip.path or ""), rate, (clip.start_s or 0, clip.seconds))


def hold_out(clips: list[Clip], data_seed: int) -> tuple[list[Clip], list[Clip]]:
    """Training segments, and a few others: whole recordings where there are enough."""
    if len(clips) < 2:
        raise BadInput(f"--noisy: needs two recordings, or one of {1.5 * SEGMENT_S:.0f} s or more")
    count = min(MAX_HELD_OUT, math.ceil(HELD_OUT_SHARE * len(clips)))
    small = (group for group in splits.shuffled_groups(clips, data_seed) if len(group) <= count)
    held: list[Clip] = []
    while len(held) < count and (group := next(small, None)) and len(held + group) < len(clips):
        held += group
    held = held or sorted(clips, key=lambda clip: splits.rank(clip.name, data_seed))[:count]
    return [clip for clip in clips if clip not in held], held
