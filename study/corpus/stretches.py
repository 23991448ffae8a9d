"""Cut the noise recordings that training hears into stretches, for parts that share no samples.

Cuts fall on whole seconds from a clip's start, so on whole samples at any rate.
"""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from study.arrays import Audio
from study.corpus import splits
from study.corpus.clips import Clip, Parts
from study.degradations.noise import QUIET

SEGMENT_S = 10  # the paper's
SEEN_SHARE = 0.07  # the paper's, which leaves about 47% each for observed and added noise
SHORTEST_S = 3  # of a stretch that is cut: a training crop
LONG_S = 100  # in a shorter recording, one segment would be far more than SEEN_SHARE
SLACK_S = 0.05  # an encoder may leave a clip just short of a whole second


def loudness(samples: Audio, rate: int) -> bytes:
    """How many dB each second lies below the loudest. The last second takes the remainder."""
    count = int(len(samples) / rate + SLACK_S)
    seconds = np.split(samples, rate * np.arange(1, count))
    powers = np.array([second.var(dtype=float) for second in seconds]) + 1e-40
    below_db = np.round(10 * np.log10(powers.max() / powers))
    return bytes(np.minimum(below_db, 255).astype("u1"))


@dataclass(frozen=True)
class Segment:
    """From one second of a clip up to another."""

    clip: Clip
    first: int
    stop: int

    def as_clip(self) -> Clip:
        clip = self.clip
        to_end = self.stop == len(clip.loudness)
        if to_end and not self.first:
            return clip
        start_s = (clip.start_s or 0.0) + self.first
        return replace(
            clip,
            name=f"{clip.name} from {start_s:g} s",
            start_s=start_s,
            seconds=(clip.seconds if to_end else float(self.stop)) - self.first,
            audio="",
            loudness=clip.loudness[self.first : self.stop],
        )


def deal_stretches(
    recordings: list[list[Clip]], training: list[str], with_seen: bool, seed: splits.Seed
) -> Parts:
    """Each recording gives a stretch to every training part, and to `test_seen`, if it can."""
    dealt: Parts = {part: [] for part in [*training, "test_seen"]}
    in_all: Counter[str] = Counter()  # seconds by part, so that odd segments even out
    in_scene: Counter[tuple[str, str]] = Counter()
    for clips in recordings:
        scene = clips[0].scene
        segments = _in_dealing_order(clips, seed)
        # Two segments cannot serve three parts, so they serve `test_seen` only while it is behind.
        spare = len(segments) > len(training) or in_all["test_seen"] <= SEEN_SHARE * in_all.total()
        shares = {"test_seen": _for_test_seen(segments) if with_seen and spare else []}
        left = [segment for segment in segments if segment not in shares["test_seen"]]
        neediest = sorted(training, key=lambda part: (in_scene[scene, part], in_all[part]))
        for part, places in zip(
            neediest, np.array_split(range(len(left)), len(training)), strict=True
        ):
            shares[part] = [left[place] for place in places]
        for part, share in shares.items():
            dealt[part] += _merged(share)
            seconds = sum(segment.stop - segment.first for segment in share)
            in_all[part] += seconds
            in_scene[scene, part] += seconds
    return dealt


def _in_dealing_order(clips: list[Clip], seed: splits.Seed) -> list[Segment]:
    """A long recording is shuffled. A short one stays in order, so its stretches are unbroken."""
    runs = _distinct(clips)
    long = sum(run.stop - run.first for run in runs) >= LONG_S
    segments = [part for run in runs for part in _cut(run, SEGMENT_S if long else SHORTEST_S)]
    rng = np.random.default_rng(list(splits.rank(clips[0].group, seed)))
    if long:
        order = rng.permutation(len(segments))
    else:
        order = np.roll(range(len(segments)), rng.integers(len(segments)))[:: rng.choice([1, -1])]
    return [segments[place] for place in order]


def _distinct(clips: list[Clip]) -> list[Segment]:
    """A recording's audio with nothing in it twice: no copies, and no overlap between clips."""
    longest: dict[str, Clip] = {}
    files: dict[str, str] = {}
    for clip in sorted(clips, key=lambda clip: (-clip.seconds, clip.name, clip.digest)):
        # A copy of a file may be shifted in time, so only one of the two can be used.
        if files.setdefault(clip.file_audio or clip.digest, clip.digest) == clip.digest:
            longest.setdefault(clip.audio or clip.audio_key(), clip)
    runs = []
    reached: dict[str, float] = {}  # how far each file has been used
    for clip in sorted(longest.values(), key=lambda clip: clip.start_s or 0):
        start_s = clip.start_s or 0
        first = max(0, int(np.ceil(reached.get(clip.digest, 0) - start_s - 1e-9)))
        run = Segment(clip, first, len(clip.loudness))
        if not first or (first < run.stop and _has_sound(run)):
            runs.append(run)
            reached[clip.digest] = start_s + clip.seconds
    return sorted(runs, key=lambda run: (run.clip.start_s or 0, run.clip.name))


def _has_sound(segment: Segment) -> bool:
    powers = 10 ** (np.frombuffer(segment.clip.loudness, "u1") / -10)
    return bool(powers[segment.first : segment.stop].mean() >= QUIET * powers.mean())


def _cut(run: Segment, size_s: int) -> list[Segment]:
    """A gap stays with a sound beside it: alone, it would be scaled up into loud hiss."""
    count = max(1, (run.stop - run.first) // size_s)
    edges = np.linspace(run.first, run.stop, count + 1).round().astype(int).tolist()
    starts = [a for a, b in pairwise(edges) if _has_sound(Segment(run.clip, a, b))]
    return [Segment(run.clip, a, b) for a, b in pairwise([run.first, *starts[1:], run.stop])]


def _for_test_seen(segments: list[Segment]) -> list[Segment]:
    """Never the only segment, since training must hear the recording."""
    count = min(max(1, round(SEEN_SHARE * len(segments))), len(segments) - 1)
    return [segment for segment in segments if segment.stop - segment.first >= SHORTEST_S][:count]


def _merged(segments: list[Segment]) -> list[Clip]:
    """Neighbouring segments become one stretch."""
    stretches: list[Segment] = []
    for segment in sorted(segments, key=lambda s: (s.clip.name, s.clip.digest, s.first)):
        last = stretches[-1] if stretches else None
        if last and last.clip == segment.clip and last.stop == segment.first:
            stretches[-1] = replace(last, stop=segment.stop)
        else:
            stretches.append(segment)
    return [stretch.as_clip() for stretch in stretches]
