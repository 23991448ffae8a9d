"""List the audio that a path stands for, in the layouts that corpora come in."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from study.audio import files
from study.audio.formats import SUFFIXES
from study.corpus.clips import Entry
from study.corpus.manifests import is_manifest, read_manifest
from study.errors import BadInput
from study.outputs import MANIFEST, REPLACED

MAX_DEPTH = 64
COMPARED_FRAMES = 1 << 18
CHANNEL = re.compile(r"(?:(.+)\.)?ch\d\d?", re.IGNORECASE)  # DEMAND's ch01, or CHiME's NAME.CH1


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    passed_over: dict[Path, str]  # the other files in a folder, each with the reason


def survey(root: Path) -> Listing:
    """From a folder, a file or a manifest."""
    files.refuse_pipe(root)
    if not root.exists():
        raise BadInput(f"{root}: no such file or folder")
    if root.is_file():
        return Listing(read_manifest(root) if is_manifest(root) else [Entry(root.name, root)], {})
    try:
        found = {path.relative_to(root).as_posix(): path for path in _walk(root, set(), 0)}
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from None
    listing = Listing([], {})
    for name, path in sorted(found.items()):
        if reason := _reason_to_pass_over(name, found):
            listing.passed_over[path] = reason
        else:
            listing.entries.append(Entry(name, path))
    if not listing.entries:
        raise BadInput(f"{root}: holds no audio files")
    return listing


def list_audio(root: Path) -> list[Entry]:
    return survey(root).entries


def describe_passed_over(passed_over: dict[Path, str]) -> str:
    """As in "3 passed over (2 not audio, 1 hidden)", or nothing if there are none."""
    reasons = Counter(passed_over.values()).most_common()
    counts = ", ".join(f"{count} {reason}" for reason, count in reasons)
    return f"{len(passed_over)} passed over ({counts})" if passed_over else ""


def _reason_to_pass_over(name: str, found: dict[str, Path]) -> str | None:
    if any(map(_is_hidden, name.split("/"))):
        return "hidden"
    if Path(name).suffix.lower() not in SUFFIXES:
        return "not audio"
    # Converting in place leaves SA1.WAV.wav beside SA1.WAV.
    original = found.get(name.rsplit(".", 1)[0])
    if original and original.suffix.lower() in SUFFIXES and _same_audio(original, found[name]):
        return "converted from another"
    return None


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _same_audio(first: Path, second: Path) -> bool:
    """A file that cannot be read is not the same, so it is listed, and is named when it is used."""
    with suppress(BadInput), files.Reader(first) as one, files.Reader(second) as other:
        while one.rate == other.rate:
            block = one.read(COMPARED_FRAMES)
            if not np.array_equal(block, other.read(COMPARED_FRAMES)):
                return False
            if len(block) < COMPARED_FRAMES:
                return True
    return False


def _walk(folder: Path, seen: set[Path], depth: int) -> Iterator[Path]:
    if depth > MAX_DEPTH:
        raise BadInput(f"{folder}: past the limit of {MAX_DEPTH} folders deep")
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name in (MANIFEST, REPLACED):
            continue
        if not entry.is_dir():
            yield Path(entry)
        elif _is_hidden(entry.name):  # only counted, so no fault in it matters
            yield from (Path(at, name) for at, _, names in os.walk(entry) for name in names)
        else:
            yield from _walk(Path(entry), seen, depth + 1)


def list_differences(noisy: Path, clean: Path) -> list[Entry]:
    """Noise as each noisy file less the clean one of its name, as VoiceBank-DEMAND gives it."""
    speech = {entry.name: entry.path for entry in list_audio(clean)}
    entries = list_audio(noisy)
    if lone := next((entry for entry in entries if entry.name not in speech), None):
        raise BadInput(f"{lone.path}: has no clean file of its name in {clean}")
    return [replace(entry, minus=speech[entry.name]) for entry in entries]


def first_channels(entries: list[Entry]) -> list[Entry]:
    """Where noise has a file for each microphone, keep one: the rest would leak across splits."""
    takes = [
        (e.path.parent, m[1]) if (m := CHANNEL.fullmatch(e.path.stem)) else None for e in entries
    ]
    counts, seen, kept = Counter(takes), set(), []
    for entry, take in zip(entries, takes, strict=True):
        if take is None or counts[take] == 1:
            kept.append(entry)
        elif take not in seen:
            seen.add(take)
            kept.append(replace(entry, group=entry.group or take[1] or take[0].resolve().name))
    return kept
