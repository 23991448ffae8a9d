"""Cut recordings of any length into segments, and keep the most active."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from study.arrays import Audio
from study.audio import files
from study.audio.bank import power
from study.audio.pauses import activity
from study.audio.silence import SILENT, silences, without, without_offset
from study.console import say
from study.corpus import leaks, splits
from study.corpus.clips import Clip, Entry, Span
from study.corpus.contents import link_copies, scan
from study.corpus.index import inspect, refuse
from study.corpus.layouts import describe_passed_over, survey
from study.corpus.microphones import one_microphone
from study.corpus.names import recording_of
from study.corpus.spans import frames_of
from study.digests import digest_json
from study.errors import BadInput
from study.outputs import our_outputs
from study.paths import expand_home

SEGMENT_S, HELD_OUT_SHARE, MAX_HELD_OUT = 10, 0.05, 12
FAVOUR = 4  # a segment's chance of being kept goes as its activity to this power


def _cut(reader: files.Reader, frames: float = math.inf) -> Iterator[Audio]:
    """Mono segments of so many frames, or to the real end. A short tail joins the one before."""
    size = SEGMENT_S * reader.rate
    segment = files.mono(reader.read(int(min(size, frames))))
    while len(segment) == size and frames > size:
        frames -= size
        following = files.mono(reader.read(int(min(size, frames))))
        if len(following) < size / 2:
            segment = np.concatenate([segment, following])
            break
        yield segment
        segment = following
    yield segment


def _active(reader: files.Reader, start: int, frames: float) -> list[list[float]]:
    """The start, length and activity of each segment that is not silent beside the others."""
    rate = reader.rate
    segments = []
    powers = []
    reader.seek(start)
    for samples in _cut(reader, frames):
        if len(samples) and np.ptp(samples):
            sound = without_offset(without(samples, silences(samples, rate)), rate)
            segments.append([start / rate, len(samples) / rate, round(activity(sound, rate), 3)])
            powers.append(power(sound))
        start += len(samples)
    # Every segment is brought to one level, which would turn a faint hiss into loud noise.
    least = SILENT * max(powers, default=0)
    return [segment for segment, own in zip(segments, powers, strict=True) if own > least]


def _survey(path: Path, spans: list[Span | None]) -> list[Any]:
    """A file's rate and fingerprint, and for each span its segments or else its fault."""
    # Only the times in a manifest need checking against the file's length.
    rate, length, found = scan(path, to_end=any(spans))
    surveyed: list[list[list[float]] | str] = []
    with files.Reader(path) as reader:
        for span in spans:
            if span is None:
                surveyed.append(_active(reader, 0, math.inf))
                continue
            try:
                frames = frames_of(span, path, rate, length)
            except BadInput as error:
                surveyed.append(str(error))
            else:
                surveyed.append(_active(reader, frames.start, len(frames)))
    if not any(surveyed):
        raise BadInput(f"{path}: {'its segments are' if any(spans) else 'the file is'} silent")
    return [rate, found, surveyed]


def _segments(entries: list[Entry], cache: Path) -> list[tuple[Clip, int, float]]:
    """Every segment that is not silent, with its file's rate and its activity."""
    places: dict[Path, dict[Span | None, int]] = defaultdict(dict)
    for entry in entries:
        places[entry.path].setdefault(entry.span_s, len(places[entry.path]))
    asked = {path: list(spans) for path, spans in places.items()}
    facts, faults = inspect(asked, cache, lambda path: _survey(path, asked[path]), asked)
    copies = link_copies({digest: found for digest, _, found, _ in facts.values()})
    unique = {}  # a file that is there twice counts once
    for entry in (entry for entry in entries if entry.path in facts):
        digest, rate, _, surveyed = facts[entry.path]
        if isinstance(segments := surveyed[places[entry.path][entry.span_s]], str):
            faults.append(f"{entry.line}: {segments}")
            continue
        group = entry.group or recording_of(entry.name)
        for start, seconds, active in segments:
            name = f"{entry.name} at {start:.0f} s"
            clip = Clip(
                name if len(segments) > 1 or entry.span_s else entry.name,
                group,
                seconds,
                digest,
                str(entry.path),
                start_s=start,
                file_audio=copies.first(digest),
                audio=f"{digest} {start} {seconds}",
            )
            unique[digest, start, seconds] = (clip, rate, active)
    refuse(faults)
    return list(unique.values())


def _recordings_in(root: Path) -> list[Entry]:
    """Without what our commands wrote among them, unless that is all there is."""
    listing = survey(root)
    ours = set(our_outputs((entry.path for entry in listing.entries), root))
    entries = [entry for entry in listing.entries if entry.path not in ours]
    passed_over = listing.passed_over | dict.fromkeys(ours if entries else [], "made by nytt")
    if passed_over:
        say(f"Files in {root}: {describe_passed_over(passed_over)}")
    return entries or listing.entries


def segments_of(
    root: Path,
    max_hours: float,
    data_seed: int,
    cache: Path,
    noise: bool = False,
) -> tuple[list[Clip], int]:
    """Up to so many hours, in file order, and the rate that most of the audio has.

    Of `noise`, any part is as good as another.
    """
    if not 0 < max_hours < math.inf:
        raise BadInput(f"--max-hours: must be above 0, not {max_hours:g}")
    root = expand_home(root).absolute()
    entries = _recordings_in(root)
    entries = one_microphone(entries) if noise else entries
    segments = _segments(entries, cache / f"{digest_json(str(root))}.segments.json")
    rule = leaks.same_file if noise else leaks.same_audio
    clips = leaks.regrouped([clip for clip, _, _ in segments], rule)
    found: list[tuple[float, Clip]] = []
    rates: Counter[int] = Counter()
    for clip, (_, rate, active) in zip(clips, segments, strict=True):
        chance = (int.from_bytes(splits.rank(clip.name, data_seed)[:6]) + 1) / 2**48
        wait = -math.log(chance) / (1 if noise else active**FAVOUR + 1e-9)
        found.append((wait, clip))
        rates[rate] += round(clip.seconds + 1)
    order = np.argsort([wait for wait, _ in found], kind="stable")
    fitting = np.cumsum([found[item][1].seconds for item in order]) <= max_hours * 3600
    kept = sorted(order[: max(2, fitting.sum())])
    return [found[item][1] for item in kept], rates.most_common(1)[0][0]


def read_segment(clip: Clip, rate: int) -> Audio:
    samples = files.read(Path(clip.path or ""), rate, (clip.start_s or 0, clip.seconds))
    return without_offset(samples, rate)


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
    trained = [clip for clip in clips if not any(leaks.overlap(clip, other) for other in held)]
    if not trained:
        raise BadInput("--noisy: needs two recordings that are not copies of each other")
    return trained, held
