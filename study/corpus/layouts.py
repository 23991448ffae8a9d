"""List the audio that a path stands for, in the layouts that corpora come in."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from study.corpus.clips import Entry
from study.corpus.manifests import is_manifest, read_manifest
from study.errors import BadInput

# Formats that libsndfile cannot read are listed too: they are refused by name, not left out.
SUFFIXES = {
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc", ".au", ".caf"),
    *(".sph", ".nist", ".w64", ".rf64", ".snd", ".voc", ".bwf", ".wave", ".ircam", ".mp2"),
    *(".m4a", ".aac", ".wma", ".webm", ".amr"),
}
MAX_DEPTH = 64
CHANNEL = re.compile(r"(?:(.+)\.)?ch\d\d?", re.IGNORECASE)  # DEMAND's ch01, or CHiME's NAME.CH1


def find_audio(root: Path) -> dict[str, Path]:
    """The audio at or below a path, by relative name. Hidden files and folders are skipped."""
    if not root.exists():
        raise BadInput(f"{root}: no such file or folder")
    if root.is_file():
        return {root.name: root}
    try:
        found = {path.relative_to(root).as_posix(): path for path in _walk(root, set(), 0)}
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from None
    if not found:
        raise BadInput(f"{root}: holds no audio files")
    # Converting in place leaves SA1.WAV.wav beside SA1.WAV.
    return {name: found[name] for name in sorted(found) if name.rsplit(".", 1)[0] not in found}


def _walk(folder: Path, seen: set[Path], depth: int) -> Iterator[Path]:
    if depth > MAX_DEPTH:
        raise BadInput(f"{folder}: past the limit of {MAX_DEPTH} folders deep")
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from _walk(Path(entry), seen, depth + 1)
        elif Path(entry).suffix.lower() in SUFFIXES:
            yield Path(entry)


def list_audio(root: Path) -> list[Entry]:
    """From a folder, a file or a manifest."""
    if is_manifest(root) and root.is_file():
        return read_manifest(root)
    return [Entry(name, path) for name, path in find_audio(root).items()]


def list_differences(noisy: Path, clean: Path) -> list[Entry]:
    """Noise as each noisy file less the clean one of its name, as VoiceBank-DEMAND gives it."""
    speech, entries = find_audio(clean), list_audio(noisy)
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
