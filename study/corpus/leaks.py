"""Find what clips have in common, to keep them on one side of a split or to name the leak."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from study.corpus.clips import Clip
from study.corpus.links import Links
from study.corpus.names import folded, is_plain

TOUCHING_S = 0.002  # segments that meet at a rounded time do not overlap
PADDING_S = 1  # an encoder adds less

Tie = tuple[int, int, str]  # the places of two clips, and what they share
Rule = Callable[[Sequence[Clip]], Iterable[Tie]]


def _alike(keys: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """Each place, after the first that has its key. An empty key is like no other."""
    firsts: dict[Hashable, int] = {}
    for place, key in enumerate(keys):
        if key and (first := firsts.setdefault(key, place)) != place:
            yield first, place


def same_audio(clips: Sequence[Clip]) -> Iterator[Tie]:
    """Copies in any format, and overlapping stretches of a file or of its copies."""
    for first, second in _alike(clip.audio for clip in clips):
        yield first, second, "the same audio"
    by_file = defaultdict(list)
    for place, clip in enumerate(clips):
        by_file[_file(clip)].append(place)
    for places in by_file.values():
        furthest, *others = sorted(places, key=lambda place: _start(clips[place]))
        for place in others:
            if overlap(clips[furthest], clips[place]):
                yield furthest, place, "the same audio"
            if _stop(clips[place]) > _stop(clips[furthest]):
                furthest = place


def overlap(one: Clip, other: Clip) -> bool:
    """Whether they share a stretch of one file, or of a file and its copy."""
    shared_s = min(_stop(one), _stop(other)) - max(_start(one), _start(other))
    return one == other or (_file(one) == _file(other) and shared_s > TOUCHING_S)


def _file(clip: Clip) -> str:
    return clip.file_audio or clip.digest


def _start(clip: Clip) -> float:
    return clip.start_s or 0


def _stop(clip: Clip) -> float:
    return _start(clip) + clip.seconds


def same_speaker(clips: Sequence[Clip]) -> Iterator[Tie]:
    for first, second in _alike(folded(clip.group) for clip in clips):
        yield first, second, f"speaker '{clips[first].group}'"


def same_file(clips: Sequence[Clip]) -> Iterator[Tie]:
    """Noise from one file is one recording, whichever stretch it is."""
    for first, second in _alike(clip.file_audio for clip in clips):
        if clips[first].audio != clips[second].audio:  # else it is the same audio
            yield first, second, "one file's noise"


def same_recording(clips: Sequence[Clip]) -> Iterator[Tie]:
    """In one family. A file's own name says nothing: two folders may each hold a 1.wav."""
    for first, second in _alike(folded(clip.recording) for clip in clips):
        yield first, second, f"recording '{clips[first].recording}'"


def same_real_name(clips: Sequence[Clip]) -> Iterator[Tie]:
    """In any families: a telling name that clips are cut from, and any whole file of that name."""
    telling = {folded(name) for name in {clip.recording for clip in clips} if not is_plain(name)}
    names = [clip.recording or Path(clip.path or "").stem for clip in clips]
    for first, second in _alike(name in telling and name for name in map(folded, names)):
        yield first, second, f"recording '{names[first]}'"


def regrouped(clips: list[Clip], *rules: Rule) -> list[Clip]:
    """With one name for groups that a rule ties together, or that are only spelt differently."""
    links = Links()
    for rule in (same_speaker, *rules):
        for first, second, _ in rule(clips):
            if clips[first].group != clips[second].group:
                links.join(clips[first].group, clips[second].group)
    return [
        clip if (group := links.first(clip.group)) == clip.group else replace(clip, group=group)
        for clip in clips
    ]


def copies(clips: Sequence[Clip]) -> Iterator[tuple[int, int]]:
    """The places of a sound and of a later copy. Two that only begin alike differ in length."""
    for first, second in _alike(clip.audio for clip in clips):
        if abs(clips[first].seconds - clips[second].seconds) < PADDING_S:
            yield first, second


def without_copies(clips: list[Clip]) -> list[Clip]:
    later = {second for _, second in copies(clips)}
    return [clip for place, clip in enumerate(clips) if place not in later]


def leaks(parts: dict[str, list[Clip]], *rules: Rule) -> list[str]:
    """A message for each thing that a rule finds in two parts."""
    clips = [clip for listed in parts.values() for clip in listed]
    sides = [part for part, listed in parts.items() for _ in listed]
    found: dict[Hashable, str] = {}
    for rule in rules:
        for *places, what in rule(clips):
            first, second = sorted(places)
            if sides[first] != sides[second]:
                where = [f"{sides[place]} ({_where(clips[place])})" for place in (first, second)]
                key = (what, first, sides[second])
                found.setdefault(key, f"{what} is in both {' and '.join(where)}")
    return list(dict.fromkeys(found.values()))


def _where(clip: Clip) -> str:
    if clip.start_s is None:
        return str(clip.path)
    return f"{clip.path}, {clip.start_s:g} to {_stop(clip):g} s"
